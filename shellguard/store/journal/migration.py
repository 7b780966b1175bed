"""Brings a journal to today's format, by the numbered steps of `schema`. A new journal takes them all."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from shellguard.errors import StoreError
from shellguard.store import disk, locks
from shellguard.store.failures import explain, is_corruption, is_full
from shellguard.store.journal.schema import STEPS
from shellguard.store.version import FORMAT_VERSION, check_format, journal_path, version_of, write_format
from shellguard.system.text import size

_WAIT_SECONDS = 20


def take_steps(db: sqlite3.Connection, done: int, goal: int = FORMAT_VERSION) -> None:
    """In one transaction, which also records the number of the last."""
    if steps := "".join(STEPS[number] for number in range(done + 1, goal + 1)):
        db.executescript(f"BEGIN IMMEDIATE; {steps} PRAGMA user_version = {goal}")
        db.execute("COMMIT")


@contextmanager
def new_journal(home: str, version: int = FORMAT_VERSION) -> Iterator[tuple[str, sqlite3.Connection]]:
    """An empty journal in the scratch folder: its path, and a connection to fill it by."""
    descriptor, path = disk.create(f"{home}/tmp")
    os.close(descriptor)
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        # Nothing refers to the file yet, so one sync at the end is enough.
        db.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF")
        take_steps(db, 0, version)
        yield path, db
        db.executescript("PRAGMA journal_mode = WAL")
    disk.sync_path(path)


def migrate(home: str) -> None:
    """Upgrade the store, unless another process has. Whatever cuts this off, the next call goes on from there."""
    try:
        _migrate(home)
    except (OSError, sqlite3.Error) as error:
        if is_corruption(error):
            raise
        cause, hint = explain(home, error)
        if is_full(home, error):
            # Pruning needs the upgrade too, so it is no way out.
            hint = f"free {size(_room_needed(home))} on that disk, and try again"
        raise StoreError(f"the store at {home} cannot be upgraded: {cause}. Nothing in it was lost", hint) from error


def _room_needed(home: str) -> int:
    """For the copy, and for a log of every page."""
    return 2 * os.path.getsize(journal_path(home)) + (1 << 20)


def _migrate(home: str) -> None:
    deadline = time.monotonic() + _WAIT_SECONDS
    with (
        disk.locked(f"{home}/locks/migrate", deadline=deadline + _WAIT_SECONDS),
        closing(sqlite3.connect(journal_path(home), timeout=_WAIT_SECONDS, isolation_level=None)) as db,
    ):
        if version_of(db) == FORMAT_VERSION == check_format(home):
            return
        db.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
        # An old collector would not see what the new format refers to.
        with disk.locked(f"{home}/locks/upkeep", deadline=deadline), locks.alone(home, patience=_WAIT_SECONDS):
            if (done := version_of(db)) < FORMAT_VERSION:
                _keep_copy(home, db, f"journal-{done}.db")
            # From here on old processes refuse the store, so none of them takes the new tables for damage.
            write_format(home)
            take_steps(db, done)


def _keep_copy(home: str, db: sqlite3.Connection, name: str) -> None:
    disk.make_folder(_copies(home), below=home)
    # A fixed name, so that attempts which were cut off do not pile up.
    temporary = f"{_copies(home)}/unfinished"
    disk.remove(temporary)
    try:
        disk.overwrite(b"", temporary)
        with closing(sqlite3.connect(temporary)) as copy:
            copy.executescript("PRAGMA journal_mode = OFF")
            db.backup(copy)
        disk.sync_path(temporary)
        disk.rename(temporary, f"{_copies(home)}/{name}")
    finally:
        disk.remove(temporary)
    disk.sync_path(_copies(home))


def discard_copies(home: str, older_than: float = float("inf")) -> None:
    """They name the commands and the content of all history up to the upgrade."""
    with suppress(FileNotFoundError):
        if os.stat(_copies(home)).st_mtime < older_than:
            disk.remove_tree(_copies(home))
            disk.sync_path(home)


def _copies(home: str) -> str:
    return f"{home}/before-upgrade"
