"""`prune`, `pin` and `unpin`."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from shellguard.capture.snapshot import root_lock
from shellguard.errors import JournalDamaged, StoreError
from shellguard.operations import retention
from shellguard.operations.ids import checkpoint_at
from shellguard.operations.retention.ages import DAY
from shellguard.operations.retention.versions import users_of_spans
from shellguard.resources.context import Context
from shellguard.store import quarantine
from shellguard.store.activity import read_activity, write_activity
from shellguard.store.content.collect import collect
from shellguard.store.content.held import tend_held
from shellguard.store.content.inventory import measure
from shellguard.store.journal import trees
from shellguard.store.journal.migration import discard_copies
from shellguard.store.journal.recovery import journal_faults
from shellguard.store.journal.references import Reference
from shellguard.store.journal.removal import drop_content, remove_checkpoints, shrink_journal, trim_snapshots
from shellguard.store.listing import rewrite_listing
from shellguard.store.records import Checkpoint
from shellguard.store.stalls import Stalled
from shellguard.store.upkeep import LINKED_SECONDS, limits_in_doubt
from shellguard.system.text import count

# Sizes are estimates until the content is really gone, so shedding may take a few goes.
_MOST_ROUNDS = 8
# Commands wait while this many rows of snapshots are rewritten.
_ROWS_AT_ONCE = 5000
# How long the journal is kept as it was before an upgrade.
_COPY_DAYS = 7
# In the background it stops this far below the cap, or the very next command would set it off again.
_BACKGROUND_FILL = 0.9


class Pruned(NamedTuple):
    # Checkpoints removed, and copies dropped from checkpoints that stay.
    removed: int
    expired: int
    size_before: int
    size: int
    warnings: list[str]


@contextmanager
def maintaining(context: Context) -> Iterator[None]:
    """Only one process at a time removes or rewrites history, and never by the word of a damaged journal."""
    store = context.store
    with ExitStack() as stack:
        try:
            stack.enter_context(store.lock("upkeep", deadline=0))
        except TimeoutError:
            context.progress("waiting for the clean-up that is under way")
            stack.enter_context(store.lock("upkeep"))
        if faults := journal_faults(store.journal, deep=False):
            raise JournalDamaged(f"the journal is damaged ({faults[0]})", "shellguard check --repair")
        try:
            yield
        except Stalled:
            raise
        except TimeoutError:
            raise StoreError("commands or restores kept the store busy", "try again when they have ended") from None


def prune(context: Context, *, in_background: bool = False) -> Pruned:
    """Apply the limits, free what nothing needs, and compress the rest."""
    store, journal = context.store, context.store.journal
    has_limits = not limits_in_doubt(context.settings)
    warnings = [] if has_limits else ["no history was removed, because a mistake in the settings may hide a limit"]
    removed = expired = 0
    with maintaining(context):
        size_before = measure(store.home).total
        if has_limits:
            removed = remove_checkpoints(journal, retention.outlived(context))
            days = context.settings.retention_days
            quarantine.discard(store.home, time.time() - days * DAY)
            discard_copies(store.home, time.time() - min(days, _COPY_DAYS) * DAY)
        trim_snapshots(store, retention.idle_roots(context) if has_limits else (), context.progress)
        is_tended = has_limits and tend_held(store, context.cap, LINKED_SECONDS * in_background, context.progress)
        is_stale = is_tended or removed > 0 or not in_background
        lost = _tidy(context, thorough=not in_background, relist=is_stale)
        if in_background and retention.is_too_big(context):
            # Now even a little dead content is worth a rewrite.
            _tidy(context, thorough=True, relist=False)
        for _ in range(_MOST_ROUNDS if has_limits else 0):
            if not (shedding := retention.to_shed(context, _BACKGROUND_FILL if in_background else 1)):
                break
            expired += _expire(context, shedding.content)
            removed += remove_checkpoints(journal, shedding.checkpoints)
            trim_snapshots(store, shedding.roots, context.progress)
            lost = _tidy(context, thorough=True, relist=True)
        if lost:
            _save_again_next_time(context, lost)
        size = note_size(store.home)
    if lost:
        warnings.append(f"{count(len(lost), 'saved file')} missing or damaged; run: shellguard check")
    return Pruned(removed, expired, size_before, size, warnings)


def _expire(context: Context, found: list[Reference]) -> int:
    """Drop copies from checkpoints and snapshots that stay, and count the checkpoints' files."""
    store, journal = context.store, context.store.journal
    own = [reference for reference in found if not reference.span]
    drop_content(journal, own, lambda state: state._replace(gap="expired"))
    rows = [reference for reference in found if reference.span]
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        with store.alone(context.progress):
            # A command that has begun meanwhile counts on its snapshot.
            needed = {checkpoint.id for checkpoint in journal.open_checkpoints()}
            batch = rows[start : start + _ROWS_AT_ONCE]
            users = users_of_spans(journal, batch)
            free = [row for row in batch if row.span and needed.isdisjoint(users[row.span])]
            drop_content(journal, free, lambda state: state._replace(content="", gap="expired"))
    return len(own)


def _tidy(context: Context, *, thorough: bool, relist: bool) -> set[str]:
    lost = collect(context.store, context.progress, thorough=thorough).lost
    if relist:
        rewrite_listing(context.store)
    shrink_journal(context.store.journal)
    return lost


def _save_again_next_time(context: Context, lost: set[str]) -> None:
    store = context.store
    for path in (root.newest.root for root in trees.roots(store.journal).values()):
        with store.in_use(), store.lock(root_lock(path)):
            trees.Tree(store.journal, path).distrust_missing(lambda key: key not in lost, thorough=True)


def note_size(home: str) -> int:
    """Measure the store, and start counting its growth anew."""
    size, activity = measure(home).total, read_activity(home)
    write_activity(home, activity._replace(upkept=time.time(), size=size, upkept_id=activity.last_id, grown=0))
    return size


def set_pinned(context: Context, checkpoint_id: int, pinned: bool) -> Checkpoint:
    """A pinned checkpoint outlasts every limit."""
    journal = context.store.journal
    with journal.transaction():
        return journal.update(checkpoint_at(journal, checkpoint_id), pinned=pinned)
