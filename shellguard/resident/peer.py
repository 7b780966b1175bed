"""One caller of the resident process."""

import os
import select
import socket
import struct
import sys
import threading
from contextlib import suppress

from shellguard.system.progress import Progress
from shellguard.wire.frames import END, Message, decode, encode

# Given to the kernel. Python's own timeout would poll before each call.
_PATIENCE = struct.pack("2l", 30, 0)
_PEEK = socket.MSG_PEEK | socket.MSG_DONTWAIT


class Peer:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._lock = threading.Lock()
        self.on_beat: Progress = self.progress

    def admit(self) -> bool:
        """Only this user is served."""
        for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
            self._connection.setsockopt(socket.SOL_SOCKET, option, _PATIENCE)
        if sys.platform == "linux":
            _, uid, _ = struct.unpack("3I", self._connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
        else:
            # LOCAL_PEERCRED: a version, then the user id.
            _, uid = struct.unpack_from("2I", self._connection.getsockopt(0, 1, 76))
        return bool(uid == os.geteuid())

    def receive(self) -> Message:
        data = bytearray()
        with suppress(OSError):
            while piece := self._connection.recv(1 << 16):
                data += piece
                if data.endswith(END):
                    return decode(data)
        raise BrokenPipeError

    def send(self, message: Message) -> None:
        with self._lock:
            self._connection.sendall(encode(message))

    def progress(self, text: str, **more: str) -> None:
        """A caller that has gone, after Ctrl-C perhaps, ends the work that it asked for."""
        try:
            self.send({"progress": [text], **{key: [value] for key, value in more.items() if value}})
        except OSError as error:
            raise BrokenPipeError from error

    def beat(self) -> None:
        """Show that this process is alive, unless that would mean waiting."""
        with suppress(OSError, ValueError):
            if not self._lock.locked() and select.select([], [self._connection], [], 0)[1]:
                self.on_beat("")

    def has_left(self) -> bool:
        return self._peek() is not None

    def was_interrupted(self) -> bool:
        """The native client says so as it leaves."""
        return bool(self._peek())

    def close(self) -> None:
        # The server's own thread may be sending a beat, which must not reach the descriptor's next owner.
        with self._lock:
            self._connection.close()
        self.on_beat = self.progress

    def _peek(self) -> bytes | None:
        try:
            return self._connection.recv(1, _PEEK)
        except BlockingIOError:
            return None
        except OSError:
            return b""
