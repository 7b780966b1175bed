"""Reads the states that paths have had, across checkpoints and snapshots. States stay encoded until they are needed."""

import os
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from shellguard.store.journal import Journal
from shellguard.store.journal.codec import CHANGE_COLUMNS, read_change
from shellguard.store.journal.query import NOT_WITNESS, Sql, within
from shellguard.store.records import Change, Snapshot


class Step(NamedTuple):
    """A path before and after one checkpoint."""

    checkpoint: int
    path: str
    before: str | None
    after: str | None


class Span(NamedTuple):
    """A path in the generations of a root from `since` up to, but not including, `until`."""

    path: str
    state: str
    since: int
    until: int


class Ends(NamedTuple):
    first: Change
    last: Change
    # The ones that made the last and the first.
    checkpoint: int
    first_checkpoint: int


def steps_at(journal: Journal, path: str) -> Iterator[Step]:
    """At or below a path, with witnesses. A command that is still running has the same state on both sides."""
    test, values = within("path", path)
    # CROSS JOIN makes it one seek for each checkpoint, where the planner would read every change.
    query = f"""SELECT id, path, before, after FROM checkpoints CROSS JOIN changes ON checkpoint = id WHERE {test}
        UNION ALL SELECT id, path, saved.state, saved.state FROM saved CROSS JOIN checkpoints ON checkpoint = id
        WHERE {test} AND checkpoints.state = 'running'"""
    return _steps(journal, (query, [*values, *values]))


def steps_named(journal: Journal, fragment: str, folder: str) -> Iterator[Step]:
    """Newest first: the steps whose paths hold the fragment, and that lie in a folder or whose command ran there.

    The fragment has no slash, and the case of its ASCII letters does not matter.
    """
    (inside, values), (ran_there, more) = within("path", folder), within("cwd", folder)
    query = f"""SELECT id, path, before, after FROM checkpoints CROSS JOIN changes ON checkpoint = id
        WHERE id NOT IN (SELECT checkpoint FROM names WHERE NOT instr(names, ?))
        AND CAST(path AS TEXT) LIKE ? ESCAPE '\\' AND ({ran_there} OR {inside}) AND {NOT_WITNESS} ORDER BY id DESC"""
    return _steps(journal, (query, [os.fsencode(fragment).lower(), _like(fragment), *more, *values]))


def _steps(journal: Journal, query: Sql) -> Iterator[Step]:
    return (Step(number, os.fsdecode(path), old, new) for number, path, old, new in journal._db.execute(*query))


def spans_at(journal: Journal, root: Snapshot, path: str) -> Iterator[Span]:
    """At or below a path, which may lie above the root."""
    inner = os.fsencode(path[len(root.root) :])
    folder, _, name = inner.rpartition(b"/")
    test, values = within("folder", os.fsdecode(inner))
    return _spans(journal, root, f"{test} OR (folder = ? AND name = ?)", [*values, folder, name])


def spans_named(journal: Journal, root: Snapshot, fragment: str, *, in_folders: bool) -> Iterator[Span]:
    """Those whose name holds the fragment. With `in_folders`, the name of a folder above counts too."""
    if in_folders and fragment.lower() in root.root.lower():
        return _spans(journal, root, "1", [])
    columns = ("name", "folder") if in_folders else ("name",)
    test = " OR ".join(f"CAST({column} AS TEXT) LIKE ? ESCAPE '\\'" for column in columns)
    return _spans(journal, root, test, [_like(fragment)] * len(columns))


def _spans(journal: Journal, root: Snapshot, test: str, values: list[object]) -> Iterator[Span]:
    query = f"SELECT folder, name, state, since, until FROM files WHERE root = {root.root_id:d} AND ({test})"
    for folder, name, state, since, until in journal._db.execute(query, values):
        yield Span(root.root + (os.fsdecode(folder + b"/" + name) if name else ""), state, since, until)


def _like(fragment: str) -> str:
    # Text that is bound must be UTF-8, and a wider match is harmless.
    return "%" + "".join("\\" + c if c in "%_\\" else c if c.isascii() else "%" for c in fragment) + "%"


def ends_of_changes(journal: Journal, ids: Collection[int], skipped: Collection[tuple[int, str]] = ()) -> list[Ends]:
    """For each path that the checkpoints changed, its first and last change. Some of their paths may be skipped."""
    query = f"""SELECT {CHANGE_COLUMNS}, checkpoint FROM changes
        WHERE checkpoint IN ({", ".join(f"{number:d}" for number in ids)}) AND {NOT_WITNESS} ORDER BY checkpoint"""
    first: dict[bytes, Any] = {}
    last: dict[bytes, Any] = {}
    for row in journal._db.execute(query):
        if not skipped or (row[-1], os.fsdecode(row[0])) not in skipped:
            first.setdefault(row[0], row)
            last[row[0]] = row
    found = []
    for path in sorted(last):
        change = read_change(last[path][:-1])
        earliest = change if first[path] is last[path] else read_change(first[path][:-1])
        found.append(Ends(earliest, change, last[path][-1], first[path][-1]))
    return found


def times(journal: Journal, checkpoint_id: int) -> tuple[float, float]:
    """When it began and ended."""
    query = "SELECT started, coalesce(ended, started) FROM checkpoints WHERE id <= ? ORDER BY id DESC LIMIT 1"
    started, ended = journal._db.execute(query, [checkpoint_id]).fetchone() or (0.0, 0.0)
    return started, ended


def last_begun_by(journal: Journal, moment: float) -> int:
    """0 if none had."""
    query = "SELECT id FROM checkpoints WHERE started <= ? ORDER BY id DESC LIMIT 1"
    return int((journal._db.execute(query, [moment]).fetchone() or [0])[0])
