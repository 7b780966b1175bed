"""What other processes are doing. Linux is read from /proc, which is quicker than importing psutil."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from shellguard.system.ancestry import all_pids, look_up
from shellguard.system.paths import read_bytes
from shellguard.system.variables import CARRIED_VARIABLE, CHECKPOINT_VARIABLE

_HAS_PROC = os.path.exists("/proc/self/fdinfo")
_LOAD = "/proc/loadavg"
_FOREIGN_LIFETIME = 24 * 3600
# To try this many numbers is quicker than to list /proc.
_FEW_PIDS = 32


class Writer(NamedTuple):
    pid: int
    name: str

    def __str__(self) -> str:
        return f"{self.name} (pid {self.pid})"


def identify(pid: int) -> str | None:
    """A name for a living process that a reused pid cannot answer to."""
    process = look_up(pid)
    return None if process is None else f"{pid}:{process.started}:{_pid_space()}"


def program_name(thread: int) -> str:
    with suppress(OSError):
        return os.fsdecode(read_bytes(f"/proc/{thread}/comm").strip())
    return f"process {thread}"


def is_alive(identity: str, since: float) -> bool:
    pid, _, boot, namespace = identity.split(":")
    our_boot, our_namespace = _pid_space().split(":")
    if boot == our_boot and namespace != our_namespace:
        # A sandbox's processes cannot be seen from here, so give them the benefit of the doubt.
        return time.time() - since < _FOREIGN_LIFETIME
    return identify(int(pid)) == identity


@cache
def _pid_space() -> str:
    try:
        return f"{read_bytes('/proc/sys/kernel/random/boot_id')[:8].decode()}:{os.stat('/proc/self/ns/pid').st_ino}"
    except OSError:
        return "0:0"


def carrying(token: str, older: int | None) -> list[str]:
    """The living processes that carry a guarded command's token. `older` is a pid from before it started any."""
    carriers = {pid for pid in _pids_after(older) if pid != os.getpid() and _has_token(pid, token)}
    # A thread answers to its number too, but is not listed.
    found = map(identify, sorted(carriers.intersection(all_pids()))) if carriers else ()
    return [identity for identity in found if identity]


def carried_token(pid: int) -> str | None:
    """The token of the command that the preload library has followed into a cleared environment."""
    with suppress(OSError):
        for entry in os.fsdecode(read_bytes(f"/proc/{pid}/environ")).split("\0"):
            if entry.startswith(CARRIED_VARIABLE + "="):
                return entry.rpartition("/")[2]
    return None


def newest_pid() -> int:
    """Zero where that cannot be told."""
    with suppress(OSError, ValueError, IndexError):
        return int(read_bytes(_LOAD).split()[4]) if _is_from_the_kernel(_LOAD) else 0
    return 0


@cache
def _is_from_the_kernel(path: str) -> bool:
    """A container may have a file laid over it, with other or older numbers."""
    return os.stat(path).st_dev == os.stat("/proc/self").st_dev


def _pids_after(older: int | None) -> Sequence[int]:
    # Pids rise until they wrap, so as a rule only the few newest processes need a look.
    if not older or (newest := newest_pid()) < older:
        return all_pids()
    return range(older + 1, newest + 1) if newest - older <= _FEW_PIDS else [pid for pid in all_pids() if pid > older]


def _has_token(pid: int, token: str) -> bool:
    if _HAS_PROC:
        try:
            environment = read_bytes(f"/proc/{pid}/environ")
            # It reads as empty for an instant during exec. Kernel threads have no executable.
            if not environment and os.path.exists(f"/proc/{pid}/exe"):
                time.sleep(0.002)
                environment = read_bytes(f"/proc/{pid}/environ")
            # The preload library's address outlasts a cleared environment.
            return any(
                f"{start}{token}\0".encode() in environment for start in (CHECKPOINT_VARIABLE + "=", "/touches/")
            )
        except OSError:
            return False
    import psutil

    with suppress(psutil.Error):
        return psutil.Process(pid).environ().get(CHECKPOINT_VARIABLE) == token
    return False


def open_writers() -> dict[str, Writer]:
    """The files that another visible process has open for writing."""
    return dict(_proc_writers(all_pids()) if _HAS_PROC else _psutil_writers())


class RecentWriters:
    """Like `open_writers`, for a process that asks often. Where many files are open, only new processes are asked."""

    _CHEAP_SECONDS = 0.002

    def __init__(self) -> None:
        # The last answer of `paths`.
        self.latest: set[str] = set()
        self._paths: set[str] = set()
        self._asked: set[int] = set()
        self._cost = self._taken = 0.0

    def paths(self) -> set[str]:
        if self._cost < self._CHEAP_SECONDS:
            self._ask_everyone()
        new = [pid for pid in all_pids() if pid not in self._asked] if self._cost >= self._CHEAP_SECONDS else []
        self.latest = self._paths | {path for path, _ in _proc_writers(new)}
        return self.latest

    def refresh(self) -> None:
        """For idle moments. It takes at most a hundredth of the time."""
        if self._cost >= self._CHEAP_SECONDS and time.monotonic() - self._taken > 100 * self._cost:
            self._ask_everyone()

    def _ask_everyone(self) -> None:
        started, pids = time.thread_time(), all_pids()
        self._paths, self._asked = {path for path, _ in _proc_writers(pids)}, set(pids)
        self._cost, self._taken = time.thread_time() - started, time.monotonic()


def _proc_writers(pids: list[int]) -> Iterator[tuple[str, Writer]]:
    for pid in set(pids) - {os.getpid()}:
        try:
            links = [f"/proc/{pid}/fd/{descriptor}" for descriptor in os.listdir(f"/proc/{pid}/fd")]
        except OSError:
            continue
        writer = None
        for link in links:
            try:
                path = os.readlink(link)
                # The link's own mode tells how the file was opened.
                if path[0] == "/" and not path.startswith(("/dev/pts", "/dev/null")) and os.lstat(link).st_mode & 0o200:
                    writer = writer or Writer(pid, os.fsdecode(read_bytes(f"/proc/{pid}/comm").strip()))
                    yield path, writer
            except OSError:
                continue


def _psutil_writers() -> Iterator[tuple[str, Writer]]:
    import psutil

    for process in psutil.process_iter(["name", "open_files"]):
        for file in process.info["open_files"] or ():
            # macOS does not tell the mode, so every open file counts.
            if process.pid != os.getpid() and getattr(file, "mode", "w") != "r":
                yield file.path, Writer(process.pid, process.info["name"])
