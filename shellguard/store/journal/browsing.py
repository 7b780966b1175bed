"""Reads a checkpoint's changes for showing. Each function reads little more than it returns, and skips witnesses."""

import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from shellguard.store.journal import Journal
from shellguard.store.journal.query import NOT_WITNESS, path_contains, within
from shellguard.store.records import Author, Change
from shellguard.store.state import decode

# Lines added and removed. Both are -1 where there are none to count.
Counts = tuple[int, int]


class Counted(NamedTuple):
    """A change whose states are decoded only if they are needed."""

    path: str
    old: str | None
    new: str | None
    author: Author
    # None until `remember_counts` has been told.
    counts: Counts | None

    @property
    def change(self) -> Change:
        return Change(self.path, decode(self.old), decode(self.new), self.author)

    @property
    def type(self) -> str:
        return (self.new or self.old or "").split(" ", 2)[1]


def counted_changes(journal: Journal, checkpoint_id: int) -> Iterator[Counted]:
    query = f"SELECT path, before, after, author, added, removed FROM changes WHERE checkpoint = ? AND {NOT_WITNESS}"
    for path, old, new, author, added, removed in journal._db.execute(query, [checkpoint_id]).fetchall():
        yield Counted(os.fsdecode(path), old, new, author, None if added is None else (added, removed))


def remember_counts(journal: Journal, checkpoint_id: int, counts: Mapping[str, Counts]) -> None:
    """They can be counted again, so a journal that is busy or read-only goes without."""
    rows = [(*lines, checkpoint_id, os.fsencode(path)) for path, lines in counts.items()]
    with suppress(sqlite3.OperationalError), journal.transaction():
        journal._db.executemany("UPDATE changes SET added = ?, removed = ? WHERE checkpoint = ? AND path = ?", rows)


def changes_after(journal: Journal, checkpoint_id: int, position: bytes, text: str, limit: int) -> list[Change]:
    """The next changes in path order whose paths hold the text."""
    wanted, values = path_contains(text) if text else ("1", ())
    query = f"""SELECT path, before, after, author FROM checkpoints JOIN changes ON checkpoint = id
        WHERE id = ? AND path > ? AND {NOT_WITNESS} AND {wanted} ORDER BY path LIMIT ?"""
    rows = journal._db.execute(query, [checkpoint_id, position, *values, limit])
    return [Change(os.fsdecode(path), decode(before), decode(after), author) for path, before, after, author in rows]


def change_at(journal: Journal, checkpoint_id: int, path: str) -> Change | None:
    query = f"SELECT before, after, author FROM changes WHERE checkpoint = ? AND path = ? AND {NOT_WITNESS}"
    row = journal._db.execute(query, [checkpoint_id, os.fsencode(path)]).fetchone()
    return Change(path, decode(row[0]), decode(row[1]), row[2]) if row else None


def paths_in(journal: Journal, checkpoint_id: int, folder: str, but: str, limit: int) -> list[str]:
    """The changed paths at or below one folder and outside another."""
    (inside, values), (left_out, more) = within("path", folder), within("path", but)
    query = f"SELECT path FROM changes WHERE checkpoint = ? AND {inside} AND NOT {left_out} LIMIT ?"
    return [os.fsdecode(path) for (path,) in journal._db.execute(query, [checkpoint_id, *values, *more, limit])]


def has_changes_below(journal: Journal, checkpoint_id: int, folder: str) -> bool:
    path = os.fsencode(folder)
    query = "SELECT 1 FROM changes WHERE checkpoint = ? AND path > ? AND path < ? LIMIT 1"
    return bool(journal._db.execute(query, [checkpoint_id, path + b"/", path + b"0"]).fetchone())


def digest(journal: Journal) -> tuple[object, ...]:
    """Differs whenever the log does."""
    columns = ("id * listed", "id * undone", "id * pinned", "claims", "id * length(state)", "length(unsaved)")
    totals = ", ".join(f"total({column})" for column in columns)
    return tuple(journal._db.execute(f"SELECT {totals} FROM checkpoints").fetchone())
