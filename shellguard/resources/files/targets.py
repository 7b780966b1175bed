"""Saves the paths that a command names, and finds what became of them."""

import errno
import hashlib
import os
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from shellguard.errors import Refused
from shellguard.gitrepo.layout import is_object
from shellguard.model.plan import Target
from shellguard.resources.context import Context
from shellguard.resources.files.reader import describe, look, read_file, recognise, settled, stamp_of, unpack
from shellguard.resources.files.scope import is_kernel_path, is_rebuildable
from shellguard.settings import MEGABYTE
from shellguard.store.content.objects import LARGE_BYTES, Batch, is_held
from shellguard.store.journal import Stamped
from shellguard.store.records import Change
from shellguard.store.state import GAP_REASONS, State, same_inode
from shellguard.system.paths import is_within, parents
from shellguard.system.processes import open_writers
from shellguard.system.progress import Ticker
from shellguard.system.text import printable, size

# Past this many bytes in all, medium files are worth a hard link too.
_BULK_BYTES, _MEDIUM_BYTES = 64 * MEGABYTE, MEGABYTE // 4
# An after-state only serves diffs and merges, so a command that writes a lot is not made to wait for all of it.
_AFTER_STATE_BYTES = 256 * MEGABYTE


class Found(NamedTuple):
    # None for an absent path, and for one that stat refused.
    stamp: bytes | None = None
    gap: str = ""
    # What a copy would cost. None for anything but a regular file whose bytes are wanted.
    cost: int | None = None
    unlinks: bool = False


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


def endangers_store(target: Target, home: str) -> bool:
    return is_within(target.path, home) or (target.recursive and is_within(home, target.path))


def object_key(path: bytes, stamp: bytes) -> str:
    """The lasting key of a git object's file, so that every checkpoint shares one hard link to it."""
    info = unpack(stamp)
    return "H" + hashlib.sha1(b"%b %d %d" % (path.rpartition(b"/objects/")[2], info.inode, info.size)).hexdigest()


def save_targets(context: Context, targets: Sequence[Target], *, may_link: bool, force: bool) -> dict[str, Stamped]:
    """Durably save everything at and below the targets. Raises Refused for what cannot be saved, unless forced."""
    found = _survey(context, targets)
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


def _survey(context: Context, targets: Sequence[Target]) -> dict[str, Found]:
    found: dict[str, Found] = {}
    tick, excluded, home = Ticker(context.progress, "looking at"), context.excluded, context.store.home
    is_real = _RealFolders()
    for target in targets:
        if endangers_store(target, home):
            found[target.path] = Found(gap="store")
        elif is_kernel_path(target.path):
            continue
        elif not is_real(target.path.rpartition("/")[0]):
            found.setdefault(target.path, Found())
        else:
            for path, entry in _walk(target, excluded):
                tick()
                if earlier := found.get(path):
                    # The target that wants more decides, and a link is safe only if both merely unlink.
                    wants_more = earlier.gap != "metadata" and (earlier.gap or earlier.cost is not None)
                    entry = (earlier if wants_more else entry)._replace(unlinks=entry.unlinks and earlier.unlinks)
                found[path] = entry
    return found


class _RealFolders:
    """Whether no symlink leads to a folder. A path behind a new symlink is some other file."""

    def __init__(self) -> None:
        self._known = {"": True}

    def __call__(self, folder: str) -> bool:
        for path in reversed([folder, *parents(folder)] if folder not in self._known else []):
            if path not in self._known:
                self._known[path] = self._known[path.rpartition("/")[0]] and not os.path.islink(path)
        return self._known[folder]


def _walk(target: Target, excluded: Callable[[str], object] | None) -> Iterator[tuple[str, Found]]:
    wanted = None if target.action == "metadata" else 0
    pending = [target.path]
    while pending:
        path = pending.pop()
        try:
            info = look(path)
        except OSError as error:
            cannot_exist = error.errno == errno.ENAMETOOLONG and len(os.fsencode(os.path.basename(path))) > 255
            yield path, Found() if cannot_exist else Found(gap="unreadable", cost=wanted)
            continue
        if info is None:
            yield path, Found()
            continue
        stamp = stamp_of(info)
        if excluded and excluded(path):
            yield path, Found(stamp, "excluded")
        elif stat.S_ISREG(info.st_mode) and wanted is None:
            yield path, Found(stamp, "metadata")
        elif stat.S_ISREG(info.st_mode):
            yield path, Found(stamp, "", min(info.st_size, info.st_blocks * 512 + 4096), target.unlinks)
        else:
            try:
                if target.recursive and stat.S_ISDIR(info.st_mode):
                    # The journal takes rows fastest in path order.
                    pending += [f"{path}/{name}" for name in sorted(os.listdir(path), reverse=True)]
                yield path, Found(stamp)
            except OSError:
                yield path, Found(stamp, "unreadable", wanted)


