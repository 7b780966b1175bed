"""Finds the surviving name of a file that had several, so that a restored name can join it again."""

import os
from contextlib import suppress
from functools import cached_property

from shellguard.resources.files.other_names import NameSearch
from shellguard.resources.files.reader import read_file, recognise, stamp_of
from shellguard.store import Store
from shellguard.store.journal.query import Query
from shellguard.store.state import State, same

# After this long, the name becomes a plain copy.
SEARCH_SECONDS = 2


class LinkFinder:
    def __init__(self, store: Store, since: int, changing: set[str]) -> None:
        """`since` is the oldest checkpoint that is being taken back."""
        self._store, self._since, self._changing = store, since, changing
        self._search = NameSearch(store.home, SEARCH_SECONDS, changing)

    def find(self, path: str, wanted: State) -> str | None:
        successor = self._successors.get((wanted.device, wanted.inode, wanted.mtime_ns))
        if successor and self._matches(successor, wanted):
            return successor
        survivor = self._search.find(path, wanted)
        return survivor if survivor and self._matches(survivor, wanted) else None

    @cached_property
    def _successors(self) -> dict[tuple[int, int, int], str]:
        """A name that a later command took away, and an undo brought back, has a new inode."""
        journal = self._store.journal
        return {
            (before.device, before.inode, before.mtime_ns): path
            for checkpoint in journal.find(Query(after=self._since, undone=True))
            for path, before, *_ in journal.changes(checkpoint.id)
            if before and before.kind == "file" and path not in self._changing
        }

    def _matches(self, path: str, wanted: State) -> bool:
        with suppress(OSError):
            stamp = stamp_of(os.lstat(path))
            state = recognise(path, stamp, self._store.objects, [wanted]) or read_file(path, stamp, None)[0]
            return state is not None and state.device == wanted.device and same(state, wanted)
        return False
