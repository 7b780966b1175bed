"""Which checkpoints no limit removes, and how old each is. Order is by id, whatever the clock did."""

import time
from collections.abc import Sequence

from shellguard.store.journal.query import WORK
from shellguard.store.records import Checkpoint

DAY = 24 * 3600
# A root in use is noted only once an hour.
ROOT_IN_USE_SECONDS = 2 * 3600


def is_open(checkpoint: Checkpoint) -> bool:
    return bool(checkpoint.token) or checkpoint.state == "running"


def staying(newest_first: Sequence[Checkpoint]) -> set[int]:
    """The pinned and the open, the newest, and the newest that bare `undo` could take."""
    closed = [checkpoint for checkpoint in newest_first if checkpoint.state != "running" and checkpoint.listed]
    undoable = [c for c in closed if c.claims and (c.kept or not c.undone) and c.kind in WORK]
    kept = [checkpoint for checkpoint in newest_first if checkpoint.pinned or is_open(checkpoint)]
    return {checkpoint.id for checkpoint in (*kept, *closed[:1], *undoable[:1])}


def ages(newest_first: Sequence[Checkpoint]) -> dict[int, float]:
    """In seconds. A wrong clock makes none older than an earlier one, and keeps none young for ever."""
    now, age = time.time(), 0.0
    by_clock = {}
    for checkpoint in newest_first:
        # One that is dated in the future is at least as old as the next.
        age = by_clock[checkpoint.id] = now - checkpoint.started if checkpoint.started <= now else age
    found, limit = {}, float("inf")
    for checkpoint in reversed(newest_first):
        limit = min(limit, by_clock[checkpoint.id])
        # What ran for long counts from its end, which says nothing of those that began after it.
        found[checkpoint.id] = limit - max(min(checkpoint.ended or 0, now) - checkpoint.started, 0)
    return found
