"""Reads a checkpoint's changes for showing. Each function reads little more than it returns, and skips witnesses."""

import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import suppress

from shellguard.store.journal import Journal
from shellguard.store.journal.codec import CHANGE_COLUMNS, read_change
from shellguard.store.journal.query import NOT_WITNESS, path_contains, within
from shellguard.store.records import Change

# Lines added and removed. Both are -1 where there are none to count.
Counts = tuple[int, int]
_QUALIFIED = CHANGE_COLUMNS.replace("more", "changes.more")


def counted_changes(journal: Journal, checkpoint_id: int) -> Iterator[tuple[Change, Counts | None]]:
    """The counts are None until `remember_counts` has been told."""
    query = f"SELECT added, removed, {CHANGE_COLUMNS} FROM changes WHERE checkpoint = ? AND {NOT_WITNESS}"
    for added, removed, *row in journal._db.execute(query, [checkpoint_id]).fetchall():
        yield read_change(row), None if added is None else (added, removed)


def remember_counts(journal: Journal, checkpoint_id: int, counts: Mapping[str, Counts]) -> None:
    """They can be counted again, so a journal that is busy or read-only goes without."""
    rows = [(*lines, checkpoint_id, os.fsencode(path)) for path, lines in counts.items()]
    with suppress(sqlite3.OperationalError), journal.transaction():
        journal._db.executemany("UPDATE changes SET added = ?, removed = ? WHERE checkpoint = ? AND path = ?", rows)


def changes_after(journal: Journal, checkpoint_id: int, position: bytes, text: str, limit: int) -> list[Change]:
    """The next changes in path order whose paths hold the text."""
    wanted, values = path_contains(text) if text else ("1", ())
    query = f"""SELECT {_QUALIFIED} FROM checkpoints JOIN changes ON checkpoint = id
        WHERE id = ? AND path > ? AND {NOT_WITNESS} AND {wanted} ORDER BY path LIMIT ?"""
    rows = journal._db.execute(query, [checkpoint_id, position, *values, limit])
    return [read_change(row) for row in rows]


def change_at(journal: Journal, checkpoint_id: int, path: str) -> Change | None:
    query = f"SELECT {CHANGE_COLUMNS} FROM changes WHERE checkpoint = ? AND path = ? AND {NOT_WITNESS}"
    row = journal._db.execute(query, [checkpoint_id, os.fsencode(path)]).fetchone()
    return read_change(row) if row else None


def paths_in(journal: Journal, checkpoint_id: int, folder: str, but: str, limit: int) -> list[str]:
    """The changed paths at or below one folder and outside another."""
    (inside, values), (left_out, more) = within("path", folder), within("path", but)
    query = f"SELECT path FROM changes WHERE checkpoint = ? AND {inside} AND NOT {left_out} LIMIT ?"
    return [os.fsdecode(path) for (path,) in journal._db.execute(query, [checkpoint_id, *values, *more, limit])]


def has_changes_below(journal: Journal, checkpoint_id: int, folder: str) -> bool:
    path = os.fsencode(folder)
    query = "SELECT 1 FROM changes WHERE checkpoint = ? AND path > ? AND path < ? LIMIT 1"
    return bool(journal._db.execute(query, [checkpoint_id, path + b"/", path + b"0"]).fetchone())


def moves(journal: Journal) -> Iterator[tuple[int, str, str]]:
    """Oldest first: the checkpoint, the path that was moved, and where it went."""
    query = f"""SELECT checkpoint, {CHANGE_COLUMNS} FROM changes WHERE instr(before, '"moved"') ORDER BY checkpoint"""
    for number, *row in journal._db.execute(query):
        if (change := read_change(row)).before and change.before.moved:
            yield number, change.path, change.before.moved


def digest(journal: Journal) -> tuple[object, ...]:
    """Differs whenever the log does."""
    weighed = ("listed", "undone", "pinned", "claims", "length(state)", "length(unsaved)", "length(more)")
    totals = ", ".join(f"total(id * {column})" for column in weighed)
    return tuple(journal._db.execute(f"SELECT {totals} FROM checkpoints").fetchone())
