"""Where the processes of one command report to: a socket and a board in the store, named after its token."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from shellguard.capture.touches.attendant import ATTENDANTS, dismantle
from shellguard.capture.touches.board import Board
from shellguard.capture.touches.raw_calls import makes_raw_calls
from shellguard.store import disk
from shellguard.system.quick import socket
from shellguard.wire.frames import END, Message, encode
from shellguard.wire.transport import run_folder

_SILENCE_SECONDS = 3
# A socket's path is short, so it is reached through its folder's descriptor.
_LONGEST_NAME = 80
# All that saving reads of the caller's environment.
_KEPT = ("HOME", "TMPDIR", "XDG_", "SHELLGUARD_")


def stations_folder(home: str) -> str:
    return os.path.join(run_folder(home), "touches")


def session_address(home: str, session: str) -> str:
    """A hook cannot hand its command an address, so the agent's shell has this one, which leads to the newest call."""
    return f"{stations_folder(home)}/session.{session}"


def is_plain_name(name: str) -> bool:
    return len(name) <= _LONGEST_NAME and name.isascii() and name.replace("-", "").replace("_", "").isalnum()


class Station:
    def __init__(self, home: str, token: str, *, create: bool = False) -> None:
        if not is_plain_name(token):
            raise OSError("the token cannot be a file's name")
        self._home, self.address = home, f"{stations_folder(home)}/{token}"
        self.board = Board(self.address, create=create)

    @classmethod
    def find(cls, home: str, token: str) -> "Station | None":
        with suppress(OSError):
            return cls(home, token)
        return None

    @classmethod
    def open(cls, home: str, token: str, env: Mapping[str, str]) -> "Station":
        """Raises OSError, also if it is open already."""
        disk.make_folder(stations_folder(home), below=home)
        station, listener = cls(home, token, create=True), None
        try:
            listener = station._new_socket(socket.socket.bind)
            listener.listen(socket.SOMAXCONN)
            ATTENDANTS.start(station.address, listener, {name: env[name] for name in env if name.startswith(_KEPT)})
        except BaseException:
            if listener:
                listener.close()
            station.dismantle()
            raise
        return station

    def has_missed_nothing(self) -> bool:
        """Whether the library has been in every process of the command so far, and in the way of all their calls."""
        programs = self.board.notes().get("ran", ())
        is_whole = bool(programs) and not self.board.has_lost_sight and not self.board.has_doubts
        return is_whole and not any(makes_raw_calls(program, self._home) for program in programs)

    def flush(self) -> bool:
        """Whether the journal now has what was reported so far."""
        return self._ask({"op": ["flush"]})

    def report_write(self, path: str) -> None:
        if not self._ask({"op": ["touch"], "verb": ["write"], "path": [path]}):
            self.board.lose_sight()

    def end(self, survivors: Sequence[str]) -> bool:
        """Whether the journal now has all that was reported. Without survivors, the attendant leaves."""
        return self._ask({"op": ["end"], "survivors": list(survivors)}) or self.board.was_left_whole

    def dismantle(self) -> None:
        dismantle(self.address, self.board)

    def _ask(self, message: Message) -> bool:
        if self.board.is_stalled:
            return False
        try:
            connection = self._new_socket(socket.socket.connect)
        except OSError:
            return False
        try:
            connection.sendall(encode(message), socket.MSG_NOSIGNAL)
            pulse = None
            while pulse != (pulse := self.board.pulse):
                with suppress(TimeoutError):
                    return connection.recv(64).endswith(END)
        except OSError:
            pass
        finally:
            connection.close()
        return False

    def _new_socket(self, attach: Callable[[socket.socket, str], None]) -> socket.socket:
        folder, name = os.path.split(self.address)
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            connection = socket.socket(socket.AF_UNIX)
            try:
                connection.settimeout(_SILENCE_SECONDS)
                attach(connection, f"/proc/self/fd/{descriptor}/{name}")
            except OSError:
                connection.close()
                raise
        finally:
            os.close(descriptor)
        return connection
