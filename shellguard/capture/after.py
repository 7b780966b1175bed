"""Finds what an open checkpoint's command changed."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from shellguard.capture.authors import attribute
from shellguard.capture.before import SQLITE_SUFFIXES, listed
from shellguard.capture.context import Context
from shellguard.capture.gitstate import by_meaning
from shellguard.capture.reader import look, read_file, stamp_of
from shellguard.capture.scope import is_cache
from shellguard.capture.snapshot import take_snapshot
from shellguard.capture.targets import Names, observe_targets
from shellguard.paths import is_within, parents
from shellguard.plan import Target
from shellguard.store import trees
from shellguard.store.journal import Stamped
from shellguard.store.objects import LARGE_BYTES, Batch
from shellguard.store.records import Change, Checkpoint, Snapshot, Unsaved
from shellguard.store.state import SQLITE, State, is_folder, relinked, same, same_content


class After(NamedTuple):
    changes: list[Change]
    unsaved: list[Unsaved]


class _Comparison:
    """Two snapshots of one root."""

    def __init__(self, context: Context, old: Snapshot, targets: list[Target]) -> None:
        deadline = time.monotonic() + max(context.settings.snapshot_seconds, 1)
        new = take_snapshot(context, old.root, deadline, targets, is_after=True)
        journal, self._root = context.store.journal, old.root
        rows = trees.differences(journal, old, new.generation) if new != old else []
        self._gaps = {*trees.gaps(journal, old), *trees.gaps(journal, new)} if rows or targets else set()
        self.changes = [
            change
            for change in rows
            if self._gaps.isdisjoint(parents(change.path))
            and not any(state and state.kind == "unknown" for state in (change.before, change.after))
        ]

    def sees(self, path: str) -> bool:
        return is_within(path, self._root) and path not in self._gaps and self._gaps.isdisjoint(parents(path))


def take_after(context: Context, checkpoint: Checkpoint, *, compare: bool, traced: bool = False) -> After:
    """With `traced`, every change of the command's is among the targets, and nothing else is claimed."""
    journal = context.store.journal
    # Together, because a background child may be adding to them.
    with journal.transaction():
        targets, saved = journal.targets(checkpoint.id), journal.saved(checkpoint.id)
    names = Names(targets)
    snapshots = journal.snapshots(checkpoint.id) if compare and checkpoint.compares and not traced else []
    comparisons = [_Comparison(context, old, targets) for old in snapshots if old.root in checkpoint.compares]
    with Batch(context.store.objects) as batch:
        observed = observe_targets(context, batch, targets, saved) if targets else []
        changes = _combine(observed, comparisons, names, checkpoint.joined_roots)
        skipped = {e.path: e for e in checkpoint.unsaved if not traced or _outlasts_tracing(e, names, saved)}
        changes = _without_moved_gaps(dict(_real(changes.values(), skipped)))
        changes = attribute(context, checkpoint, changes)
        batch.commit()
        changes = by_meaning(batch, changes)
        changes.update(_sqlite_witnesses(batch, changes))
        batch.commit()
    for path, before, after, _ in changes.values():
        if before and before.gap not in ("", "rebuildable") and not same_content(before, after):
            skipped[path] = Unsaved(path, before.gap, changed=True)
    return After(list(changes.values()), listed(list(skipped.values())))


def _outlasts_tracing(entry: Unsaved, names: Names, saved: dict[str, Stamped]) -> bool:
    """What a snapshot left out is no gap for a command whose every change was saved as it came."""
    state = saved.get(entry.path, (None,))[0]
    is_named_gap = entry.path in names and (entry.gap == "rebuildable" or bool(state and state.gap))
    return entry.gap not in ("home", "late") and (entry.changed or is_named_gap)


