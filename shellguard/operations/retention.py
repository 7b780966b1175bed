"""Decides what history goes. docs/retention.md states the rules."""

import os
import time
from bisect import bisect_left
from collections import Counter, defaultdict
from functools import cache
from typing import NamedTuple

from shellguard.resources.context import Context
from shellguard.resources.files.reader import look
from shellguard.resources.files.scope import MARKERS, has_rebuildable_name
from shellguard.settings import MEGABYTE
from shellguard.store import disk
from shellguard.store.content.held import GRACE_SECONDS
from shellguard.store.content.inventory import measure, take_inventory
from shellguard.store.content.objects import is_held
from shellguard.store.journal import Journal, trees
from shellguard.store.journal.query import Query
from shellguard.store.journal.references import Reference, references
from shellguard.store.journal.removal import rows_by_checkpoint, rows_by_root
from shellguard.store.journal.trees import CURRENT
from shellguard.store.quarantine import kept_keys
from shellguard.store.records import Checkpoint
from shellguard.system.paths import parents

DAY = 24 * 3600
_LAST_COPY_SECONDS = 7 * DAY
# A root in use is noted only once an hour.
_ROOT_IN_USE_SECONDS = 2 * 3600
# A disk that something else has filled is not helped by wiping a store this small.
_LEAST_BYTES = 32 * MEGABYTE
# About what one row takes in the journal and the listing.
_ROW_BYTES = 300
_NEVER = 1 << 62


class Shedding(NamedTuple):
    """What has to go for the store to fit."""

    content: list[Reference]
    checkpoints: list[int]
    roots: list[int]

    def __bool__(self) -> bool:
        return any(self)


def outlived(context: Context) -> list[int]:
    """The checkpoints past `retention_days`, and those past `max_snapshots` that hold no last copy."""
    journal, settings, now = context.store.journal, context.settings, time.time()
    checkpoints = journal.find(Query())
    staying = _staying(checkpoints)
    seen: Counter[str] = Counter()
    newer_copies: set[tuple[str, str]] = set()
    old, surplus = [], []
    for checkpoint in checkpoints:
        seen[checkpoint.workspace] += checkpoint.listed and not checkpoint.pinned
        if checkpoint.id in staying:
            continue
        if now - _time_of(checkpoint) > settings.retention_days * DAY:
            old.append(checkpoint.id)
        elif seen[checkpoint.workspace] > settings.max_snapshots:
            surplus.append(checkpoint)
    for checkpoint in surplus:
        deleted = _deleted_files(journal, checkpoint) if now - _time_of(checkpoint) < _LAST_COPY_SECONDS else set()
        if deleted <= newer_copies:
            old.append(checkpoint.id)
        newer_copies |= deleted
    return old


def idle_roots(context: Context) -> list[int]:
    cutoff = time.time() - max(context.settings.retention_days * DAY, _ROOT_IN_USE_SECONDS)
    return [number for number, root in trees.roots(context.store.journal).items() if root.used < cutoff]


def _time_of(checkpoint: Checkpoint) -> float:
    return checkpoint.ended or checkpoint.started


def _staying(checkpoints: list[Checkpoint]) -> set[int]:
    """The pinned and the open, the newest, and the newest that bare `undo` could take."""
    closed = [checkpoint for checkpoint in checkpoints if checkpoint.state != "running" and checkpoint.listed]
    undoable = [c for c in closed if c.claims and not c.undone and c.kind in ("command", "edit")]
    kept = [c for c in checkpoints if c.pinned or c.token or c.state == "running"]
    return {checkpoint.id for checkpoint in (*kept, *closed[:1], *undoable[:1])}


def _deleted_files(journal: Journal, checkpoint: Checkpoint) -> set[tuple[str, str]]:
    """The paths and keys of what it deleted, unless that was moved, has been brought back, or can be rebuilt."""
    changes = journal.changes(checkpoint.id)
    moved = {change.after.content for change in changes if change.after}
    rebuildable = _rebuildable({change.path for change in changes})
    return {
        (path, before.content)
        for path, before, after, *_ in changes
        if before and before.size and not before.gap and not (after and after.kind == "file")
        if before.content not in moved and path not in rebuildable and not (checkpoint.undone and os.path.lexists(path))
    }


