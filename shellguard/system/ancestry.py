"""The processes above a caller, and the agent among them. The thin client imports this, so it must load fast."""

import os
import time

from shellguard.system.agent_marks import MARKS
from shellguard.system.paths import read_bytes, store_home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

# How the token of a checkpoint that a hook opened starts.
HOOK_PREFIX = "hook-"
# That of an edit which its agent carries out with commands.
SHELL_EDIT_PREFIX = HOOK_PREFIX + "shell-"
_HAS_PROC = os.path.exists("/proc/self/stat")
_MAX_DEPTH, _MOST_REMEMBERED = 64, 2000
_AGENT_PROGRAMS = {marks.program: agent for agent, marks in MARKS.items()}
# Newer versions of Node rename their first thread, and macOS spells Python with a capital.
_INTERPRETERS = ("node", "bun", "python", "Python", "MainThread")
# A process never gains an ancestor, so the resident process walks up from each shell only once.
# The shell itself is looked at each time, since it may have become an agent by `exec`.
_no_agent_above: set[tuple[int, int]] = set()


class Process:
    __slots__ = ("name", "parent", "pid", "started")

    def __init__(self, pid: int, parent: int, name: str, started: int) -> None:
        self.pid, self.parent, self.name = pid, parent, name
        # In hundredths of a second from some fixed moment. It orders processes, and tells a reused pid.
        self.started = started


def look_up(pid: int) -> Process | None:
    """A living process."""
    if _HAS_PROC:
        head, _, tail = _read(f"/proc/{pid}/stat").rpartition(")")
        fields = tail.split()
        if len(fields) < 20 or fields[0] in "ZX":
            return None
        return Process(pid, int(fields[1]), head.partition("(")[2], int(fields[19]))
    import psutil

    try:
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return None
        return Process(pid, process.ppid(), process.name(), int(process.create_time() * 100))
    except psutil.Error:
        return None


def ticks_at(moment: float) -> int:
    """A time of day on the clock of `Process.started`, rounded down."""
    offset = time.clock_gettime(time.CLOCK_BOOTTIME) - time.time() if _HAS_PROC else 0
    return int((moment + offset) * 100) - 1


def all_pids() -> list[int]:
    if _HAS_PROC:
        return [int(name) for name in os.listdir("/proc") if name.isdigit()]
    import psutil

    return psutil.pids()


def arguments(pid: int) -> list[str]:
    if _HAS_PROC:
        return _read(f"/proc/{pid}/cmdline").split("\0")[:-1]
    import psutil

    try:
        return psutil.Process(pid).cmdline()
    except psutil.Error:
        return []


def lineage(pid: int) -> "Iterator[Process]":
    """The process itself, then its ancestors, nearest first."""
    for _ in range(_MAX_DEPTH):
        if not pid or (process := look_up(pid)) is None:
            return
        yield process
        pid = process.parent


def nearest_agent(pid: int, env: "Mapping[str, str]") -> tuple[str, Process] | None:
    """The closest agent at or above a process whose environment is `env`."""
    passed = []
    for process in lineage(pid):
        passed.append(process)
        if agent := _agent_of(process):
            # What was given another home folder on the way down (a test suite) is cut off from those above it.
            return None if any(_home_of(p.pid) not in (None, env.get("HOME")) for p in passed) else (agent, process)
        if not process.parent or (process.pid, process.started) in _no_agent_above:
            if len(_no_agent_above) > _MOST_REMEMBERED:
                _no_agent_above.clear()
            _no_agent_above.update((each.pid, each.started) for each in passed)
            break
    return None


def bare(text: str) -> str:
    """A command without its quoting and spacing, which each shell that passes it on may change."""
    return text.translate(dict.fromkeys(b"'\"\\ \t\n"))


def announce(agent: Process, session: str, turn: str, env: "Mapping[str, str]") -> None:
    """Record what an agent's process is working on, because not every agent tells its commands."""
    path = _announcement(agent, env)
    if announced(agent, env) == (session, turn):
        return
    try:
        with open(f"{path}.{os.urandom(4).hex()}", "w", errors="replace") as file:
            file.write(f"{session}\0{turn}")
        os.rename(file.name, path)
    except OSError:
        # The store cannot be written, which `begin` will report.
        return


def announced(agent: Process, env: "Mapping[str, str]") -> tuple[str, str]:
    """The session and turn of an agent's latest hook. Both are empty if it has run none."""
    session, _, turn = _read(_announcement(agent, env)).partition("\0")
    return session, turn


def is_hooked_agent(pid: int, env: "Mapping[str, str]") -> bool:
    return (process := look_up(pid)) is not None and any(announced(process, env))


def sessions_folder(env: "Mapping[str, str]") -> str:
    return os.path.join(store_home(env), "sessions")


def _announcement(agent: Process, env: "Mapping[str, str]") -> str:
    return os.path.join(sessions_folder(env), f"process-{agent.pid}-{agent.started}")


def _agent_of(process: Process) -> str | None:
    if not process.name.startswith(_INTERPRETERS):
        return _named(process.name)
    script = next((word for word in arguments(process.pid)[1:] if not word.startswith("-")), "")
    package = next((agent for agent, marks in MARKS.items() if marks.package and marks.package in script), None)
    return package or _named(os.path.basename(script))


def _named(program: str) -> str | None:
    return _AGENT_PROGRAMS.get(program.lstrip(".").removesuffix(".exe").removesuffix(".js"))


def _home_of(pid: int) -> str | None:
    if _HAS_PROC:
        _, found, rest = ("\0" + _read(f"/proc/{pid}/environ")).partition("\0HOME=")
        return rest.partition("\0")[0] if found else None
    import psutil

    try:
        return psutil.Process(pid).environ().get("HOME")
    except psutil.Error:
        return None


def _read(path: str) -> str:
    try:
        return os.fsdecode(read_bytes(path))
    except OSError:
        return ""