def since_snapshot(context: Context, checkpoint: Checkpoint) -> list[Change]:
    """Everything that differs from a checkpoint's snapshots now, whoever changed it."""
    with context.store.in_use(), Batch(context.store.objects) as batch:
        comparisons = [_Comparison(context, old, []) for old in context.store.journal.snapshots(checkpoint.id)]
        changes = dict(_real((change for comparison in comparisons for change in comparison.changes), {}))
        changes = by_meaning(batch, _without_moved_gaps(changes))
        batch.commit()
    return [changes[path] for path in sorted(changes)]


def _combine(
    observed: list[Change], comparisons: list[_Comparison], names: Names, joined_roots: tuple[str, ...]
) -> dict[str, Change]:
    """A snapshot is older than a target that joined later, so where it saw a path, it has the true before-state."""
    changes = {
        change.path: change._replace(author="named") if change.path in names else change
        for comparison in comparisons
        for change in comparison.changes
    }
    for change in observed:
        if any(is_within(change.path, root) for root in joined_roots):
            changes[change.path] = change
        elif compared := changes.get(change.path):
            before = change.before if compared.before and compared.before.gap else compared.before
            after = compared.after if change.after and change.after.gap == "metadata" else change.after
            changes[change.path] = Change(change.path, before, after)
        elif not any(comparison.sees(change.path) for comparison in comparisons):
            changes[change.path] = change
    return changes


def _real(changes: Iterable[Change], skipped: dict[str, Unsaved]) -> Iterator[tuple[str, Change]]:
    """Drop what is no change, and note skipped folders that were touched."""
    for change in changes:
        path, before, after, _ = change
        gap = next((state.gap for state in (before, after) if state and is_folder(state) and state.gap), "")
        is_touched = before is None or after is None or before.mtime_ns != after.mtime_ns
        if gap and is_touched and not (gap == "rebuildable" and is_cache(path)):
            skipped[path] = Unsaved(path, gap, changed=True)
        if gap == "rebuildable" and (before is None or is_cache(path)):
            continue
        if before and after and after.gap == "metadata" and before.kind == "file" and before.gap == "metadata":
            # Its bytes were not looked at, and a new time alone (`touch`) is no change.
            before = before._replace(mtime_ns=after.mtime_ns) if before.size == after.size else before
            change = change._replace(before=before)
        if all(state is None or state.kind == "socket" for state in (before, after)):
            continue
        if not same(before, after) or relinked(before, after):
            yield path, change


def _without_moved_gaps(changes: dict[str, Change]) -> dict[str, Change]:
    """What was not saved cannot come back, so undo must not remove it from the place to which it was moved."""

    def identity(state: State) -> tuple[int, int, int]:
        return state.device, state.inode, state.mtime_ns

    lost = {identity(c.before) for c in changes.values() if c.before and c.before.gap and c.after is None}
    moved = {path for path, c in changes.items() if lost and c.before is None and c.after and identity(c.after) in lost}
    if not moved:
        return changes
    return {path: change for path, change in changes.items() if path not in moved and moved.isdisjoint(parents(path))}


def sqlite_database(change: Change) -> str | None:
    """The database file of the SQLite unit that a change belongs to."""
    if any(state and state.lines == SQLITE for state in (change.before, change.after)):
        return change.path
    if change.path.endswith(SQLITE_SUFFIXES):
        return change.path.rpartition("-")[0]
    return None


def _sqlite_witnesses(batch: Batch, changes: dict[str, Change]) -> dict[str, Change]:
    """The members of a changed SQLite unit that did not change, so that undo can treat the unit as one."""
    witnesses = {}
    for database in {sqlite_database(change) for change in changes.values()}:
        for path in (database + suffix for suffix in ("", *SQLITE_SUFFIXES)) if database else ():
            with suppress(OSError):
                if path not in changes and ((info := look(path)) is None or info.st_size < LARGE_BYTES):
                    state = info and read_file(path, stamp_of(info), batch)[0]
                    witnesses[path] = Change(path, state, state, "witness")
    return witnesses
