"""Which guesses are worth saving."""

import os
import stat
from collections.abc import Iterable, Iterator, Mapping

from shellguard.analysis.findings import canonical
from shellguard.model.plan import Target
from shellguard.system.paths import is_within, store_home

MAX_GUESSED_FILES = 5000
MAX_GUESSED_BYTES = 64 << 20


def worth_saving(guesses: Iterable[Target], folder: str | None, env: Mapping[str, str]) -> Iterator[Target]:
    """Those that the snapshot of `folder` lacks, and that can be read and fit in the allowance."""
    home = canonical(env.get("HOME", ""), follow=True)
    store = store_home(env)
    snapshotted = None if folder is None or is_within(home, folder) else folder
    files_left, bytes_left = MAX_GUESSED_FILES, MAX_GUESSED_BYTES
    for guess in guesses:
        if is_within(home, guess.path) or is_within(store, guess.path) or is_within(guess.path, store):
            continue
        if snapshotted and is_within(guess.path, snapshotted):
            continue
        total = 0
        try:
            for size in _sizes(guess):
                files_left -= 1
                total += size
                if files_left < 0:
                    return
        except OSError:
            continue
        if total <= bytes_left:
            bytes_left -= total
            yield guess


def _sizes(target: Target) -> Iterator[int]:
    """Raises OSError at anything that could not be saved."""
    pending = [target.path]
    while pending:
        path = pending.pop()
        try:
            status = os.lstat(path)
        except FileNotFoundError:
            yield 0
            continue
        if not stat.S_ISLNK(status.st_mode) and not os.access(path, os.R_OK):
            raise PermissionError(path)
        yield status.st_size if stat.S_ISREG(status.st_mode) else 0
        if target.recursive and stat.S_ISDIR(status.st_mode):
            pending += [f"{path}/{name}" for name in os.listdir(path)]
