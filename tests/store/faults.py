"""Runs an operation in a forked child, and breaks it at its Nth I/O step.

A step is a call of `os` that changes a file or a folder, a sync, or a commit of the journal. Killing a process loses
nothing that it wrote, so a power cut is modelled: a file keeps what it held when it was last synced, and a folder the
names that it had when it was last synced. SQLite's own files are left to SQLite, which must be set to sync
unless the process keeps a backlog. Then the journal goes back to the last commit before an unsynced one.
"""

import errno
import os
import shutil
import sqlite3
import stat
import traceback
from contextlib import closing
from pathlib import Path

from shellguard.errors import ShellguardError
from shellguard.system.backlog import BACKLOG

FAULTS = (
    "one error",
    "lasting error",
    "kill",
    # Every unsynced write is lost.
    "power cut",
    # Removals had reached the disk, and new names had not.
    "power cut that keeps removals",
    # New names had reached the disk, and their content had not.
    "power cut that keeps names",
)
# The user's files had reached the disk, and the store's had not.
STORE_ONLY = "power cut in the store"
_CALLS = ("write", "ftruncate", "fsync", "fdatasync", "rename", "replace", "link", "symlink", "mkdir", "mkfifo")
_REMOVALS = ("unlink", "rmdir")
_NOT_MODELLED = ("journal.db", "journal.db-wal", "journal.db-shm")
_NO_FAULT, _FAULT, _BUG = 0, 1, 2


class _Inode:
    """What the disk holds of one file or folder. The descriptor keeps its number from being used again."""

    def __init__(self, path):
        self.descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        self.info = os.fstat(self.descriptor)
        self.target = os.readlink(path) if stat.S_ISLNK(self.info.st_mode) else None
        self.data, self.entries = b"", {}
        self.path = Path(f"/proc/self/fd/{self.descriptor}")


class Disk:
    def __init__(self):
        self._inodes = {}

    def _inode(self, path):
        number = os.lstat(path).st_ino
        if number not in self._inodes:
            self._inodes[number] = _Inode(path)
        return self._inodes[number]

    def sync(self, path):
        inode = self._inode(path)
        inode.info = os.fstat(inode.descriptor)
        if stat.S_ISREG(inode.info.st_mode):
            inode.data = inode.path.read_bytes()
        elif stat.S_ISDIR(inode.info.st_mode):
            inode.entries = {name: self._inode(path / name) for name in _names(path)}
        return inode

    def sync_tree(self, path):
        for name in self.sync(path).entries:
            self.sync_tree(path / name)

    def cut_power(self, path, keep_names, keep_removals):
        inode = self._inode(path)
        if stat.S_ISREG(inode.info.st_mode) and path.read_bytes() != inode.data:
            path.write_bytes(inode.data)
        if not stat.S_ISDIR(inode.info.st_mode):
            return
        for name in (present := _names(path)):
            if keep_names or inode.entries.get(name) is self._inode(path / name):
                self.cut_power(path / name, keep_names, keep_removals)
            elif stat.S_ISDIR(os.lstat(path / name).st_mode):
                shutil.rmtree(path / name)
            else:
                os.unlink(path / name)
        for name in () if keep_names else inode.entries.keys() - _names(path):
            if name in present or not keep_removals:
                _bring_back(path / name, inode.entries[name])


def _names(folder):
    return set(os.listdir(folder)).difference(_NOT_MODELLED)


def _bring_back(path, inode):
    if inode.target:
        path.symlink_to(inode.target)
        return
    if stat.S_ISDIR(inode.info.st_mode):
        path.mkdir()
        for name, entry in inode.entries.items():
            _bring_back(path / name, entry)
    else:
        path.write_bytes(inode.data)
    path.chmod(stat.S_IMODE(inode.info.st_mode))
    os.utime(path, ns=(inode.info.st_atime_ns, inode.info.st_mtime_ns))


