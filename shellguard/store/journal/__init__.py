"""Reads and writes checkpoints in the SQLite journal."""

import os
import sqlite3
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from shellguard.model.plan import Target
from shellguard.store.failures import is_busy
from shellguard.store.journal import codec
from shellguard.store.journal.query import Query, where
from shellguard.store.records import Change, Checkpoint, Snapshot
from shellguard.store.stalls import give_up_on_suspended, holders, unsuspended
from shellguard.store.state import RENAMED, State, decode, encode, same_inode
from shellguard.system.backlog import BACKLOG
from shellguard.system.paths import parents

# A path's state, and the stat data that proves it unchanged. None as a stamp proves nothing.
Stamped = tuple[State | None, bytes | None]

# Seconds to wait for a writer that is seen to be at work, and for one that cannot be seen.
_PATIENCE, _BLIND_PATIENCE = 60, 10
_FEW_CHANGES = 4


class Journal:
    """Only the modules of this package know the tables, and so only they use `_db`."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Several queries see one moment of the journal. Writers do not wait for it."""
        self._db.execute("BEGIN")
        with self._db:
            yield

    @contextmanager
    def transaction(self, *, may_wait: bool = False) -> Iterator[None]:
        """All or nothing, and durable on leaving the outermost block.

        If it `may_wait`, the sync is left to the backlog, or to the next durable transaction of any process.
        """
        if self._db.in_transaction:
            yield
            return
        if waits := may_wait and BACKLOG.is_kept:
            self._db.execute("PRAGMA synchronous = NORMAL")
        try:
            self._begin()
            with unsuspended(), self._db:
                yield
        finally:
            if waits:
                BACKLOG.note()
                self._db.execute("PRAGMA synchronous = FULL")

    def _begin(self) -> None:
        started = time.monotonic()
        while True:
            try:
                self._db.execute("BEGIN IMMEDIATE")
                return
            except sqlite3.OperationalError as error:
                if not is_busy(error):
                    raise
                path = self._db.execute("SELECT CAST(file AS BLOB) FROM pragma_database_list").fetchone()[0]
                give_up_on_suspended(writers := holders(os.fsdecode(path) + "-shm"))
                if time.monotonic() - started > (_PATIENCE if writers else _BLIND_PATIENCE):
                    raise

    def add(self, checkpoint: Checkpoint) -> Checkpoint:
        """Store a checkpoint under the next id."""
        values = codec.checkpoint_row(checkpoint)
        marks = ", ?" * (len(values) - 1)
        cursor = self._db.execute(
            f"INSERT INTO checkpoints ({codec.CHECKPOINT_COLUMNS}) VALUES (NULL{marks})", values[1:]
        )
        return checkpoint._replace(id=cursor.lastrowid or 0)

    def update(self, checkpoint: Checkpoint, **fields: Any) -> Checkpoint:
        if "ended" in fields:
            fields["ended_after"] = self.last_id()
        updated = checkpoint._replace(**fields)
        clause, values = codec.assignments(fields)
        with self.transaction():
            self._db.execute(f"UPDATE checkpoints SET {clause} WHERE id = ?", [*values, checkpoint.id])
        return updated

    def last_id(self) -> int:
        return int(self._db.execute("SELECT coalesce(max(id), 0) FROM checkpoints").fetchone()[0])

    def remove(self, checkpoint_id: int) -> None:
        self._db.execute("DELETE FROM checkpoints WHERE id = ?", [checkpoint_id])

    def find(self, query: Query) -> list[Checkpoint]:
        """Newest first."""
        return self._select(*where(query), query.limit)

    def ids(self, query: Query) -> set[int]:
        condition, values = where(query)
        return {number for (number,) in self._db.execute(f"SELECT id FROM checkpoints WHERE {condition}", values)}

    def newest_of_each(self, fields: Sequence[str], query: Query) -> dict[tuple[Any, ...], int]:
        """Each set of values that the fields have, with the newest id that has it, newest first."""
        (condition, values), columns = where(query), ", ".join(fields)
        text = f"SELECT max(id), {columns} FROM checkpoints WHERE {condition} GROUP BY {columns} ORDER BY 1 DESC"
        rows = self._db.execute(text, values)
        return {tuple(os.fsdecode(v) if isinstance(v, bytes) else v for v in key): newest for newest, *key in rows}

    def _select(self, condition: str, values: Sequence[object] = (), limit: int | None = None) -> list[Checkpoint]:
        query = f"SELECT {codec.CHECKPOINT_COLUMNS} FROM checkpoints WHERE {condition} ORDER BY id DESC LIMIT ?"
        return list(map(codec.read_checkpoint, self._db.execute(query, [*values, -1 if limit is None else limit])))

    def get(self, checkpoint_id: int) -> Checkpoint | None:
        return next(iter(self._select("id = ?", [min(checkpoint_id, 2**63 - 1)])), None)

    def by_token(self, token: str) -> Checkpoint | None:
        return next(iter(self._select("token = ?", [token])), None)

    def open_checkpoints(self) -> list[Checkpoint]:
        return self._select("id IN (SELECT id FROM checkpoints INDEXED BY open_checkpoints WHERE token IS NOT NULL)")

    def changes(self, checkpoint_id: int) -> list[Change]:
        """In path order, so a folder comes before what it holds."""
        query = f"SELECT {codec.CHANGE_COLUMNS} FROM changes WHERE checkpoint = ? ORDER BY path"
        return list(map(codec.read_change, self._db.execute(query, [checkpoint_id])))

    def set_changes(self, checkpoint_id: int, changes: Collection[Change]) -> None:
        self._db.execute("DELETE FROM changes WHERE checkpoint = ?", [checkpoint_id])
        insert = (
            f"INSERT INTO changes (checkpoint, {codec.CHANGE_COLUMNS}) VALUES ({checkpoint_id:d}, ?, ?, ?, ?, ?, ?)"
        )
        self._db.executemany(insert, map(codec.change_row, changes))
        self._db.execute("DELETE FROM names WHERE checkpoint = ?", [checkpoint_id])
        if len(changes) > _FEW_CHANGES:
            self._db.execute("INSERT INTO names VALUES (?, ?)", [checkpoint_id, codec.names_of(changes)])

    def targets(self, checkpoint_id: int) -> list[Target]:
        query = f"SELECT {codec.TARGET_COLUMNS} FROM targets WHERE checkpoint = ?"
        return list(map(codec.read_target, self._db.execute(query, [checkpoint_id])))

    def saved(self, checkpoint_id: int) -> dict[str, Stamped]:
        rows = self._db.execute("SELECT path, state, stamp FROM saved WHERE checkpoint = ?", [checkpoint_id])
        return {os.fsdecode(path): (decode(state), stamp) for path, state, stamp in rows}

    def spared(self, checkpoint_id: int) -> Iterator[tuple[str, State | None]]:
        """What an open checkpoint did not copy, because it only moves."""
        query = f"SELECT path, state FROM saved WHERE checkpoint = ? AND state GLOB '- * {RENAMED} *'"
        return ((os.fsdecode(path), decode(state)) for path, state in self._db.execute(query, [checkpoint_id]))

    def target_covering(self, checkpoint_id: int, path: str) -> Target | None:
        """A target by which the content of a path is saved: a tree around it if there is one, or the path itself."""
        names = [os.fsencode(name) for name in (path, *parents(path))]
        among = f"checkpoint = ? AND path IN ({', '.join('?' * len(names))}) ORDER BY recursive DESC"
        rows = self._db.execute(f"SELECT {codec.TARGET_COLUMNS} FROM targets WHERE {among}", [checkpoint_id, *names])
        saving = (target for target in map(codec.read_target, rows) if target.action != "metadata")
        return next((t for t in saving if t.threat == "any" and (t.recursive or t.path == path)), None)

    def held_links(self, checkpoint_id: int) -> list[tuple[bytes, str]]:
        """The path and key of each file that an open checkpoint saved by a hard link."""
        query = "SELECT path, substr(state, 1, 41) FROM saved WHERE checkpoint = ? AND state GLOB 'H*'"
        return self._db.execute(query, [checkpoint_id]).fetchall()

    def add_targets(self, checkpoint_id: int, targets: Sequence[Target], saved: dict[str, Stamped]) -> None:
        """The first state seen of a path is the one that counts, so what earlier targets cover is left out."""
        fresh = self._not_yet_seen(checkpoint_id, saved)
        rows = ((checkpoint_id, os.fsencode(path), encode(state), stamp) for path, (state, stamp) in fresh.items())
        self._db.executemany("INSERT OR REPLACE INTO saved VALUES (?, ?, ?, ?)", rows)
        insert = f"INSERT OR IGNORE INTO targets (checkpoint, {codec.TARGET_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?)"
        self._db.executemany(insert, ((checkpoint_id, *codec.target_row(target)) for target in targets))

    def _not_yet_seen(self, checkpoint_id: int, saved: dict[str, Stamped]) -> dict[str, Stamped]:
        if not self._db.execute("SELECT 1 FROM targets WHERE checkpoint = ?", [checkpoint_id]).fetchone():
            return saved
        walked: dict[str, bool] = {"": False}

        def first_seen(path: str) -> Stamped | None:
            query = "SELECT state, stamp FROM saved WHERE checkpoint = ? AND path = ?"
            row = self._db.execute(query, [checkpoint_id, os.fsencode(path)]).fetchone()
            return (decode(row[0]), row[1]) if row else None

        def was_walked(folder: str) -> bool:
            if folder not in walked:
                query = "SELECT 1 FROM targets WHERE checkpoint = ? AND path = ? AND recursive"
                is_target = self._db.execute(query, [checkpoint_id, os.fsencode(folder)]).fetchone()
                is_spared = (row := first_seen(folder)) and row[0] and row[0].gap == RENAMED
                walked[folder] = not is_spared and (bool(is_target) or was_walked(folder.rpartition("/")[0]))
            return walked[folder]

        fresh: dict[str, Stamped] = {}
        for path, (state, stamp) in saved.items():
            if (row := first_seen(path)) is None:
                if not was_walked(path.rpartition("/")[0]):
                    fresh[path] = state, stamp
            elif (first := row[0]) and state and _completes(first, state):
                fresh[path] = state._replace(mode=first.mode, uid=first.uid, gid=first.gid, xattrs=first.xattrs), None
        return fresh

    def forget_targets(self, checkpoint_id: int, paths: Iterable[str]) -> None:
        rows = [(checkpoint_id, os.fsencode(path)) for path in paths]
        for table in ("targets", "saved"):
            self._db.executemany(f"DELETE FROM {table} WHERE checkpoint = ? AND path = ?", rows)

    def forget_targets_like(self, checkpoint_id: int, pattern: str) -> None:
        """In the pattern, `*` matches any text and `?` any one character."""
        for table in ("targets", "saved"):
            query = f"DELETE FROM {table} WHERE checkpoint = ? AND CAST(path AS TEXT) GLOB ?"
            self._db.execute(query, [checkpoint_id, pattern])

    def send_to_background(self, checkpoint_id: int) -> None:
        """The whole line goes on, so every target may still be changed by it."""
        self._db.execute("UPDATE OR REPLACE targets SET background = 1 WHERE checkpoint = ?", [checkpoint_id])

    def drop_targets(self, checkpoint_id: int) -> None:
        self._db.execute("DELETE FROM targets WHERE checkpoint = ?", [checkpoint_id])
        self._db.execute("DELETE FROM saved WHERE checkpoint = ?", [checkpoint_id])

    def snapshots(self, checkpoint_id: int) -> list[Snapshot]:
        query = "SELECT root, path, snapshots.generation FROM snapshots JOIN roots ON id = root WHERE checkpoint = ?"
        rows = self._db.execute(query, [checkpoint_id])
        return [Snapshot(root_id, os.fsdecode(path), generation) for root_id, path, generation in rows]

    def add_snapshots(self, checkpoint_id: int, snapshots: Iterable[Snapshot]) -> None:
        rows = ((checkpoint_id, snapshot.root_id, snapshot.generation) for snapshot in snapshots)
        self._db.executemany("INSERT OR IGNORE INTO snapshots VALUES (?, ?, ?)", rows)


def _completes(first: State, later: State) -> bool:
    """Whether a later look at a path supplies the content that the first one left out."""
    if first.gap == RENAMED:
        is_intact = first.kind == "folder" or (first.size, first.mtime_ns) == (later.size, later.mtime_ns)
        return same_inode(first, later) and is_intact and later.gap not in (RENAMED, "metadata")
    return first.gap == "metadata" and later.kind == "file"
