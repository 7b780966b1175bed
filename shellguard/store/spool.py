"""Values that wait in a file for whichever process finishes a command. Losing one is no reason to fail."""

from contextlib import suppress
from typing import TypeVar

from shellguard.model.value import Value
from shellguard.store import disk
from shellguard.wire.codec import from_message, to_message
from shellguard.wire.frames import END, decode, encode

V = TypeVar("V", bound=Value)


def leave(path: str, value: Value) -> None:
    with suppress(OSError):
        disk.append(encode(to_message(value)), path)


def take_all(path: str, kind: type[V]) -> list[V]:
    """Each distinct one, in order. The file goes."""
    try:
        with open(path, "rb") as file:
            frames = file.read().split(END)[:-1]
    except OSError:
        return []
    disk.remove(path)
    return [from_message(kind, decode(frame)) for frame in dict.fromkeys(frames)]
