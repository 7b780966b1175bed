"""Runs a command exactly as the caller would have: same streams, process group, signals and exit status."""

import os
import sys

from shellguard.model.request import Command, Line, shell_status
from shellguard.system.quick import signal
from shellguard.system.text import printable, quoted, to_bytes
from shellguard.system.variables import HANDED_VARIABLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from typing import NoReturn

    # Asked after each SIGCHLD: the command's new wait status, if it has one.
    Poll = Callable[[], int | None]

# The terminal sends these to the whole foreground group, so the command has them already.
_FROM_TERMINAL = {signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU, signal.SIGWINCH}
_FAULTS = {signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGKILL, signal.SIGSTOP}
_COERCED_LOCALES = ("C.UTF-8", "C.utf8", "UTF-8")
_F_SETSIG = 10


def caller_environment() -> dict[str, str]:
    """The environment as it was given, without what Python adds for itself at start-up."""
    env = dict(os.environ)
    for name in ("__PYVENV_LAUNCHER__", HANDED_VARIABLE):
        env.pop(name, None)
    if env.get("LC_CTYPE") in _COERCED_LOCALES:
        try:
            with open("/proc/self/environ", "rb") as file:
                given = [item[9:] for item in file.read().split(b"\0") if item.startswith(b"LC_CTYPE=")]
        except OSError:
            return env
        if given:
            env["LC_CTYPE"] = os.fsdecode(given[0])
        else:
            del env["LC_CTYPE"]
    return env


def argv_of(command: Command) -> list[str]:
    """A line always runs in bash, which is how it was read."""
    return ["bash", "-c", command.text] if isinstance(command, Line) else list(command.words)


class Found(str):
    """An argv[0] whose file is known already, so that it is not looked up on PATH."""

    path: str

    def __new__(cls, path: str) -> "Found":
        name = super().__new__(cls, os.path.basename(path))
        name.path = path
        return name


def places_of(name: str, env: "Mapping[str, str]") -> list[str]:
    """The files that a shell would try for a program."""
    if isinstance(name, Found):
        return [name.path]
    folders = env.get("PATH", os.defpath).split(":") + (["/bin", "/usr/bin"] if name == "bash" else [])
    return [name] if "/" in name else [os.path.join(folder, name) for folder in folders if name]


def hint_if_missing(argv: "Sequence[str]") -> str:
    if set(argv[0]).isdisjoint(" |&;<>"):
        return ""
    return f"shellguard: hint: to run a line of shell, use -c: shellguard run -c {quoted(' '.join(argv))}\n"


def replace_with(argv: "Sequence[str]", env: "Mapping[str, str]") -> "NoReturn":
    """Become the command, finding it as a shell would. Exits 127 if it is missing, and 126 if it cannot run."""
    # Python ignores these two for itself, and cannot tell whether the caller did too.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    # SQLite fills a standard stream that the caller closed with /dev/null.
    for descriptor, stream in enumerate((sys.__stdin__, sys.__stdout__, sys.__stderr__)):
        if stream is None:
            os.closerange(descriptor, descriptor + 1)
    name, status, reason = argv[0], 127, "command not found"
    for path in places_of(name, env):
        try:
            os.execve(path, list(argv), env)
        except (FileNotFoundError, NotADirectoryError) as error:
            reason = str(error.strerror) if "/" in name else reason
        except OSError as error:
            if error.errno == 8:  # ENOEXEC: a script without a first line is for the shell.
                os.execve("/bin/sh", ["sh", path, *argv[1:]], env)
            if "/" in name or os.path.isfile(path):
                status, reason = 126, str(error.strerror)
    message = f"shellguard: {printable(name)}: {reason}\n{hint_if_missing(argv) if status == 127 else ''}"
    try:
        os.write(2, to_bytes(message))
    finally:
        os._exit(status)


def _fork(become: "Callable[[], NoReturn]") -> "tuple[int, Poll]":
    if (pid := os.fork()) == 0:
        become()

    def poll() -> int | None:
        found, status = os.waitpid(pid, os.WNOHANG | os.WUNTRACED)
        return status if found else None

    return pid, poll


