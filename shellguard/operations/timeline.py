"""Read-only queries for a page that scrolls through the history. Each reads little more than it returns."""

import heapq
import os
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from shellguard.model.labels import Labels
from shellguard.operations.selection import Condition, in_workspace
from shellguard.resources.context import Context
from shellguard.store.journal import within
from shellguard.store.records import Change, Checkpoint
from shellguard.store.state import decode, is_folder, relinked, same
from shellguard.system.processes import is_alive
from shellguard.system.text import to_bytes

GIT_DIR = "/.git/"
_BATCH_ROWS = 64
_NOT_WITNESS = "author != 'witness'"
_TOOK_EFFECT = "kind IN ('command', 'edit') AND state != 'running' AND NOT (state = 'rolled-back' AND undone)"


class Filter(NamedTuple):
    # None is every workspace.
    workspace: str | None = None
    # None is everybody, and "" is whoever is not an agent.
    agent: str | None = None
    # Part of a command or of a path. The case of ASCII letters does not matter.
    text: str = ""


class Entry(NamedTuple):
    """One line of a file list: from the first before-state of some checkpoints to their last after-state."""

    # All of a repository's state is one entry, with no states, whose path ends in GIT_DIR.
    change: Change
    # Something else changed the path between two of the checkpoints.
    has_outside_edits: bool = False


class Pulse(NamedTuple):
    # Differs whenever the log does.
    digest: tuple[object, ...]
    # A command has died, and nobody has closed its checkpoint yet.
    has_orphans: bool


def checkpoints(context: Context, wanted: Filter, ids: range, limit: int) -> list[Checkpoint]:
    """Newest first."""
    condition = _visible(context, wanted.workspace).both(Condition("id >= ? AND id < ?", (ids.start, ids.stop)))
    if wanted.agent is not None:
        condition = condition.both(Condition("agent IS ?", (wanted.agent or None,)))
    if wanted.text:
        needle = to_bytes(wanted.text).lower()
        in_paths = f"EXISTS (SELECT 1 FROM changes WHERE checkpoint = id AND {_mentions('workspace')})"
        condition = condition.both(Condition(f"{_contains('command')} OR {in_paths}", (needle, needle)))
    return context.store.journal.select(*condition, limit=limit)


def workspaces(context: Context) -> list[str]:
    """The one used last comes first."""
    query = "SELECT workspace FROM checkpoints WHERE listed GROUP BY workspace ORDER BY max(id) DESC"
    return [os.fsdecode(path) for (path,) in context.store.journal.db.execute(query)]


def agents(context: Context, workspace: str | None) -> list[str]:
    where = _visible(context, workspace).both(Condition("agent IS NOT NULL"))
    query = f"SELECT DISTINCT agent FROM checkpoints WHERE {where.text} ORDER BY agent"
    return [agent for (agent,) in context.store.journal.db.execute(query, where.values)]


def commands_of(context: Context, labels: Labels, workspace: str | None) -> list[Checkpoint]:
    """The finished commands of a turn, a session or an agent, newest first. Names match exactly, never by prefix."""
    condition = Condition(f"{_TOOK_EFFECT} AND agent IS ?", (labels.agent,))
    if labels.session or labels.turn:
        condition = condition.both(Condition("session IS ?", (labels.session,)))
    if labels.turn:
        condition = condition.both(Condition("turn = ?", (labels.turn,)))
    # As on the command line, a session is one piece of work wherever it went.
    return context.store.journal.select(*condition.both(_visible(context, None if labels.session else workspace)))


def entries(context: Context, chosen: Sequence[Checkpoint], after: str = "", text: str = "") -> Iterator[Entry]:
    """What the checkpoints changed between them, in path order. It reads only as far as it is asked to."""
    streams = [_entries(context, checkpoint, after, text) for checkpoint in sorted(chosen, key=lambda c: c.id)]
    for _, steps in groupby(heapq.merge(*streams, key=_position), key=_position):
        entry = _joined(list(steps))
        if entry and not any(_is_implied(context, checkpoint, entry.change) for checkpoint in chosen):
            yield entry


def entry_at(context: Context, chosen: Sequence[Checkpoint], path: str) -> Entry | None:
    query = f"SELECT before, after, author FROM changes WHERE checkpoint = ? AND path = ? AND {_NOT_WITNESS}"
    db = context.store.journal.db
    rows = (row for number in sorted(c.id for c in chosen) for row in db.execute(query, [number, os.fsencode(path)]))
    steps = [Entry(Change(path, decode(before), decode(after), author)) for before, after, author in rows]
    return _joined(steps) if steps else None


