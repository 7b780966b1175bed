"""Ranks files and folders by what their loss would cost, for a snapshot that is short of time or room.

Paths are absolute bytes. A rank only orders the work: it never decides that a file is saved or unchanged.
"""

import os
import time
from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple

from shellguard.gitrepo.ignore import IgnoreRules
from shellguard.gitrepo.index import read_index
from shellguard.gitrepo.locate import find_repository
from shellguard.settings import MEGABYTE
from shellguard.system.paths import is_within

# An ignored file this small, among files that are not, is likelier to be `.env` than build output.
_LOCAL_BYTES = 16 << 10
# However short the time, a folder with few files below it is searched, until there have been many in all.
_FEW, _MANY = 2000, 10_000


class Rank(IntEnum):
    """The most precious first."""

    EDITED = 0
    # Untracked, beside tracked files.
    NEW = 1
    GIT_STATE = 2
    # In a folder that git knows nothing of, or outside any repository.
    UNTRACKED = 3
    LARGE_WORK = 4
    LOCAL = 5
    # A tracked folder that there was no time to search for work.
    UNSEARCHED = 6
    GIT_OBJECT = 7
    COMMITTED = 8
    IGNORED = 9
    LARGE_IGNORED = 10


# For each tracked folder, the `_version` of each file in it, and None for each folder.
_Index = dict[bytes, dict[bytes, int | None]]


class _Place(NamedTuple):
    """What holds for the entries of one folder."""

    tracked: _Index
    rules: IgnoreRules
    is_ignored: bool = False
    is_git_dir: bool = False


_IN_GIT_DIR = _Place({}, IgnoreRules(), is_git_dir=True)


