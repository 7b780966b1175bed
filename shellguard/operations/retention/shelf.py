"""Lines history up from the least worth to the most, and takes from the front what has to go."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from shellguard.operations.retention.ages import ROOT_IN_USE_SECONDS, ages, is_open, staying
from shellguard.operations.retention.hurt import Hurt, appraise
from shellguard.operations.retention.versions import Version, users_of_spans, versions
from shellguard.resources.context import Context
from shellguard.resources.files.reader import look
from shellguard.store.content.held import GRACE_SECONDS
from shellguard.store.content.objects import is_held
from shellguard.store.journal import trees
from shellguard.store.journal.query import Query
from shellguard.store.journal.references import Reference, references
from shellguard.store.journal.removal import rows_by_checkpoint, rows_by_root

# About what one row takes in the journal and the listing.
_ROW_BYTES = 300
# Parts of the cap: what the newest commands may keep whatever else is there, and what makes a file a large one.
_RECENT_SHARE, _LARGE_SHARE = 1 / 8, 1 / 16


class Shedding(NamedTuple):
    """What has to go for the store to fit."""

    content: list[Reference]
    checkpoints: list[int]
    roots: list[int]

    def __bool__(self) -> bool:
        return any(self)


class _Lot(NamedTuple):
    """Copies that go together. Lots sort in the order in which they go."""

    worth: Hurt
    # Its checkpoint is the newest of its workspace.
    is_newest: bool
    # A checkpoint's id, or else the root for whose next snapshot the copies are kept.
    number: int
    root: int
    is_small: bool


class Shelf:
    """Each key is charged to the lot that values it most. A checkpoint or a root goes with its last lot."""

    def __init__(self, context: Context, sizes: dict[str, int]) -> None:
        journal = context.store.journal
        self._cap, self._sizes, self._objects = context.cap, sizes, context.store.objects
        self._checkpoints = {checkpoint.id: checkpoint for checkpoint in journal.find(Query())}
        newest = {checkpoint.workspace: i for i, checkpoint in reversed(self._checkpoints.items())}
        self._newest = set(newest.values())
        self._staying = staying(list(self._checkpoints.values()))
        self._young = {i for i, age in ages(list(self._checkpoints.values())).items() if age < GRACE_SECONDS}
        self._rows, self._root_rows = rows_by_checkpoint(journal), rows_by_root(journal)
        self._roots, self._root_users = trees.roots(journal), trees.users(journal)
        found = list(references(journal))
        self._users = users_of_spans(journal, found)
        # The rows of the snapshots that somebody took on purpose.
        self._asked_for = {
            span for span, ids in self._users.items() if any(self._checkpoints[i].kind == "snapshot" for i in ids)
        }
        # Undo needs no snapshot, so the newest command's does not have to stay.
        whole = {i for i in self._staying if (c := self._checkpoints[i]).pinned or is_open(c) or c.kind == "snapshot"}
        self._fixed_spans = {span for span, ids in self._users.items() if not whole.isdisjoint(ids)}
        self._versions = versions(journal, self._checkpoints, found)
        self._own: dict[int, list[Version]] = defaultdict(list)
        for version in self._versions:
            if version.reference.checkpoint:
                self._own[version.reference.checkpoint].append(version)
        self.in_grace: set[str] = set()
        # These stay for their links' sake. A few links beside many copies buy no time.
        self._in_grace: set[int] = set()
        for i in self._young:
            links = list(filter(self._is_link, self._own[i]))
            if 2 * self._bytes(links) > self._bytes(self._own[i]):
                self._in_grace.add(i)
                self.in_grace.update(link.reference.key for link in links)

    def _is_link(self, version: Version) -> bool:
        """Whether it is the last name of a deleted file. A reflink is a copy like any other."""
        reference = version.reference
        if not is_held(reference.key) or not self._sizes.get(reference.key):
            return False
        info = look(self._objects.path(reference.key))
        return info is not None and info.st_ino == reference.state.inode

    def _bytes(self, found: Iterable[Version]) -> int:
        return sum(self._sizes.get(key, 0) for key in {version.reference.key for version in found})

    def dead_bytes(self) -> int:
        return sum(self._sizes.values()) - self._bytes(self._versions)

    def staying_bytes(self) -> int:
        return self._bytes(version for i in self._staying for version in self._own[i])

    def fixed_bytes(self) -> int:
        """What counts toward the cap and cannot go for its sake."""
        kept = self._staying | self._in_grace
        return self._bytes(v for v in self._versions if self._is_kept(v, kept) and v.reference.key not in self.in_grace)

    def _is_kept(self, version: Version, kept: set[int]) -> bool:
        if version.reference.span is None:
            return version.holder in kept
        return version.reference.span in self._fixed_spans

    def take(self, excess: float, *, with_grace: bool) -> Shedding:
        """Enough to free `excess` bytes, if there is that much."""
        kept = self._staying | self._in_grace if with_grace else self._staying
        charged, endings = self._lots(kept, self.in_grace if with_grace else set())
        freed: dict[_Lot, int] = defaultdict(int)
        for key, lot in charged.items():
            freed[lot] += self._sizes[key]
        for lot in endings:
            freed[lot] += _ROW_BYTES * (self._root_rows.get(lot.root, 1) if lot.root else self._rows.get(lot.number, 1))
        chosen = _fewest(freed, excess)
        ids = {lot.number for lot in chosen & endings if not lot.root}
        roots = {lot.root for lot in chosen & endings if lot.root}
        dropped = (version.reference for version in self._versions if charged.get(version.reference.key) in chosen)
        return Shedding([r for r in dropped if not self._goes_anyway(r, ids, roots)], sorted(ids), sorted(roots))

    def _goes_anyway(self, reference: Reference, ids: set[int], roots: set[int]) -> bool:
        if (span := reference.span) is None:
            return reference.checkpoint in ids
        return span[0] in roots if span[2] == trees.CURRENT else ids.issuperset(self._users[span])

    def _lots(self, kept: set[int], spared: set[str]) -> tuple[dict[str, _Lot], set[_Lot]]:
        """The lot of each key that may go, and the lots with which a checkpoint or a root does."""
        claims: dict[str, tuple[Hurt, bool, _Lot]] = {}
        fixed, owned = set(spared), set()
        for version, worth in self._worths():
            key, lot = version.reference.key, self._lot(version, worth)
            if version.fate != "seen":
                owned.add(lot)
            if self._is_kept(version, kept) and not self._may_lose(version, worth):
                fixed.add(key)
            elif self._sizes.get(key):
                # A snapshot may still list a file that a command has deleted, and then that command is its keeper.
                claim = lot.worth, version.fate != "seen", lot
                claims[key] = max(claim, claims.get(key, claim))
        charged = {key: lot for key, (_, _, lot) in claims.items() if key not in fixed}
        # Losing cheap copies leaves a checkpoint in the log.
        owned.update(self._checkpoint_lot(i, Hurt.MIDDLE) for i in self._checkpoints)
        owned.update(self._root_lot(root, Hurt.AT_HAND) for root in self._roots)
        last = {(lot.root, lot.number): lot for lot in sorted(owned.union(charged.values()))}.values()
        return charged, {lot for lot in last if not (self._root_users[lot.root] if lot.root else lot.number in kept)}

    def _lot(self, version: Version, worth: Hurt) -> _Lot:
        span = version.reference.span
        if span and worth > Hurt.OUTPUT and span in self._asked_for:
            worth = max(worth, Hurt.REPLACED)
        is_small = self._sizes.get(version.reference.key, 0) < self._cap * _LARGE_SHARE
        if span and version.holder is None:
            return self._root_lot(span[0], worth, is_small)
        return self._checkpoint_lot(version.holder or 0, worth, is_small)

    def _checkpoint_lot(self, number: int, worth: Hurt, is_small: bool = False) -> _Lot:
        return _Lot(worth, number in self._newest, number, 0, is_small)

    def _root_lot(self, root: int, worth: Hurt, is_small: bool = False) -> _Lot:
        is_in_use = abs(time.time() - self._roots[root].used) < ROOT_IN_USE_SECONDS
        return _Lot(max(worth, Hurt.CACHED) if is_in_use else worth, is_in_use, 0, root, is_small)

    def _worths(self) -> Iterator[tuple[Version, Hurt]]:
        worths = dict(zip(self._versions, appraise(self._versions), strict=True))
        recent, counted = self._cap * _RECENT_SHARE, set(self.in_grace)
        for i in self._checkpoints:
            own = [version for version in self._own[i] if worths[version] > Hurt.OUTPUT]
            recent -= self._bytes(version for version in own if version.reference.key not in counted)
            counted.update(version.reference.key for version in own)
            if recent >= 0:
                worths.update(dict.fromkeys(own, Hurt.RECENT))
            own = [version for version in own if worths[version] > Hurt.AT_HAND]
            worths.update(dict.fromkeys(self._oversize(own), Hurt.OVERSIZE))
        return iter(worths.items())

    def _oversize(self, own: list[Version]) -> list[Version]:
        """The biggest files of a checkpoint that is alone over the cap, until it is not."""
        excess, keys = self._bytes(own) - self._cap, set()
        for size, key in sorted({(self._sizes.get(v.reference.key, 0), v.reference.key) for v in own}, reverse=True):
            if excess <= 0:
                break
            keys.add(key)
            excess -= size
        return [version for version in own if version.reference.key in keys]

    def _may_lose(self, version: Version, worth: Hurt) -> bool:
        """After a day even the newest checkpoint gives up build output, and links that can never fit."""
        checkpoint = self._checkpoints.get(version.reference.checkpoint or 0)
        if checkpoint is None or checkpoint.pinned or is_open(checkpoint) or checkpoint.id in self._young:
            return False
        return worth == Hurt.OUTPUT or (worth == Hurt.OVERSIZE and self._is_link(version))


def _fewest(freed: dict[_Lot, int], excess: float) -> set[_Lot]:
    """The first lots that free enough, less those that the last and biggest of them makes it needless to lose."""
    taken = []
    for lot in sorted(freed):
        if excess <= 0:
            break
        taken.append(lot)
        excess -= freed[lot]
    chosen = set()
    for lot in reversed(taken):
        if freed[lot] <= -excess:
            excess += freed[lot]
        else:
            chosen.add(lot)
    return chosen
