"""How much it would hurt to lose each saved version. It decides only the order in which things go."""

import os
import stat
from collections.abc import Callable, Sequence
from contextlib import suppress
from enum import IntEnum
from functools import cache

from shellguard.gitrepo.locate import find_repository
from shellguard.operations.retention.versions import Version
from shellguard.resources.files.scope import MARKERS, has_rebuildable_name
from shellguard.system.paths import parents

_OUTPUT_NAMES = frozenset(["_build", "bin", "build", "coverage", "dist", "obj", "out", "target"])


class Hurt(IntEnum):
    # It is part of more than the cap can hold.
    OVERSIZE = 0
    OUTPUT = 1
    # Git has it, or the file itself still does.
    AT_HAND = 2
    # A later version of the file is saved too.
    MIDDLE = 3
    # The next snapshot of a workspace in use would have to save it again.
    CACHED = 4
    # The last of a file that is probably build output.
    GENERATED = 5
    # What a file held before it was last changed, or before it was wiped.
    REPLACED = 6
    LAST_COPY = 7
    RECENT = 8


def appraise(versions: Sequence[Version]) -> list[Hurt]:
    """The worth of each. The same bytes at the same path are worth the same, whoever holds them."""
    signs = _Signs({version.reference.path for version in versions})
    histories: dict[str, list[Version]] = {}
    for version in sorted(versions, key=lambda version: version.moment, reverse=True):
        histories.setdefault(version.reference.path, []).append(version)
    found: dict[tuple[str, str], Hurt] = {}
    for path, history in histories.items():
        for version, worth in _by_history(path, history):
            found[path, version.reference.key] = worth if version.unit else signs.discount(version, worth)
    return _whole_units(versions, [found[version.reference.path, version.reference.key] for version in versions])


def _by_history(path: str, history: list[Version]) -> list[tuple[Version, Hurt]]:
    """From versions that are newest first. Of several entries for one content, the last counts."""
    if not path.startswith("/"):
        # Part of a service, which cannot be looked at from here.
        by_fate = {"seen": Hurt.AT_HAND, "deleted": Hurt.LAST_COPY}
        return sorted(((v, by_fate.get(v.fate, Hurt.REPLACED)) for v in history), key=lambda entry: entry[1])
    now = _size_and_time(path)
    at_hand = {v.reference.key for v in history if (v.size, v.mtime_ns) == now or v.fate == "moved" or not v.size}
    lost = [version for version in history if version.reference.key not in at_hand]
    worth = dict.fromkeys(at_hand, Hurt.AT_HAND) | {version.reference.key: Hurt.MIDDLE for version in lost}
    worth |= {v.reference.key: Hurt.REPLACED for v in lost if v.fate in ("wiped", "deleted")}
    last = [*lost[:1], *[version for version in lost if version.fate == "deleted"][:1]]
    worth |= {version.reference.key: Hurt.REPLACED if now else Hurt.LAST_COPY for version in last}
    return [(version, worth[key]) for key, version in {v.reference.key: v for v in history}.items()]


def _size_and_time(path: str) -> tuple[int, int] | None:
    with suppress(OSError):
        if stat.S_ISREG((info := os.lstat(path)).st_mode):
            return info.st_size, info.st_mtime_ns
    return None


def _whole_units(versions: Sequence[Version], worths: list[Hurt]) -> list[Hurt]:
    """Part of a unit is of no use, and one that is still there is not gone, whatever became of its files."""
    exists = cache(os.path.lexists)
    best: dict[tuple[int | None, str], Hurt] = {}
    for version, worth in zip(versions, worths, strict=True):
        if version.unit and version.fate != "seen":
            best[version.holder, version.unit] = max(worth, best.get((version.holder, version.unit), worth))

    def as_member(version: Version, unit: str, worth: Hurt) -> Hurt:
        worth = worth if version.fate == "seen" else best[version.holder, unit]
        return min(worth, Hurt.REPLACED) if exists(unit) else worth

    return [as_member(v, v.unit, worth) if v.unit else worth for v, worth in zip(versions, worths, strict=True)]


class _Signs:
    """What the place of a file says. Its folder may be gone, so names count for much."""

    def __init__(self, paths: set[str]) -> None:
        self._marked = {folder for folder, _, name in (path.rpartition("/") for path in paths) if name in MARKERS}
        # A marker at the top of a project does not make its work rebuildable.
        projects = {path.partition("/.git/")[0] for path in paths if "/.git/" in path}
        self._marked -= projects.union(*map(parents, projects))
        self._place = cache(self._judge_folder)
        self._blobs, self._ignoring = cache(_committed), cache(_ignoring)

    def discount(self, version: Version, worth: Hurt) -> Hurt:
        path = version.reference.path
        work_tree, by_name = self._place(path.rpartition("/")[0])
        count = by_name + version.is_generated
        if work_tree and 0 < count < 3:
            count += self._ignoring(work_tree)(path)
        if count >= 3 or (count == 2 and worth <= Hurt.MIDDLE):
            return Hurt.OUTPUT
        if worth > Hurt.AT_HAND and work_tree and version.reference.key.removeprefix("L") in self._blobs(work_tree):
            return Hurt.AT_HAND
        return min(worth, Hurt.GENERATED) if count == 2 else worth

    def _judge_folder(self, folder: str) -> tuple[str | None, int]:
        """Its work tree, and how many signs of build output its names count for. Three are proof."""
        repository = find_repository(folder or "/")
        work_tree = repository.work_tree if repository else None
        # The names above a project say nothing of it.
        inside = [f for f in (folder, *parents(folder)) if not work_tree or len(f) > len(work_tree)]
        if any(map(has_rebuildable_name, inside)):
            return work_tree, 3
        if not self._marked.isdisjoint(inside):
            return work_tree, 2
        return work_tree, int(not _OUTPUT_NAMES.isdisjoint(map(os.path.basename, inside)))


def _committed(work_tree: str) -> set[str]:
    from shellguard.gitrepo.holdings import committed_blobs

    return committed_blobs(work_tree)


def _ignoring(work_tree: str) -> Callable[[str], bool]:
    from shellguard.gitrepo.holdings import ignoring

    return ignoring(work_tree)
