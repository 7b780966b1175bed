"""Tells from its code what a failure of the disk or of SQLite means, and words it for the user."""

import errno
import sqlite3
from contextlib import suppress

from shellguard.errors import FREE_SPACE, JournalDamaged, StoreError
from shellguard.store import disk
from shellguard.store.stalls import Stalled
from shellguard.store.state import MalformedRow
from shellguard.system.traced import is_traced

# The plain error is how SQLite reports a table or a column that is not there.
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_NEARLY_FULL_BYTES = 1 << 16


def is_corruption(error: BaseException) -> bool:
    """As opposed to a journal that is busy, full or out of reach, which says nothing about its content."""
    # The error has no code if it is Python's own, about text that it cannot decode.
    is_undecodable = isinstance(error, sqlite3.OperationalError) and not _code(error)
    return isinstance(error, MalformedRow) or is_undecodable or _code(error) in _DAMAGE_CODES


def is_busy(error: BaseException) -> bool:
    return isinstance(error, TimeoutError) or _code(error) == sqlite3.SQLITE_BUSY


def is_full(home: str, error: BaseException) -> bool:
    if _code(error) in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN):
        # That is all SQLite says when it has no room for the files beside the journal.
        with suppress(OSError):
            return disk.free_bytes(home) < _NEARLY_FULL_BYTES
    return getattr(error, "errno", 0) in (errno.ENOSPC, errno.EDQUOT) or _code(error) == sqlite3.SQLITE_FULL


def _code(error: BaseException) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def store_error(home: str, error: OSError | sqlite3.Error) -> StoreError:
    if is_corruption(error):
        return JournalDamaged(f"the journal of the store at {home} is damaged: {error}", "shellguard check --repair")
    cause, hint = explain(home, error)
    return StoreError(f"the store at {home} cannot be used: {cause}", hint)


def explain(home: str, error: OSError | sqlite3.Error) -> tuple[str, str]:
    """The cause, and the way out."""
    if isinstance(error, Stalled):
        return str(error), f"resume it with fg, or: kill -CONT {error.pid}"
    if is_busy(error):
        return "another process keeps it busy", "try again when it has ended; if it is suspended, resume it with fg"
    if is_full(home, error):
        hint = f"{FREE_SPACE}, or set SHELLGUARD_HOME to another disk"
        return "its disk is full", hint
    cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    if is_traced(home):
        return cause, "a --deep command may only read the store, so do this outside it"
    return cause, "make that folder writable, or set SHELLGUARD_HOME to one that is"
