"""`import`: exported history, placed under another root."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from shellguard.capture.snapshot import root_lock
from shellguard.errors import FREE_SPACE, NothingToDo, ShellguardError, UsageError
from shellguard.operations.exchange import choose, without_excluded
from shellguard.operations.retention.ages import DAY
from shellguard.resources.context import Context
from shellguard.resources.files.scope import can_snapshot
from shellguard.resources.table import ON_DISK, RESOURCES
from shellguard.settings import MEGABYTE
from shellguard.store.content.objects import Batch
from shellguard.store.exchange.commits import Reader, open_parcel, store_content
from shellguard.store.exchange.manifest import Parcel, has_copy, identity
from shellguard.store.exchange.remote import Place, receive
from shellguard.store.journal import trees
from shellguard.store.journal.parts import set_parts
from shellguard.store.journal.query import Query
from shellguard.store.listing import add_to_listing
from shellguard.store.records import Checkpoint, Snapshot
from shellguard.store.state import encode
from shellguard.system.paths import is_within, parents
from shellguard.system.progress import Ticker
from shellguard.system.text import count, printable, quoted, size


class Imported(NamedTuple):
    root: str
    # From the id that each checkpoint had to the one that it has here.
    added: list[tuple[int, Checkpoint]]
    already_here: int
    warnings: list[str]


def import_checkpoints(
    context: Context,
    place: Place,
    root: str,
    ids: Sequence[int] = (),
    *,
    session: str | None = None,
    origins: Sequence[str] = (),
) -> Imported:
    """Add checkpoints to the history of `root`, all of them or none. No file under it changes until one is undone."""
    store, root = context.store, os.path.realpath(root)
    if not os.path.isdir(root):
        raise UsageError(f"{printable(root)} is not a folder", f"mkdir -p {quoted(root)}")
    if root == "/" or is_within(root, store.home):
        raise UsageError(f"{printable(root)} cannot be the root of an import", "name the project's folder")
    with store.in_use(), receive(place, store.objects.scratch_folder) as (refs, read), _rejecting(place):
        opened = [open_parcel(read, commit, root) for commit in set(refs.values())]
        parcels = _from_one_root(opened, origins, place)
        chosen = set(choose([parcel.checkpoint for parcel in parcels], ids, session))
        parcels = [parcel for parcel in parcels if parcel.checkpoint in chosen]
        known = _known(context, root)
        fresh = [parcel for parcel in parcels if identity(parcel.checkpoint) not in known]
        warnings: list[str] = []
        fresh = _with_content(context, read, [_admissible(context, parcel, warnings) for parcel in fresh])
        added = _record(context, root, fresh)
    if any(checkpoint.pinned for _, checkpoint in added):
        warnings.append("checkpoints older than retention_days were pinned, or they would expire at once")
    return Imported(root, added, len(parcels) - len(added), list(dict.fromkeys(warnings)))


@contextmanager
def _rejecting(place: Place) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ShellguardError(f"cannot import from {place}: {printable(str(error))}; nothing was imported") from error


def _from_one_root(opened: list[tuple[str, Parcel]], origins: Sequence[str], place: Place) -> list[Parcel]:
    found = sorted({origin for origin, _ in opened})
    wanted = {os.path.normpath(origin) for origin in origins}
    if not found:
        raise NothingToDo(f"{place} holds no exported checkpoint")
    if not wanted <= set(found) or (not wanted and len(found) > 1):
        hints = (f"add --from {quoted(origin)}" for origin in found[:10])
        raise UsageError(f"{place} holds the history of {count(len(found), 'folder')}; choose which", *hints)
    parcels = (parcel for origin, parcel in opened if not wanted or origin in wanted)
    return sorted(parcels, key=lambda parcel: (parcel.moment, parcel.checkpoint.id))


def _known(context: Context, root: str) -> dict[str, int]:
    """The checkpoints that the root's history has already, by identity."""
    everything = context.store.journal.find(Query(listed=True))
    return {identity(found): found.id for found in everything if is_within(found.workspace, root)}