def _rebuildable(paths: set[str]) -> set[str]:
    """Judged from names alone, because the folders may be gone."""
    marked = {folder for folder, _, name in (path.rpartition("/") for path in paths) if name in MARKERS}
    # A marker at the top of a project does not make its work rebuildable.
    projects = {path.partition("/.git/")[0] for path in paths if "/.git/" in path}
    marked -= projects.union(*map(parents, projects))

    @cache
    def is_inside(folder: str) -> bool:
        return "/.git/" not in folder + "/" and any(
            f in marked or has_rebuildable_name(f) for f in (folder, *parents(folder))
        )

    return {path for path in paths if is_inside(path.rpartition("/")[0])}


def is_too_big(context: Context) -> bool:
    total = measure(context.store.home).total
    return total > context.cap or (_shortfall(context) > 0 and total > _LEAST_BYTES)


def _shortfall(context: Context) -> float:
    return context.settings.min_free_mb * MEGABYTE - disk.free_bytes(context.store.home)


def to_shed(context: Context, fill: float = 1) -> Shedding:
    """What to drop so that the store is under its cap and the disk over its floor. `fill` is the part to stop at."""
    if not is_too_big(context):
        return Shedding([], [], [])
    home, shortfall = context.store.home, _shortfall(context)
    usage, sizes = measure(home), take_inventory(context.store.objects).sizes()
    # Neither what is kept because of damage, nor garbage that could not be collected, may push sound history out.
    total = usage.total - usage.set_aside - sum(sizes.pop(key, 0) for key in kept_keys(home))
    with context.store.journal.reading():
        shelf = _Shelf(context, sizes)
    total -= shelf.dead_bytes()
    for_the_disk = min(shortfall, total - shelf.staying_bytes() - _LEAST_BYTES)
    if for_the_disk > 0 and (shedding := shelf.take(for_the_disk, set())):
        return shedding
    counted = total - sum(sizes[key] for key in shelf.in_grace)
    fixed = shelf.fixed_bytes()
    # When what must stay fills the cap alone, dropping everything else would not help.
    limit = context.cap if fixed < context.cap else fixed + context.cap / 2
    return shelf.take(counted - limit * fill, shelf.in_grace) if counted > limit else Shedding([], [], [])


