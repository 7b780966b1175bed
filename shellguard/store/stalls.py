"""Keeps a suspended process from holding up the others: they wait for work, but not for somebody's `fg`."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from shellguard.system.text import printable, shorten


class Stalled(TimeoutError):
    """A lock is held by a process that will not let go of it until it is resumed."""

    def __init__(self, pid: int, command: str) -> None:
        super().__init__(f"it is locked by a suspended process ({shorten(printable(command), 60)}, pid {pid})")
        self.pid = pid


@contextmanager
def unsuspended() -> Iterator[None]:
    """Ctrl-Z takes effect only after this block, which holds a lock that every command needs."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGTSTP,))
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def holders(path: str, *, readers_too: bool = False) -> set[int]:
    """The processes that can be seen to hold a lock on a file. Only Linux tells."""
    try:
        inode = f":{os.stat(path).st_ino}"
        with open("/proc/locks") as file:
            # A line with an arrow is a process that waits.
            rows = [line.split()[3:6] for line in file if "->" not in line]
    except OSError:
        return set()
    pids = {int(pid) for way, pid, where in rows if where.endswith(inode) and (readers_too or way == "WRITE")}
    return {pid for pid in pids if pid > 0}


def give_up_on_suspended(pids: set[int]) -> None:
    """Raises Stalled."""
    import psutil

    for pid in pids:
        with suppress(psutil.Error):
            if (process := psutil.Process(pid)).status() == psutil.STATUS_STOPPED:
                words = process.cmdline()
                is_script = len(words) > 1 and os.path.isabs(words[1])
                raise Stalled(pid, " ".join([os.path.basename(words[1]), *words[2:]] if is_script else words))