def _admissible(context: Context, parcel: Parcel, warnings: list[str]) -> Parcel:
    home = context.store.home
    repositories = {change.unit.address for change in parcel.changes if change.unit and change.unit.kind == "git"}
    for path in (*(change.path for change in parcel.changes), *parcel.snapshot):
        if is_within(path, home):
            raise ValueError(f"it would write into the store, at {path}")
        if _may_hold_code(path, repositories):
            warnings.append("it carries git hooks or config, which can run programs; restore them only if you trust it")
    unknown = {change.unit.kind for change in parcel.changes if change.unit} - ON_DISK.keys()
    if unknown := unknown | {ref.kind for ref in parcel.checkpoint.services} - (RESOURCES.keys() - ON_DISK.keys()):
        raise ValueError(f"it holds a kind of thing that this version does not know ({min(unknown)[:40]})")
    parcel, excluded = without_excluded(context, parcel)
    warnings += [f"not imported: {printable(path)} (excluded by the settings)" for path in sorted(excluded)[:3]]
    return parcel if can_snapshot(parcel.root, context.env) else parcel._replace(snapshot={})


def _may_hold_code(path: str, repositories: set[str]) -> bool:
    """A parcel may be silent about its units, so whatever lies in a `.git` counts too."""
    is_code = "/hooks/" in path or os.path.basename(path) in ("config", "config.worktree")
    return is_code and not path.endswith(".sample") and (".git/" in path or not repositories.isdisjoint(parents(path)))


def _with_content(context: Context, read: Reader, parcels: list[Parcel]) -> list[Parcel]:
    wanted = {(state.content, state.size) for parcel in parcels for state in parcel.states() if has_copy(state)}
    if (total := sum(length for _, length in wanted)) > (room := max(context.room_for_targets(), 0)):
        raise ShellguardError(
            f"importing this takes {size(total)}, more than the store has room for ({size(room)})",
            f"set SHELLGUARD_MAX_TOTAL_SIZE_MB={total // MEGABYTE * 2 + 1}" if room >= context.cap else FREE_SPACE,
            "or name fewer checkpoints",
        )
    keys, tick = {}, Ticker(context.progress, "importing", len(wanted))
    with Batch(context.store.objects) as batch:
        for object_id, length in wanted:
            tick()
            keys[object_id] = store_content(read, batch, object_id, length)
        batch.commit()
    return [p.map_states(lambda _, s: s._replace(content=keys[s.content]) if has_copy(s) else s) for p in parcels]


def _record(context: Context, root: str, parcels: list[Parcel]) -> list[tuple[int, Checkpoint]]:
    store, journal = context.store, context.store.journal
    expiry = time.time() - context.settings.retention_days * DAY
    added = []
    with store.lock(root_lock(root)), journal.transaction():
        known = _known(context, root)
        for parcel in parcels:
            if (name := identity(parcel.checkpoint)) in known:
                continue
            undid = {number: known[other] for number, other in parcel.undid.items() if other in known}
            whole = tuple(undid[number] for number in parcel.checkpoint.undid_whole if number in undid)
            is_old = parcel.checkpoint.started < expiry
            new = journal.add(parcel.checkpoint._replace(undid=tuple(undid.values()), undid_whole=whole, pinned=is_old))
            journal.set_changes(new.id, parcel.changes)
            set_parts(journal, new.id, parcel.parts)
            if parcel.snapshot:
                journal.add_snapshots(new.id, [_add_generation(context, parcel)])
            known[name] = new.id
            added.append((parcel, new))
    for parcel, checkpoint in added:
        add_to_listing(store, checkpoint, parcel.changes)
    return [(parcel.checkpoint.id, checkpoint) for parcel, checkpoint in added]


def _add_generation(context: Context, parcel: Parcel) -> Snapshot:
    """Its rows have no stamps, so the next snapshot of the root trusts none of them."""
    tree = trees.Tree(context.store.journal, parcel.root)
    current = trees.states(context.store.journal, tree.snapshot)

    def key(path: str) -> tuple[bytes, bytes]:
        folder, _, name = os.fsencode(path[len(parcel.root) :]).rpartition(b"/")
        return folder, name

    ended = [key(path) for path, state in current.items() if parcel.snapshot.get(path) != state]
    differing = ((path, state) for path, state in parcel.snapshot.items() if current.get(path) != state)
    rows = [trees.Row(*key(path), encode(state) or "", None, bool(state.gap)) for path, state in differing]
    tree.bytes = sum(state.size for state in parcel.snapshot.values() if state.content)
    tree.write(ended, rows, [], "imported")
    return tree.snapshot
