"""A change made through one name of a file shows in all the others, which may be seen only later."""

import os
from collections.abc import Iterator

from shellguard.store.journal import Stamped
from shellguard.store.records import Unsaved
from shellguard.store.state import State


class HardLinks:
    def __init__(self) -> None:
        # By device and inode: the file as first seen, and which of its names have been met since.
        self._groups: dict[tuple[int, int], tuple[State, set[str]]] = {}
        # The files that the command gave another name, and the names that they had.
        self._sources: dict[tuple[int, int], str] = {}
        self._changed: set[tuple[int, int]] = set()

    def note_link(self, path: str, info: os.stat_result) -> None:
        self._sources.setdefault((info.st_dev, info.st_ino), path)

    def note_change(self, info: os.stat_result) -> str | None:
        """A file is about to change in place. Returns the name from which the command linked it, if it did."""
        if info.st_nlink > 1:
            self._changed.add((info.st_dev, info.st_ino))
        return self._sources.get((info.st_dev, info.st_ino))

    def out_of_reach(self) -> Iterator[Unsaved]:
        """Changed files that now have only names which the command never used, so that undo cannot get at them."""
        for key in self._changed.copy() & self._groups.copy().keys():
            first, names = self._groups[key]
            if len(names) < first.links and not any(_inode(name) == key for name in names):
                yield Unsaved(min(names), "the other hard links to its old file keep the change", changed=True)

    def as_first_seen(self, path: str, entry: Stamped) -> Stamped:
        """The state that a path had before the command changed or removed any other name of its file."""
        state, stamp = entry
        if state is None or state.kind != "file":
            return entry
        first, names = self._groups.get((state.device, state.inode), (state, set()))
        # Once all its names have been met, the inode may belong to a new file.
        if path not in names and len(names) >= first.links:
            first, names = state, set()
        if first.gap or not first.content:
            first = state._replace(
                mode=first.mode, uid=first.uid, gid=first.gid, xattrs=first.xattrs, links=first.links
            )
        if first.links > 1:
            self._groups[state.device, state.inode] = first, names | {path}
        return first, stamp if first == state else None


def _inode(path: str) -> tuple[int, int] | None:
    try:
        info = os.lstat(path)
    except OSError:
        return None
    return info.st_dev, info.st_ino
