"""How slow work tells an entrance what it is doing."""

import time
from collections.abc import Callable

# Called with a short phrase, such as "saving 12,000 files".
Progress = Callable[[str], None]


def silent(_: str) -> None:
    """For callers that show no progress."""


class Ticker:
    """Counts files, and reports at most ten times a second, so that it can sit in the innermost loop."""

    def __init__(self, progress: Progress, verb: str, total: int | None = None) -> None:
        self._progress, self._verb = progress, verb
        self._total = f" of {total:,}" if total else ""
        self._done = 0
        self._next = time.monotonic() + 0.1

    def __call__(self) -> None:
        self._done += 1
        if (now := time.monotonic()) > self._next:
            self._next = now + 0.1
            self._progress(f"{self._verb} {self._done:,}{self._total} files")
