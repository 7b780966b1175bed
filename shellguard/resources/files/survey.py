"""Looks at everything at and below some targets, without reading any file."""

import errno
import os
import stat
from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from shellguard.analysis.spelling import Speller
from shellguard.model.plan import Target
from shellguard.resources.context import Context
from shellguard.resources.files.moves.spared import size_within
from shellguard.resources.files.reader import look, stamp_of
from shellguard.resources.files.scope import is_kernel_path
from shellguard.store.state import RENAMED
from shellguard.system.paths import is_within, parents
from shellguard.system.progress import Ticker
from shellguard.system.volumes import is_spelt_so

# A folder that only moves is listed file by file up to this many entries. A larger one is not entered.
MOST_LISTED = 1000


class Sighting(NamedTuple):
    # None for an absent path, and for one that stat refused.
    stamp: bytes | None = None
    gap: str = ""
    # What a copy would cost. None for anything but a regular file whose bytes are wanted.
    cost: int | None = None
    unlinks: bool = False


def endangers_store(target: Target, home: str) -> bool:
    return is_within(target.path, home) or (target.recursive and is_within(home, target.path))


def survey(context: Context, targets: Sequence[Target], spared: Container[tuple[int, int]] = ()) -> dict[str, Sighting]:
    """What has the device and inode of something `spared` has only moved, and is neither read nor entered."""
    found: dict[str, Sighting] = {}
    tick, excluded, home = Ticker(context.progress, "looking at"), context.excluded, context.store.home
    is_real = _RealFolders(aliases := _aliases(targets))
    for target in targets:
        if endangers_store(target, home):
            found[target.path] = Sighting(gap="store")
        elif is_kernel_path(target.path):
            continue
        elif not is_real(target.path.rpartition("/")[0]) or target.path in aliases:
            found.setdefault(target.path, Sighting())
        else:
            for path, entry in walk(target, excluded, spared):
                tick()
                found[path] = _both(found[path], entry) if path in found else entry
    if len(targets) > 1 and len(set(map(str.casefold, found))) < len(found):
        _drop_second_spellings(found)
    return found


def _drop_second_spellings(found: dict[str, Sighting]) -> None:
    """On a disk that ignores case, a file that was found twice is there only under its own name."""
    spell, times = Speller().path, Counter(map(str.casefold, found))
    for path, entry in found.items():
        if entry.stamp and times[path.casefold()] > 1 and (own := spell(path)) != path and own in found:
            found[own], found[path] = _both(found[own], entry), Sighting()


def _both(earlier: Sighting, entry: Sighting) -> Sighting:
    """The target that wants more decides, and a link is safe only if both merely unlink."""

    def demand(each: Sighting) -> int:
        return {"metadata": 0, RENAMED: 1}.get(each.gap, 2 if each.gap or each.cost is not None else 0)

    return max(earlier, entry, key=demand)._replace(unlinks=entry.unlinks and earlier.unlinks)


def _aliases(targets: Sequence[Target]) -> set[str]:
    """The ends of moves that are there only because the disk ignores case."""
    aliases: set[str] = set()
    for ends in ((target.path, place) for target in targets for place in target.moves_to):
        with suppress(OSError):
            if ends[0] != ends[1] and os.path.samestat(os.lstat(ends[0]), os.lstat(ends[1])):
                aliases.update(end for end in ends if not is_spelt_so(end))
    return aliases


class _RealFolders:
    """Whether no symlink leads to a folder. A path behind a new symlink is some other file."""

    def __init__(self, aliases: set[str]) -> None:
        self._known = {"": True} | dict.fromkeys(aliases, False)

    def __call__(self, folder: str) -> bool:
        for path in reversed([folder, *parents(folder)] if folder not in self._known else []):
            if path not in self._known:
                self._known[path] = self._known[path.rpartition("/")[0]] and not os.path.islink(path)
        return self._known[folder]


def walk(
    target: Target, excluded: Callable[[str], object] | None = None, spared: Container[tuple[int, int]] = ()
) -> Iterator[tuple[str, Sighting]]:
    wanted = None if target.action == "metadata" else 0
    only_moves = target.threat == "none" or (target.threat == "replace" and _is_folder(target.path))
    enters = only_moves and (not target.recursive or size_within(target.path, MOST_LISTED) is not None)
    pending = [target.path]
    while pending:
        path = pending.pop()
        try:
            info = look(path)
        except OSError as error:
            yield path, _unseen(path, error, wanted)
            continue
        if info is None:
            yield path, Sighting()
        elif (only_moves or (spared and (info.st_dev, info.st_ino) in spared)) and _is_spared(info, enters):
            yield path, Sighting(stamp_of(info), RENAMED, unlinks=True)
        elif excluded and not only_moves and excluded(path):
            yield path, Sighting(stamp_of(info), "excluded")
        elif stat.S_ISREG(info.st_mode):
            yield path, _file(info, target)
        else:
            yield path, _entered(path, info, wanted, pending if target.recursive else None)


def _unseen(path: str, error: OSError, wanted: int | None) -> Sighting:
    cannot_exist = error.errno == errno.ENAMETOOLONG and len(os.fsencode(os.path.basename(path))) > 255
    return Sighting() if cannot_exist else Sighting(gap="unreadable", cost=wanted)


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _is_spared(info: os.stat_result, enters: bool) -> bool:
    return stat.S_ISREG(info.st_mode) or (stat.S_ISDIR(info.st_mode) and not enters)


def _file(info: os.stat_result, target: Target) -> Sighting:
    if target.action == "metadata":
        return Sighting(stamp_of(info), "metadata")
    cost = min(info.st_size, info.st_blocks * 512 + 4096)
    return Sighting(stamp_of(info), "", cost, target.unlinks or target.threat == "replace")


def _entered(path: str, info: os.stat_result, wanted: int | None, pending: list[str] | None) -> Sighting:
    """Adds what a folder holds to the paths that are pending."""
    try:
        if pending is not None and stat.S_ISDIR(info.st_mode):
            # The journal takes rows fastest in path order.
            pending += [f"{path}/{name}" for name in sorted(os.listdir(path), reverse=True)]
    except OSError:
        return Sighting(stamp_of(info), "unreadable", wanted)
    return Sighting(stamp_of(info))
