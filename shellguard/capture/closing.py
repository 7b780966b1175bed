"""Closes checkpoints: when their command ends, when its last background child ends, or when it is found dead."""

import os
import time
from collections.abc import Sequence
from typing import NamedTuple

from shellguard.capture.after import After, take_after
from shellguard.capture.authors import claimed_by, neighbours
from shellguard.capture.cover import remove_cover
from shellguard.capture.service_saving import Compared, compare_services
from shellguard.capture.touches.following import has_seen_all
from shellguard.gitrepo.layout import has_object_name
from shellguard.model.plan import Effect
from shellguard.resources.context import Context
from shellguard.resources.files.reader import look
from shellguard.resources.files.targets import Names
from shellguard.resources.units import perhaps_served
from shellguard.store import disk
from shellguard.store.content.objects import LARGE_BYTES, Batch, is_held
from shellguard.store.journal.parts import set_parts
from shellguard.store.listing import add_to_listing
from shellguard.store.records import Author, Change, Checkpoint, CheckpointState, Coverage
from shellguard.store.state import State, same
from shellguard.system.backlog import BACKLOG
from shellguard.system.processes import carrying, is_alive

_FINISH_LOCKS = 64
_LOSSES_WITHOUT_A_CHANGE = ("store", "foreign", "unheard")
# An open checkpoint with no process to watch is given up after this long.
_ABANDONED_SECONDS = 24 * 3600


class Ending(NamedTuple):
    state: CheckpointState = "done"
    exit: int | None = None
    effects: Sequence[Effect] = ()
    traced: bool = False
    late: bool = False
    # The processes that outlive the command.
    survivors: Sequence[str] = ()


class Closed(NamedTuple):
    checkpoint: Checkpoint
    changes: list[Change]


def close(context: Context, found: Checkpoint, ending: Ending) -> Closed | None:
    """Record the after-state. None if the checkpoint is no longer open, or has nothing to show."""
    store, journal, token = context.store, context.store.journal, found.token or ""
    with store.lock(f"finish-{found.id % _FINISH_LOCKS}"), store.in_use():
        if has_seen_all(context, found, ending.survivors):
            ending = ending._replace(traced=True)
        if (checkpoint := journal.by_token(token)) is None:
            return None
        remove_cover(context, checkpoint)
        exclude = tuple(dict.fromkeys((*checkpoint.exclude, *context.settings.exclude)))
        context = context._replace(settings=context.settings._replace(exclude=exclude))
        is_first = checkpoint.state == "running"
        after = _first_look(context, checkpoint, ending) if is_first else _later_look(context, checkpoint, ending)
        after, spare_links = _release_links(context, checkpoint, after)
        services = Compared({}, set())
        if is_first and checkpoint.services:
            services = compare_services(context, checkpoint, neighbours(context, checkpoint), is_late=ending.late)
        effects = services.settle(checkpoint, ending.effects)
        is_listed = bool(after.changes or effects or any(e.gap in _LOSSES_WITHOUT_A_CHANGE for e in after.unsaved))
        # A power cut that takes this back leaves the checkpoint open, with all that it saved, if no link has gone.
        with journal.transaction(may_wait=not spare_links):
            if not is_listed and not ending.survivors:
                journal.remove(checkpoint.id)
            else:
                journal.set_changes(checkpoint.id, after.changes)
                set_parts(journal, checkpoint.id, services.parts)
                if not ending.survivors:
                    journal.drop_targets(checkpoint.id)
                end = {"state": ending.state, "exit": ending.exit, "ended": time.time()} if is_first else {}
                checkpoint = journal.update(
                    checkpoint,
                    coverage=_coverage(checkpoint, after, ending),
                    listed=is_listed,
                    claims=sum(change.author not in ("shared", "witness") for change in after.changes),
                    effects=effects,
                    unsaved=tuple(after.unsaved),
                    token=token if ending.survivors else None,
                    processes=tuple(ending.survivors),
                    **end,
                )
        BACKLOG.hurry()
        add_to_listing(store, checkpoint, after.changes)
        for key in spare_links if not ending.survivors else ():
            disk.remove(store.objects.path(key))
    return Closed(checkpoint, after.changes) if is_listed else None


