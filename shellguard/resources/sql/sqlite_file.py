"""Reads and edits a private copy of a SQLite file. The user's own file is never opened as a database."""

import os
import sqlite3
import tempfile
from ast import literal_eval
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import groupby

from shellguard.resources.sql.items import (
    COUNTER,
    NULL,
    TABLE,
    Columns,
    Edition,
    Item,
    by_given_columns,
    difference,
    picker,
    quoted,
)
from shellguard.store.state import SQLITE_LOG_HEADERS

# What it raises for a file that is encrypted or damaged, needs an extension, or cannot take an edit.
FAILURES = (sqlite3.Error, ValueError, OSError)


@contextmanager
def private_copy(files: Mapping[str, bytes]) -> Iterator["SqliteFile"]:
    """`files` has the bytes of the database under "", and those of each log under its suffix."""
    if (log := files.get("-wal")) and not log.startswith(SQLITE_LOG_HEADERS):
        raise ValueError("SQLite would pass over this log, and whatever it holds")
    with tempfile.TemporaryDirectory() as folder:
        for suffix, data in files.items():
            with open(f"{folder}/copy{suffix}", "wb") as file:
                file.write(data)
        with closing(sqlite3.connect(f"{folder}/copy", isolation_level=None)) as db:
            yield SqliteFile(db, f"{folder}/copy")


class SqliteFile:
    def __init__(self, db: sqlite3.Connection, path: str) -> None:
        self._db, self._path = db, path
        db.text_factory = os.fsdecode
        db.executescript("PRAGMA synchronous = OFF; PRAGMA foreign_keys = OFF; PRAGMA trusted_schema = OFF")

    def read(self) -> dict[str, Edition]:
        objects = self._db.execute(
            r"SELECT type, name, tbl_name, sql, rootpage FROM sqlite_master WHERE name NOT LIKE 'sqlite\_%' ESCAPE '\'"
        ).fetchall()
        known = {name.lower(): f"{kind} {name}" for kind, name, *_ in objects if kind in (TABLE, "view")}
        found = {}
        for kind, name, owner, sql, page in objects:
            needs = (known[owner.lower()],) if kind in ("index", "trigger") and owner.lower() in known else ()
            item = Item("virtual table" if kind == TABLE and not page else kind, quoted(name), sql, needs=needs)
            found[f"{kind} {name}"] = self._table(name, item, known) if item.kind == TABLE else Edition.of(item)
        if self._db.execute("SELECT 1 FROM sqlite_master WHERE name = 'sqlite_sequence'").fetchone():
            for name, last in self._db.execute("SELECT name, seq FROM sqlite_sequence"):
                found[f"{COUNTER} {name}"] = Edition.of(Item(COUNTER, name, needs=(f"table {name}",), value=(last,)))
        for setting in ("user_version", "application_id"):
            [value] = self._db.execute(f"PRAGMA {setting}").fetchone()
            found[f"setting {setting}"] = Edition.of(Item("setting", sql=f"PRAGMA {setting} = {value:d}"))
        return found

    def _names(self, query: str, name: str) -> Columns:
        return tuple(column for (column,) in self._db.execute(query, [name]))

    def _key(self, table: str) -> Columns:
        return self._names("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", table)

    def _table(self, name: str, item: Item, known: Mapping[str, str]) -> Edition:
        indexes = self._names('SELECT name FROM pragma_index_list(?) WHERE "unique" AND NOT partial', name)
        links = self._db.execute('SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?)', [name]).fetchall()
        references = []
        for (_, parent), pairs in groupby(links, key=lambda link: link[:2]):
            own, theirs = zip(*(link[2:] for link in pairs), strict=True)
            if parent.lower() in known and (theirs := theirs if all(theirs) else self._key(parent)):
                references.append((own, known[parent.lower()], theirs))
        item = item._replace(
            columns=self._names("SELECT name FROM pragma_table_info(?)", name),
            key=self._key(name),
            uniques=tuple(sorted(self._names("SELECT name FROM pragma_index_info(?)", each) for each in indexes)),
            references=tuple(references),
        )
        return Edition.of(item, list(map(_row, self._db.execute(_select(item)))))

    def write(self, now: Mapping[str, Edition], goals: Mapping[str, Edition | None]) -> bytes:
        """Returns the whole database as one file, which needs no log."""
        old = {name: edition.item for name, edition in now.items()}
        redefined = {
            name
            for name, goal in goals.items()
            if (goal and goal.item.definition) != (old[name].definition if name in old else None)
        }
        # Triggers are out of the way while rows are written, and an index goes with its table.
        redefined |= {
            name
            for name, item in old.items()
            if item.kind != COUNTER and (goals.keys() if item.kind == "trigger" else redefined) & set(item.needs)
        }
        wanted = {name: edition for name, edition in {**now, **goals}.items() if edition}
        self._db.execute("BEGIN")
        for item in (old[name] for name in reversed(old) if name in redefined):
            if item.kind not in (COUNTER, "setting"):
                self._db.execute(f"DROP {item.kind.split()[-1]} IF EXISTS {item.identifier}")
        for name in sorted(redefined | goals.keys(), key=lambda name: _place(name, wanted)):
            if goal := wanted.get(name):
                self._bring(goal, None if name in redefined else now[name])
        self._db.execute("COMMIT")
        self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        self._db.close()
        with open(self._path, "rb") as file:
            return file.read()

    def _bring(self, goal: Edition, present: Edition | None) -> None:
        item = goal.item
        if item.kind == COUNTER:
            self._db.execute("DELETE FROM sqlite_sequence WHERE name = ?", [item.identifier])
            self._db.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", [item.identifier, *item.value])
        elif present is None:
            self._db.execute(item.sql)
        if item.kind == TABLE:
            gone, came = difference(present.rows if present else (), goal.rows)
            self._delete(item, gone)
            for columns, rows in by_given_columns(item, came).items():
                names, marks = ", ".join(map(quoted, columns)), ", ".join("?" * len(columns))
                insert = f"INSERT OR ABORT INTO {item.identifier} ({names}) VALUES ({marks})"
                self._db.executemany(insert, map(_values, rows))

    def _delete(self, item: Item, rows: list[bytes]) -> None:
        if not rows:
            return
        places: dict[bytes, list[int]] = {}
        try:
            for rowid, *values in self._db.execute(_select(item, "_rowid_, ")):
                places.setdefault(_row(values), []).append(rowid)
            where = "_rowid_ = ?"
            keys: list[list[object]] = [[places[row].pop()] for row in rows]
        except sqlite3.OperationalError:
            # A table WITHOUT ROWID always has a key.
            where = " AND ".join(f"{quoted(column)} = ?" for column in item.key)
            keys = list(map(_values, map(picker(item, item.key), rows)))
        self._db.executemany(f"DELETE FROM {item.identifier} WHERE {where}", keys)


def _place(name: str, wanted: Mapping[str, Edition]) -> tuple[bool, bool]:
    kind = wanted[name].item.kind if name in wanted else ""
    return kind != TABLE, kind != "view"


def _select(item: Item, also: str = "") -> str:
    return f"SELECT {also}{', '.join(map(quoted, item.columns))} FROM {item.identifier}"


def _row(values: Iterable[object]) -> bytes:
    return b"\t".join([NULL if value is None else repr(value).encode() for value in values])


def _values(row: bytes) -> list[object]:
    cells = row.split(b"\t")
    return [None if c == NULL else float(c) if c.endswith(b"inf") else literal_eval(c.decode()) for c in cells]
