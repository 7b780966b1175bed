"""The store's format. The `format` file tells old processes to stop, and the journal says how far it has come."""

import sqlite3

from shellguard.errors import StoreError
from shellguard.store import disk
from shellguard.store.state import MalformedRow
from shellguard.system.paths import read_bytes

FORMAT_VERSION = 3


def journal_path(home: str) -> str:
    return f"{home}/journal.db"


def log_path(home: str) -> str:
    """SQLite holds no lock on this file, so closing it does no harm."""
    return f"{home}/journal.db-wal"


def check_format(home: str) -> int | None:
    """The store's format, if it has one yet. One that this version does not know is refused."""
    try:
        version = read_bytes(f"{home}/format", 64).strip()
    except FileNotFoundError:
        return None
    if not (version.isdigit() and 0 < int(version) <= FORMAT_VERSION):
        raise StoreError(
            f"the store at {home} has format {version.decode(errors='replace')!r}, "
            f"but this shellguard reads only formats up to {FORMAT_VERSION}; it was left untouched",
            "upgrade shellguard, or set SHELLGUARD_HOME to another folder",
        )
    return int(version)


def write_format(home: str) -> None:
    if check_format(home) != FORMAT_VERSION:
        disk.publish(b"%d\n" % FORMAT_VERSION, f"{home}/format", f"{home}/tmp")
    disk.sync_path(home)


def version_of(db: sqlite3.Connection) -> int:
    # Format 1 did not record its number.
    version: int = db.execute("PRAGMA user_version").fetchone()[0] or 1
    if not 0 < version <= FORMAT_VERSION:
        raise MalformedRow("a malformed version")
    return version
