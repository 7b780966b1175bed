"""Every write, sync, rename and removal in the store passes through here, which gives fault tests one seam."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from shellguard.store.stalls import give_up_on_suspended, holders

CHUNK = 1 << 20
_ZERO_BLOCK, _ZERO_RUN = bytes(4096), bytes(1 << 16)
_LOOK_SECONDS = 2
_FICLONE = 0x40049409


def create(folder: str) -> tuple[int, str]:
    """A new private file under a random name: its descriptor and its path."""
    path = os.path.join(folder, os.urandom(12).hex())
    return os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600), path


def write(descriptor: int, data: bytes | bytearray) -> None:
    done = os.write(descriptor, data)
    while done < len(data):
        done += os.write(descriptor, memoryview(data)[done:])


def append(data: bytes, path: str) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    try:
        write(descriptor, data)
    finally:
        os.close(descriptor)


def overwrite(data: bytes, path: str) -> None:
    """Replace a few bytes in place, with no promise that they last."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
    try:
        write(descriptor, data)
    finally:
        os.close(descriptor)


def write_sparse(descriptor: int, data: bytes | bytearray) -> None:
    """Like `write`, at the end of a file, but a run of zeros as long as a block stays a hole."""
    done = 0
    while (start := data.find(_ZERO_BLOCK, done)) >= 0:
        write(descriptor, data[done:start])
        done = start
        for run in (_ZERO_RUN, _ZERO_BLOCK):
            while data.startswith(run, done):
                done += len(run)
        rest = data[done : done + len(_ZERO_BLOCK)]
        done += len(rest) - len(rest.lstrip(b"\0"))
        os.ftruncate(descriptor, os.lseek(descriptor, done - start, os.SEEK_CUR))
    write(descriptor, data[done:] if done else data)


def clone(source: int, destination: int) -> bool:
    """Share the source's blocks, where the filesystem can."""
    try:
        fcntl.ioctl(destination, _FICLONE, source)
    except OSError:
        return False
    return True


def start_writing_back(descriptor: int, start: int) -> None:
    """Have the disk begin on what was just written, so that a later sync has little to wait for."""
    if hasattr(os, "posix_fadvise"):
        with suppress(OSError):
            os.posix_fadvise(descriptor, start, 0, os.POSIX_FADV_DONTNEED)


def sync(descriptor: int) -> None:
    # On macOS, fsync stops at the drive's cache.
    if hasattr(fcntl, "F_FULLFSYNC"):
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def sync_path(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        sync(descriptor)
    finally:
        os.close(descriptor)


def rename(source: str, destination: str) -> None:
    os.rename(source, destination)


def link(source: str | bytes, destination: str) -> None:
    os.link(source, destination, follow_symlinks=False)


def remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)


def remove_empty_folder(path: str) -> None:
    with suppress(OSError):
        os.rmdir(path)


def remove_tree(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        for name in os.listdir(path):
            remove_tree(os.path.join(path, name))
        remove_empty_folder(path)
    else:
        remove(path)


def make_folder(path: str, *, below: str) -> None:
    """Create a private folder durably, with its parents `below` another. So a store that is removed stays so."""
    if path != below and not os.path.isdir(path):
        make_folder(os.path.dirname(path), below=below)
        with suppress(FileExistsError):
            os.mkdir(path, 0o700)
        sync_path(os.path.dirname(path))


def make_work_folders(home: str) -> None:
    for name in ("tmp", "locks"):
        make_folder(f"{home}/{name}", below=home)


def publish(data: bytes, path: str, scratch_folder: str) -> None:
    """Put a whole file in place. It is durable once the caller has synced its folder."""
    descriptor, temporary = create(scratch_folder)
    try:
        write(descriptor, data)
        sync(descriptor)
        rename(temporary, path)
    except BaseException:
        remove(temporary)
        raise
    finally:
        os.close(descriptor)


def write_unsynced(data: bytes, path: str) -> None:
    """Make a file, and its folder if need be. It never replaces one, which another writer may have made durable."""
    with suppress(FileExistsError):
        os.mkdir(os.path.dirname(path), 0o700)
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        write(descriptor, data)
    finally:
        os.close(descriptor)


def free_bytes(path: str) -> int:
    info = os.statvfs(path)
    return info.f_bavail * info.f_frsize


@contextmanager
def locked(path: str, *, shared: bool = False, deadline: float | None = None) -> Iterator[None]:
    """Hold a lock that ends with its process, so it is never stale.

    Raises TimeoutError at the deadline, or as soon as the holder turns out to be suspended.
    """
    # NFS gives an exclusive lock only to a writer.
    descriptor = os.open(path, (os.O_RDONLY if shared else os.O_RDWR) | os.O_CREAT, 0o600)
    try:
        started = looked = time.monotonic()
        while True:
            with suppress(BlockingIOError):
                fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
                break
            now = time.monotonic()
            if deadline is not None and now > deadline:
                raise TimeoutError(path)
            if now - looked > _LOOK_SECONDS:
                looked = now
                give_up_on_suspended(holders(path, readers_too=not shared))
            time.sleep(0.002 if now - started < 0.2 else 0.02)
        yield
    finally:
        os.close(descriptor)
