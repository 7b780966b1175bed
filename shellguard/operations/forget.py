"""`forget` and `clear`: they purge, so that nothing of what they name can be read from the store afterwards."""

import os
from typing import NamedTuple

from shellguard.errors import NothingToDo, ShellguardError
from shellguard.operations.ids import checkpoint_at
from shellguard.operations.maintenance import maintaining, note_size
from shellguard.operations.repair import mend
from shellguard.resources.context import Context
from shellguard.resources.sqlite import files_of
from shellguard.store import quarantine
from shellguard.store.content.collect import collect
from shellguard.store.content.inventory import measure
from shellguard.store.content.objects import blob_key
from shellguard.store.journal import trees
from shellguard.store.journal.migration import discard_copies
from shellguard.store.journal.query import Query
from shellguard.store.journal.references import Reference, holders, references
from shellguard.store.journal.removal import drop_content, remove_checkpoints, scrub_journal, trim_snapshots
from shellguard.store.listing import rewrite_listing
from shellguard.store.state import NOT_COUNTED, State
from shellguard.system.paths import is_within
from shellguard.system.text import printable, quoted

_RETRIES = 2
_EMPTY = blob_key(b"")


class Purged(NamedTuple):
    checkpoints: int
    versions: int
    freed: int
    # The paths for which some of the very same content is still kept, each with the checkpoints that need it.
    shared: dict[str, list[int]]
    # Folders of damage were deleted too, since nobody can tell what they held.
    discarded_damage: int
    # False if a full disk or a busy process kept some of it on disk. Any later purge finishes the job.
    is_complete: bool


def forget_path(context: Context, path: str) -> Purged:
    """Purge every saved version of an absolute path and of all below it. Checkpoints stay, and name the gap."""
    store, journal = context.store, context.store.journal
    names = files_of(path)

    def matching() -> list[Reference]:
        return [r for r in references(journal, hashes_too=True) if any(is_within(r.path, name) for name in names)]

    with maintaining(context):
        size = measure(store.home).total
        # A command that is finishing has the old states in memory, and would write them back.
        with store.alone(context.progress):
            found = matching()
            drop_content(journal, found, _forgotten)
        keys = {reference.key for reference in found if not reference.state.gap}
        _forget_in_caches(context, keys)
        # Even with nothing found: expired history, or a purge that was cut off, may have left the content on disk.
        purged = _purge(context, keys, size, discard_damage=bool(found))
    if not found:
        hint = f"shellguard log --everywhere {quoted(path)}"
        raise NothingToDo(f"no version of {printable(path)} is saved", hint)
    return purged._replace(versions=len({(reference.path, reference.key) for reference in found}))


def forget_checkpoint(context: Context, checkpoint_id: int) -> Purged:
    """Purge a checkpoint, its command line, and the content that no other checkpoint needs."""
    store, journal = context.store, context.store.journal
    with maintaining(context):
        size = measure(store.home).total
        if journal.get(checkpoint_id) is None:
            # An earlier purge may have been cut off after removing it.
            _purge(context, set(), size, discard_damage=False)
        with store.alone(context.progress):
            if checkpoint_at(context.store.journal, checkpoint_id).state == "running":
                raise ShellguardError(f"checkpoint {checkpoint_id} is still running", "try again when it has ended")
            states = [state for change in journal.changes(checkpoint_id) for state in (change.before, change.after)]
            roots = [snapshot.root_id for snapshot in journal.snapshots(checkpoint_id)]
            remove_checkpoints(journal, [checkpoint_id], even_pinned=True)
        keys = {state.content for state in states if state and state.content and not state.gap}
        trim_snapshots(store, roots, context.progress)
        _forget_in_caches(context, keys)
        return _purge(context, keys, size)._replace(checkpoints=1)


def clear(context: Context) -> Purged:
    """Purge all history, pinned or not, except that of commands that are running. Ids go on counting."""
    store, journal = context.store, context.store.journal
    with maintaining(context):
        size = measure(store.home).total
        with store.alone(context.progress):
            removed = remove_checkpoints(journal, journal.ids(Query()), even_pinned=True)
        trim_snapshots(store, trees.roots(journal), context.progress)
        return _purge(context, set(), size)._replace(checkpoints=removed)


def _forgotten(state: State) -> State:
    # The hash goes too: a short secret can be found from it by trying.
    return state._replace(content="", lines=NOT_COUNTED, gap="forgotten", xattrs=())


def _forget_in_caches(context: Context, keys: set[str]) -> None:
    """Let go of content that only spares the next snapshot some reading."""
    journal = context.store.journal
    if spans := [reference for reference in references(journal, keys - {_EMPTY}) if reference.span]:
        with context.store.alone(context.progress):
            # A scan may have ended some of these rows meanwhile.
            spans = [reference for reference in references(journal, {r.key for r in spans}) if reference.span]
            is_needed = {r.span: bool(holders(journal, r)) for r in {r.span: r for r in spans}.values()}
            drop_content(journal, [r for r in spans if not is_needed[r.span]], _forgotten)


def _purge(context: Context, keys: set[str], size_before: int, *, discard_damage: bool = True) -> Purged:
    store, journal = context.store, context.store.journal
    discarded = quarantine.discard(store.home) if discard_damage else 0
    discard_copies(store.home)
    collected = collect(store, context.progress)
    if collected.is_partial and collected.lost and discard_damage:
        # Collection spares a damaged pack, so first take out of it what can still be read.
        mend(context)
        discarded += quarantine.discard(store.home)
    retries = (collect(store, context.progress) for _ in range(_RETRIES))
    is_collected = not collected.is_partial or any(not retry.is_partial for retry in retries)
    rewrite_listing(store)
    is_scrubbed = scrub_journal(journal)
    shared: dict[str, set[int]] = {}
    for reference in references(journal, keys - {_EMPTY}):
        shared.setdefault(reference.path, set()).update(holders(journal, reference))
    freed = max(size_before - note_size(store.home), 0)
    needed = {path: sorted(ids) for path, ids in sorted(shared.items(), key=lambda item: os.fsencode(item[0]))}
    return Purged(0, 0, freed, needed, discarded, is_collected and is_scrubbed)
