"""Tells a snapshot where to look, through inotify. It never decides that a file is unchanged: stat does.

Linux queues an event before the call that caused it returns, so reading the queue to its end is a complete sync,
and no cookie has to be written into the project. Writes through mmap or through a hard link made from outside
raise no event; `Watcher.always` and the periodic walk cover those.
"""

import errno
import os
import select
import struct
import sys
import threading
import time
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from shellguard.capture.worth import Worth
from shellguard.resources.files.scope import MARKERS
from shellguard.settings import Settings
from shellguard.system.processes import RecentWriters

_MODIFY, _ATTRIB, _CLOSE_WRITE = 0x2, 0x4, 0x8
_NAME_CHANGED = 0x40 | 0x80 | 0x100 | 0x200
_FOLDER_CAME = 0x40000000 | 0x80
_UNMOUNT, _OVERFLOW, _IGNORED = 0x2000, 0x4000, 0x8000
_ONLY_DIR, _DONT_FOLLOW, _EXCLUDE_UNLINKED = 0x1000000, 0x2000000, 0x4000000
_MASK = _MODIFY | _ATTRIB | _CLOSE_WRITE | _NAME_CHANGED | _ONLY_DIR | _DONT_FOLLOW | _EXCLUDE_UNLINKED
_EVENT = struct.Struct("iIII")
_MARKERS = tuple(map(os.fsencode, MARKERS))
# Other filesystems (NFS, FUSE, shared folders of virtual machines) change without telling this kernel.
_LOCAL = {"bcachefs", "btrfs", "ext2", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs"}
_MAX_WATCHERS, _MAX_REMEMBERED_CLOSES = 16, 20_000


class Watcher:
    """Paths are relative to the root, with a leading slash. It is used only under the root's lock."""

    def __init__(self, root: str) -> None:
        self._root = os.fsencode(root)
        self._descriptor = -1
        self._folders: dict[int, bytes] = {}
        self._is_sound = False
        self._mounts, self._mounts_version = "", -1
        # What the last scan left in the journal. Anything else means that somebody else has been there.
        self.synced: object = None
        # Files with several links, and skipped folders: they change without an event.
        self.always: set[bytes] = set()
        # What a scan did not reach in time: each file with its rank, and each folder with None.
        self.late: dict[bytes, int | None] = {}
        # Kept while anything is late, because a large index is slow to read.
        self.worth: Worth | None = None
        # The settings and environment of the last snapshot, with which it is kept warm.
        self.last_user: tuple[Settings, Mapping[str, str]] | None = None
        # The folders that the periodic walk has yet to list.
        self.unwalked: list[bytes] = []
        self.walked_at = 0.0
        # The files whose last event, in the last drain, was their writer closing them.
        self.closed: set[bytes] = set()
        # When a writer was last seen to close each file. Nothing is known of the time before `_seen_since`.
        self._closed_at: dict[bytes, float] = {}
        self._seen_since = time.time()

    def _close(self) -> None:
        if self._descriptor >= 0:
            self._release()
        self._descriptor, self._is_sound = -1, False

    def restart(self) -> None:
        """Forget everything, before a scan of the whole tree."""
        self._folders, self.always, self.late, self.unwalked = {}, set(), {}, []
        self.walked_at, self._mounts = time.monotonic(), self._read_mounts()
        self._closed_at, self._seen_since = {}, time.time()
        if self._descriptor < 0:
            import weakref

            self._descriptor = _libc().inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
            if self._descriptor >= 0:
                # A watcher that has made way for another may still be in use, so its last user closes it.
                self._release = weakref.finalize(self, os.close, self._descriptor)
        self._is_sound = self._descriptor >= 0 and set(self._mounts.split()[1::2]) <= _LOCAL

    def _read_mounts(self) -> str:
        """The id and type of the mount that holds the root, and of those below it."""
        root, holder, below = self._root.replace(b" ", b"\\040") + b"/", b"", []
        with open("/proc/self/mountinfo", "rb") as file:
            for fields in map(bytes.split, file):
                point, mount = fields[4].rstrip(b"/") + b"/", fields[0] + b" " + fields[fields.index(b"-") + 1]
                if root.startswith(point):
                    holder = mount
                elif point.startswith(root):
                    below.append(mount)
        return os.fsdecode(b" ".join([holder, *below]))

    def watch(self, folder: bytes) -> None:
        """Call this before listing the folder, so that nothing falls between the two."""
        if self._is_sound:
            number = _libc().inotify_add_watch(self._descriptor, self._root + folder, _MASK)
            if number >= 0:
                self._folders[number] = folder
            elif sys.modules["ctypes"].get_errno() not in (errno.ENOENT, errno.ENOTDIR, errno.EACCES):
                # Out of watches: give them back, since editors need them too.
                self._close()

    def start_walk(self) -> None:
        self.unwalked, self.walked_at = list(self._folders.values()), time.monotonic()

    def drain(self) -> dict[bytes, bool] | None:
        """The paths to look at, each with whether to look below it too. None means all of them."""
        dirty: dict[bytes, bool] = {}
        self.closed = set()
        if len(self._closed_at) > _MAX_REMEMBERED_CLOSES:
            self._closed_at, self._seen_since = {}, time.time()
        while self._descriptor >= 0:
            try:
                data = os.read(self._descriptor, 1 << 16)
            except BlockingIOError:
                break
            position = 0
            while position < len(data):
                number, mask, _, length = _EVENT.unpack_from(data, position)
                position += _EVENT.size + length
                self._note(dirty, number, mask, data[position - length : position].rstrip(b"\0"))
        if (version := _mount_table().version()) != self._mounts_version:
            self._is_sound &= self._mounts == self._read_mounts()
            self._mounts_version = version
        return dirty if self._is_sound else None

    def _note(self, dirty: dict[bytes, bool], number: int, mask: int, name: bytes) -> None:
        folder = self._folders.get(number)
        if mask & (_OVERFLOW | _UNMOUNT):
            self._is_sound = False
        elif mask & _IGNORED:
            self._folders.pop(number, None)
        elif folder is not None and mask & _NAME_CHANGED:
            dirty[folder + b"/" + name] = True
            dirty[folder] = dirty.get(folder, False) or name in _MARKERS
            if mask & _FOLDER_CAME == _FOLDER_CAME:
                # A mount may have come with it, which the mount table does not announce.
                self._mounts_version = -1
        elif folder is not None:
            path = folder + b"/" + name if name else folder
            (self.closed.add if mask & _CLOSE_WRITE else self.closed.discard)(path)
            if mask & _CLOSE_WRITE:
                self._closed_at[path] = time.time()
            # A folder's new mode can show or hide what is in it.
            dirty[path] = dirty.get(path, False) or bool(mask & _ATTRIB)

    def saw_no_close(self, path: bytes, since: float) -> bool:
        return self._is_sound and max(self._seen_since, self._closed_at.get(path, 0)) < since


class _MountTable:
    """Linux flags an open mountinfo when a mount comes or goes, which spares reading it for every snapshot."""

    def __init__(self) -> None:
        self._changes, self._poller, self._lock = 0, select.poll(), threading.Lock()
        self._poller.register(os.open("/proc/self/mountinfo", os.O_RDONLY), select.POLLPRI)

    def version(self) -> int:
        with self._lock:
            self._changes += len(self._poller.poll(0))
            return self._changes


_mount_table = cache(_MountTable)


@cache
def _libc() -> Any:
    import ctypes

    return ctypes.CDLL(None, use_errno=True)


class Doorbell:
    """Says only whether anything has happened in some folders. Where it cannot watch them, it always says yes."""

    def __init__(self, folders: Iterable[str]) -> None:
        self._descriptor = _libc().inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC) if sys.platform == "linux" else -1
        self._is_sound = self._descriptor >= 0 and all(
            _libc().inotify_add_watch(self._descriptor, os.fsencode(folder), _MASK) >= 0 for folder in folders
        )

    def has_rung(self) -> bool:
        try:
            return not self._is_sound or bool(os.read(self._descriptor, 1 << 12))
        except BlockingIOError:
            return False


