"""Finds the surviving name of a file that had several, so that a restored name can join it again."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress

from shellguard.capture.reader import read_file, recognise, stamp_of
from shellguard.paths import parents
from shellguard.store.objects import Objects
from shellguard.store.state import State, same

# No filesystem can look up a name by inode. The search spreads outwards, and then the name becomes a plain copy.
_SEARCH_SECONDS = 2


class LinkFinder:
    def __init__(self, objects: Objects, changing: set[str]) -> None:
        self._objects, self._changing = objects, changing
        self._names: dict[int, str] = {}
        self._searched = {objects.home}
        self._unsearched: list[str] = []
        self._seconds_left: float = _SEARCH_SECONDS

    def find(self, path: str, wanted: State) -> str | None:
        started = time.monotonic()
        folders = self._outwards(path, wanted.device)
        while wanted.inode not in self._names and time.monotonic() - started < self._seconds_left:
            if (folder := next(folders, None)) is None:
                break
            self._list(folder)
        self._seconds_left -= time.monotonic() - started
        with suppress(OSError, KeyError):
            found = self._names[wanted.inode]
            stamp = stamp_of(os.lstat(found))
            state = recognise(found, stamp, self._objects, [wanted]) or read_file(found, stamp, None)[0]
            if state and state.device == wanted.device and same(state, wanted):
                return found
        return None

    def _outwards(self, path: str, device: int) -> Iterator[str]:
        for start in parents(path):
            self._unsearched.append(start)
            while self._unsearched:
                folder = self._unsearched.pop()
                with suppress(OSError):
                    if folder not in self._searched and os.lstat(folder).st_dev == device:
                        self._searched.add(folder)
                        yield folder

    def _list(self, folder: str) -> None:
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    self._unsearched.append(entry.path)
                elif entry.path not in self._changing and entry.is_file(follow_symlinks=False):
                    self._names[entry.inode()] = entry.path
