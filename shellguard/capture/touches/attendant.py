"""Serves one station: a thread of the resident process, or a process that lasts as long as the command.

That process imports the rest of shellguard only when a first path is reported.
"""

import _thread
import fcntl
import os
import select
import sys
import time
from collections.abc import Mapping
from contextlib import suppress

from shellguard.capture.touches.board import SUFFIX, Board
from shellguard.system.quick import socket
from shellguard.wire.frames import END, Message, decode, encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from shellguard.capture.touches.reports import Reports

_TICK_SECONDS, _ROLL_CALL_SECONDS = 0.5, 2
_LONGEST_MESSAGE = 1 << 16
OK: Message = {"ok": ["1"]}


class Attendant:
    def __init__(self, address: str, listener: socket.socket, env: Mapping[str, str]) -> None:
        # The quick kind of socket cannot accept.
        from socket import socket as full_socket

        self.address, self.board, self._env = address, Board(address), env
        self._listener = full_socket(fileno=listener.detach())
        self.last_report = float("-inf")
        self.must_hand_over = self._is_done = False
        self._reports: Reports | None = None
        self._poller = select.poll()
        # Connections whose message has not come yet.
        self._waiting: dict[int, socket.socket] = {}
        self._roll_call = time.monotonic() + _ROLL_CALL_SECONDS
        self.on_duty = _thread.allocate_lock()

    def start(self) -> None:
        """A `Thread` would make the command wait until it runs."""
        self.on_duty.acquire()
        _thread.start_new_thread(self._run, ())

    def _run(self) -> None:
        """However this ends, the socket closes, so that no program waits for it."""
        try:
            self._listener.setblocking(False)
            self._poller.register(self._listener.fileno(), select.POLLIN)
            next_tick = time.monotonic() + _TICK_SECONDS
            while not self._is_done:
                for descriptor, _ in self._poller.poll(1000 * _TICK_SECONDS):
                    self._hear(descriptor)
                if not self._is_done and time.monotonic() >= next_tick:
                    self._tick()
                    next_tick = time.monotonic() + _TICK_SECONDS
        finally:
            for connection in (self._listener, *self._waiting.values()):
                connection.close()
            self.on_duty.release()

    def _hear(self, descriptor: int) -> None:
        if connection := self._waiting.pop(descriptor, None):
            self._poller.unregister(descriptor)
        try:
            connection = connection or self._listener.accept()[0]
            data = connection.recv(_LONGEST_MESSAGE, socket.MSG_DONTWAIT)
            if data.endswith(END) and not (self.board.was_given_up_on and _has_left(connection)):
                connection.send(encode(self._answer(decode(data), connection)), socket.MSG_NOSIGNAL)
        except BlockingIOError:
            if connection:
                self._waiting[connection.fileno()] = connection
                self._poller.register(connection.fileno(), select.POLLIN)
            return
        except OSError:
            pass
        if connection:
            connection.close()

    def _answer(self, message: Message, connection: socket.socket) -> Message:
        match message.get("op"):
            case ["touch"]:
                self.last_report = time.monotonic()
                return self._heard().answer(message, connection)
            case ["connect"]:
                return self._heard().hold(message, connection)
            case ["flush"]:
                self._flush()
            case ["end"]:
                survivors = [int(pid) for pid in message.get("survivors", ())]
                if self._reports or self.board.was_told or survivors:
                    self._heard().end(survivors)
                self._is_done = not survivors
        return OK

    def _heard(self) -> "Reports":
        if self._reports is None:
            from shellguard.capture.touches.reports import Reports

            self._reports = Reports(os.path.basename(self.address), self._env, self.board)
        return self._reports

    def _flush(self) -> None:
        if self._reports or self.board.was_told:
            self._heard().flush()

    def _tick(self) -> None:
        self._flush()
        if not os.path.exists(self.address):
            self._is_done = True
        elif self.must_hand_over and not self._waiting:
            if self._reports:
                self._reports.leave()
            start_process(self.address, self._listener, self._env)
            self._is_done = True
        elif time.monotonic() > self._roll_call:
            self._roll_call = time.monotonic() + _ROLL_CALL_SECONDS
            self._call_the_roll()

    def _call_the_roll(self) -> None:
        """Nobody may ever finish the checkpoint: its entrance was killed, or the user has forgotten it."""
        reports = self._heard()
        if reports.is_deserted():
            reports.end(())
            self.board.leave_whole()
            self._is_done = True
        if reports.is_checkpoint_gone:
            dismantle(self.address, self.board)


class _Attendants:
    """Those of this process. Only the resident process lasts long enough to keep any."""

    def __init__(self) -> None:
        self.are_kept = False
        self._all: set[Attendant] = set()

    def start(self, address: str, listener: socket.socket, env: Mapping[str, str]) -> None:
        if self.are_kept:
            (attendant := Attendant(address, listener, env)).start()
            self._all.add(attendant)
        else:
            start_process(address, listener, env)
            listener.close()

    def beat(self) -> None:
        """Tell the commands that their reports are being worked on. To be called twice a second."""
        for attendant in self._all.copy():
            attendant.board.beat()
            if not attendant.on_duty.locked():
                self._all.discard(attendant)

    def are_busy(self) -> bool:
        return any(time.monotonic() - attendant.last_report < 1 for attendant in self._all.copy())

    def hand_over(self) -> None:
        """This process is about to exit, so each command that still runs gets one of its own."""
        for attendant in self._all:
            attendant.must_hand_over = True
        self.wait()

    def wait(self) -> None:
        while self._all:
            if (on_duty := next(iter(self._all)).on_duty).acquire(timeout=_TICK_SECONDS):
                on_duty.release()
            self.beat()


ATTENDANTS = _Attendants()


def start_process(address: str, listener: socket.socket, env: Mapping[str, str]) -> None:
    from shellguard.system.detach import start_detached

    variables = (f"{name}={value}" for name, value in env.items())
    # Above the standard streams, which the caller may have closed.
    passed = fcntl.fcntl(listener.fileno(), fcntl.F_DUPFD_CLOEXEC, 3)
    try:
        start_detached("shellguard.capture.touches.attendant", address, str(passed), *variables, descriptors=(passed,))
    finally:
        os.close(passed)


def dismantle(address: str, board: Board) -> None:
    board.close()
    for path in (address, address + SUFFIX):
        with suppress(FileNotFoundError):
            os.unlink(path)


def _has_left(connection: socket.socket) -> bool:
    """A program that gave up waiting has made its change, so what is there now is no earlier state."""
    try:
        return not connection.recv(1, socket.MSG_DONTWAIT)
    except BlockingIOError:
        return False


if __name__ == "__main__":
    os.umask(0o077)
    ATTENDANTS.are_kept = True
    given = {name: value for name, _, value in (word.partition("=") for word in sys.argv[3:])}
    ATTENDANTS.start(sys.argv[1], socket.socket(fileno=int(sys.argv[2])), given)
    ATTENDANTS.wait()
    # The command has returned. Closing the journal now would rewrite the store under whoever looks at it next.
    os._exit(0)