class Watchers:
    """The watchers of a long-lived process, by store and root. The least recently used make way."""

    def __init__(self) -> None:
        self.enabled = False
        self.writers = RecentWriters()
        self._watchers: dict[tuple[str, str], Watcher] = {}
        self._lock = threading.Lock()

    def get(self, home: str, root: str) -> Watcher | None:
        if not self.enabled or sys.platform != "linux":
            return None
        with self._lock:
            known = self._watchers.pop((home, root), None)
            watcher = self._watchers[home, root] = known or Watcher(root)
            for key in list(self._watchers)[:-_MAX_WATCHERS]:
                del self._watchers[key]
            return watcher

    def was_closed(self, home: str, roots: tuple[str, ...], path: str) -> bool:
        """Whether a file's writers are known to have let go of it, which saves asking every process."""
        if path in self.writers.latest:
            return False
        watchers = ((root, self.peek(home, root)) for root in roots if path.startswith(root))
        return any(watcher and os.fsencode(path[len(root) :]) in watcher.closed for root, watcher in watchers)

    def had_no_visitor(self, home: str, roots: tuple[str, ...], path: str, since: float) -> bool:
        """Whether it is known that, since that time, only processes that still have a file open wrote to it."""
        watchers = ((root, self.peek(home, root)) for root in roots if path.startswith(root + "/"))
        return any(
            watcher and watcher.saw_no_close(os.fsencode(path[len(root) :]), since) for root, watcher in watchers
        )

    def roots(self) -> list[str]:
        return [root for _, root in list(self._watchers)]

    def peek(self, home: str, root: str) -> Watcher | None:
        return self._watchers.get((home, root))


WATCHERS = Watchers()