def close_abandoned(context: Context, *, timely: bool = False, refresh: bool = False) -> None:
    """Close the commands whose processes are gone.

    `timely` says that they were seen alive a moment ago. With `refresh`, look again at the targets of those whose
    background children still live.
    """
    for checkpoint in context.store.journal.open_checkpoints():
        token = checkpoint.token
        if token is None or checkpoint.kind not in ("command", "edit"):
            continue
        living = [process for process in checkpoint.processes if is_alive(process, checkpoint.started)]
        is_waiting = not checkpoint.processes and time.time() - checkpoint.started < _ABANDONED_SECONDS
        if (living or is_waiting) and not (refresh and living and checkpoint.state != "running"):
            continue
        survivors = living or carrying(token, None)
        close(context, checkpoint, Ending("interrupted", late=not timely, survivors=survivors))


def _first_look(context: Context, checkpoint: Checkpoint, ending: Ending) -> After:
    after = take_after(context, checkpoint, compare=True, traced=ending.traced)
    if ending.late:
        return after._replace(changes=_not_claimed(context, checkpoint, after.changes, "late"))
    # A long command may be the server itself, run in the foreground for a day's work.
    if time.time() - checkpoint.started > context.settings.trust_seconds and (served := perhaps_served(after.changes)):
        doubted = (
            c._replace(author="unsure") if c.path in served and c.author == "named" else c for c in after.changes
        )
        return after._replace(changes=list(doubted))
    return after


def _later_look(context: Context, checkpoint: Checkpoint, ending: Ending) -> After:
    """What background children did. Anybody may have worked since, so only what those children name is theirs."""
    journal = context.store.journal
    changes = {change.path: change for change in journal.changes(checkpoint.id)}
    if checkpoint.undone:
        return After(list(changes.values()), list(checkpoint.unsaved))
    is_whole_job = not changes and not ending.survivors and not ending.traced
    after = take_after(context, checkpoint, compare=is_whole_job, traced=ending.traced)
    theirs = Names(target for target in journal.targets(checkpoint.id) if target.background)
    is_sure = not ending.late or 0 <= time.time() - checkpoint.started <= context.settings.trust_seconds
    # A server that the command left running has worked for others since.
    served = perhaps_served(after.changes)
    for change in _not_claimed(context, checkpoint, after.changes, None):
        earlier = changes.get(change.path)
        if change.path in served or (earlier and same(earlier.after, change.after)):
            continue
        if change.path in theirs:
            changes[change.path] = change._replace(author="named" if is_sure else "late")
        elif is_whole_job and change.author != "witness":
            changes[change.path] = change._replace(author="shared" if change.author == "shared" else "unsure")
    return after._replace(changes=list(changes.values()))


def _not_claimed(
    context: Context, checkpoint: Checkpoint, changes: list[Change], author: Author | None
) -> list[Change]:
    ended = checkpoint._replace(ended=time.time())
    claimed = claimed_by(context, ended, neighbours(context, checkpoint))
    return [
        change._replace(author=author) if author and change.author != "witness" else change
        for change in changes
        if change.path not in claimed
    ]


def _release_links(context: Context, checkpoint: Checkpoint, after: After) -> tuple[After, list[str]]:
    """A file that survived its `rm` must not stay linked to the store. If it is needed, a copy takes its place."""
    objects = context.store.objects
    rows = context.store.journal.held_links(checkpoint.id)
    links = {
        key
        for path, key in rows
        if not has_object_name(path) and (info := look(objects.path(key))) and info.st_nlink > 1
    }
    if not links:
        return after, []
    copies: dict[str, str] = {}
    with Batch(objects) as batch:

        def copied(state: State | None) -> State | None:
            if not state or not is_held(state.content) or state.content not in links:
                return state
            if state.content not in copies:
                with open(objects.path(state.content), "rb") as file:
                    size = os.fstat(file.fileno()).st_size
                    key = batch.add(file.read()) if size < LARGE_BYTES else batch.add_large(file.fileno(), size)
                copies[state.content] = key
            return state._replace(content=copies[state.content])

        changes = [c._replace(before=copied(c.before), after=copied(c.after)) for c in after.changes]
        batch.commit()
    return after._replace(changes=changes), list(links)


def _coverage(checkpoint: Checkpoint, after: After, ending: Ending) -> Coverage:
    if any(entry.changed and entry.gap not in ("rebuildable", "home") for entry in after.unsaved):
        return "none" if checkpoint.coverage == "none" and not ending.traced else "partial"
    return "traced" if ending.traced else checkpoint.coverage
