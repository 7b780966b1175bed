"""Workspace snapshots in the journal: one row for each version of each path, so a snapshot costs what changed.

A row is keyed by its folder below the root (`b""`, `b"/src"`) and its name. The root's own row has neither.
"""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from shellguard.store.journal import Journal
from shellguard.store.records import Change, Snapshot
from shellguard.store.state import State, decode

# The `until` of a row that still holds.
CURRENT = 1 << 46


class Row(NamedTuple):
    folder: bytes
    name: bytes
    state: str
    stamp: bytes | None
    is_gap: bool


class Tree:
    """The newest generation of a root. Its writer holds the root's lock."""

    def __init__(self, journal: Journal, root: str) -> None:
        self._journal, self._db = journal, journal._db
        query = "SELECT id, generation, limits, bytes, used FROM roots WHERE path = ?"
        while not (row := self._db.execute(query, [os.fsencode(root)]).fetchone()):
            self._db.execute("INSERT INTO roots VALUES (NULL, ?, 0, '', 0, ?)", [os.fsencode(root), time.time()])
        self.snapshot = Snapshot(row[0], root, row[1])
        self.limits: str = row[2]
        # The size of the files whose copies the newest generation holds.
        self.bytes: int = row[3]
        self._next = self.snapshot.generation + 1
        if abs(time.time() - row[4]) > 3600:
            self._db.execute("UPDATE roots SET used = ? WHERE id = ?", [time.time(), row[0]])

    def stamps(self, folder: bytes, names: Iterable[bytes] | None = None) -> dict[bytes, bytes | None]:
        """The recorded entries of a folder: all of them, or those that are named."""
        query = "SELECT name, stamp FROM files WHERE root = ? AND until = ? AND folder = ?"
        key = [self.snapshot.root_id, CURRENT, folder]
        if names is None:
            return dict(self._db.execute(query + " AND name > x''", key))
        return dict(row for name in names for row in self._db.execute(query + " AND name = ?", [*key, name]))

    def state(self, folder: bytes, name: bytes) -> str | None:
        query = "SELECT state FROM files WHERE root = ? AND until = ? AND folder = ? AND name = ?"
        row = self._db.execute(query, [self.snapshot.root_id, CURRENT, folder, name]).fetchone()
        return str(row[0]) if row else None

    def below(self, folder: bytes) -> Iterator[tuple[bytes, bytes, str]]:
        query = "SELECT folder, name, state FROM files WHERE root = ? AND until = ? AND folder >= ? AND folder < ?"
        query += " AND name > x''"
        ranges = [(folder, folder + b"\0"), (folder + b"/", folder + b"0")]
        return (row for span in ranges for row in self._db.execute(query, [self.snapshot.root_id, CURRENT, *span]))

    def count_gaps(self, gap: str) -> int:
        query = "SELECT count(*) FROM files INDEXED BY gaps WHERE root = ? AND until = ? AND is_gap AND state GLOB ?"
        return int(self._db.execute(query, [self.snapshot.root_id, CURRENT, f"- * {gap} *"]).fetchone()[0])

    def distrust_missing(self, has_copy: Callable[[str], bool], *, thorough: bool = False) -> bool:
        """Make the next scan read again the files whose copies are gone, and tell whether any were.

        Unless `thorough`, all is taken to be well if the first and the last file still have theirs.
        """
        row = f"root = {self.snapshot.root_id} AND until = {CURRENT}"
        query = f"SELECT state, folder, name FROM files WHERE {row} AND stamp NOT NULL AND state GLOB '[^-]* file - *'"
        ends = (self._db.execute(f"{query} ORDER BY folder {way}, name {way} LIMIT 1") for way in ("ASC", "DESC"))
        if not thorough and all(has_copy(found[0].partition(" ")[0]) for end in ends for found in end.fetchall()):
            return False
        missing = [name for state, *name in self._db.execute(query) if not has_copy(state.partition(" ")[0])]
        if missing:
            with self._journal.transaction():
                self._db.executemany(f"UPDATE files SET stamp = NULL WHERE {row} AND folder = ? AND name = ?", missing)
                self._db.execute("UPDATE roots SET generation = ? WHERE id = ?", [self._next, self.snapshot.root_id])
            self.snapshot, self._next = self.snapshot._replace(generation=self._next), self._next + 1
        return bool(missing)

    def write(self, ended: list[tuple[bytes, bytes]], added: list[Row], restamped: list[Row], limits: str) -> None:
        """Record part of the next generation."""
        if not (ended or added or restamped) and limits == self.limits:
            return
        root, generation = self.snapshot.root_id, self._next
        row = f"root = {root} AND until = {CURRENT} AND folder = ? AND name = ?"
        # Until a checkpoint refers to it, a generation only spares the next scan some reading.
        with self._journal.transaction(may_wait=True):
            if self.snapshot.generation == generation:
                # What an earlier part added was never in a snapshot, and must not displace the row that it ended.
                self._db.executemany(f"DELETE FROM files WHERE {row} AND +since = {generation}", ended)
            self._db.executemany(f"UPDATE OR REPLACE files SET until = {generation} WHERE {row}", ended)
            insert = f"INSERT INTO files VALUES ({root}, {CURRENT}, ?, ?, {generation}, ?, ?, ?)"
            self._db.executemany(insert, added)
            stamps = ((entry.stamp, entry.folder, entry.name) for entry in restamped)
            self._db.executemany(f"UPDATE files SET stamp = ? WHERE {row}", stamps)
            update = "UPDATE roots SET generation = ?, limits = ?, bytes = ? WHERE id = ?"
            self._db.execute(update, [generation, limits, self.bytes, root])
        self.snapshot, self.limits = self.snapshot._replace(generation=generation), limits


