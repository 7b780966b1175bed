"""Turns what the user asked for into checkpoints."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from shellguard.errors import NothingToDo, UsageError
from shellguard.gitrepo.worktrees import siblings
from shellguard.model.labels import Labels, find_labels
from shellguard.operations.ids import checkpoint_at, is_id
from shellguard.resources.context import Context
from shellguard.resources.files.moves.whereabouts import with_both_ends
from shellguard.resources.files.scope import workspace_of
from shellguard.resources.table import kind_of
from shellguard.store.journal import turns
from shellguard.store.journal.query import ENDED, WORK, Query
from shellguard.store.records import Change, Checkpoint
from shellguard.store.state import is_folder
from shellguard.system.paths import is_within, parents, resolve
from shellguard.system.text import printable

# A restore carries the labels of whoever asked for it, but is no work of that session or turn.
LABELLED = Query(kinds=(*WORK, "snapshot"), listed=True)


class Selection(NamedTuple):
    id: int | None = None
    # As typed: relative to the working directory, or absolute.
    paths: tuple[str, ...] = ()
    agent: str | None = None
    session: str | None = None
    turn: str | None = None
    # Several checkpoints, as from a picker.
    ids: tuple[int, ...] = ()
    # The paths were picked from the checkpoints' own, so a symlink does not stand for the file behind it.
    is_exact: bool = False

    @property
    def has_labels(self) -> bool:
        return bool(self.agent or self.session or self.turn)


def selection_of(words: Sequence[str] | None, agent: str | None, session: str | None, turn: str | None) -> Selection:
    """Of `[ID] [PATH]...`, a first word of digits is the id."""
    words = words or []
    has_id = bool(words) and is_id(words[0])
    return Selection(int(words[0]) if has_id else None, tuple(words[has_id:]), agent, session, turn)


def visible(context: Context) -> Query:
    """What the log shows."""
    return Query(listed=True, outside=context.env.get("SHELLGUARD_CHECKPOINT"))


def here(workspace: str, query: Query) -> Query:
    """Narrow a query to what ran in, or touched, a workspace or a folder below it."""
    return query._replace(place=workspace, siblings=tuple(siblings(workspace)))


def absolute(paths: Sequence[str], cwd: str) -> list[str]:
    """Each path, and for a symlink also the file behind it, which is what a write would have changed."""
    names = [resolve(path, cwd) for path in paths]
    return list(dict.fromkeys([*names, *map(os.path.realpath, names)]))


def labelled(context: Context, selection: Selection, query: Query) -> Query:
    """Narrow a query. A session or a turn is unique by itself. An agent, and `last`, are looked for in its place."""
    if selection.agent:
        query = query._replace(agent=selection.agent, session=None)
    for label, wanted in (("session", selection.session), ("turn", selection.turn)):
        if wanted:
            known = LABELLED._replace(
                agent=query.agent, session=query.session, place=query.place, siblings=query.siblings
            )
            session, name = _match(context, label, wanted, known)
            query = query._replace(session=session or "", turn=name if label == "turn" else None)
    return query._replace(place=None) if selection.session or selection.turn else query


def _match(context: Context, column: str, wanted: str, known: Query) -> tuple[str | None, str]:
    """A turn belongs to its session: two sessions may both have a turn "1"."""
    if wanted == "last":
        pairs = _last(context, column, known._replace(kinds=WORK))
    else:
        for narrowed in (known._replace(place=None), known):
            pairs = [pair for pair in _seen(context, column, narrowed) if pair[1].startswith(wanted)]
            pairs = [pair for pair in pairs if pair[1] == wanted] or pairs
            if len(pairs) < 2 or len({pair[1] for pair in pairs}) > 1:
                break
    if not pairs and wanted == "last":
        hints = "shellguard log --everywhere", "to see whether the agent is guarded: shellguard doctor"
        raise NothingToDo(f"no {column} of a coding agent is recorded here", *hints)
    if not pairs:
        raise NothingToDo(f"no {column} matches {printable(wanted)}", "shellguard log --everywhere")
    if len(pairs) > 1:
        names = (name if column == "session" else f"{name} of session {session}" for session, name in pairs[:5])
        hint = "give more of its name" + (", or add --session" if column == "turn" else "")
        raise UsageError(f"{printable(wanted)} matches more than one {column}: {printable(', '.join(names))}", hint)
    return pairs[0]


def _last(context: Context, column: str, query: Query) -> list[tuple[str | None, str]]:
    """The first of `_seen`, without reading all of history."""
    journal = context.store.journal
    newest = journal.find(query._replace(having=column, limit=1))
    for labels, cwd, after in turns.sightings(journal, query.agent, query.session):
        if newest and after < newest[0].id:
            break
        if (name := getattr(labels, column)) and (
            query.place is None
            or is_within(cwd, query.place)
            or (labels.session and journal.find(query._replace(session=labels.session, limit=1)))
        ):
            return [(labels.session, name)]
    return [(checkpoint.session, getattr(checkpoint, column)) for checkpoint in newest]


def _seen(context: Context, column: str, query: Query) -> list[tuple[str | None, str]]:
    """Each session or turn with its session, newest first, whether or not it changed anything."""
    journal = context.store.journal
    found = [(number, False, pair) for pair, number in journal.newest_of_each(["session", column], query).items()]
    sessions = {session for _, _, (session, _) in found if session}
    for labels, cwd, after in turns.sightings(journal, query.agent, query.session):
        if query.place is None or is_within(cwd, query.place) or labels.session in sessions:
            found.append((after, True, (labels.session, getattr(labels, column))))
    found.sort(key=lambda entry: entry[:2], reverse=True)
    return list(dict.fromkeys((session, name) for _, _, (session, name) in found if name is not None))


def by_id(context: Context, checkpoint_id: int) -> Checkpoint:
    return checkpoint_at(context.store.journal, checkpoint_id, listed=True)


def finished(context: Context, checkpoint_id: int) -> Checkpoint:
    checkpoint = by_id(context, checkpoint_id)
    if checkpoint.state == "running":
        raise NothingToDo(
            f"checkpoint {checkpoint_id} is still running", "wait for it to end, or stop it, and try again"
        )
    return checkpoint


def named(context: Context, selection: Selection) -> list[Checkpoint]:
    """Those that were given by id, newest first."""
    ids = {*selection.ids, *([] if selection.id is None else [selection.id])}
    if ids and selection.has_labels:
        raise UsageError("give either an id, or --agent, --session and --turn", "shellguard undo --help")
    return [finished(context, checkpoint_id) for checkpoint_id in sorted(ids, reverse=True)]


def callers_own(context: Context, query: Query) -> Query:
    """An agent that asks for no more than `undo` must not take back what others did."""
    caller = Labels() if context.by_person else find_labels(Labels(), context.env, context.pid or os.getpid())
    return query._replace(session=caller.session) if caller.session else query._replace(agent=caller.agent)


def for_undo(context: Context, selection: Selection, cwd: str) -> Query:
    """The commands among which an undo with no id chooses."""
    query = Query(kinds=WORK, listed=True, paths=absolute(selection.paths, cwd))
    query = query if query.paths else here(workspace_of(cwd, context.env), query)
    # To an agent, a turn means one of its own.
    return labelled(context, selection, query if selection.session else callers_own(context, query))


def for_redo(context: Context, cwd: str) -> Query:
    return callers_own(context, here(workspace_of(cwd, context.env), Query(kinds=("undo",), states=("done",))))


def later_than(context: Context, first: Checkpoint, selection: Selection, *, everything: bool) -> Query:
    """The commands that a rollback to `first` takes along."""
    query = Query(after=first.id, kinds=WORK, listed=True, by_an_agent=bool(first.agent) and not everything)
    return here(first.workspace, labelled(context, selection, here(first.workspace, query)))


def for_rollback(context: Context, first: Checkpoint, selection: Selection, *, everything: bool) -> list[Checkpoint]:
    """`first` and every later command in its workspace, newest first."""
    return [*not_undone(context, later_than(context, first, selection, everything=everything)), first]


def not_undone(context: Context, query: Query) -> list[Checkpoint]:
    """The finished ones that have files in force, or that no undo has taken. Newest first."""
    return [c for c in context.store.journal.find(query._replace(states=ENDED)) if c.kept or not c.undone]


def only(changes: list[Change], paths: Sequence[str]) -> list[Change]:
    """The changes at or below the paths, with the deleted folders above them and the rest of their units and moves."""
    if not paths:
        return changes
    exact = set(paths := with_both_ends(changes, paths))
    above = {folder for path in paths for folder in parents(path)}

    def is_wanted(path: str) -> bool:
        return not exact.isdisjoint((path, *parents(path), "/"))

    chosen = [change for change in changes if is_wanted(change.path)]
    if units := {change.unit for change in chosen if kind_of(change.unit).is_indivisible}:
        chosen = [change for change in changes if is_wanted(change.path) or change.unit in units]
    return (
        _ways_to(chosen, [c for c in changes if c.path in above and not is_wanted(c.path) and c.unit not in units])
        + chosen
    )


def _ways_to(chosen: list[Change], above: list[Change]) -> list[Change]:
    deleted = [c for c in above if is_folder(c.before) and not is_folder(c.after)]
    needed = {folder for change in chosen for folder in parents(change.path)} if deleted else set()
    return [change for change in deleted if change.path in needed]
