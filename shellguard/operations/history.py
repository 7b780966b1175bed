"""The log: checkpoints, with what each of them changed."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from shellguard.errors import MissingCopy, NothingToDo, UsageError
from shellguard.operations import selection as select
from shellguard.operations.finding.past import Past, Phase
from shellguard.operations.finding.recall import vanished
from shellguard.operations.jsonform import effects_json, path_json, readable, time_json
from shellguard.operations.selection import Selection
from shellguard.resources.context import Context
from shellguard.resources.files.lines import MAX_TEXT_BYTES, count_changes
from shellguard.resources.files.scope import workspace_of
from shellguard.resources.table import entry_of
from shellguard.restore.standing import remaining
from shellguard.store.content.objects import is_held
from shellguard.store.journal import Journal
from shellguard.store.journal.browsing import counted_changes, remember_counts
from shellguard.store.journal.query import WORK
from shellguard.store.records import Change, Checkpoint
from shellguard.store.state import NOT_COUNTED, State, same_content
from shellguard.system.text import printable

ChangeKind = Literal["added", "modified", "deleted"]


class FileChange(NamedTuple):
    path: str
    change: ChangeKind
    # Lines. None for binary files, and for content that was not saved.
    added: int | None
    removed: int | None
    # "file", "folder", "symlink", "fifo", or for a whole unit its kind, such as "git".
    type: str = "file"
    author: str = "named"
    # Where what was at the path has gone, and where what is there now came from.
    moved_to: str = ""
    moved_from: str = ""

    def json(self) -> dict[str, Any]:
        fields = {name: value for name, value in self._asdict().items() if value != ""}
        ends: dict[str, str] = {name: readable(fields[name]) for name in ("moved_to", "moved_from") if name in fields}
        return {**fields, **ends, **path_json(self.path)}


def log(
    context: Context,
    selection: Selection,
    cwd: str,
    *,
    everywhere: bool = False,
    limit: int | None = None,
    since: float | None = None,
    grep: str = "",
    deleted: bool = False,
) -> list[Checkpoint]:
    """Newest first. A path is looked for in every workspace. If it went unseen, its last snapshot counts."""
    journal, paths = context.store.journal, select.absolute(selection.paths, cwd)
    query = select.visible(context)._replace(paths=paths, limit=limit, since=since, text=grep, deleted=deleted)
    query = query if everywhere or paths else select.here(workspace_of(cwd, context.env), query)
    found = journal.find(query := select.labelled(context, selection, query))
    if holders := [] if deleted else _last_holders(journal, paths):
        found += journal.find(query._replace(ids=holders, paths=()))
    return sorted({c.id: c for c in found}.values(), reverse=True)[:limit] if holders else found


def _last_holders(journal: Journal, paths: Sequence[str]) -> list[int]:
    gone = [path for path in paths if not os.path.lexists(path)]
    return [last.checkpoint for path in gone if (last := vanished(Past(journal), path)) and last.phase != Phase.BETWEEN]


def chosen(context: Context, selection: Selection, cwd: str) -> list[Checkpoint]:
    """What `show` and `diff` are about, newest first: an id, the work with some labels, or the newest checkpoint."""
    if selection.id is not None:
        if selection.has_labels:
            raise UsageError("give either an id, or --agent, --session and --turn", "shellguard log")
        return [select.by_id(context, selection.id)]
    if selection.has_labels:
        found = [c for c in log(context, selection._replace(paths=()), cwd) if c.kind in WORK]
    else:
        found = log(context, selection, cwd, limit=1)
    if found:
        return found
    if selection.has_labels:
        raise NothingToDo("no command with those labels has changed anything", "shellguard log --everywhere")
    what = f"no checkpoint has changed {printable(selection.paths[0])}" if selection.paths else ""
    raise NothingToDo(what or "there are no checkpoints here", "shellguard log --everywhere")


def file_changes(context: Context, checkpoint: Checkpoint) -> list[FileChange]:
    """In path order. Lines are counted when they are first asked for, so that no command waits for a diff."""
    journal = context.store.journal
    entries: dict[str, FileChange] = {}
    counted = {}
    for change, counts in counted_changes(journal, checkpoint.id):
        path, old, new, author = change[:4]
        kind = change_kind(old, new)
        if unit := entry_of(change.unit):
            whole = FileChange(unit.address, kind if path == unit.address else "modified", 0, 0, unit.kind, author)
            entries.setdefault(unit.address, whole)
            continue
        if counts is None:
            counts = line_counts(context, change) or (-1, -1)
            if old and (new or (is_held(old.content) and is_text(old))):
                counted[path] = counts
        added, removed = (None, None) if counts[0] < 0 else counts
        ends = (state.moved if state else "" for state in (old, new))
        entries[path] = FileChange(path, kind, added, removed, (new or old or State("unknown")).kind, author, *ends)
    if counted:
        remember_counts(journal, checkpoint.id, counted)
    return list(entries.values())


def change_kind(old: State | None, new: State | None) -> ChangeKind:
    return "added" if old is None else "deleted" if new is None else "modified"


def line_counts(context: Context, change: Change) -> tuple[int, int] | None:
    """Lines added and removed, or None where that cannot be said."""
    old, new = (state if state and state.kind == "file" else None for state in (change.before, change.after))
    if same_content(old, new):
        return 0, 0
    files = [state for state in (old, new) if state]
    if any(not is_text(state) for state in files):
        return None
    if len(files) == 1 and files[0].lines >= 0:
        return (0, files[0].lines) if old else (files[0].lines, 0)
    try:
        return count_changes(*(context.store.objects.read(state.content) if state else b"" for state in (old, new)))
    except MissingCopy:
        return None


def is_text(state: State) -> bool:
    return not state.gap and (state.lines >= 0 or state.lines == NOT_COUNTED) and state.size <= MAX_TEXT_BYTES


def remaining_json(checkpoint: Checkpoint, entries: Iterable[str]) -> list[dict[str, Any]]:
    return [*map(path_json, sorted(remaining(checkpoint, entries))), *effects_json(checkpoint.effects_in_force)]


def checkpoint_json(checkpoint: Checkpoint, changes: list[FileChange]) -> dict[str, Any]:
    return {
        "id": checkpoint.id,
        "kind": checkpoint.kind,
        "time": time_json(checkpoint.started),
        "command": readable(checkpoint.command),
        "cwd": readable(checkpoint.cwd),
        "workspace": readable(checkpoint.workspace),
        "agent": checkpoint.agent,
        "session": checkpoint.session,
        "turn": checkpoint.turn,
        "exit": checkpoint.exit,
        "state": checkpoint.state,
        "undone": checkpoint.undone,
        "remaining": remaining_json(checkpoint, (change.path for change in changes)),
        "partly_undone": checkpoint.is_partly_undone,
        "pinned": checkpoint.pinned,
        "undid": list(checkpoint.undid),
        "coverage": checkpoint.coverage,
        "changes": [change.json() for change in changes],
        "unsaved": [{**path_json(u.path), "reason": u.reason, "changed": u.changed} for u in checkpoint.unsaved],
        "effects": effects_json(checkpoint.effects),
    }
