"""Saves the paths that a command names."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence

from shellguard.errors import FREE_SPACE, Refused
from shellguard.gitrepo.layout import is_object
from shellguard.model.plan import Target
from shellguard.resources.context import Context
from shellguard.resources.files.reader import describe, read_file, settled, unpack
from shellguard.resources.files.scope import is_rebuildable
from shellguard.resources.files.survey import Sighting, survey
from shellguard.settings import MEGABYTE
from shellguard.store.content.objects import LARGE_BYTES, Batch
from shellguard.store.journal import Stamped
from shellguard.store.state import GAP_REASONS, State
from shellguard.system.paths import parents
from shellguard.system.processes import open_writers
from shellguard.system.progress import Ticker
from shellguard.system.text import printable, size

# Past this many bytes in all, medium files are worth a hard link too.
_BULK_BYTES, _MEDIUM_BYTES = 64 * MEGABYTE, MEGABYTE // 4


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
    with Batch(context.store.objects) as batch:
        saved.update(_hold(batch, found, room, may_link))
        _make_fit(context, found, saved, room, force)
        tick = Ticker(context.progress, "saving", len(found))
        for path, (stamp, gap, cost, _) in found.items():
            tick()
            if path in saved:
                continue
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


def _hold(batch: Batch, found: dict[str, Sighting], room: float, may_link: bool) -> Iterator[tuple[str, Stamped]]:
    """Keep files that are about to be unlinked by a hard link, where no other name or writer could change them."""
    total = sum(entry.cost or 0 for entry in found.values())
    worthwhile = 1 if total > room else _MEDIUM_BYTES if total > _BULK_BYTES else LARGE_BYTES
    writers = None
    for path, (stamp, gap, cost, unlinks) in found.items():
        if stamp is None or gap or cost is None or not unlinks:
            continue
        if "/objects/" in path and is_object(name := os.fsencode(path)):
            key = batch.hold(path, object_key(name, stamp))
        elif may_link and (info := unpack(stamp)).size >= worthwhile and info.links == 1 and os.access(path, os.R_OK):
            writers = open_writers() if writers is None else writers
            key = None if path in writers else batch.hold(path)
        else:
            continue
        if key:
            yield path, (describe(path, stamp, "", key), None)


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
