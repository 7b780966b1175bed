"""Carries one request to the resident process, and its reply back."""

import os
import sys

from shellguard.model.reply import ResidentStatus
from shellguard.system.paths import PACKAGE
from shellguard.system.quick import socket
from shellguard.wire.codec import from_message
from shellguard.wire.frames import END, Message, decode, encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from shellguard.system.progress import Progress

# The resident process speaks three times a second while it works, so this much silence means that it is wedged.
_SILENCE_SECONDS = 3
_MAX_ADDRESS = 100
# In place of a reply: the request was sent, so it may have been carried out.
UNANSWERED: Message = {"unanswered": ["1"]}


def ask_resident(home: str, message: Message, progress: "Progress | None" = None) -> Message | None:
    """None if nobody listens."""
    return _exchange(home, {**message, "build": [PACKAGE], "view": [view()]}, progress)


def resident_status(home: str, *, stop: bool = False) -> ResidentStatus | None:
    """Any build answers this, and none takes it as a reason to make way."""
    reply = _exchange(home, {"op": ["stop" if stop else "status"]}, None)
    return from_message(ResidentStatus, reply) if reply and "ok" in reply else None


def run_folder(home: str) -> str:
    return os.path.join(home, "run")


def socket_address(folder: str, folder_descriptor: int) -> str:
    """A socket's path has a small limit. Linux can reach a deep folder through its descriptor."""
    path = os.path.join(folder, "socket")
    return path if len(os.fsencode(path)) <= _MAX_ADDRESS else f"/proc/self/fd/{folder_descriptor}/socket"


def is_reachable(home: str) -> bool:
    return sys.platform == "linux" or not socket_address(run_folder(home), 0).startswith("/proc/")


def open_private(folder: str) -> int:
    """Open a folder that only this user can enter, or raise OSError."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    info = os.fstat(descriptor)
    if info.st_uid != os.geteuid() or info.st_mode & 0o077:
        os.close(descriptor)
        raise PermissionError(f"{folder} is not private")
    return descriptor


def view() -> str:
    """Equal for two processes only if paths and pids mean the same to both."""
    parts = [os.stat("/").st_dev, os.stat("/").st_ino, os.getegid(), *sorted(os.getgroups())]
    if os.path.exists("/proc/self/ns"):
        parts += [os.stat(f"/proc/self/ns/{name}").st_ino for name in ("mnt", "pid", "user")]
    return " ".join(map(str, parts))


def _exchange(home: str, message: Message, progress: "Progress | None") -> Message | None:
    try:
        descriptor = open_private(run_folder(home))
    except OSError:
        return None
    address, reply = socket_address(run_folder(home), descriptor), None
    try:
        connection = socket.socket(socket.AF_UNIX)
        try:
            connection.settimeout(_SILENCE_SECONDS)
            connection.connect(address)
            connection.sendall(encode(message), socket.MSG_NOSIGNAL if sys.platform == "linux" else 0)
            reply = UNANSWERED
            reply = _receive(connection, progress)
        except TimeoutError:
            # Without its socket a wedged process is out of everybody's way, and exits if it ever wakes.
            os.unlink(address)
        finally:
            connection.close()
    except OSError:
        pass
    finally:
        os.close(descriptor)
    return reply


def _receive(connection: socket.socket, progress: "Progress | None") -> Message:
    received, searched = bytearray(), 0
    while True:
        while (end := received.find(END, searched)) < 0:
            searched = max(len(received) - 1, 0)
            if not (piece := connection.recv(1 << 16)):
                raise ConnectionError
            received += piece
        reply, received, searched = decode(received[:end]), received[end + len(END) :], 0
        if "progress" not in reply:
            return reply
        if progress:
            progress(reply["progress"][0])
