"""Backslash escapes, as `$'…'` and the format of `printf` read them."""

import os
import re

_ESCAPE = rb"(?s)\\(?:([0-7]{1,3})|x([0-9a-fA-F]{1,2})|u([0-9a-fA-F]{1,4})|U([0-9a-fA-F]{1,8})|c(.)|(.))"
_LETTERS = dict(zip(b"abeEfnrtv\\'\"?", b"\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))


def unescape(text: str) -> str:
    # Escapes name bytes, and several may spell one character.
    return os.fsdecode(re.sub(_ESCAPE, _value, os.fsencode(text))) if "\\" in text else text


def _value(escape: re.Match[bytes]) -> bytes:
    octal, byte, short, long, control, letter = escape.groups()
    if octal or byte:
        return bytes([int(octal, 8) & 0xFF if octal else int(byte, 16)])
    if short or long:
        return chr(min(int(short or long, 16), 0x10FFFF)).encode(errors="surrogatepass")
    if control:
        return b"\x7f" if control == b"?" else bytes([control[0] & 0x1F])
    return bytes([_LETTERS[letter[0]]]) if letter[0] in _LETTERS else escape[0]