def _refuse_gaps(gaps: Iterable[tuple[str, str]]) -> None:
    for path, gap in gaps:
        if gap == "store" or (gap == "unreadable" and not any(map(is_rebuildable, parents(path)))):
            raise Refused(f"{printable(path)} cannot be saved first: {GAP_REASONS[gap]}")


def _hold(batch: Batch, found: dict[str, Found], room: float, may_link: bool) -> Iterator[tuple[str, Stamped]]:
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


def _make_fit(context: Context, found: dict[str, Found], held: dict[str, Stamped], room: float, force: bool) -> None:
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
            limit, way_out = "the free space beside the store", "free some space (shellguard prune)"
        else:
            limit, way_out = "max_total_size_mb", f"set SHELLGUARD_MAX_TOTAL_SIZE_MB={total // MEGABYTE * 2 + 1}"
        reason = f"saving this takes {size(total)}, more than {limit} ({size(max(room, 0))}); the largest is {biggest}"
        raise Refused(reason, way_out)
    for path in sorted(wanted, key=wanted.__getitem__, reverse=True):
        if total > room:
            total -= wanted[path]
            found[path] = found[path]._replace(gap="space")


def observe_targets(context: Context, batch: Batch, targets: list[Target], saved: dict[str, Stamped]) -> list[Change]:
    """The paths at and below the targets that may have changed. What either side could not see is left out."""
    found = _survey(context, [target for target in targets if not _is_unknown(saved.get(target.path, (None,))[0])])
    hidden = {path for path, (state, _) in saved.items() if state and state.gap and state.kind != "file"}
    hidden.update(path for path, entry in found.items() if entry.gap and entry.gap != "metadata" and not entry.cost)
    room = min(context.room_for_extras(), _AFTER_STATE_BYTES)
    tick, changes = Ticker(context.progress, "checking"), []
    for path in saved | found:
        tick()
        before, old_stamp = saved.get(path, (None, None))
        stamp, gap, cost, _ = found.get(path, _ABSENT)
        if (stamp and stamp == old_stamp) or _is_unknown(before) or (hidden and not hidden.isdisjoint(parents(path))):
            continue
        if stamp is None:
            if before and not gap:
                changes.append(Change(path, _checked(context, before), None))
            continue
        after: State | None
        if cost is None or gap:
            after = describe(path, stamp, gap)
        elif not (after := recognise(path, stamp, context.store.objects, [before])):
            after = _read_after(context, batch if cost <= room else None, path, stamp, before)
            room -= cost
        changes.append(Change(path, before and _checked(context, before, after), after))
    return changes


_ABSENT = Found()


def _is_unknown(state: State | None) -> bool:
    return state is not None and state.kind == "unknown"


def _read_after(context: Context, batch: Batch | None, path: str, stamp: bytes, before: State | None) -> State | None:
    length = unpack(stamp).size
    if length > context.settings.max_file_size_mb * MEGABYTE and not (
        before and before.content and before.size == length
    ):
        return describe(path, stamp, "large")
    batch = batch if length < LARGE_BYTES else None
    state = read_file(path, stamp, batch)[0]
    return state._replace(gap="large") if state and not batch and not state.gap else state


def _checked(context: Context, before: State, after: State | None = None) -> State:
    """A hard link is no copy: notice if the file was written through another name after it was linked."""
    if not is_held(before.content) or (after and after.content == before.content):
        return before
    info = look(context.store.objects.path(before.content))
    held = info and describe("", stamp_of(info), "late")
    if held and same_inode(held, before) and (held.size, held.mtime_ns) != (before.size, before.mtime_ns):
        return before._replace(content="", gap="changed")
    return before
