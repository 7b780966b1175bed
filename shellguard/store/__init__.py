"""The store: saved content and the journal that refers to it. docs/store.md states the format and its invariants."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from shellguard.errors import JournalDamaged, StoreError
from shellguard.store import disk, locks
from shellguard.store.content.objects import Objects
from shellguard.store.journal import Journal
from shellguard.system.progress import Progress, silent
from shellguard.system.traced import is_traced

FORMAT_VERSION = 1
_BUSY_SECONDS = 60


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
        raise store_error(home, sqlite3.DatabaseError("malformed schema")) from error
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


def journal_path(home: str) -> str:
    return os.path.join(home, "journal.db")


def is_corruption(error: BaseException) -> bool:
    """As opposed to a journal that is busy, full or out of reach, which says nothing about its content."""
    signs = ("malformed", "not a database", "no such table", "no such column", "unsupported file format", "decode")
    return isinstance(error, sqlite3.Error) and any(sign in str(error) for sign in signs)


def store_error(home: str, error: OSError | sqlite3.Error) -> StoreError:
    if is_corruption(error):
        return JournalDamaged(f"the journal of the store at {home} is damaged: {error}", "shellguard check --repair")
    cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    if "space" in cause or "full" in cause or "quota" in cause:
        hint = "free some space (shellguard status, shellguard prune), or set SHELLGUARD_HOME to another disk"
    elif is_traced(home):
        hint = "a --deep command may only read the store, so do this outside it"
    else:
        hint = "make that folder writable, or set SHELLGUARD_HOME to one that is"
    return StoreError(f"the store at {home} cannot be used: {cause}", hint)


def _take(home: str) -> Store:
    check_format(home)
    identity = _identity(home)
    while identity and _idle:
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
    return Store(home)


def _identity(home: str) -> tuple[str, int] | None:
    try:
        return home, os.stat(journal_path(home)).st_ino
    except FileNotFoundError:
        return None


def _last_written(home: str) -> int:
    return os.stat(journal_path(home)).st_mtime_ns


def check_format(home: str) -> None:
    try:
        with open(os.path.join(home, "format"), "rb") as file:
            version = file.read(64).strip()
    except FileNotFoundError:
        return
    if version != b"%d" % FORMAT_VERSION:
        raise StoreError(
            f"the store at {home} has format {version.decode(errors='replace')!r}, "
            f"but this shellguard reads only {FORMAT_VERSION}; it was left untouched",
            "upgrade shellguard, or set SHELLGUARD_HOME to another folder",
        )


def _create(home: str) -> None:
    """Make whatever is missing. The format file comes last, so a creation that was cut off is simply done again."""
    from shellguard.store.journal.schema import SCHEMA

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
            descriptor, temporary = disk.create(scratch)
            os.close(descriptor)
            db = sqlite3.connect(temporary, isolation_level=None)
            db.executescript(f"PRAGMA auto_vacuum = INCREMENTAL; BEGIN; {SCHEMA} COMMIT; PRAGMA journal_mode = WAL")
            db.close()
            disk.rename(temporary, journal_path(home))
            disk.sync_path(home)
        if not store_exists(home):
            disk.publish(b"%d\n" % FORMAT_VERSION, os.path.join(home, "format"), scratch)
            disk.sync_path(home)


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
