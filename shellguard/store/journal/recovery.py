"""Replaces a damaged or lost journal, so that new commands are protected again, and salvages what can be read."""

import os
import re
import sqlite3
from contextlib import closing, suppress
from typing import get_args

from shellguard.store import disk, locks, quarantine
from shellguard.store.activity import leave_notice, read_activity
from shellguard.store.content.inventory import entries, take_inventory
from shellguard.store.content.objects import Objects
from shellguard.store.failures import is_corruption, store_error
from shellguard.store.journal import Journal
from shellguard.store.journal.migration import migrate, new_journal, take_steps
from shellguard.store.journal.staged import Staged
from shellguard.store.state import Kind, MalformedRow, decode
from shellguard.store.version import FORMAT_VERSION, check_format, journal_path, version_of, write_format
from shellguard.system.text import count, printable

# What reading damaged rows can raise.
UNREADABLE = (sqlite3.DatabaseError, ValueError, TypeError, AttributeError, MemoryError)
_KEY = re.compile("|L?[0-9a-f]{40}|H[0-9a-f]+")
# Commands that were running may have had ids of which nothing is left.
_ID_MARGIN = 100
_WAIT_SECONDS = 20


def journal_faults(journal: Journal, *, deep: bool) -> list[str]:
    """What is wrong with a journal. With `deep`, its indexes are compared and every row is decoded too."""
    db = journal._db
    try:
        faults = [row for (row,) in db.execute(f"PRAGMA {'integrity' if deep else 'quick'}_check(5)") if row != "ok"]
        faults += [f"{name} is not as it should be" for name, _ in _expected(version_of(db)) - _definitions(db)]
        if deep and not faults and version_of(db) == FORMAT_VERSION:
            journal._select("1")
            for query in (
                "before, after FROM changes",
                "before, after FROM parts",
                "state FROM saved",
                "state FROM files",
            ):
                for row in db.execute(f"SELECT {query}"):
                    for text in row:
                        _verify_state(text)
    except UNREADABLE as error:
        if isinstance(error, sqlite3.Error) and not is_corruption(error):
            raise
        return [str(error) if isinstance(error, sqlite3.Error) else "a row cannot be decoded"]
    return faults


def _expected(version: int) -> set[tuple[str, tuple[str, ...]]]:
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as new:
        take_steps(new, 0, version)
        return _definitions(new)


def _definitions(db: sqlite3.Connection) -> set[tuple[str, tuple[str, ...]]]:
    """The tables and indexes of a journal, each with its columns."""
    columns = "SELECT name FROM pragma_table_info(?1) UNION ALL SELECT name FROM pragma_index_info(?1)"
    names = db.execute("SELECT name FROM sqlite_master").fetchall()
    return {(name, tuple(column for (column,) in db.execute(columns, [name]))) for (name,) in names}


def _verify_state(text: str | None) -> None:
    state = decode(text)
    if state and not (state.kind in get_args(Kind) and _KEY.fullmatch(state.content)):
        raise MalformedRow("a malformed state")


def recover_journal(home: str) -> bool:
    """Replace the journal if it is damaged. Several processes may find that at once, and only the first acts."""
    if not os.path.isdir(home):
        return False
    check_format(home)
    try:
        disk.make_work_folders(home)
        if os.path.exists(journal_path(home)):
            # Its rows can be judged only in today's format. If damage prevents that, it is found again below.
            with suppress(*UNREADABLE):
                migrate(home)
        with locks.alone(home, patience=_WAIT_SECONDS), disk.locked(f"{home}/locks/create"):
            if not os.path.exists(journal_path(home)):
                return False
            with closing(sqlite3.connect(journal_path(home), timeout=60, isolation_level=None)) as old:
                if not journal_faults(Journal(old), deep=True) and version_of(old) == FORMAT_VERSION:
                    return False
                replacement, salvaged = _salvage(home, old)
            _install(home, replacement, f"was damaged; {count(salvaged, 'checkpoint')} survived")
            return True
    except (OSError, sqlite3.Error) as error:
        raise store_error(home, error) from error


def replace_lost_journal(home: str) -> None:
    """The caller holds the `create` lock."""
    _install(home, _salvage(home, None)[0], "was missing, so history starts afresh")


def _install(home: str, replacement: str, what: str) -> None:
    path, folder = journal_path(home), quarantine.new_folder(home)
    with closing(sqlite3.connect(replacement)) as db:
        staged = Staged(Journal(db)).keys()
    quarantine.keep(home, folder, [*take_inventory(Objects(home)).sizes(), *staged])
    # Upkeep will make the listing match the new journal, and the old one may be all that names some content.
    for listing, _ in entries(f"{home}/listing"):
        with suppress(OSError):
            disk.link(listing, f"{folder}/listing-{os.path.basename(listing)}")
    write_format(home)
    # The database goes first: with it gone, other processes wait for the `create` lock and open none of these.
    quarantine.set_aside([path, path + "-wal", path + "-shm"], folder)
    disk.rename(replacement, path)
    disk.sync_path(home)
    leave_notice(home, f"the store's journal {what}. Saved content was kept, and the rest is in {printable(folder)}")


