"""Finds what an open checkpoint's command changed."""

import time
from collections.abc import Callable, Container, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from shellguard.capture.authors import attribute
from shellguard.capture.before import listed
from shellguard.capture.snapshot import take_snapshot
from shellguard.model.plan import Target
from shellguard.resources.context import Context
from shellguard.resources.files.aftermath import observe_targets
from shellguard.resources.files.masked import behind_locks, looked_at_directly
from shellguard.resources.files.moves.spotting import Moved, find_moves
from shellguard.resources.files.moves.whereabouts import ends_of
from shellguard.resources.files.other_names import through_lost_names
from shellguard.resources.files.scope import is_cache
from shellguard.resources.files.targets import Names
from shellguard.resources.scene import Scene
from shellguard.resources.units import by_meaning, with_units
from shellguard.store.content.objects import Batch
from shellguard.store.journal import Stamped, trees
from shellguard.store.records import Change, Checkpoint, Snapshot, Unsaved
from shellguard.store.state import RENAMED, State, differs, is_folder, same_content
from shellguard.system.paths import is_within, parents


class After(NamedTuple):
    changes: list[Change]
    unsaved: list[Unsaved]


class _Comparison:
    """Two snapshots of one root."""

    def __init__(self, context: Context, batch: Batch, old: Snapshot, targets: list[Target], seconds: float) -> None:
        new = take_snapshot(context, old.root, time.monotonic() + seconds, targets, is_after=True)
        self._journal, self._old, self._new = context.store.journal, old, new
        rows = trees.differences(self._journal, old, new.generation) if new != old else []
        self.changes: list[Change] = []
        # What the old snapshot saved below folders that the new one could not enter.
        self.masked: dict[str, State] = {}
        disguised: dict[str, State] = {}
        for row in rows:
            old_gaps, new_gaps = self._gaps
            above = list(parents(row.path))
            if not old_gaps.keys().isdisjoint(above) or (row.before and row.before.kind == "unknown"):
                continue
            gap = next((new_gaps[folder].gap for folder in above if folder in new_gaps), "")
            if not gap and not (row.after and row.after.kind == "unknown"):
                self.changes.append(row)
            elif row.before:
                (disguised if gap == "rebuildable" else self.masked)[row.path] = row.before
        self.changes += looked_at_directly(batch, disguised)

    @cached_property
    def _gaps(self) -> tuple[dict[str, State], dict[str, State]]:
        return trees.gaps(self._journal, self._old), trees.gaps(self._journal, self._new)

    def sees(self, path: str) -> bool:
        line = (path, *parents(path))
        return is_within(path, self._old.root) and all(gaps.keys().isdisjoint(line) for gaps in self._gaps)


def take_after(context: Context, checkpoint: Checkpoint, *, compare: bool, traced: bool = False) -> After:
    """With `traced`, every change of the command's is among the targets, and nothing else is claimed."""
    journal = context.store.journal
    # Together, because a background child may be adding to them.
    with journal.reading():
        targets, saved = journal.targets(checkpoint.id), journal.saved(checkpoint.id)
    names, dated = Names(targets), {target.path for target in targets if target.is_dated}
    snapshots = journal.snapshots(checkpoint.id) if compare and checkpoint.compares and not traced else []
    is_proved = checkpoint.coverage == "complete"
    seconds = max(context.settings.snapshot_seconds, 1)
    with Batch(context.store.objects, may_stage=True) as batch:
        compared = (old for old in snapshots if old.root in checkpoint.compares)
        comparisons = [_Comparison(context, batch, old, targets, seconds) for old in compared]
        observed = observe_targets(context, batch, targets, saved, is_proved=is_proved) if targets else []
        moved = _moved(batch, _combine(observed, comparisons, names, checkpoint.joined_roots), targets)
        scene = Scene(batch, moved.seen)
        skipped = {e.path: e for e in checkpoint.unsaved if not traced or _outlasts_tracing(e, names, saved)}
        changes = moved.with_roots(dict(_real(scene.seen.values(), skipped, dated)))
        changes |= through_lost_names(batch, changes, {target.path for target in targets})
        batch.commit()
        changes = attribute(context, checkpoint, with_units(scene, changes))
        changes = moved.whole_units(changes) | by_meaning(scene, changes)
        batch.commit()
    for path, before, after, *_ in changes.values():
        if before and before.gap not in ("", "rebuildable") and not same_content(before, after):
            skipped[moved.name(path)] = Unsaved(moved.name(path), before.gap, changed=True)
    skipped |= _gone_with_their_folders(checkpoint.unsaved, changes)
    changes = moved.by_path(changes)
    states = {path: state for path, (state, _) in saved.items()}
    for comparison in comparisons:
        states.update(comparison.masked)
    changes |= behind_locks(changes, states)
    return After(list(changes.values()), listed(list(skipped.values())))


