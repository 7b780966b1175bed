"""Saves the paths that a command names."""

import hashlib
import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from math import inf

from shellguard.errors import FREE_SPACE, Refused
from shellguard.gitrepo.layout import is_object
from shellguard.model.plan import Target
from shellguard.resources.context import Context
from shellguard.resources.files.reader import Stat, describe, peek_lines, read_file, settled, unpack
from shellguard.resources.files.scope import is_rebuildable
from shellguard.resources.files.survey import Sighting, survey
from shellguard.settings import MEGABYTE
from shellguard.store.content.objects import LARGE_BYTES, Batch
from shellguard.store.journal import Stamped
from shellguard.store.state import GAP_REASONS, REDIS_DUMP, SQLITE, State
from shellguard.store.upkeep import pack_soon
from shellguard.system.paths import parents
from shellguard.system.processes import open_writers
from shellguard.system.progress import Ticker
from shellguard.system.text import printable, size

# Past this many bytes in all, medium files are worth a hard link too.
_BULK_BYTES, _MEDIUM_BYTES = 64 * MEGABYTE, MEGABYTE // 4
# In trees of this many paths, every file is.
MANY_PATHS = 2000
_SQLITE_PAGE = 512


class Names:
    """Answers whether a path is at or below any of some targets."""

    def __init__(self, targets: Iterable[Target]) -> None:
        self._exact: set[str] = set()
        self._trees: set[str] = set()
        for target in targets:
            self._exact.add(target.path)
            if target.recursive:
                self._trees.add(target.path)

    def __contains__(self, path: str) -> bool:
        return path in self._exact or (bool(self._trees) and not self._trees.isdisjoint(parents(path)))


def object_key(path: bytes, stamp: bytes) -> str:
    """The lasting key of a git object's file, so that every checkpoint shares one hard link to it."""
    info = unpack(stamp)
    return "H" + hashlib.sha1(b"%b %d %d" % (path.rpartition(b"/objects/")[2], info.inode, info.size)).hexdigest()


def save_targets(context: Context, targets: Sequence[Target], *, may_link: bool, force: bool) -> dict[str, Stamped]:
    """Durably save everything at and below the targets. Raises Refused for what cannot be saved, unless forced."""
    found = survey(context, targets)
    if not force:
        _refuse_gaps(
            (path, entry.gap) for path, entry in found.items() if entry.cost is not None or entry.gap == "store"
        )
    room = context.room_for_targets()
    saved: dict[str, Stamped] = {}
    with Batch(context.store.objects, may_stage=True) as batch:
        is_bulk = may_link and len(found) >= MANY_PATHS and any(t.recursive and t.unlinks for t in targets)
        saved.update(_hold(context, batch, found, _worth_a_link(found, room) if may_link else inf, is_bulk))
        _make_fit(context, found, saved, room, force)
        tick = Ticker(context.progress, "saving", len(found) - len(saved))
        for path, (stamp, gap, cost, _) in found.items():
            if path in saved:
                continue
            tick()
            if stamp is None:
                saved[path] = State("unknown", gap=gap) if gap else None, None
            elif cost is None or gap:
                saved[path] = describe(path, stamp, gap), settled(stamp)
            else:
                if cost >= LARGE_BYTES:
                    context.progress(f"saving {printable(os.path.basename(path))} ({size(cost)})")
                saved[path] = entry = read_file(path, stamp, batch)
                if entry[0] and not force:
                    _refuse_gaps([(path, entry[0].gap)])
        batch.commit()
    return saved


def _refuse_gaps(gaps: Iterable[tuple[str, str]]) -> None:
    for path, gap in gaps:
        if gap == "store" or (gap == "unreadable" and not any(map(is_rebuildable, parents(path)))):
            raise Refused(f"{printable(path)} cannot be saved first: {GAP_REASONS[gap]}")


def _worth_a_link(found: dict[str, Sighting], room: float) -> int:
    total = sum(entry.cost or 0 for entry in found.values())
    return 1 if total > room else _MEDIUM_BYTES if total > _BULK_BYTES else LARGE_BYTES


def _hold(
    context: Context, batch: Batch, found: dict[str, Sighting], least_size: float, is_bulk: bool
) -> Iterator[tuple[str, Stamped]]:
    """Keep files that are about to be unlinked by a hard link, where no other name or writer could change them."""
    writers, small_bytes, user = None, 0, os.geteuid()
    device = os.stat(context.store.home).st_dev if is_bulk else None
    tick = Ticker(context.progress, "holding", len(found))
    # A file that cannot be removed may be overwritten instead. Only if its copy would not fit is that risked.
    can_go = cache(lambda folder: least_size <= 1 or os.access(folder or "/", os.W_OK))
    for path, (stamp, gap, cost, unlinks) in found.items():
        if stamp is None or gap or cost is None or not unlinks:
            continue
        if "/objects/" in path and is_object(name := os.fsencode(path)):
            key = batch.hold(path, object_key(name, stamp))
        elif _may_be_held(path, info := unpack(stamp), least_size, device, user) and can_go(path.rpartition("/")[0]):
            writers = open_writers() if writers is None else writers
            key = None if path in writers else batch.hold(path)
            small_bytes += info.size if key and info.size < least_size else 0
        else:
            continue
        if key:
            tick()
            yield path, (describe(path, stamp, "", key), None)
    if small_bytes:
        pack_soon(context.store.home, small_bytes)


def _may_be_held(path: str, info: Stat, least_size: float, bulk_device: int | None, user: int) -> bool:
    if info.size < least_size and (info.device != bulk_device or not info.size or _is_database(path, info.size)):
        return False
    return info.links == 1 and ((info.uid == user and bool(info.mode & stat.S_IRUSR)) or os.access(path, os.R_OK))


def _is_database(path: str, size: int) -> bool:
    """A database is known for one by being read."""
    return (size % _SQLITE_PAGE == 0 or path.endswith(".rdb")) and peek_lines(path) in (SQLITE, REDIS_DUMP)


def _make_fit(context: Context, found: dict[str, Sighting], held: dict[str, Stamped], room: float, force: bool) -> None:
    """Give up rebuildable folders, and then, if forced, the biggest files, until the copies fit."""

    def costs() -> dict[str, int]:
        return {path: entry.cost for path, entry in found.items() if entry.cost and not entry.gap and path not in held}

    if sum(costs().values()) <= max(room, 0):
        return
    wanted = costs()
    rebuildable = {folder for folder in {f for path in wanted for f in parents(path)} if is_rebuildable(folder)}
    for path in found:
        if path in rebuildable or not rebuildable.isdisjoint(parents(path)):
            found[path] = found[path]._replace(gap="rebuildable")
    wanted = costs()
    total = sum(wanted.values())
    if total > max(room, 0) and not force:
        biggest = printable(max(wanted, key=wanted.__getitem__))
        if room < context.cap:
            limit, way_out = "the free space beside the store", FREE_SPACE
        else:
            limit, way_out = "max_total_size_mb", f"set SHELLGUARD_MAX_TOTAL_SIZE_MB={total // MEGABYTE * 2 + 1}"
        reason = f"saving this takes {size(total)}, more than {limit} ({size(max(room, 0))}); the largest is {biggest}"
        raise Refused(reason, way_out)
    for path in sorted(wanted, key=wanted.__getitem__, reverse=True):
        if total > room:
            total -= wanted[path]
            found[path] = found[path]._replace(gap="space")