def run_and_wait(
    argv: "Sequence[str]",
    env: "Mapping[str, str]",
    started: "Callable[[int], object] | None" = None,
    spawn: "Callable[[Callable[[], NoReturn]], tuple[int, Poll]]" = _fork,
) -> int:
    """The command's exit code, negative for a signal. Signals stay blocked afterwards, so that it can be recorded."""
    signals = set(map(int, signal.valid_signals() - _FAULTS))
    if not _original_mask:
        _original_mask.append(signal.pthread_sigmask(signal.SIG_BLOCK, signals))
    # macOS drops a SIGCHLD that has no handler, even when it is blocked and waited for.
    on_child = signal.signal(signal.SIGCHLD, lambda *_: None)

    def become() -> "NoReturn":
        try:
            signal.signal(signal.SIGCHLD, on_child)
            if callable(signal.getsignal(signal.SIGINT)):
                signal.signal(signal.SIGINT, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_SETMASK, _original_mask[0])
            replace_with(argv, env)
        finally:
            os._exit(126)

    pid, poll = spawn(become)
    tether = _tether(pid)
    if started:
        started(pid)
    code = _relay_until_exit(pid, poll, signals)
    for descriptor in tether:
        os.close(descriptor)
    signal.signal(signal.SIGCHLD, on_child)
    return code


_original_mask: list[set[int]] = []


def unblock_signals() -> None:
    """After `run_and_wait`, once the command is recorded."""
    if _original_mask:
        signal.pthread_sigmask(signal.SIG_SETMASK, _original_mask.pop())


def _tether(pid: int) -> tuple[int, ...]:
    """SIGKILL cannot be passed on. But when we die the kernel closes this pipe, which sends it to the command."""
    if sys.platform != "linux":
        return ()
    import fcntl

    ends = os.pipe()
    try:
        for end in ends:
            fcntl.fcntl(end, fcntl.F_SETOWN, pid)
            fcntl.fcntl(end, _F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(end, fcntl.F_SETFL, os.O_ASYNC)
    except OSError:
        pass
    return ends


def _relay_until_exit(pid: int, poll: "Poll", signals: set[int]) -> int:
    was_asked_to_stop = False
    while True:
        number, is_for_us_alone = _next_signal(pid, signals)
        was_asked_to_stop |= number == signal.SIGTSTP
        if number != signal.SIGCHLD:
            try:
                if is_for_us_alone:
                    os.kill(pid, number)
            except OSError:
                pass
            continue
        if (status := poll()) is None:
            continue
        if not os.WIFSTOPPED(status):
            return os.waitstatus_to_exitcode(status)
        # Whoever sends the command a bare SIGSTOP will wake the command only, so that one is not copied.
        if os.WSTOPSIG(status) != signal.SIGSTOP or was_asked_to_stop or os.isatty(0):
            was_asked_to_stop = False
            _raise(os.WSTOPSIG(status))


def _next_signal(pid: int, signals: set[int]) -> tuple[int, bool]:
    if not hasattr(signal, "sigwaitinfo"):
        number = signal.sigwait(signals)
        return number, number not in _FROM_TERMINAL or not os.isatty(0)
    info = signal.sigwaitinfo(signals)
    if info.si_code <= 0:
        return info.si_signo, info.si_pid not in (pid, os.getpid())
    # A hangup reaches the session's leader alone.
    is_shared = info.si_signo in _FROM_TERMINAL or (info.si_signo == signal.SIGHUP and os.getsid(0) != os.getpid())
    return info.si_signo, not is_shared


def _raise(number: int) -> None:
    handler = None if number in (signal.SIGKILL, signal.SIGSTOP) else signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
    signal.pthread_sigmask(signal.SIG_SETMASK, signal.pthread_sigmask(signal.SIG_UNBLOCK, {number}))
    if handler is not None:
        signal.signal(number, handler)


def exit_like(code: int) -> "NoReturn":
    """End as the command did: with its status, or by its signal."""
    if code < 0:
        import resource

        # The command has dumped its own core if it was going to.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        _raise(-code)
    os._exit(shell_status(code))
