"""Decides what history goes. docs/store.md states the rules."""

import time
from collections import Counter

from shellguard.operations.retention.ages import DAY, ROOT_IN_USE_SECONDS, ages, staying
from shellguard.operations.retention.hurt import Hurt, appraise
from shellguard.operations.retention.shelf import Shedding, Shelf
from shellguard.operations.retention.versions import versions
from shellguard.resources.context import Context
from shellguard.settings import MEGABYTE
from shellguard.store import disk
from shellguard.store.content.inventory import measure, take_inventory
from shellguard.store.journal import Journal, trees
from shellguard.store.journal.query import Query
from shellguard.store.journal.references import references
from shellguard.store.quarantine import kept_keys
from shellguard.store.records import Checkpoint

_LAST_COPY_SECONDS = 7 * DAY
# A disk that something else has filled is not helped by wiping a store this small.
_LEAST_BYTES = 32 * MEGABYTE


def outlived(context: Context) -> list[int]:
    """The checkpoints past `retention_days`, and those past `max_snapshots` that hold no last copy."""
    journal, settings = context.store.journal, context.settings
    checkpoints = journal.find(Query())
    kept, age = staying(checkpoints), ages(checkpoints)
    seen: Counter[str] = Counter()
    old, surplus = [], []
    for checkpoint in checkpoints:
        seen[checkpoint.workspace] += checkpoint.listed and not checkpoint.pinned
        if checkpoint.id in kept:
            continue
        if age[checkpoint.id] > settings.retention_days * DAY:
            old.append(checkpoint.id)
        elif seen[checkpoint.workspace] > settings.max_snapshots:
            surplus.append(checkpoint)
    precious = _holding_last_copies(journal, checkpoints) if surplus else set()
    spared: Counter[str] = Counter()
    for checkpoint in surplus:
        spared[checkpoint.workspace] += checkpoint.id in precious
        has_place = spared[checkpoint.workspace] <= settings.max_snapshots or age[checkpoint.id] < _LAST_COPY_SECONDS
        if not (checkpoint.id in precious and has_place):
            old.append(checkpoint.id)
    return old


def _holding_last_copies(journal: Journal, checkpoints: list[Checkpoint]) -> set[int]:
    with journal.reading():
        # The bulk of a snapshot stays with its root, whichever checkpoints go.
        held = (r for r in references(journal) if not r.span or r.span[2] != trees.CURRENT)
        found = versions(journal, {checkpoint.id: checkpoint for checkpoint in checkpoints}, held)
    best: dict[tuple[str, str], tuple[bool, int]] = {}
    for version, worth in zip(found, appraise(found), strict=True):
        is_deleted = version.fate == "deleted" and worth >= Hurt.GENERATED
        if version.holder and (is_deleted or worth == Hurt.LAST_COPY):
            # Of several that hold the same, the one that deleted it last is enough.
            copy, claim = (version.reference.path, version.reference.key), (is_deleted, version.holder)
            best[copy] = max(claim, best.get(copy, claim))
    return {holder for _, holder in best.values()}


def idle_roots(context: Context) -> list[int]:
    cutoff = time.time() - max(context.settings.retention_days * DAY, ROOT_IN_USE_SECONDS)
    return [number for number, root in trees.roots(context.store.journal).items() if root.used < cutoff]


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
        shelf = Shelf(context, sizes)
    total -= shelf.dead_bytes()
    for_the_disk = min(shortfall, total - shelf.staying_bytes() - _LEAST_BYTES)
    if for_the_disk > 0 and (shedding := shelf.take(for_the_disk, with_grace=False)):
        return shedding
    counted = total - sum(sizes[key] for key in shelf.in_grace)
    fixed = shelf.fixed_bytes()
    # When what must stay fills the cap alone, dropping everything else would not help.
    limit = context.cap if fixed < context.cap else fixed + context.cap / 2
    return shelf.take(counted - limit * fill, with_grace=True) if counted > limit else Shedding([], [], [])
