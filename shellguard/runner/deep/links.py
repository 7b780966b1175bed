"""A change made through one name of a file shows in all the others, which may be seen only later."""

import os

from shellguard.store.journal import Stamped
from shellguard.store.state import State


class HardLinks:
    def __init__(self) -> None:
        # By device and inode: the file as first seen, and which of its names have been met since.
        self._groups: dict[tuple[int, int], tuple[State, set[str]]] = {}
        # The files that the command gave another name, and the names that they had.
        self.sources: dict[tuple[int, int], str] = {}

    def note_source(self, path: str, info: os.stat_result) -> None:
        self.sources.setdefault((info.st_dev, info.st_ino), path)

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