def git_changes(context: Context, chosen: Sequence[Checkpoint], git_dir: str, limit: int) -> list[Change]:
    """What changed in a git directory, but for its objects."""
    inside, values = within("path", git_dir)
    objects, object_values = within("path", git_dir + "objects")
    query = f"SELECT path FROM changes WHERE checkpoint = ? AND {inside} AND NOT {objects} LIMIT ?"
    db = context.store.journal.db
    paths = {path for c in chosen for (path,) in db.execute(query, [c.id, *values, *object_values, limit])}
    found = (entry_at(context, chosen, os.fsdecode(path)) for path in sorted(paths)[:limit])
    return [entry.change for entry in found if entry]


def pulse(context: Context) -> Pulse:
    journal = context.store.journal
    columns = ("id * listed", "id * undone", "id * pinned", "claims", "id * length(state)", "length(unsaved)")
    digest = journal.db.execute(f"SELECT {', '.join(f'total({c})' for c in columns)} FROM checkpoints").fetchone()
    watched = (c for c in journal.open_checkpoints() if c.processes)
    return Pulse(digest, any(not any(is_alive(process, c.started) for process in c.processes) for c in watched))


def _visible(context: Context, workspace: str | None) -> Condition:
    # The guarded command that this process runs inside is not history yet.
    own = context.env.get("SHELLGUARD_CHECKPOINT", "")
    condition = Condition("listed AND (token IS NOT ? OR state != 'running')", (own,))
    return condition.both(in_workspace(workspace)) if workspace else condition


def _contains(column: str) -> str:
    return f"instr(CAST(lower(CAST({column} AS TEXT)) AS BLOB), ?)"


def _mentions(workspace: str) -> str:
    """SQL for a change whose path holds a text. The workspace's own name, which nearly all hold, does not count."""
    name = f"substr(path, CASE instr(path, {workspace}) WHEN 1 THEN length({workspace}) + 1 ELSE 1 END)"
    return f"{_NOT_WITNESS} AND {_contains(name)}"


def _position(entry: Entry) -> bytes:
    return os.fsencode(entry.change.path)


def _entries(context: Context, checkpoint: Checkpoint, after: str, text: str) -> Iterator[Entry]:
    wanted, needle = (_mentions("workspace"), [to_bytes(text).lower()]) if text else (_NOT_WITNESS, [])
    query = f"""SELECT path, before, after, author FROM checkpoints JOIN changes ON checkpoint = id
        WHERE id = ? AND path > ? AND {wanted} ORDER BY path LIMIT {_BATCH_ROWS}"""
    position = _past(after) if after.endswith(GIT_DIR) else os.fsencode(after)
    while rows := context.store.journal.db.execute(query, [checkpoint.id, position, *needle]).fetchall():
        for position, before, now, author in rows:
            change = Change(os.fsdecode(position), decode(before), decode(now), author)
            if GIT_DIR in change.path:
                git_dir = change.path.partition(GIT_DIR)[0] + GIT_DIR
                yield Entry(Change(git_dir, None, None, author))
                position = _past(git_dir)
                break
            yield Entry(change)


def _past(folder: str) -> bytes:
    """Sorts after everything in the folder, and before whatever follows it. No name is this long."""
    return os.fsencode(folder) + b"\xff" * 1024


def _is_implied(context: Context, checkpoint: Checkpoint, change: Change) -> bool:
    """A folder that came or went with its files needs no line of its own."""
    if (change.before and change.after) or not is_folder(change.before or change.after):
        return False
    path = os.fsencode(change.path)
    query = "SELECT 1 FROM changes WHERE checkpoint = ? AND path > ? AND path < ? LIMIT 1"
    return bool(context.store.journal.db.execute(query, [checkpoint.id, path + b"/", path + b"0"]).fetchone())


def _joined(steps: Sequence[Entry]) -> Entry | None:
    """One path's entries, oldest first, as one. None if it ended as it began."""
    if len(steps) == 1 or steps[0].change.path.endswith(GIT_DIR):
        return steps[0]
    changes = [step.change for step in steps]
    net = changes[-1]._replace(before=changes[0].before)
    if same(net.before, net.after) and not relinked(net.before, net.after):
        return None
    return Entry(net, has_outside_edits=any(not same(one.after, other.before) for one, other in pairwise(changes)))
