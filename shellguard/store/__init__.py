"""The store: saved content and the journal that refers to it. docs/store.md states the format and its invariants."""

import errno
import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from shellguard.errors import JournalDamaged, StoreError
from shellguard.store import disk, locks
from shellguard.store.content.objects import Objects
from shellguard.store.journal import Journal
from shellguard.store.state import MalformedRow
from shellguard.store.version import FORMAT_VERSION, check_format, journal_path, write_format
from shellguard.system.progress import Progress, silent
from shellguard.system.traced import is_traced

_BUSY_SECONDS = 60
# The plain error is how SQLite reports a table or a column that is not there.
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


class Store:
    """One thread's handle on a store."""

    def __init__(self, home: str) -> None:
        self.home = home
        self.objects = Objects(home)
        self.identity = _identity(home)
        self.opened_at = _last_written(home)
        self._is_in_use = False
        db = sqlite3.connect(journal_path(home), _BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        db.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON")
        db.executescript("PRAGMA secure_delete = FAST; PRAGMA journal_size_limit = 1048576")
        self.journal = Journal(db)

    def lock(self, name: str, *, shared: bool = False, deadline: float | None = None) -> AbstractContextManager[None]:
        return disk.locked(os.path.join(self.home, "locks", name), shared=shared, deadline=deadline)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Held from finding that content is stored until the journal refers to it. Collection waits for it."""
        if self._is_in_use:
            # Passing the gate again would wait for a collector that is waiting for us.
            yield
            return
        with locks.shared(self.home):
            self._refresh()
            self._is_in_use = True
            try:
                yield
            finally:
                self._is_in_use = False

    @contextmanager
    def alone(self, progress: Progress = silent) -> Iterator[None]:
        """Keeps commands and restores out, so hold it briefly. Raises TimeoutError if they never pause."""
        with locks.alone(self.home, progress):
            self._refresh()
            yield

    def _refresh(self) -> None:
        # A pack that was opened before the lock was taken may have been collected since, and still be readable.
        self.objects.close()
        if _identity(self.home) != self.identity:
            raise JournalDamaged(f"the journal of the store at {self.home} was replaced meanwhile", "try again")


# Opening the journal costs more than a small save, so a long-lived process keeps a few handles.
_idle: list[Store] = []
os.register_at_fork(after_in_child=lambda: _inherited.extend(_idle.pop() for _ in range(len(_idle))))
# A forked child must neither use nor close its parent's connections.
_inherited: list[Store] = []


@contextmanager
def open_store(home: str) -> Iterator[Store]:
    """Open the store, creating it on first use. SQLite's failures leave the block as StoreError."""
    try:
        store = _take(home)
    except UnicodeDecodeError as error:
        # SQLite's complaint quotes the damaged schema, which need not be UTF-8.
        raise store_error(home, MalformedRow("malformed schema")) from error
    except (OSError, sqlite3.Error) as error:
        raise store_error(home, error) from error
    try:
        yield store
    except sqlite3.Error as error:
        store.journal.close()
        raise store_error(home, error) from error
    store.objects.close()
    _idle.append(store)
    del _idle[:-4]


def store_exists(home: str) -> bool:
    return os.path.exists(os.path.join(home, "format"))


def is_corruption(error: BaseException) -> bool:
    """As opposed to a journal that is busy, full or out of reach, which says nothing about its content."""
    # The error has no code if it is Python's own, about text that it cannot decode.
    is_undecodable = isinstance(error, sqlite3.OperationalError) and not _code(error)
    return isinstance(error, MalformedRow) or is_undecodable or _code(error) in _DAMAGE_CODES


def is_full(error: BaseException) -> bool:
    return getattr(error, "errno", 0) in (errno.ENOSPC, errno.EDQUOT) or _code(error) == sqlite3.SQLITE_FULL


def _code(error: BaseException) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def store_error(home: str, error: OSError | sqlite3.Error, failure: str = "cannot be used") -> StoreError:
    if is_corruption(error):
        return JournalDamaged(f"the journal of the store at {home} is damaged: {error}", "shellguard check --repair")
    cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    if is_full(error):
        hint = "free some space (shellguard status, shellguard prune), or set SHELLGUARD_HOME to another disk"
    elif is_traced(home):
        hint = "a --deep command may only read the store, so do this outside it"
    else:
        hint = "make that folder writable, or set SHELLGUARD_HOME to one that is"
    return StoreError(f"the store at {home} {failure}: {cause}", hint)


def _take(home: str) -> Store:
    version = check_format(home)
    identity = _identity(home)
    while identity and version == FORMAT_VERSION and _idle:
        try:
            store = _idle.pop()
        except IndexError:
            break
        # An old handle has pages cached, and would write on without noticing that the file was damaged.
        if store.identity == identity and store.opened_at == _last_written(home):
            return store
    if not identity or not store_exists(home):
        _create(home)
    for folder in ("tmp", "locks"):
        disk.make_folder(os.path.join(home, folder))
    store = Store(home)
    if store.journal.version == FORMAT_VERSION == (version or FORMAT_VERSION):
        return store
    from shellguard.store.journal.migration import migrate

    store.journal.close()
    try:
        migrate(home)
    except (OSError, sqlite3.Error) as error:
        raise store_error(home, error, "is unharmed, but cannot be upgraded") from error
    return Store(home)


def _identity(home: str) -> tuple[str, int] | None:
    try:
        return home, os.stat(journal_path(home)).st_ino
    except FileNotFoundError:
        return None


def _last_written(home: str) -> int:
    return os.stat(journal_path(home)).st_mtime_ns


def _create(home: str) -> None:
    """Make whatever is missing. The format file comes last, so a creation that was cut off is simply done again."""
    from shellguard.store.journal.migration import new_journal

    scratch = os.path.join(home, "tmp")
    for folder in (scratch, os.path.join(home, "locks")):
        disk.make_folder(folder)
    os.chmod(home, 0o700)
    with disk.locked(os.path.join(home, "locks", "create")):
        if not os.path.exists(os.path.join(home, "store")):
            _create_repository(os.path.join(home, "store"), scratch)
        if not os.path.exists(journal_path(home)) and store_exists(home):
            from shellguard.store.journal.recovery import replace_lost_journal

            replace_lost_journal(home)
        if not os.path.exists(journal_path(home)):
            with new_journal(home) as (temporary, _):
                pass
            disk.rename(temporary, journal_path(home))
            disk.sync_path(home)
        if not store_exists(home):
            write_format(home)


def _create_repository(path: str, scratch: str) -> None:
    from dulwich.repo import Repo

    temporary = os.path.join(scratch, os.urandom(12).hex())
    with Repo.init_bare(temporary, mkdir=True, default_branch=b"main") as repository:
        config = repository.get_config()
        # Only the journal knows which objects are needed, so stock git must never prune any.
        config.set(b"gc", b"auto", b"0")
        config.set(b"gc", b"pruneExpire", b"never")
        config.write_to_path()
    for name in ("HEAD", "config", "objects", ""):
        disk.sync_path(os.path.join(temporary, name))
    disk.rename(temporary, path)
