"""Messages as bytes: a run of `key=value` fields, each ended by a NUL byte, and then one more NUL."""

import os

from shellguard.system.text import to_bytes

Message = dict[str, list[str]]

END = b"\0\0"


def encode(message: Message) -> bytes:
    fields = [f"{key}={value}".replace("\0", "") for key, values in message.items() for value in values]
    try:
        return os.fsencode("\0".join(fields)) + END
    except UnicodeEncodeError:
        # Field by field, so that a stray surrogate in one spoils no file name in another.
        return b"\0".join(map(to_bytes, fields)) + END


def decode(data: bytes | bytearray) -> Message:
    message: Message = {}
    for field in os.fsdecode(bytes(data)).rstrip("\0").split("\0"):
        key, _, value = field.partition("=")
        message.setdefault(key, []).append(value)
    return message
