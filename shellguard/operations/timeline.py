"""Read-only queries for a page that scrolls through the history. Each reads little more than it returns."""

import heapq
import os
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from shellguard.model.labels import Labels
from shellguard.operations.selection import visible
from shellguard.resources.base import name_in
from shellguard.resources.context import Context
from shellguard.resources.table import entry_of
from shellguard.store.activity import read_activity
from shellguard.store.journal import browsing
from shellguard.store.journal.query import WORK, Query
from shellguard.store.records import Change, Checkpoint
from shellguard.store.state import is_folder, relinked, same
from shellguard.system.processes import is_alive

_BATCH_ROWS = 64


class FileLine(NamedTuple):
    """One line of a file list: from the first before-state of some checkpoints to their last after-state."""

    # A repository or a data folder is one entry, with no states, whose path ends in a slash.
    change: Change
    # Something else changed the path between two of the checkpoints.
    has_outside_edits: bool = False


class Pulse(NamedTuple):
    # Differs whenever the log does, or the size of the store.
    digest: tuple[object, ...]
    # A command has died, and nobody has closed its checkpoint yet.
    has_orphans: bool


def workspaces(context: Context) -> list[str]:
    """The one used last comes first."""
    return [path for (path,) in context.store.journal.newest_of_each(["workspace"], Query(listed=True))]


def agents(context: Context, workspace: str | None) -> list[str]:
    query = visible(context)._replace(place=workspace, by_an_agent=True)
    return sorted(agent for (agent,) in context.store.journal.newest_of_each(["agent"], query))


def work_of(context: Context, labels: Labels, workspace: str | None) -> list[Checkpoint]:
    """The commands of a turn, a session or an agent, newest first. Names match exactly, never by prefix."""
    query = visible(context)._replace(kinds=WORK, agent=labels.agent or "", turn=labels.turn or None)
    if labels.session or labels.turn:
        query = query._replace(session=labels.session or "")
    # As on the command line, a session is one piece of work wherever it went.
    return context.store.journal.find(query._replace(place=None if labels.session else workspace))


def commands_of(context: Context, labels: Labels, workspace: str | None) -> list[Checkpoint]:
    """Those of them that have finished, and were not wholly put back at once."""
    ended = (checkpoint for checkpoint in work_of(context, labels, workspace) if checkpoint.state != "running")
    return [c for c in ended if c.state != "rolled-back" or not c.undone or c.is_partly_undone]


def entries(context: Context, chosen: Sequence[Checkpoint], after: str = "", text: str = "") -> Iterator[FileLine]:
    """What the checkpoints changed between them, in path order. It reads only as far as it is asked to."""
    streams = [_entries(context, checkpoint, after, text) for checkpoint in sorted(chosen, key=lambda c: c.id)]
    for _, steps in groupby(heapq.merge(*streams, key=_position), key=_position):
        entry = _joined(list(steps))
        if entry and not any(_is_implied(context, checkpoint, entry.change) for checkpoint in chosen):
            yield entry


def entry_at(context: Context, chosen: Sequence[Checkpoint], path: str) -> FileLine | None:
    changes = (browsing.change_at(context.store.journal, number, path) for number in sorted(c.id for c in chosen))
    steps = [FileLine(change) for change in changes if change]
    return _joined(steps) if steps else None


def unit_changes(context: Context, chosen: Sequence[Checkpoint], folder: str, limit: int) -> list[Change]:
    """What changed in the folder of a unit, but for git's objects."""
    journal = context.store.journal
    paths = {path for c in chosen for path in browsing.paths_in(journal, c.id, folder, folder + "objects", limit)}
    found = (entry_at(context, chosen, path) for path in sorted(paths)[:limit])
    return [entry.change for entry in found if entry]


def last_upkeep(context: Context) -> float:
    """Pruning and purging take content away from checkpoints that look the same afterwards."""
    activity = read_activity(context.store.home)
    return activity.upkept if activity.size else 0


def pulse(context: Context) -> Pulse:
    journal = context.store.journal
    digest = (*browsing.digest(journal), last_upkeep(context), read_activity(context.store.home).grown)
    watched = (c for c in journal.open_checkpoints() if c.processes)
    return Pulse(digest, any(not any(is_alive(process, c.started) for process in c.processes) for c in watched))


def _position(entry: FileLine) -> bytes:
    return os.fsencode(entry.change.path)


def _entries(context: Context, checkpoint: Checkpoint, after: str, text: str) -> Iterator[FileLine]:
    position, shown = os.fsencode(after), set[str]()
    while changes := browsing.changes_after(context.store.journal, checkpoint.id, position, text, _BATCH_ROWS):
        for change in changes:
            if not (unit := entry_of(change.unit)) or (
                change.path == unit.address and not is_folder(change.before or change.after)
            ):
                yield FileLine(change)
            elif change.path != unit.address and (folder := unit.address + "/") not in shown and folder > after:
                shown.add(folder)
                yield FileLine(Change(folder, None, None, change.author, unit))
        last = changes[-1]
        position = os.fsencode(last.path)
        if (unit := entry_of(last.unit)) and "/" in (name := name_in(unit.address, last.path)):
            position = _past(f"{unit.address}/{name.partition('/')[0]}/")


def _past(folder: str) -> bytes:
    """Sorts after everything in the folder, and before whatever follows it. No name is this long."""
    return os.fsencode(folder) + b"\xff" * 1024


def _is_implied(context: Context, checkpoint: Checkpoint, change: Change) -> bool:
    """A folder that came or went with its files needs no line of its own."""
    if (change.before and change.after) or not is_folder(change.before or change.after):
        return False
    return browsing.has_changes_below(context.store.journal, checkpoint.id, change.path)


def _joined(steps: Sequence[FileLine]) -> FileLine | None:
    """One path's entries, oldest first, as one. None if it ended as it began."""
    if len(steps) == 1 or steps[0].change.path.endswith("/"):
        return steps[0]
    changes = [step.change for step in steps]
    net = changes[-1]._replace(before=changes[0].before)
    if same(net.before, net.after) and not relinked(net.before, net.after):
        return None
    return FileLine(net, has_outside_edits=any(not same(one.after, other.before) for one, other in pairwise(changes)))