class Worth:
    def __init__(self, root: bytes, env: Mapping[str, str]) -> None:
        self._root, self._env = root, env
        self._places: dict[bytes, _Place] = {}
        self._searched: dict[bytes, Rank] = {}
        self._until, self._allowance = float("inf"), 0

    def search_until(self, moment: float | None) -> None:
        """Allow the search of tracked folders for work, which compares them with the index as `git status` does."""
        if moment is None:
            self._until, self._allowance = float("inf"), 0
        else:
            self._searched, self._until, self._allowance = {}, moment, _MANY

    def of_file(self, path: bytes, size: int, mtime_ns: int) -> Rank:
        folder, _, name = path.rpartition(b"/")
        place = self._place(folder)
        if place.is_git_dir:
            return Rank.GIT_OBJECT if b"/objects/" in path else Rank.GIT_STATE
        tracked = place.tracked.get(folder, {})
        if name in tracked:
            if tracked[name] == _version(size, mtime_ns // 10**9):
                return Rank.COMMITTED
            return Rank.EDITED if size <= MEGABYTE else Rank.LARGE_WORK
        if place.is_ignored or place.rules.ignores(path):
            is_local = size <= _LOCAL_BYTES and not place.is_ignored
            return Rank.LOCAL if is_local else Rank.IGNORED if size <= MEGABYTE else Rank.LARGE_IGNORED
        return Rank.LARGE_WORK if size > MEGABYTE else Rank.NEW if tracked else Rank.UNTRACKED

    def of_folder(self, path: bytes, *, is_known: bool = False) -> Rank:
        """That of the best file that it may hold. Listing a known folder finds its changes as fast as a search."""
        if path == self._root:
            return Rank.EDITED
        parent, _, name = path.rpartition(b"/")
        above = self._place(parent)
        if above.is_git_dir or name == b".git":
            return Rank.GIT_OBJECT if b"/objects/" in path else Rank.GIT_STATE
        if path in above.tracked:
            return Rank.GIT_STATE if is_known else self._search(path, above.tracked)
        return Rank.IGNORED if above.is_ignored or above.rules.ignores(path + b"/") else Rank.UNTRACKED

    def _search(self, top: bytes, index: _Index) -> Rank:
        if top in self._searched or not self._allowance:
            return self._searched.get(top, Rank.UNSEARCHED)
        folders = [top]
        for folder in folders:
            folders += (folder + b"/" + name for name, version in index[folder].items() if version is None)
        files, until = sum(len(index[folder]) for folder in folders), self._until
        if files <= _FEW and files < self._allowance:
            self._allowance, until = self._allowance - files, float("inf")
        elif time.monotonic() < until:
            # New files change their folder's time, and so do most editors.
            folders.sort(key=_modified, reverse=True)
        for folder in folders:
            rank = self._best_in(folder, index[folder], until) if time.monotonic() < until else Rank.UNSEARCHED
            while len(folder) >= len(top) and rank < self._searched.get(folder, Rank.IGNORED):
                self._searched[folder] = rank
                folder = folder.rpartition(b"/")[0]
        return self._searched[top]

    def _best_in(self, folder: bytes, tracked: dict[bytes, int | None], until: float) -> Rank:
        """Among a folder's own files and its untracked folders."""
        best = Rank.COMMITTED
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        if entry.name not in tracked or tracked[entry.name] is not None:
                            best = min(best, self.of_folder(entry.path))
                        continue
                    info = entry.stat(follow_symlinks=False)
                    if tracked.get(entry.name) != _version(info.st_size, info.st_mtime_ns // 10**9):
                        best = min(best, self.of_file(entry.path, info.st_size, info.st_mtime_ns))
                    if best == Rank.EDITED or (len(tracked) > _FEW and time.monotonic() > until):
                        return min(best, Rank.UNSEARCHED)
        except OSError:
            return Rank.UNSEARCHED
        return best

    def _place(self, folder: bytes) -> _Place:
        unknown = []
        while folder not in self._places:
            unknown.append(folder)
            if len(folder) <= len(self._root):
                break
            folder = folder.rpartition(b"/")[0]
        place = self._places.get(folder)
        for folder in reversed(unknown):
            place = self._places[folder] = self._enter(folder, place)
        return self._places[folder]

    def _enter(self, folder: bytes, above: _Place | None) -> _Place:
        """Below the root, `.git` is taken at its word. To look into each folder would cost the time that is short."""
        if above is None or os.path.lexists(folder + b"/.git"):
            repository = find_repository(name := os.fsdecode(folder))
            if repository and is_within(name, repository.git_dir):
                return _IN_GIT_DIR
            if not repository or not repository.work_tree:
                return _Place({}, IgnoreRules().inside(folder))
            rules = IgnoreRules.of_repository(repository, self._env).inside(folder)
            return _Place(self._read_index(os.fsencode(repository.work_tree), repository.git_dir), rules)
        if above.is_git_dir or folder.endswith(b"/.git"):
            return _IN_GIT_DIR
        if above.is_ignored or above.rules.ignores(folder + b"/"):
            return above._replace(is_ignored=True)
        return above._replace(rules=above.rules.inside(folder))

    def _read_index(self, top: bytes, git_dir: str) -> _Index:
        """What there is no time to read counts as untracked, which errs towards saving it."""
        index: _Index = {top: {}}
        last, files = b"", index[top]
        for number, entry in enumerate(read_index(git_dir), 1):
            if number % _MANY == 0 and time.monotonic() > self._until:
                break
            folder, _, name = entry.path.rpartition(b"/")
            if folder != last:
                last, files = folder, _add_folder(index, top + b"/" + folder if folder else top)
            files[name] = _version(entry.size, entry.mtime)
        return index


def _add_folder(index: _Index, folder: bytes) -> dict[bytes, int | None]:
    path, inner = folder, None
    while True:
        is_new = path not in index
        files = index.setdefault(path, {})
        if inner:
            files[inner] = None
        if not is_new:
            return index[folder]
        path, _, inner = path.rpartition(b"/")


def _modified(path: bytes) -> int:
    try:
        return os.lstat(path).st_mtime_ns
    except OSError:
        return 0


def _version(size: int, mtime: int) -> int:
    """What the index remembers of a file, in 32 bits each."""
    return size % 2**32 << 32 | mtime % 2**32