class Root(NamedTuple):
    newest: Snapshot
    # About when a command last needed it.
    used: float


def roots(journal: Journal) -> dict[int, Root]:
    rows = journal._db.execute("SELECT id, path, generation, used FROM roots")
    return {i: Root(Snapshot(i, os.fsdecode(path), generation), used) for i, path, generation, used in rows}


def users(journal: Journal) -> dict[int, list[tuple[int, int]]]:
    """For each root, the generations that checkpoints refer to, in order, each with the checkpoint."""
    found: dict[int, list[tuple[int, int]]] = defaultdict(list)
    query = "SELECT root, generation, checkpoint FROM snapshots ORDER BY generation"
    for root, generation, checkpoint in journal._db.execute(query):
        found[root].append((generation, checkpoint))
    return found


def states(journal: Journal, snapshot: Snapshot) -> dict[str, State]:
    """Everything in a snapshot. Rows below a folder that has a gap are stale, and mean nothing."""
    return dict(_select(journal, snapshot, "files", "until > ?2 AND +since <= ?2"))


def gaps(journal: Journal, snapshot: Snapshot) -> dict[str, State]:
    return dict(_select(journal, snapshot, "files INDEXED BY gaps", "is_gap AND until > ?2 AND since <= ?2"))


def unchanged_since(journal: Journal, snapshot: Snapshot, path: str) -> tuple[State | None, bytes | None]:
    """A path's state and stamp in a snapshot, unless a later snapshot has found it changed."""
    folder, _, name = os.fsencode(path[len(snapshot.root) :]).rpartition(b"/")
    query = "SELECT state, stamp FROM files WHERE root = ? AND until = ? AND folder = ? AND name = ? AND +since <= ?"
    row = journal._db.execute(query, [snapshot.root_id, CURRENT, folder, name, snapshot.generation]).fetchone()
    return (decode(row[0]), row[1]) if row else (None, None)


def differences(journal: Journal, old: Snapshot, generation: int) -> list[Change]:
    """The rows that differ between a snapshot and a later generation of its root."""
    before = dict(_select(journal, old, "files", "until > ?2 AND until <= ?3 AND +since <= ?2", generation))
    # The index leaves out generation 1, the bulk, which is newer than nothing but an empty root.
    newer = "files INDEXED BY newer_files" if old.generation else "files"
    condition = f"since > ?2 AND since > {min(old.generation, 1)} AND since <= ?3 AND until > ?3"
    after = dict(_select(journal, old, newer, condition, generation))
    return [Change(path, before.get(path), after.get(path), "inferred") for path in before.keys() | after.keys()]


def _select(journal: Journal, snapshot: Snapshot, table: str, where: str, *more: int) -> Iterator[tuple[str, State]]:
    query = f"SELECT folder, name, state FROM {table} WHERE root = ?1 AND {where}"
    for folder, name, text in journal._db.execute(query, [snapshot.root_id, snapshot.generation, *more]):
        if state := decode(text):
            yield snapshot.root + (os.fsdecode(folder + b"/" + name) if name else ""), state
