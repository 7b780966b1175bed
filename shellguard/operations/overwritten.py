"""Whose later edits a forced restore would overwrite."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from shellguard.operations.report import Report
from shellguard.resources.context import Context
from shellguard.resources.files.draft import Draft
from shellguard.restore.standing import entry_at
from shellguard.store.journal import Journal, trees
from shellguard.store.journal.query import WORK, Query
from shellguard.store.records import Change, Checkpoint
from shellguard.store.state import State, same

_BY_HAND = "you or another program, outside any guarded command"


def later_edits(
    context: Context, chosen: Sequence[Checkpoint], report: Report, *, resets: bool
) -> dict[str, list[str]]:
    """By path, in words. `report` is the dry run. With `resets`, it goes back to the oldest one's snapshot."""
    journal, ids = context.store.journal, {checkpoint.id for checkpoint in chosen}
    written = {e.path for e in report.paths if e.result in ("restored", "removed") and not (e.is_folder or e.service)}
    # What each path was last seen to hold, from the moment that it is to go back to.
    last = _in_snapshots(journal, min(ids), written) if resets else {}
    entries, editors = dict[str, str](), defaultdict[str, list[str]](list)
    for checkpoint in reversed(journal.find(Query(after=min(ids) - 1, listed=True))):
        for change in journal.changes(checkpoint.id):
            entry = entry_at(change.path, change.unit)
            if entry in written and change.author != "witness" and (checkpoint.id in ids or change.path in last):
                editors[entry] += _editors(checkpoint, change, last.get(change.path, change.before), ids)
                last[change.path], entries[change.path] = change.after, entry
    disk = Draft(context.store.objects, {})
    by_hand = {entry for path, entry in entries.items() if not same(disk.state(path, last[path]), last[path])}
    for entry in by_hand | (written - editors.keys() if resets else set()):
        editors[entry].append(_BY_HAND)
    return {entry: list(dict.fromkeys(who)) for entry, who in sorted(editors.items()) if who}


def _in_snapshots(journal: Journal, number: int, paths: Collection[str]) -> dict[str, State | None]:
    held = (item for taken in journal.snapshots(number) for item in trees.states(journal, taken).items())
    return {path: state for path, state in held if path in paths}


def _editors(checkpoint: Checkpoint, change: Change, expected: State | None, chosen: Collection[int]) -> list[str]:
    is_by_hand = not same(expected, change.before) or change.author in ("unsure", "shared", "late")
    is_other = checkpoint.id not in chosen and checkpoint.kind in WORK and (checkpoint.kept or not checkpoint.undone)
    return [_BY_HAND] * is_by_hand + [f"{checkpoint.agent or 'you'} (#{checkpoint.id})"] * bool(is_other)