def _salvage(home: str, old: sqlite3.Connection | None) -> tuple[str, int]:
    """A new journal with each checkpoint that reads whole, and their number."""
    version, last_id = FORMAT_VERSION, read_activity(home).last_id + _ID_MARGIN
    if old:
        with suppress(*UNREADABLE):
            # This has SQLite pass over the parts of the schema that it cannot read.
            old.execute("PRAGMA writable_schema = ON")
            version = version_of(old)
        with suppress(*UNREADABLE):
            last_id = int(old.execute("SELECT seq FROM sqlite_sequence WHERE name = 'checkpoints'").fetchone()[0])
    with new_journal(home, version) as (path, new):
        if old:
            new.execute("BEGIN")
            _copy_history(old, new, last_id)
        take_steps(new, version)
        new.executescript("PRAGMA foreign_keys = ON; BEGIN")
        _drop_unreadable(new)
        salvaged, newest = new.execute("SELECT count(*), coalesce(max(id), 0) FROM checkpoints").fetchone()
        new.execute("DELETE FROM sqlite_sequence WHERE name = 'checkpoints'")
        new.execute("INSERT INTO sqlite_sequence VALUES ('checkpoints', ?)", [max(last_id, newest)])
    return path, salvaged


def _copy_history(old: sqlite3.Connection, new: sqlite3.Connection, last_id: int) -> None:
    tables = new.execute(
        "SELECT t.name FROM sqlite_master t, pragma_table_info(t.name) c "
        "WHERE t.type = 'table' AND c.name = 'checkpoint' AND t.name NOT IN ('snapshots', 'inbox')"
    ).fetchall()
    for checkpoint_id in _ids(old, last_id):
        own = {table: f"checkpoint = {checkpoint_id}" for (table,) in tables}
        if not _copy(old, new, {"checkpoints": f"id = {checkpoint_id}", **own}):
            # Only an open checkpoint has anything in these two.
            rest = {table: rows for table, rows in own.items() if table not in ("targets", "saved")}
            _copy(old, new, {"checkpoints": f"id = {checkpoint_id} AND token IS NULL", **rest})
    is_known = f"checkpoint IN ({','.join(str(i) for (i,) in new.execute('SELECT id FROM checkpoints'))})"
    for (table,) in tables:
        new.execute(f"DELETE FROM {table} WHERE NOT {is_known}")
    _copy(old, new, {"inbox": is_known})
    _copy(old, new, {"prompts": "1"})
    # As many as can be read, since each stands alone.
    with suppress(*UNREADABLE):
        new.executemany("INSERT INTO staged VALUES (?, ?)", old.execute("SELECT key, data FROM staged"))
    if not _copy(old, new, {"roots": "1", "files": "1", "snapshots": is_known}):
        # An open command has nothing left to compare with.
        new.execute("UPDATE checkpoints SET coverage = 'partial' WHERE token NOT NULL AND compares NOT NULL")


def _drop_unreadable(new: sqlite3.Connection) -> None:
    journal = Journal(new)
    for (checkpoint_id,) in new.execute("SELECT id FROM checkpoints").fetchall():
        try:
            journal.get(checkpoint_id)
            journal.changes(checkpoint_id)
        except UNREADABLE:
            journal.remove(checkpoint_id)


def _ids(old: sqlite3.Connection, last_id: int) -> list[int]:
    try:
        return [i for (i,) in old.execute("SELECT id FROM checkpoints NOT INDEXED")]
    except UNREADABLE:
        # A scan stops at the first bad page, but a look-up goes round it.
        return list(range(max(1, last_id - 100_000), last_id + 1))


def _copy(old: sqlite3.Connection, new: sqlite3.Connection, rows: dict[str, str]) -> bool:
    """Copy the rows of some tables that meet their conditions, all or none."""
    new.execute("SAVEPOINT part")
    try:
        for table, condition in rows.items():
            cursor = old.execute(f"SELECT * FROM {table} WHERE {condition}")
            names = [column[0] for column in cursor.description]
            for row in cursor:
                for name, value in zip(names, row, strict=True):
                    if name in ("before", "after") or (name == "state" and table != "checkpoints"):
                        _verify_state(value)
                new.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(row))})", row)
    except UNREADABLE as error:
        if isinstance(error, sqlite3.OperationalError) and not is_corruption(error):
            raise
        new.execute("ROLLBACK TO part")
        return False
    finally:
        if new.in_transaction:
            new.execute("RELEASE part")
    return True
