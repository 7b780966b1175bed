"""A SQLite file beside the wrong log is corrupt, so all of a unit is restored or none."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping

from shellguard.model.phrases.units import MEMBER_FALLS_SHORT, WRITTEN_SINCE
from shellguard.resources.files.draft import Draft
from shellguard.resources.files.verdicts import UNCHANGED, Options, Verdict, in_use, kept
from shellguard.store.records import Change
from shellguard.store.state import SQLITE, same_content
from shellguard.system.processes import Writer

SQLITE_SUFFIXES = ("-wal", "-shm", "-journal")


def sqlite_database(change: Change) -> str | None:
    """The database file of the SQLite unit that a change belongs to."""
    path, before, after, _ = change
    if (before and before.lines == SQLITE) or (after and after.lines == SQLITE):
        return path
    if not path.endswith(SQLITE_SUFFIXES):
        return None
    # Text or a folder, such as `travel-journal`, only has a name like a log's.
    states = (state for state in (before, after) if state and state.kind != "unknown")
    return path.rpartition("-")[0] if all(state.kind == "file" and state.lines <= 0 for state in states) else None


def units(changes: Iterable[Change]) -> list[list[Change]]:
    """The changes of each database, its main file first."""
    by_path = {change.path: change for change in changes}
    logs: dict[str, list[Change]] = defaultdict(list)
    for change in by_path.values():
        if database := sqlite_database(change):
            logs[database] += [change] if change.path != database else []
    return [[by_path[path], *members] if path in by_path else members for path, members in logs.items()]


def judge_unit(
    draft: Draft, unit: list[Change], verdicts: Mapping[str, Verdict], options: Options, writers: Mapping[str, Writer]
) -> dict[str, Verdict]:
    """The members' verdicts, revised so that none acts if any falls short."""
    own = {c.path: _judge_member(draft, c, verdicts[c.path], options, writers) for c in unit if c.path in verdicts}
    culprit = next((path for path, verdict in own.items() if verdict.falls_short), None)
    if culprit is None:
        return own
    reason = MEMBER_FALLS_SHORT(name=os.path.basename(culprit), why=own[culprit].reason)
    held_back = own[culprit]._replace(reason=reason)
    return {path: held_back if verdict.acts else verdict for path, verdict in own.items()}


def _judge_member(
    draft: Draft, change: Change, verdict: Verdict, options: Options, writers: Mapping[str, Writer]
) -> Verdict:
    path, _, after, author = change
    if path in writers:
        return in_use(writers[path])
    if path.endswith("-shm"):
        # It is an index of the log, which SQLite rebuilds, and even a reader changes it.
        return verdict if verdict.acts else UNCHANGED
    if author == "witness" and not options.all:
        now = draft.state(path, after)
        is_empty = not any(state and state.size for state in (now, after))
        return UNCHANGED if is_empty or same_content(now, after) else kept(WRITTEN_SINCE())
    return verdict