class _Shelf:
    """History in the order in which it goes. Each key is charged to the last thing that needs it."""

    def __init__(self, context: Context, sizes: dict[str, int]) -> None:
        journal = context.store.journal
        self._cap, self._sizes, self._objects = context.cap, sizes, context.store.objects
        self._checkpoints = {checkpoint.id: checkpoint for checkpoint in journal.find(Query())}
        self._staying = _staying(list(self._checkpoints.values()))
        self._references = list(references(journal))
        self._rows, self._root_rows = rows_by_checkpoint(journal), rows_by_root(journal)
        self._used = {number: root.used for number, root in trees.roots(journal).items()}
        self._snapshots = trees.users(journal)
        self._own: dict[int, list[Reference]] = defaultdict(list)
        for reference in self._references:
            if reference.checkpoint:
                self._own[reference.checkpoint].append(reference)
        self.in_grace: set[str] = set()
        # These stay for their links' sake. A few links beside many copies buy no time.
        self._in_grace: set[int] = set()
        for i in filter(self._is_young, self._checkpoints):
            links = list(filter(self._is_link, self._own[i]))
            if 2 * self._bytes(links) > self._bytes(self._own[i]):
                self._in_grace.add(i)
                self.in_grace.update(link.key for link in links)

    def _is_link(self, reference: Reference) -> bool:
        """Whether it is the last name of a deleted file. A reflink is a copy like any other."""
        if not is_held(reference.key) or not self._sizes.get(reference.key):
            return False
        info = look(self._objects.path(reference.key))
        return info is not None and info.st_ino == reference.state.inode

    def _is_young(self, checkpoint_id: int) -> bool:
        return time.time() - _time_of(self._checkpoints[checkpoint_id]) < GRACE_SECONDS

    def _bytes(self, found: list[Reference]) -> int:
        return sum(self._sizes.get(key, 0) for key in {reference.key for reference in found})

    def dead_bytes(self) -> int:
        return sum(self._sizes.values()) - self._bytes(self._references)

    def staying_bytes(self) -> int:
        return self._bytes([reference for i in self._staying for reference in self._own[i]])

    def fixed_bytes(self) -> int:
        """What counts toward the cap and cannot go for its sake."""
        return self._bytes(
            [r for i in self._staying | self._in_grace for r in self._own[i] if r.key not in self.in_grace]
        )

    def take(self, excess: float, spared: set[str]) -> Shedding:
        """Enough to free `excess` bytes, if there is that much. `spared` is `in_grace`, or empty to ignore that."""
        if content := self._dispensable(excess, spared):
            return Shedding(content, [], [])
        order = self._order(spared)
        ranks = {item: rank for rank, item in enumerate(order)}

        @cache
        def span_rank(root: int, since: int, until: int) -> int:
            snapshots = self._snapshots[root]
            users = snapshots[bisect_left(snapshots, (since,)) : bisect_left(snapshots, (until,))]
            own = ranks.get(("root", root), _NEVER) if until == CURRENT else 0
            return max([own, *(ranks.get(("checkpoint", i), _NEVER) for _, i in users)])

        last: dict[str, int] = {}
        for key, _, _, checkpoint, span in self._references:
            rank = span_rank(*span) if span else ranks.get(("checkpoint", checkpoint or 0), _NEVER)
            last[key] = max(rank, last.get(key, 0))
        freed: Counter[int] = Counter()
        for key, rank in last.items():
            freed[rank] += 0 if key in spared else self._sizes.get(key, 0)
        chosen = Shedding([], [], [])
        for rank, (kind, number) in enumerate(order):
            if excess <= 0:
                break
            (chosen.roots if kind == "root" else chosen.checkpoints).append(number)
            excess -= freed[rank] + _ROW_BYTES * (self._root_rows if kind == "root" else self._rows).get(number, 1)
        return chosen

    def _dispensable(self, excess: float, spared: set[str]) -> list[Reference]:
        """Content that goes before any checkpoint does: what can be rebuilt, and links that can never fit."""
        content: list[Reference] = []
        for checkpoint in reversed(self._checkpoints.values()):
            if excess <= 0 or checkpoint.pinned or checkpoint.token or checkpoint.state == "running":
                continue
            own = [reference for reference in self._own[checkpoint.id] if reference.key not in spared]
            is_young = self._is_young(checkpoint.id)
            if checkpoint.id in self._staying and is_young:
                continue
            rebuildable = _rebuildable({reference.path for reference in self._own[checkpoint.id]})
            dropped = [reference for reference in own if reference.path in rebuildable]
            if not dropped and not is_young:
                dropped = self._oversize_links(own)
            content += dropped
            excess -= self._bytes(dropped)
        return content

    def _oversize_links(self, own: list[Reference]) -> list[Reference]:
        """The biggest links of a checkpoint that is alone over the cap, until it is not."""
        excess, dropped = self._bytes(own) - self._cap, []
        for reference in sorted(filter(self._is_link, own), key=lambda r: -self._sizes[r.key]):
            if excess > 0:
                dropped.append(reference)
                excess -= self._sizes[reference.key]
        return dropped

    def _order(self, spared: set[str]) -> list[tuple[str, int]]:
        """What can never fit and idle caches, then the oldest, then the newest of each workspace."""
        newest = {checkpoint.workspace: i for i, checkpoint in reversed(self._checkpoints.items())}
        places: dict[tuple[str, int], tuple[int, float, int]] = {}
        for i, checkpoint in self._checkpoints.items():
            if i not in self._staying and not (spared and i in self._in_grace):
                tier = 0 if self._bytes(self._own[i]) > self._cap else 2 if newest[checkpoint.workspace] == i else 1
                places["checkpoint", i] = (tier, _time_of(checkpoint), 0)
        for root, used in self._used.items():
            users = [places.get(("checkpoint", i)) for _, i in self._snapshots[root]]
            if None not in users:
                own = (0 if time.time() - used > _ROOT_IN_USE_SECONDS else 1, used, 0)
                tier, moment, _ = max([own, *filter(None, users)])
                places["root", root] = (tier, moment, 1)
        return sorted(places, key=places.__getitem__)
