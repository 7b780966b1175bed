"""Turns what is on disk into a State. Opens never follow a symlink and never block."""

import os
import stat
import struct
import time
from typing import NamedTuple

from shellguard.errors import MissingCopy
from shellguard.store.content.objects import LARGE_BYTES, Batch, Objects, blob_key, is_held, large_key, read_chunks
from shellguard.store.journal import Stamped
from shellguard.store.state import BINARY, HEAD_BYTES, NOT_COUNTED, WITHOUT_XATTRS, Kind, State, count_lines, same_inode

Path = str | bytes

_STAMP = struct.Struct("<4I3Q2q")
STAMP_SIZE = _STAMP.size
_LATEST = 2**63 - 1
_KINDS: dict[int, Kind] = {
    stat.S_IFREG: "file",
    stat.S_IFDIR: "folder",
    stat.S_IFLNK: "symlink",
    stat.S_IFIFO: "fifo",
    stat.S_IFSOCK: "socket",
}
_OPEN_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
_ATTEMPTS = 3


class Stat(NamedTuple):
    """A stamp, unpacked."""

    mode: int
    uid: int
    gid: int
    links: int
    device: int
    inode: int
    size: int
    mtime_ns: int
    ctime_ns: int


def stamp_of(s: os.stat_result) -> bytes:
    """Everything that stat says about a path. Packed, because a snapshot holds very many."""
    mtime_ns = s.st_mtime_ns
    if not -_LATEST < mtime_ns < _LATEST:
        mtime_ns = _LATEST
    return _STAMP.pack(
        s.st_mode, s.st_uid, s.st_gid, s.st_nlink, s.st_dev, s.st_ino, s.st_size, mtime_ns, s.st_ctime_ns
    )


def unpack(stamp: bytes) -> Stat:
    return tuple.__new__(Stat, _STAMP.unpack_from(stamp))


def without_links(stamp: bytes) -> bytes:
    """The stamp of a git object, which must not change when the store links to it."""
    return _STAMP.pack(*unpack(stamp)._replace(links=1, ctime_ns=0))


def settled(stamp: bytes) -> bytes | None:
    """The stamp, unless the file changed so lately that another write could hide in the same clock tick."""
    ctime_ns: int = _STAMP.unpack_from(stamp)[8]
    tick_ns = 20_000_000 if ctime_ns % 10_000_000 else 2_000_000_000
    return stamp if time.time_ns() - ctime_ns > tick_ns else None


def look(path: Path) -> os.stat_result | None:
    """lstat, with None for an absent path."""
    try:
        return os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def describe(path: Path | int, stamp: bytes, gap: str = "", content: str = "", lines: int = NOT_COUNTED) -> State:
    """The state of a path or an open file, given what is known of its content."""
    mode, uid, gid, links, device, inode, size, mtime_ns, _ = _STAMP.unpack_from(stamp)
    kind, target = _KINDS.get(mode & 0o170000, "device"), ""
    if kind != "file":
        links, size = 1, 0
        if kind == "device":
            gap = "special"
        elif kind == "symlink" and not isinstance(path, int):
            try:
                target = os.readlink(os.fsdecode(path))
            except OSError:
                gap = "unreadable"
    xattrs = () if gap in WITHOUT_XATTRS else read_xattrs(path)
    return State(
        kind, mode & 0o7777, uid, gid, mtime_ns, size, device, inode, links, content, lines, gap, target, xattrs
    )


def read_xattrs(path: Path | int) -> tuple[tuple[str, bytes], ...]:
    if not hasattr(os, "listxattr"):
        return ()
    follow = isinstance(path, int)
    try:
        names = os.listxattr(path, follow_symlinks=follow)
        return tuple((n, os.getxattr(path, n, follow_symlinks=follow)) for n in sorted(names)) if names else ()
    except OSError:
        return ()


def peek_lines(path: Path) -> int:
    """What `count_lines` makes of a file's first bytes."""
    try:
        with open(os.open(path, _OPEN_FLAGS), "rb", buffering=0) as file:
            return count_lines(file.read(HEAD_BYTES) or b"")
    except OSError:
        return NOT_COUNTED


def read_file(path: Path, stamp: bytes, batch: Batch | None) -> Stamped:
    """Save a regular file into the batch, or without a batch only hash it. Failures of the store are raised."""
    try:
        descriptor = os.open(path, _OPEN_FLAGS)
    except FileNotFoundError:
        return None, None
    except OSError:
        return describe(path, stamp, "unreadable"), None
    try:
        for attempt in range(_ATTEMPTS):
            mode, _, _, _, _, inode, size, _, _ = _STAMP.unpack_from(stamp)
            if not stat.S_ISREG(mode):
                return describe(descriptor, stamp), None
            trusted = settled(stamp)
            try:
                data = os.pread(descriptor, size if size < LARGE_BYTES else HEAD_BYTES, 0)
            except OSError:
                return describe(path, stamp, "unreadable"), None
            key, lines = "", count_lines(data)
            if size >= LARGE_BYTES:
                key = batch.add_large(descriptor, size) if batch else large_key(size, read_chunks(descriptor, size))
                lines = min(lines, BINARY)
            info = os.fstat(descriptor)
            now = stamp_of(info)
            # A log never holds still, but what was read of it is a true earlier state.
            is_growing = attempt > 0 and info.st_ino == inode and info.st_size > size
            if now == stamp or is_growing or attempt == _ATTEMPTS - 1:
                break
            stamp = now
        key = key or (batch.add(data) if batch else blob_key(data))
        return describe(descriptor, stamp, "", key, lines), trusted if now == stamp else None
    finally:
        os.close(descriptor)


def recognise(path: str, stamp: bytes, objects: Objects, candidates: list[State | None]) -> State | None:
    """The state of a regular file if it has the bytes of a held candidate, which has no hash to compare."""
    state = describe(path, stamp)
    for known in candidates:
        if known and is_held(known.content) and known.size == state.size and _holds(path, state, known, objects):
            return state._replace(content=known.content, lines=known.lines)
    return None


def _holds(path: str, state: State, known: State, objects: Objects) -> bool:
    try:
        if same_inode(state, known) and os.path.samefile(path, objects.path(known.content)):
            return state.mtime_ns == known.mtime_ns
        with open(os.open(path, _OPEN_FLAGS), "rb") as file:
            return all(file.read(len(chunk)) == chunk for chunk in objects.chunks(known.content)) and not file.read(1)
    except (OSError, MissingCopy):
        return False
