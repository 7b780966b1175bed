"""Finds the other names of a file. No filesystem can look them up, so the search spreads outwards, for a while."""

import os
import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress

from shellguard.gitrepo.layout import has_object_name
from shellguard.resources.files.reader import read_file, stamp_of
from shellguard.store.content.objects import Batch
from shellguard.store.records import Change
from shellguard.store.state import State, same, same_inode
from shellguard.system.paths import parents

# A command waits for this search, and only if it took one name from a file with several.
_AFTER_COMMAND_SECONDS = 0.2


class NameSearch:
    def __init__(self, store_home: str, seconds: float, known: Collection[str]) -> None:
        """`known` paths are never found. `seconds` is for all searches together."""
        self._seconds_left, self._known = seconds, known
        self._names: dict[int, str] = {}
        self._searched = {store_home}
        self._unsearched: list[str] = []

    def find(self, near: str, wanted: State) -> str | None:
        started = time.monotonic()
        folders = self._outwards(near, wanted.device)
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
                elif entry.path not in self._known and entry.is_file(follow_symlinks=False):
                    self._names[entry.inode()] = entry.path


def through_lost_names(batch: Batch, changes: Mapping[str, Change], named: Collection[str]) -> dict[str, Change]:
    """After `echo x > a; rm a`, the change shows only under the other names of `a`."""
    search, found = NameSearch(batch.objects.home, _AFTER_COMMAND_SECONDS, changes), {}
    names = Counter((c.before.device, c.before.inode) for c in changes.values() if c.before and c.before.links > 1)
    for path, before, after, *_ in (changes[path] for path in named if names and path in changes):
        if (
            not before
            or before.links == 1
            or before.gap
            or same_inode(before, after)
            or has_object_name(os.fsencode(path))
        ):
            continue
        with suppress(OSError):
            # Once every name is accounted for, the inode may be some new file's.
            if before.links > names[before.device, before.inode] and (other := search.find(path, before)):
                info = os.lstat(other)
                is_touched = (info.st_mtime_ns, info.st_mode & 0o7777) != (before.mtime_ns, before.mode)
                now = read_file(other, stamp_of(info), batch)[0] if is_touched else before
                if same_inode(now, before) and not same(now, before):
                    found[other] = Change(other, before, now)
    return found
