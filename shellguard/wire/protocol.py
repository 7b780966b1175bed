"""The wire format, shared by the thin client and the resident process. It imports nothing but `os`.

A message is a run of `key=value` fields, each ended by a NUL byte, and then one more NUL. A list repeats its key,
true is `1`, and an absent key is false or empty. The client sends one request, and reads messages until one has
no `progress` key. Those come at least twice a second, which is how a slow save is told from a wedged process.
"""

import os

from shellguard.system.text import to_bytes

Message = dict[str, list[str]]

_MAX_ADDRESS = 100


def encode(message: Message) -> bytes:
    fields = (f"{key}={value}".replace("\0", "") for key, values in message.items() for value in values)
    return b"\0".join(map(to_bytes, fields)) + b"\0\0"


def decode(data: bytes | bytearray) -> Message:
    message: Message = {}
    for field in os.fsdecode(bytes(data)).rstrip("\0").split("\0"):
        key, _, value = field.partition("=")
        message.setdefault(key, []).append(value)
    return message


def to_message(**fields: object) -> Message:
    """A mapping becomes `name=value` items, and a tuple inside a list becomes its parts joined by commas."""
    message: Message = {}
    for key, value in fields.items():
        if hasattr(value, "items"):
            message[key] = [f"{name}={item}" for name, item in value.items()]
        elif isinstance(value, list | tuple):
            message[key] = [",".join(map(_text, item)) if isinstance(item, tuple) else _text(item) for item in value]
        elif value is not None and value is not False:
            message[key] = [_text(value)]
    return message


def _text(value: object) -> str:
    return str(int(value) if isinstance(value, bool) else value)


def run_folder(home: str) -> str:
    return os.path.join(home, "run")


def socket_address(folder: str, folder_descriptor: int) -> str:
    """A socket's path has a small limit. Linux can reach a deep folder through its descriptor."""
    path = os.path.join(folder, "socket")
    return path if len(os.fsencode(path)) <= _MAX_ADDRESS else f"/proc/self/fd/{folder_descriptor}/socket"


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


def build() -> str:
    """Changes when shellguard is installed anew."""
    return f"{os.stat(__file__).st_ctime_ns} {__file__}"
