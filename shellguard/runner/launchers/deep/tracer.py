"""The side of `run`: starts the command below a supervisor, and hears from the supervisor how it fares."""

import fcntl
import os
import select
import sys

from shellguard.model.reply import Begun
from shellguard.runner.launchers.deep import TRACED_VARIABLE, channel, seccomp, unavailable_reason
from shellguard.runner.process import run_and_wait
from shellguard.runner.voice import Voice
from shellguard.system.paths import PACKAGE
from shellguard.system.quick import socket
from shellguard.system.variables import UNPROTECTED_VARIABLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, NoReturn

    from shellguard.model.plan import Effect
    from shellguard.runner.process import Poll

# All that the supervisor's Python needs in order to start, and to decode paths as we do.
_KEPT = ("LANG", "LC_", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONUTF8", "PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX")
_UNKNOWN_STATUS = 125 << 8


class _CannotTrace(Exception):
    pass


class Tracer:
    """Runs the commands of one checkpoint, each under a supervisor of its own."""

    def __init__(self, voice: Voice, cwd: str) -> None:
        self._voice, self._cwd = voice, cwd
        self._env: dict[str, str] = {}
        self._orders: tuple[object, ...] = ()
        # The channel to each supervisor, by pid.
        self._channels: dict[int, int] = {}
        # Whether every change was seen.
        self.traced = True
        self.effects: list[Effect] = []
        # The supervisors that stay on for background children.
        self.background: list[int] = []

    def run(
        self, argv: "Sequence[str]", env: dict[str, str], begun: Begun, started: "Callable[[int], object] | None"
    ) -> int | None:
        """Like `run_and_wait`. None, after a warning, if nothing was started because it cannot be traced."""
        self._env = {**env, **begun.variables}
        self._orders = (dict(self._env), begun.token, self._cwd, UNPROTECTED_VARIABLE in begun.variables)
        reason = unavailable_reason()
        try:
            if reason is None:
                return run_and_wait(argv, self._env, started, self._spawn)
        except _CannotTrace as error:
            reason = str(error)
        self.traced = False
        self._voice.warn(f"running without --deep, because {reason}; the workspace snapshot and the shims still apply")
        self._voice.tell(begun.if_untraced)
        return None

    def release(self) -> None:
        """The checkpoint is finished, so each supervisor may end once its last child has."""
        for supervisor, descriptor in self._channels.items():
            os.close(descriptor)
            if supervisor not in self.background:
                _reap(supervisor, 0)

    def _spawn(self, become: "Callable[[], NoReturn]") -> "tuple[int, Poll]":
        try:
            # Should the supervisor be killed, the command's exit status comes to us.
            seccomp.adopt_orphans()
            ours, theirs = _socket_pair()
            if (supervisor := os.fork()) == 0:
                try:
                    os.close(ours)
                    self._env[TRACED_VARIABLE] = str(os.getpid())
                    _start_supervisor(theirs, become)
                finally:
                    os._exit(1)
        except OSError as error:
            raise _CannotTrace(f"its supervisor cannot start ({error.strerror})") from None
        os.close(theirs)
        try:  # noqa: SIM105 (contextlib is slow to import)
            channel.send(ours, "orders", *self._orders)
        except ConnectionError:
            pass
        kind, *details = channel.receive(ours)
        if kind != "started":
            os.close(ours)
            _reap(supervisor, 0)
            seccomp.adopt_orphans(False)
            raise _CannotTrace(details[0] if details else "its supervisor did not start")
        self._channels[supervisor] = ours
        return details[0], lambda: self._poll(supervisor, details[0])

    def _poll(self, supervisor: int, pid: int) -> int | None:
        """The command's newest wait status, if it has one. After its end, wait until all that it did is recorded."""
        status = None
        while (descriptor := self._channels.get(supervisor)) is not None:
            has_ended = status is not None and not os.WIFSTOPPED(status)
            if not has_ended and not _is_readable(descriptor):
                # It may have been woken while we were stopped too.
                return status if status is not None and _is_stopped(pid) else None
            kind, *details = channel.receive(descriptor)
            if kind == "status":
                status = details[0]
            elif kind == "say":
                self._voice.say(*details)
            elif kind == "recorded":
                self._note_end(supervisor, *details)
                return status
            else:
                self._note_death(supervisor)
                if has_ended:
                    return status
        return _reap(pid, os.WNOHANG | os.WUNTRACED)

    def _note_end(self, supervisor: int, saw_all: bool, stays: bool, effects: "list[Any]") -> None:
        self.traced &= saw_all
        self.background += [supervisor] if stays else []
        if effects:
            from shellguard.model.plan import Effect

            self.effects += map(Effect._make, effects)

    def _note_death(self, supervisor: int) -> None:
        os.close(self._channels.pop(supervisor))
        _reap(supervisor, 0)
        self.traced = False
        self._voice.warn("the --deep supervisor was killed, so from now on every change that the command tries fails")


def _start_supervisor(to_run: int, become: "Callable[[], NoReturn]") -> "NoReturn":
    """Fork the command, and then turn into a fresh Python that holds nothing of the caller's."""
    seccomp.adopt_orphans()
    to_command, to_supervisor = _socket_pair()
    if (pid := os.fork()) == 0:
        os.close(to_command)
        _wait_under_filter(to_supervisor)
        become()
    # Out of reach of the terminal, and of signals for the command's group. All others stay blocked.
    os.setsid()
    os.chdir("/")
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nothing, descriptor)
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        try:
            os.set_inheritable(descriptor, descriptor in (0, 1, 2, to_run, to_command))
        except OSError:
            continue
    env = {name: value for name, value in os.environ.items() if name.startswith(_KEPT)}
    env["PYTHONPATH"] = ":".join([os.path.dirname(PACKAGE), *filter(os.path.isabs, sys.path)])
    arguments = ["-m", "shellguard.runner.launchers.deep.supervisor", *map(str, (to_run, to_command, pid))]
    os.execve(sys.executable, [sys.executable, "-S", "-P", *arguments], env)


def _wait_under_filter(descriptor: int) -> None:
    """Hand the listener, or the errno, to the supervisor. Return only if it is ready."""
    link = socket.socket(fileno=descriptor)
    try:
        listener = seccomp.install()
    except OSError as error:
        link.send(bytes([error.errno or 1]))
        os._exit(1)
    link.sendmsg([b"\0"], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, listener.to_bytes(4, sys.byteorder))])
    os.close(listener)
    if not link.recv(1):
        os._exit(1)


def _socket_pair() -> tuple[int, int]:
    """Above the standard streams, which the caller may have closed."""
    ends = socket.socketpair()
    one, other = (fcntl.fcntl(end.fileno(), fcntl.F_DUPFD_CLOEXEC, 3) for end in ends)
    for end in ends:
        end.close()
    return one, other


def _is_readable(descriptor: int) -> bool:
    poller = select.poll()
    poller.register(descriptor, select.POLLIN)
    return bool(poller.poll(0))


def _is_stopped(pid: int) -> bool:
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            return file.read().rpartition(b")")[2].startswith(b" T")
    except OSError:
        return False


def _reap(pid: int, options: int) -> int | None:
    try:
        found, status = os.waitpid(pid, options)
    except ChildProcessError:
        return _UNKNOWN_STATUS
    return status if found else None
