"""Turns the bytes of a user's file into text."""

import codecs
from typing import NamedTuple

# Python reads these two in either byte order, but writes them only in the machine's.
_BIG_ENDIAN_MARKS = {"utf-16": codecs.BOM_UTF16_BE, "utf-32": codecs.BOM_UTF32_BE}
# Bell, backspace and escape: chardet takes a coloured log for binary data.
_WITHOUT_TERMINAL_CODES = bytes.maketrans(b"\a\b\x1b", b"   ")


class Decoded(NamedTuple):
    text: str
    encoding: str
    # From 0 to 1. A short text in a legacy encoding is near 0.
    confidence: float
    # A byte order mark that the encoding does not write by itself.
    mark: bytes = b""

    def encode(self, text: str) -> bytes:
        """Other text for the same file. One that holds only ASCII so far takes UTF-8."""
        return self.mark + text.encode("utf-8" if self.encoding == "ascii" else self.encoding)


def decode(data: bytes) -> Decoded:
    """Raises ValueError for what is not text. The first call in a process takes about 0.1 s."""
    encoding, confidence = _detect(data)
    # In ISO 2022 and the wide encodings, those bytes are part of the letters.
    if not encoding.startswith(("iso2022", "utf")) and (plain := data.translate(_WITHOUT_TERMINAL_CODES)) != data:
        encoding, confidence = _detect(plain)
    if not encoding:
        raise ValueError("it holds binary data or control characters, not plain text")
    text = data.decode(encoding)
    if (mark := _BIG_ENDIAN_MARKS.get(encoding)) and data.startswith(mark):
        return Decoded(text, f"{encoding}-be", confidence, mark)
    return Decoded(text, encoding, confidence)


def _detect(data: bytes) -> tuple[str, float]:
    import chardet

    found = chardet.detect(
        data,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(data) + 1,
        prefer_superset=False,
        compat_names=False,
    )
    return found["encoding"] or "", found["confidence"]
