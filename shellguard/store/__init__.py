"""The store: saved content and the journal that refers to it. docs/store.md states the format and its invariants."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

from shellguard.errors import JournalDamaged, StoreGone
from shellguard.store import disk, locks
from shellguard.store.content.objects import Batch, Objects
from shellguard.store.failures import store_error
from shellguard.store.hosts import claim
from shellguard.store.journal import Journal
from shellguard.store.journal.staged import Staged
from shellguard.store.stalls import Stalled
from shellguard.store.state import MalformedRow
from shellguard.store.version import FORMAT_VERSION, check_format, journal_path, log_path, version_of
from shellguard.system.progress import Progress, silent

# A writer goes on waiting after this, unless the process that it waits for is suspended.
_BUSY_SECONDS = 4
_IDLE_HANDLES = 4
# The journal's log keeps the size at which SQLite starts it anew, since a file that grows is slower to sync.
_LOG_BYTES = 4200 << 10


class Store:
    """One thread's handle on a store."""

    def __init__(self, home: str) -> None:
        self.home = home
        self.identity = _identity(home)
        self.opened_at = _last_written(home)
        self._is_in_use = False
        db = sqlite3.connect(journal_path(home), timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        self.journal = Journal(db)
        self.staged = Staged(self.journal)
        self.objects = Objects(home, self.staged)
        try:
            db.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON")
            db.executescript(f"PRAGMA secure_delete = FAST; PRAGMA journal_size_limit = {_LOG_BYTES}")
            self.version = version_of(db)
        except BaseException:
            db.close()
            raise

    def close(self) -> None:
        self.objects.close()
        self.journal.close()

    def lock(self, name: str, *, deadline: float | None = None) -> AbstractContextManager[None]:
        return disk.locked(os.path.join(self.home, "locks", name), deadline=deadline)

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

    def sync_journal(self) -> None:
        """Make durable whatever any process has committed. That comes before removing what a commit has let go of."""
        disk.sync_path(log_path(self.home))

    def unstage(self) -> None:
        """Give staged blobs a durable place in the repository."""
        if not self.staged.keys():
            return
        with self.in_use(), Batch(self.objects) as batch:
            leaving = self.staged.keys()
            for key in leaving:
                if (data := self.staged.read(key)) is not None:
                    batch.add_loose(data)
            batch.commit()
            self.staged.drop(leaving)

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
def open_store(home: str, *, may_create: bool = True) -> Iterator[Store]:
    """Open the store. SQLite's failures leave the block as StoreError.

    Work that follows a command may not create it: the user can remove the store at any moment. It gets StoreGone.
    """
    try:
        store = _take(home, may_create)
    except UnicodeDecodeError as error:
        # SQLite's complaint quotes the damaged schema, which need not be UTF-8.
        raise store_error(home, MalformedRow("malformed schema")) from error
    except (OSError, sqlite3.Error) as error:
        raise store_error(home, error) from error
    try:
        yield store
    except BaseException as error:
        # It may be in the middle of a query or a transaction.
        store.close()
        if isinstance(error, sqlite3.Error | Stalled):
            raise store_error(home, error) from error
        raise
    store.objects.close()
    _idle.append(store)
    if len(_idle) > _IDLE_HANDLES and (spare := _pop_idle(0)):
        spare.close()


def store_exists(home: str) -> bool:
    return os.path.exists(os.path.join(home, "format"))


def _take(home: str, may_create: bool) -> Store:
    is_current, identity = check_format(home) == FORMAT_VERSION, _identity(home)
    # Closed only once a new one is open: the last to close has to write the journal's log back.
    with ExitStack() as stale:
        while store := _pop_idle(-1):
            # An old handle has pages cached, and would write on without noticing that the file was damaged.
            if is_current and store.identity == identity and identity and store.opened_at == _last_written(home):
                return store
            stale.callback(store.close)
        return _open(home, may_create)


def _pop_idle(index: int) -> Store | None:
    try:
        return _idle.pop(index)
    except IndexError:
        return None


def _open(home: str, may_create: bool) -> Store:
    if may_create:
        disk.make_folder(home, below="/")
    elif not store_exists(home):
        raise StoreGone(f"there is no store at {home}")
    claim(home)
    disk.make_work_folders(home)
    if not _identity(home) or not store_exists(home):
        from shellguard.store.creation import create

        create(home)
    if check_format(home) == FORMAT_VERSION:
        if (store := Store(home)).version == FORMAT_VERSION:
            return store
        store.close()
    from shellguard.store.journal.migration import migrate

    migrate(home)
    return Store(home)


def _identity(home: str) -> tuple[str, int] | None:
    try:
        return home, os.stat(journal_path(home)).st_ino
    except FileNotFoundError:
        return None


def _last_written(home: str) -> int:
    return os.stat(journal_path(home)).st_mtime_ns
