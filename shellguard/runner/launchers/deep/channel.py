"""Messages between `run` and its supervisor: tuples of plain values, whose first item is their kind."""

import marshal
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def send(descriptor: int, *message: "Any") -> None:
    body = marshal.dumps(message)
    data = len(body).to_bytes(4, "little") + body
    while data:
        data = data[os.write(descriptor, data) :]


def receive(descriptor: int) -> "tuple[Any, ...]":
    """The next message, which is `("closed",)` once the other end is gone."""
    try:
        return tuple(marshal.loads(_read(descriptor, int.from_bytes(_read(descriptor, 4), "little"))))
    except (EOFError, ConnectionError):
        return ("closed",)


def _read(descriptor: int, length: int) -> bytes:
    data = b""
    while len(data) < length:
        if not (piece := os.read(descriptor, length - len(data))):
            raise EOFError
        data += piece
    return data
