"""Who is using a folder. It is known by its inode, since a container has it under another path."""

import os
from collections.abc import Collection
from contextlib import suppress

from shellguard.system.ancestry import all_pids, look_up, ticks_at
from shellguard.system.paths import is_within, parents
from shellguard.system.processes import Writer, open_writers


def working_in(folder: str, programs: tuple[str, ...]) -> Writer | None:
    """A process of one of these programs that has the folder as its working directory."""
    for process in filter(None, map(look_up, sorted(all_pids()))):
        if process.name in programs and _works_in(process.pid, folder):
            return Writer(process.pid, process.name)
    return None


def _works_in(pid: int, folder: str) -> bool:
    import psutil

    with suppress(OSError, psutil.Error):
        process = psutil.Process(pid)
        try:
            link = f"/proc/{pid}/cwd"
            return process.cwd() == folder or os.path.samefile(link, folder)
        except psutil.AccessDenied:
            # Another user's process does not tell. If the folder is that user's too, take it to be there.
            return process.uids().effective == os.stat(folder).st_uid != os.geteuid()
    return False


def folders_in_use(programs: Collection[str]) -> set[str]:
    """The folders in which these programs work, and those in which any process has a file open for writing."""
    folders = {os.path.dirname(path) for path in open_writers()}
    for process in filter(None, map(look_up, all_pids())):
        if process.name in programs:
            import psutil

            with suppress(psutil.Error):
                folders.add(psutil.Process(process.pid).cwd())
    return folders


def writing_in(folder: str) -> Writer | None:
    """A process that has a file at or below this path open for writing."""
    for path, writer in open_writers().items():
        if is_within(path.removesuffix(" (deleted)"), folder):
            return writer
        with suppress(OSError):
            if any(os.path.samefile(f"/proc/{writer.pid}/root{above}", folder) for above in parents(path)):
                return writer
    return None


def is_locked(path: str) -> bool:
    """Whether another process holds a POSIX lock on a file. Asking takes no lock."""
    with suppress(OSError), open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        try:
            os.lockf(file.fileno(), os.F_TEST, 0)
        except (BlockingIOError, PermissionError):
            return True
    return False


def may_be_running(pid: int, started: float | None) -> bool:
    """Whether a process lives, or is older than the sandbox that we are in, and so may live outside it."""
    first = look_up(1)
    return bool(look_up(pid) or (started and first and 0 < ticks_at(started + 1) < first.started))
