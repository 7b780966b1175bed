"""Small helpers for what people read. The thin client imports this, so it imports nothing but `os`."""

import os

_NAMED = {"\n": "\\n", "\t": "\\t", "\r": "\\r"}


def printable(text: str) -> str:
    """Escape control characters and undecodable bytes, so that a name cannot drive a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else _escape(c) for c in text)


def _escape(character: str) -> str:
    code = ord(character)
    if code < 0x80 or 0xDC80 <= code <= 0xDCFF:
        return _NAMED.get(character, f"\\x{code & 0xFF:02x}")
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


def quoted(word: str) -> str:
    """One shell word that can be pasted."""
    if not word.isprintable():
        return "$'" + printable(word.replace("\\", "\\\\").replace("'", "\\'")) + "'"
    if word and all(character.isalnum() or character in "@%+=:,./-_" for character in word):
        return word
    return "'" + word.replace("'", "'\\''") + "'"


def to_bytes(text: str) -> bytes:
    """Like `os.fsencode`, but it also takes the stray surrogates that JSON can carry."""
    try:
        return os.fsencode(text)
    except UnicodeEncodeError:
        return text.encode(errors="backslashreplace")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def size(byte_count: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if byte_count < 1000 or unit == "GB":
            break
        byte_count /= 1024
    return f"{byte_count:.0f} {unit}" if unit == "B" or byte_count >= 10 else f"{byte_count:.1f} {unit}"


def relative(path: str, folder: str) -> str:
    """The short name of a path as seen from `folder`, or its absolute name if it lies elsewhere."""
    return "." if path == folder else path.removeprefix(folder.rstrip("/") + "/") if folder != "/" else path


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"
