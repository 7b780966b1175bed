"""Turns the bytes of a user's file into text."""

from typing import NamedTuple


class Decoded(NamedTuple):
    text: str
    encoding: str
    # From 0 to 1. A short text in a legacy encoding is near 0.
    confidence: float

    def encode(self, text: str) -> bytes:
        """Other text for the same file. One that holds only ASCII so far takes UTF-8."""
        return text.encode("utf-8" if self.encoding == "ascii" else self.encoding)


def decode(data: bytes) -> Decoded:
    """Raises ValueError for what is not text. The first call in a process takes about 0.1 s."""
    import chardet

    found = chardet.detect(
        data,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(data) + 1,
        prefer_superset=False,
        compat_names=False,
    )
    if found["encoding"] is None:
        raise ValueError("it holds binary data or control characters, not plain text")
    return Decoded(data.decode(found["encoding"]), found["encoding"], found["confidence"])
