"""Makes what a restore wrote survive a power cut."""

import errno
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from shellguard.store import disk
from shellguard.store.records import Change
from shellguard.store.state import State

# Up to this many steps are synced one by one. More are synced together.
_FEW = 32
_WRITE_BACK_SECONDS = 0.1


def are_few(steps: Sequence[Change]) -> bool:
    return len(steps) <= _FEW


@contextmanager
def synced(steps: Sequence[Change]) -> Iterator[None]:
    """The steps are durable when the block ends. If they are few, the block must sync each file that it writes."""
    folders = {step.path.rpartition("/")[0] or "/": step for step in steps}
    if are_few(steps):
        yield
        for folder in folders:
            _sync_folder(folder)
        return
    by_device = {(step.after or step.before or State("unknown")).device: folder for folder, step in folders.items()}
    with _writing_back(list(by_device.values())):
        yield
    for folder in by_device.values():
        _sync_filesystem(folder)


def _sync_folder(folder: str) -> None:
    try:
        if not os.path.islink(folder) and os.path.isdir(folder):
            disk.sync_path(folder)
    except OSError as error:
        # Some filesystems cannot sync a folder. To fail would leave a restore that can never be finished.
        if error.errno not in (errno.EACCES, errno.EPERM, errno.ENOENT, errno.ENOTDIR, errno.EINVAL):
            raise


@contextmanager
def _writing_back(folders: list[str]) -> Iterator[None]:
    """Keeps the disk busy during a long restore, so that little is left to wait for at its end."""
    ended = threading.Event()

    def write_back() -> None:
        while not ended.wait(_WRITE_BACK_SECONDS):
            for folder in folders:
                with suppress(OSError):
                    _sync_filesystem(folder)

    threading.Thread(target=write_back, daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def _sync_filesystem(folder: str) -> None:
    if sys.platform != "linux":
        os.sync()
        return
    import ctypes

    while not (os.path.isdir(folder) and os.access(folder, os.R_OK)):
        folder = os.path.dirname(folder)
    descriptor = os.open(folder, os.O_RDONLY)
    ctypes.CDLL(None).syncfs(descriptor)
    os.close(descriptor)
