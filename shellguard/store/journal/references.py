"""What the journal refers to. Content is live while a state without a gap names it, in any table."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from itertools import product
from typing import NamedTuple, cast

from shellguard.store.content.objects import is_held
from shellguard.store.journal import Journal
from shellguard.store.journal.query import IN_GIT_DIR
from shellguard.store.journal.trees import CURRENT
from shellguard.store.state import State, decode, encode

_FILE_PATH = "CAST(path || CASE name WHEN x'' THEN '' ELSE folder || '/' || name END AS BLOB)"
_CHECKPOINT_COLUMNS = (*product(("changes", "parts"), ("before", "after")), ("saved", "state"))


class Reference(NamedTuple):
    key: str
    path: str
    # The encoded state.
    text: str
    # A checkpoint's own row has the first. A row of a snapshot has the second: its root, `since` and `until`.
    checkpoint: int | None = None
    span: tuple[int, int, int] | None = None

    @property
    def state(self) -> State:
        return cast(State, decode(self.text))


class Mark(NamedTuple):
    """What was live at one moment, and where references can appear after it."""

    keys: set[str]
    last_id: int
    open_ids: list[int]
    generations: dict[int, int]


def _has_copy(column: str) -> str:
    return f"{column} GLOB '[^-]* file - *'"


def _key(column: str) -> str:
    return f"substr({column}, 1, instr({column}, ' ') - 1)"


def mark(journal: Journal) -> Mark:
    db = journal._db
    with journal.reading():
        keys: set[str] = set()
        for table, column in (*_CHECKPOINT_COLUMNS, ("files", "state")):
            keys.update(_keys(db, table, column))
        last_id = journal.last_id()
        open_ids = [i for (i,) in db.execute("SELECT id FROM checkpoints WHERE token IS NOT NULL OR state = 'running'")]
        return Mark(keys, last_id, open_ids, dict(db.execute("SELECT id, generation FROM roots")))


def keys_since(journal: Journal, earlier: Mark) -> set[str]:
    """At least the keys that became live after a mark. Only open checkpoints and new generations gain any."""
    db = journal._db
    keys: set[str] = set()
    for table, column in _CHECKPOINT_COLUMNS:
        keys.update(_keys(db, table, column, f"checkpoint > {earlier.last_id}"))
        keys.update(_keys(db, table, column, f"checkpoint IN ({','.join(map(str, earlier.open_ids))})"))
    for (root,) in db.execute("SELECT id FROM roots").fetchall():
        # A generation is written in parts, so the one that was newest may have grown.
        if (since := earlier.generations.get(root, 0)) > 1:
            newer = f"root = {root} AND since > 1 AND since >= {since}"
            keys.update(_keys(db, "files INDEXED BY newer_files", "state", newer))
        else:
            keys.update(_keys(db, "files", "state", f"root = {root}"))
    return keys


def _keys(db: sqlite3.Connection, table: str, column: str, condition: str = "1") -> Iterator[str]:
    query = f"SELECT {_key(column)} FROM {table} WHERE {condition} AND {_has_copy(column)}"
    return (key for (key,) in db.execute(query))


def references(journal: Journal, keys: set[str] | None = None, *, hashes_too: bool = False) -> Iterator[Reference]:
    """Every reference, or those to some keys. With `hashes_too`, also the states that name content beside a gap."""
    if keys is not None and not keys:
        return

    def wanted(column: str) -> str:
        return f"{column} GLOB '[^-]*'" if hashes_too else _has_copy(column)

    for table, column in _CHECKPOINT_COLUMNS:
        query = f"SELECT {_key(column)}, path, {column}, checkpoint FROM {table} WHERE {wanted(column)}"
        for key, path, text, checkpoint in journal._db.execute(query):
            if keys is None or key in keys:
                yield Reference(key, os.fsdecode(path), text, checkpoint)
    query = f"SELECT {_key('state')}, {_FILE_PATH}, state, root, since, until FROM files JOIN roots ON id = root"
    for key, path, text, root, since, until in journal._db.execute(f"{query} WHERE {wanted('state')}"):
        if keys is None or key in keys:
            yield Reference(key, os.fsdecode(path), text, span=(root, since, until))


def deleted_files(journal: Journal) -> Iterator[tuple[int, str]]:
    """Each deletion that has a copy, oldest first: its checkpoint and its path. Git's own files are left out."""
    query = f"""SELECT checkpoint, path FROM changes WHERE after IS NULL AND {_has_copy("before")}
        AND NOT {IN_GIT_DIR} ORDER BY checkpoint"""
    return ((checkpoint, os.fsdecode(path)) for checkpoint, path in journal._db.execute(query))


def holders(journal: Journal, reference: Reference) -> list[int]:
    """The checkpoints that need a reference. None do for a row that only spares the next snapshot some reading."""
    if reference.span is None:
        return [reference.checkpoint or 0]
    query = "SELECT checkpoint FROM snapshots WHERE root = ? AND generation >= ? AND generation < ?"
    return [checkpoint for (checkpoint,) in journal._db.execute(query, reference.span)]


def rewrite(journal: Journal, found: Iterable[Reference], change: Callable[[State], State]) -> None:
    """Change the states of some references, all or nothing.

    A row of a snapshot may only be given a gap, and only while the caller is `alone`, when no scan is under way.
    """
    with journal.transaction():
        for reference in found:
            new = change(old := reference.state)
            if reference.span:
                _rewrite_snapshot_row(journal._db, reference, old, new)
                continue
            values = [encode(new), reference.checkpoint, os.fsencode(reference.path), reference.text]
            for table, column in _CHECKPOINT_COLUMNS:
                row = f"checkpoint = ? AND path = ? AND {column} = ?"
                journal._db.execute(f"UPDATE {table} SET {column} = ? WHERE {row}", values)


def give_gap(journal: Journal, keys: Iterable[str], gap: str) -> None:
    """A quick `rewrite` for many keys that no snapshot has."""
    chosen = json.dumps(list(keys))
    with journal.transaction():
        for table, column in _CHECKPOINT_COLUMNS:
            new = f"{_key(column)} || ' file ' || ? || substr({column}, instr({column}, ' file - ') + 7)"
            rows = f"{_has_copy(column)} AND {_key(column)} IN (SELECT value FROM json_each(?))"
            journal._db.execute(f"UPDATE {table} SET {column} = {new} WHERE {rows}", [gap, chosen])


def _rewrite_snapshot_row(db: sqlite3.Connection, reference: Reference, old: State, new: State) -> None:
    root, _, until = reference.span or (0, 0, 0)
    (root_path,) = db.execute("SELECT path FROM roots WHERE id = ?", [root]).fetchone()
    folder, _, name = os.fsencode(reference.path)[len(root_path) :].rpartition(b"/")
    row = "root = ? AND until = ? AND folder = ? AND name = ? AND state = ?"
    # With no stamp the next scan reads the file again, and a new generation makes watchers look at it.
    update = f"UPDATE files SET state = ?, stamp = NULL, is_gap = 1 WHERE {row}"
    if db.execute(update, [encode(new), root, until, folder, name, reference.text]).rowcount and until == CURRENT:
        freed = old.size if old.content and not is_held(old.content) and not new.content else 0
        db.execute("UPDATE roots SET generation = generation + 1, bytes = bytes - ? WHERE id = ?", [freed, root])