def _gone_with_their_folders(unsaved: Iterable[Unsaved], changes: dict[str, Change]) -> dict[str, Unsaved]:
    """What could not even be looked at has no change of its own, but it is lost when its folder is."""
    unseen = (entry for entry in unsaved if entry.gap == "unreadable" and entry.path not in changes)
    return {
        entry.path: entry._replace(changed=True)
        for entry in unseen
        if any(folder in changes and not is_folder(changes[folder].after) for folder in parents(entry.path))
    }


def _outlasts_tracing(entry: Unsaved, names: Names, saved: dict[str, Stamped]) -> bool:
    """What a snapshot left out is no gap for a command whose every change was saved as it came."""
    state = saved.get(entry.path, (None,))[0]
    is_named_gap = entry.path in names and (entry.gap == "rebuildable" or bool(state and state.gap))
    return entry.gap not in ("home", "late") and (entry.changed or is_named_gap)


def since_snapshot(context: Context, checkpoint: Checkpoint) -> tuple[list[Change], Callable[[str], bool]]:
    """Everything that differs from a checkpoint's snapshots now, whoever changed it, and a test for what they see."""
    with context.store.in_use(), Batch(context.store.objects) as batch:
        snapshots = context.store.journal.snapshots(checkpoint.id)
        comparisons = [_Comparison(context, batch, old, [], float("inf")) for old in snapshots]
        batch.commit()
        moved = _moved(batch, {change.path: change for each in comparisons for change in each.changes}, [])
        scene = Scene(batch, moved.seen)
        changes = moved.with_roots(dict(_real(scene.seen.values(), {})))
        changes = moved.by_path(by_meaning(scene, with_units(scene, changes)))
        for comparison in comparisons:
            changes |= behind_locks(changes, comparison.masked)
        batch.commit()
    return [changes[path] for path in sorted(changes)], lambda path: any(each.sees(path) for each in comparisons)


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
            after = compared.after if change.after and change.after.gap in ("metadata", RENAMED) else change.after
            changes[change.path] = Change(change.path, before, after)
        elif not any(comparison.sees(change.path) for comparison in comparisons):
            changes[change.path] = change
    return changes


def _real(
    changes: Iterable[Change], skipped: dict[str, Unsaved], dated: Container[str] = ()
) -> Iterator[tuple[str, Change]]:
    """Drop what is no change, and note skipped folders that were touched."""
    for change in changes:
        path, before, after = change[:3]
        gap = next((state.gap for state in (before, after) if state and is_folder(state) and state.gap), "")
        if gap and gap != RENAMED and not _note_skipped(change, gap, skipped):
            continue
        if before and after and before.mtime_ns != after.mtime_ns:
            change = _with_new_time(change, before, after, path in dated)
        if _differ(change.before, change.after):
            yield path, change


def _with_new_time(change: Change, before: State, after: State, is_on_purpose: bool) -> Change:
    """A new time alone (`touch`) is no change, unless it was chosen."""
    old_time = before.mtime_ns
    if before.kind == "file" and before.gap == after.gap == "metadata" and before.size == after.size:
        # Its bytes were not looked at.
        before = before._replace(mtime_ns=after.mtime_ns)
    if is_on_purpose and same_content(before, after):
        before, after = before._replace(date_ns=old_time), after._replace(date_ns=after.mtime_ns)
    return change._replace(before=before, after=after)


def _note_skipped(change: Change, gap: str, skipped: dict[str, Unsaved]) -> bool:
    """Note a folder that was not entered, if it was touched. Returns whether the folder itself can be a change."""
    path, before, after = change[:3]
    if gap == "rebuildable" and is_cache(path):
        return False
    if before is None or after is None or before.mtime_ns != after.mtime_ns:
        skipped[path] = Unsaved(path, gap, changed=True)
    return gap != "rebuildable" or before is not None


def _differ(before: State | None, after: State | None) -> bool:
    is_socket = (before is None or before.kind == "socket") and (after is None or after.kind == "socket")
    return not is_socket and differs(before, after)


def _moved(batch: Batch, seen: dict[str, Change], targets: list[Target]) -> Moved:
    """A rename inside a unit is for its kind to read, unless there is no copy to go by."""
    moves = find_moves(seen, targets)
    if moves:
        batch.commit()
        ends = with_units(Scene(batch, seen), {end: seen[end] for end in ends_of(moves)})
        inner = {path for path, change in ends.items() if change.unit and change.unit.address in parents(path)}
        saved = (source for source in list(moves) if (state := seen[source].before) and not state.gap)
        for source in (source for source in saved if source in inner or moves[source] in inner):
            del moves[source]
    return Moved(seen, moves, targets)
