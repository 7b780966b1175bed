"""Guesses which files a command will destroy next, so that a tree costs a few syncs instead of a few for each file."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import islice

from shellguard.resources.files.scope import can_snapshot
from shellguard.settings import MEGABYTE

# This many saves, one by one, show a pattern. The guesses then grow with each one that proves too short.
_PATTERN = 8
_MOST_FILES, _MOST_BYTES, _SMALL_BYTES = 2048, 32 * MEGABYTE, MEGABYTE
_ENTRIES_PER_FILE = 8


class ReadAhead:
    def __init__(self, env: Mapping[str, str], is_wanted: Callable[[str], bool]) -> None:
        self._env, self._is_wanted = env, is_wanted
        self._recent: deque[str] = deque(maxlen=_PATTERN)
        # Good guesses since the last miss.
        self.hits = 0
        self._in_one_folder = 1

    def after_missing(self, path: str, room: float) -> list[str]:
        """Small files near `path`, within the folder that the latest saves have in common."""
        self._recent.append(os.path.dirname(path))
        # Within one folder the command may go in any order, so misses alone widen the guess.
        self._in_one_folder = self._in_one_folder + 1 if self._recent.count(self._recent[-1]) == _PATTERN else 1
        window, self.hits = min(max(4 * self.hits, _PATTERN * self._in_one_folder), _MOST_FILES), self.hits // 2
        top = os.path.commonpath(self._recent)
        if len(self._recent) < _PATTERN or not can_snapshot(top, self._env):
            return []
        guesses, room = list[str](), min(room, _MOST_BYTES)
        for entry in islice(_outwards(self._recent[-1], top), _MOST_FILES * _ENTRIES_PER_FILE):
            with suppress(OSError):
                if entry.path != path and entry.is_file(follow_symlinks=False) and self._is_wanted(entry.path):
                    length = entry.stat(follow_symlinks=False).st_size
                    if length <= min(room, _SMALL_BYTES):
                        guesses.append(entry.path)
                        room -= length
            if len(guesses) == window:
                break
        return guesses


def _outwards(folder: str, top: str) -> Iterator[os.DirEntry[str]]:
    """In the order in which a recursive removal meets them: the rest of this folder, then the rest of its parent."""
    yield from _below(folder, None)
    while folder != top:
        folder, done = os.path.dirname(folder), folder
        yield from _below(folder, done)


def _below(folder: str, skipped: str | None) -> Iterator[os.DirEntry[str]]:
    pending = _entries(folder)
    while pending:
        yield (entry := pending.pop())
        if entry.path != skipped and entry.is_dir(follow_symlinks=False):
            pending += _entries(entry.path)


def _entries(folder: str) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return list(islice(entries, _MOST_FILES * _ENTRIES_PER_FILE))[::-1]
    return []
