"""Keeps what is handed to a model within bounds."""

import os
import threading

MAX_CHARACTERS = 20_000
_DRAIN_SECONDS = 0.5


def clipped(text: str) -> str:
    """The beginning and the end, as valid Unicode."""
    half, extra = MAX_CHARACTERS // 2, len(text) - MAX_CHARACTERS
    text = f"{text[:half]}\n[{extra:,} characters left out]\n{text[-half:]}" if extra > 0 else text
    return text.encode(errors="replace").decode()


class Collector:
    """A pipe for a command's output. Its two ends are kept, so that memory stays small whatever passes through."""

    def __init__(self) -> None:
        source, self.descriptor = os.pipe()
        self._head, self._tail, self._total = b"", b"", 0
        self._reader = threading.Thread(target=self._read, args=[source], daemon=True)
        self._reader.start()

    def close(self) -> str:
        """A background child may hold the pipe. It is not waited for, and is read on so that it never blocks."""
        os.close(self.descriptor)
        self._reader.join(_DRAIN_SECONDS)
        head, tail, total = self._head, self._tail, self._total
        gap = f"\n[{extra:,} bytes left out]\n" if (extra := total - len(head) - len(tail)) > 0 else ""
        return (head + gap.encode() + tail).decode(errors="replace")

    def _read(self, source: int) -> None:
        half = MAX_CHARACTERS // 2
        with open(source, "rb", buffering=0) as pipe:
            while piece := pipe.read(1 << 16):
                room = half - len(self._head)
                self._head, self._tail = self._head + piece[:room], (self._tail + piece[room:])[-half:]
                self._total += len(piece)
