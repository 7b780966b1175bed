"""Turns what the user asked for into checkpoints."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from shellguard.errors import NothingToDo, UsageError
from shellguard.model.labels import Labels, find_labels
from shellguard.resources.context import Context
from shellguard.resources.files.scope import workspace_of
from shellguard.resources.sqlite import units
from shellguard.store.journal import within
from shellguard.store.records import Change, Checkpoint
from shellguard.store.state import is_folder
from shellguard.system.paths import is_within, resolve
from shellguard.system.text import printable

_IN_FORCE = "kind IN ('command', 'edit') AND state != 'running' AND listed AND NOT undone"


class Selection(NamedTuple):
    id: int | None = None
    # As typed: relative to the working directory, or absolute.
    paths: tuple[str, ...] = ()
    agent: str | None = None
    session: str | None = None
    turn: str | None = None
    # Several checkpoints, as from a picker.
    ids: tuple[int, ...] = ()

    @property
    def has_labels(self) -> bool:
        return bool(self.agent or self.session or self.turn)


class Condition(NamedTuple):
    """A piece of SQL over `checkpoints`, with its values."""

    text: str = "1"
    values: tuple[object, ...] = ()

    def both(self, other: "Condition") -> "Condition":
        return Condition(f"({self.text}) AND ({other.text})", self.values + other.values)


_ANY = Condition()


def touching(paths: Sequence[str]) -> Condition:
    """Checkpoints that changed something at or below any of the paths."""
    parts = [within("path", path) for path in paths]
    tests = (f"EXISTS (SELECT 1 FROM changes WHERE checkpoint = id AND author != 'witness' AND {t})" for t, _ in parts)
    return Condition(" OR ".join(tests), tuple(value for _, values in parts for value in values))


def in_workspace(workspace: str) -> Condition:
    """Checkpoints that ran in, or touched, the workspace or a folder below it."""
    ran_there, values = within("cwd", workspace)
    touched = touching([workspace])
    return Condition(
        f"{ran_there} OR workspace = ? OR {touched.text}", (*values, os.fsencode(workspace), *touched.values)
    )


def absolute(paths: Sequence[str], cwd: str) -> list[str]:
    """Each path, and for a symlink also the file behind it, which is what a write would have changed."""
    names = [resolve(path, cwd) for path in paths]
    return list(dict.fromkeys([*names, *map(os.path.realpath, names)]))


def labelled(context: Context, selection: Selection, scope: Condition, among: Condition = _ANY) -> Condition:
    """A session or a turn is unique by itself. An agent, and `last`, are looked for in the scope."""
    condition = Condition("agent = ?", (selection.agent,)) if selection.agent else among
    for column, wanted in (("session", selection.session), ("turn", selection.turn)):
        if wanted:
            condition = condition.both(_match(context, column, wanted, condition, scope))
    return condition if selection.session or selection.turn else condition.both(scope)


def _match(context: Context, column: str, wanted: str, known: Condition, scope: Condition) -> Condition:
    # A turn belongs to its session: two sessions may both have a turn "1".
    columns = "session, turn" if column == "turn" else "session, session"
    where = known.both(Condition(f"{column} IS NOT NULL AND listed AND kind NOT IN ('undo', 'redo')"))
    db = context.store.journal.db
    if wanted == "last":
        where = where.both(scope).both(Condition("claims OR effects IS NOT NULL"))
        found = db.execute(
            f"SELECT {columns} FROM checkpoints WHERE {where.text} ORDER BY id DESC LIMIT 1", where.values
        )
        pairs = found.fetchall()
    else:
        where = where.both(Condition(f"substr({column}, 1, ?) = ?", (len(wanted), wanted)))
        for narrowed in (where, where.both(scope)):
            pairs = db.execute(
                f"SELECT DISTINCT {columns} FROM checkpoints WHERE {narrowed.text}", narrowed.values
            ).fetchall()
            pairs = [pair for pair in pairs if pair[1] == wanted] or pairs
            if len(pairs) < 2 or len({pair[1] for pair in pairs}) > 1:
                break
    if not pairs:
        raise NothingToDo(f"no {column} matches {printable(wanted)}", "shellguard log --everywhere")
    if len(pairs) > 1:
        names = (name if column == "session" else f"{name} of session {session}" for session, name in pairs[:5])
        hint = "give more of its name" + (", or add --session" if column == "turn" else "")
        raise UsageError(f"{printable(wanted)} matches more than one {column}: {printable(', '.join(names))}", hint)
    return Condition(f"session IS ? AND {column} = ?", pairs[0])


def by_id(context: Context, checkpoint_id: int) -> Checkpoint:
    checkpoint = context.store.journal.get(checkpoint_id)
    if checkpoint is None or not checkpoint.listed:
        raise NothingToDo(f"there is no checkpoint {checkpoint_id}", "shellguard log --everywhere")
    return checkpoint


def finished(context: Context, checkpoint_id: int) -> Checkpoint:
    checkpoint = by_id(context, checkpoint_id)
    if checkpoint.state == "running":
        raise NothingToDo(
            f"checkpoint {checkpoint_id} is still running", "wait for it to end, or stop it, and try again"
        )
    return checkpoint


def callers_own(context: Context) -> Condition:
    """An agent that asks for no more than `undo` must not take back what others did."""
    caller = Labels() if context.by_person else find_labels(Labels(), context.env, os.getpid())
    if caller.session:
        return Condition("session = ?", (caller.session,))
    return Condition("agent = ?", (caller.agent,)) if caller.agent else Condition()


def for_undo(context: Context, selection: Selection, cwd: str) -> list[Checkpoint]:
    """Newest first."""
    journal, paths = context.store.journal, absolute(selection.paths, cwd)
    scope = in_workspace(workspace_of(cwd, context.env))
    if ids := {*selection.ids, *([] if selection.id is None else [selection.id])}:
        if selection.has_labels:
            raise UsageError("give either an id, or --agent, --session and --turn", "shellguard undo --help")
        return [finished(context, checkpoint_id) for checkpoint_id in sorted(ids, reverse=True)]
    condition = Condition(_IN_FORCE).both(touching(paths) if paths else Condition())
    if selection.has_labels:
        # To an agent, a turn means one of its own.
        among = _ANY if selection.session else callers_own(context)
        found = journal.select(*condition.both(labelled(context, selection, _ANY if paths else scope, among)))
    elif paths:
        candidates = journal.select(*condition.both(callers_own(context)))
        found = next(([c] for c in candidates if not _is_taken_back(context, c, paths)), [])
    else:
        found = journal.select(*condition.both(Condition("claims")).both(scope).both(callers_own(context)), limit=1)
    if not found:
        what = "that matches" if selection.has_labels else "here"
        what = f"for {printable(', '.join(selection.paths))}" if paths else what
        whose = " in this agent's session" if not selection.has_labels and callers_own(context).values else ""
        raise NothingToDo(f"there is nothing to undo {what}{whose}", "shellguard log --everywhere")
    return found


def _is_taken_back(context: Context, checkpoint: Checkpoint, paths: list[str]) -> bool:
    journal = context.store.journal
    undos = [
        c
        for c in journal.select("id > ? AND kind = 'undo' AND NOT undone", [checkpoint.id])
        if checkpoint.id in c.undid
    ]
    restored = {change.path for undo in undos for change in journal.changes(undo.id)}
    wanted = [c for c in only(journal.changes(checkpoint.id), paths) if c.author != "witness"] if restored else []
    return bool(restored) and all(c.path in restored or is_folder(c.before or c.after) for c in wanted)


def for_rollback(context: Context, first: Checkpoint, selection: Selection, *, everything: bool) -> list[Checkpoint]:
    """`first` and every later command in its workspace, newest first."""
    scope = in_workspace(first.workspace)
    later = Condition(f"id > ? AND {_IN_FORCE}", (first.id,)).both(scope).both(labelled(context, selection, scope))
    if first.agent and not everything:
        later = later.both(Condition("agent IS NOT NULL"))
    return [*context.store.journal.select(*later), first]


def for_redo(context: Context, cwd: str) -> Checkpoint:
    scope = in_workspace(workspace_of(cwd, context.env)).both(callers_own(context))
    found = context.store.journal.select(
        *Condition("kind = 'undo' AND state = 'done' AND NOT undone").both(scope), limit=1
    )
    if not found:
        raise NothingToDo("there is no undo to take back here", "shellguard log --everywhere")
    return found[0]


def only(changes: list[Change], paths: Sequence[str]) -> list[Change]:
    """The changes at or below the paths, with the deleted folders above them and the rest of their SQLite units."""
    if not paths:
        return changes
    exact = set(paths)
    for unit in units(changes):
        if not exact.isdisjoint(members := [member.path for member in unit]):
            exact.update(members)
    above = {path[:end] for path in paths for end, character in enumerate(path) if character == "/"}
    folders = tuple(path.rstrip("/") + "/" for path in paths)
    chosen = [change for change in changes if change.path in exact or change.path.startswith(folders)]
    ways = [c for c in changes if c.path in above and is_folder(c.before) and not is_folder(c.after)]
    return [c for c in ways if any(is_within(other.path, c.path) for other in chosen)] + chosen