class Injector:
    """Lives in the child. The operation uses it to say what it has been promised, and to act outside the test."""

    def __init__(self, fault, step, world, store, notes):
        self._fault, self._left, self._world, self._store, self._notes = fault, step, world, store, notes
        self._disk = Disk() if fault.startswith("power") else None
        self._is_armed = False
        self.has_struck = False
        # What a power cut would leave of the journal, if that is not all of it.
        self._durable_journal = None
        self.loses_commits = True
        self._connect = sqlite3.connect

    def committing(self, is_synced):
        if is_synced:
            self._durable_journal = None
        elif self._disk and not self._durable_journal:
            self._durable_journal = self._connect(":memory:")
            with closing(self._connect(self._store / "journal.db")) as db:
                db.backup(self._durable_journal)

    def _lose_commits(self):
        for name in _NOT_MODELLED:
            (self._store / name).unlink(missing_ok=True)
        with closing(self._connect(self._store / "journal.db")) as db:
            self._durable_journal.backup(db)
            db.execute("PRAGMA journal_mode = WAL")

    def note(self, text):
        with open(self._notes, "a") as file:
            print(text, file=file)

    def outside(self, action, folder):
        """Run the user's own command. At worst, all that it did to `folder` reaches the disk at once."""
        self._is_armed = False
        action()
        if self._disk:
            self._disk.sync_tree(folder)
        self._is_armed = True

    def sync_filesystem(self, _folder):
        self.step("syncfs", needs_room=False)
        if self._disk:
            self._disk.sync_tree(self._world)

    def install(self):
        for name in (*_CALLS, *_REMOVALS):
            setattr(os, name, self._wrapped(name, getattr(os, name)))
        open_file, create = os.open, self._wrapped("create", os.open)
        os.open = lambda path, flags, *a, **k: (create if flags & os.O_EXCL else open_file)(path, flags, *a, **k)
        connect, factory = sqlite3.connect, _connection_class(self)
        sqlite3.connect = lambda *arguments, **options: connect(*arguments, **options, factory=factory)
        self.outside(lambda: None, self._world)

    def _wrapped(self, name, call):
        def wrapper(*arguments, **options):
            # A full disk still lets files be removed.
            if self.step(f"{name} {arguments[0]!r}", needs_room=name not in _REMOVALS):
                code = errno.EIO if self._fault == "one error" else errno.ENOSPC
                raise OSError(code, os.strerror(code))
            if name not in ("fsync", "fdatasync"):
                return call(*arguments, **options)
            if (path := Path(os.readlink(f"/proc/self/fd/{arguments[0]}"))).name == "journal.db-wal":
                self._durable_journal = None
            elif self._disk:
                self._disk.sync(path)
            return None

        return wrapper

    def step(self, what, needs_room=True):
        """Whether this step has to fail. It does not return from a kill or a power cut."""
        if not self._is_armed:
            return False
        self._left -= 1
        if self._left != -1:
            return self._left < 0 and self._fault == "lasting error" and needs_room
        self.has_struck = True
        self.note(f"struck at {what}")
        if self._fault.endswith("error"):
            return True
        self._is_armed = False
        if self._disk:
            where = self._store if self._fault == STORE_ONLY else self._world
            if where.exists():
                self._disk.cut_power(where, self._fault.endswith("names"), self._fault.endswith("removals"))
            if self._durable_journal and self.loses_commits:
                self._lose_commits()
        os._exit(_FAULT)


def _connection_class(injector):
    class Connection(sqlite3.Connection):
        def _commit_step(self, what):
            is_scratch = "journal.db" not in super().execute("PRAGMA database_list").fetchone()[2]
            is_synced = super().execute("PRAGMA synchronous").fetchone()[0] >= 2
            assert is_synced or is_scratch or BACKLOG.is_kept, "nobody would sync this commit"
            if injector.step(what):
                self.rollback()
                error = sqlite3.OperationalError("disk I/O error")
                error.sqlite_errorcode = sqlite3.SQLITE_IOERR
                raise error
            # A transaction that changes nothing syncs nothing.
            if not is_scratch and (not self.in_transaction or self.total_changes > self._changes_at_start):
                injector.committing(is_synced)

        def execute(self, query, *values):
            is_write = query.startswith(("INSERT", "UPDATE", "DELETE", "VACUUM"))
            if query == "COMMIT" or (is_write and not self.in_transaction):
                self._commit_step(query[:40])
            if query.startswith("BEGIN"):
                self._changes_at_start = self.total_changes
            self._has_written = query == "BEGIN IMMEDIATE" or (query != "BEGIN" and self._has_written)
            return super().execute(query, *values)

        def __exit__(self, kind, *rest):
            if kind is None and self._has_written:
                self._commit_step("commit")
            return super().__exit__(kind, *rest)

        _has_written, _changes_at_start = False, 0

    return Connection


def run_with_fault(operation, fault, step, world, store):
    """What the operation noted, and whether the fault struck. The last step of all is the one after it has returned."""
    notes = world.parent / "notes"
    notes.write_text("")
    if not (pid := os.fork()):
        injector, status = Injector(fault, step, world, store, notes), _BUG
        try:
            injector.install()
            try:
                operation(injector)
            except ShellguardError as error:
                assert injector.has_struck, error.message
            injector.step("the end")
            status = _FAULT if injector.has_struck else _NO_FAULT
        except BaseException:
            injector.note(traceback.format_exc())
        finally:
            os._exit(status)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert status in (_NO_FAULT, _FAULT), notes.read_text()
    return notes.read_text().splitlines(), status == _FAULT
