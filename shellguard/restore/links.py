"""Finds the surviving name of a file that had several, so that a restored name can join it again."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from shellguard.capture.reader import read_file, recognise, stamp_of
from shellguard.paths import parents
from shellguard.store import Store
from shellguard.store.state import State, same

# No filesystem can look up a name by inode. The search spreads outwards, and then the name becomes a plain copy.
_SEARCH_SECONDS = 2


class LinkFinder:
    def __init__(self, store: Store, since: int, changing: set[str]) -> None:
        """`since` is the oldest checkpoint that is being taken back."""
        self._store, self._since, self._changing = store, since, changing
        self._names: dict[int, str] = {}
        self._searched = {store.home}
        self._unsearched: list[str] = []
        self._seconds_left: float = _SEARCH_SECONDS

    def find(self, path: str, wanted: State) -> str | None:
        successor = self._successors.get((wanted.device, wanted.inode, wanted.mtime_ns))
        if successor and self._matches(successor, wanted):
            return successor
        survivor = self._search(path, wanted)
        return survivor if survivor and self._matches(survivor, wanted) else None

    @cached_property
    def _successors(self) -> dict[tuple[int, int, int], str]:
        """A name that a later command took away, and an undo brought back, has a new inode."""
        journal = self._store.journal
        return {
            (before.device, before.inode, before.mtime_ns): path
            for checkpoint in journal.select("id > ? AND undone", [self._since])
            for path, before, _, _ in journal.changes(checkpoint.id)
            if before and before.kind == "file" and path not in self._changing
        }

    def _matches(self, path: str, wanted: State) -> bool:
        with suppress(OSError):
            stamp = stamp_of(os.lstat(path))
            state = recognise(path, stamp, self._store.objects, [wanted]) or read_file(path, stamp, None)[0]
            return state is not None and state.device == wanted.device and same(state, wanted)
        return False

    def _search(self, path: str, wanted: State) -> str | None:
        started = time.monotonic()
        folders = self._outwards(path, wanted.device)
        while wanted.inode not in self._names and time.monotonic() - started < self._seconds_left:
            if (folder := next(folders, None)) is None:
                break
            self._list(folder)
        self._seconds_left -= time.monotonic() - started
        return self._names.get(wanted.inode)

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
