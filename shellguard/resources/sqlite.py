"""A SQLite file beside the wrong log is corrupt, so all of a unit is restored or none."""

import os
from collections.abc import Iterable, Iterator, Mapping

from shellguard.model.phrases.units import MEMBER_FALLS_SHORT, WRITTEN_SINCE
from shellguard.resources.base import OnDisk, UnitCase
from shellguard.resources.files.verdicts import UNCHANGED, Verdict, doubt, in_use, kept
from shellguard.resources.scene import Scene
from shellguard.store.records import Change
from shellguard.store.state import SQLITE, SQLITE_HEADER, SQLITE_LOG_HEADERS, SQLITE_SUFFIXES, State, same_content


def is_database(state: State | None) -> bool:
    return state is not None and state.lines == SQLITE


def files_of(database: str) -> list[str]:
    """The file and the logs that it may have."""
    return [database, *(database + suffix for suffix in SQLITE_SUFFIXES)]


def is_log_index(change: Change) -> bool:
    """SQLite rebuilds this file from the log, and even a reader changes it."""
    return change.unit is not None and change.unit.kind == Sqlite.kind and change.path == change.unit.address + "-shm"


def holds_pages(change: Change) -> bool:
    """Whether the path is a database or its log, which grow without being mere logs of text."""
    return change.unit is not None and change.unit.kind == Sqlite.kind and not is_log_index(change)


def companions(path: str) -> list[str]:
    """The other files that have to be saved with this one."""
    return files_of(path)[1:] if os.path.exists(path + "-wal") else []


class Sqlite(OnDisk):
    kind, title = "sqlite", "SQLite database"
    is_indivisible = True

    def among(self, scene: Scene, loose: Iterable[Change]) -> Iterator[tuple[str, str]]:
        paths, databases = set(), set()
        for path, before, after, *_ in loose:
            if (before and before.lines == SQLITE) or (after and after.lines == SQLITE):
                databases.add(path)
            elif path.endswith(SQLITE_SUFFIXES):
                main = path.rpartition("-")[0]
                if scene.starts_with(main, SQLITE_HEADER) or scene.starts_with(path, *SQLITE_LOG_HEADERS):
                    databases.add(main)
            paths.add(path)
        return ((path, database) for database in databases for path in files_of(database) if path in paths)

    def compare(self, scene: Scene, root: str, changes: Mapping[str, Change]) -> Iterable[Change]:
        return [*changes.values(), *scene.witnesses(set(files_of(root)) - changes.keys())]

    def judge(self, case: UnitCase) -> dict[str, Verdict]:
        if _needs_merging(case):
            from shellguard.resources.sql.sqlite_merging import merge_sqlite

            if merged := merge_sqlite(case):
                return merged
        alone = super().judge(case)
        verdicts = {path: _judge_member(case, case.changes[path], alone[path]) for path in sorted(alone)}
        culprit = next((path for path, verdict in verdicts.items() if verdict.falls_short), None)
        if culprit is None:
            return verdicts
        reason = MEMBER_FALLS_SHORT(name=os.path.basename(culprit), why=verdicts[culprit].reason)
        held_back = verdicts[culprit]._replace(reason=reason)
        return {path: held_back if verdict.acts else verdict for path, verdict in verdicts.items()}


def _needs_merging(case: UnitCase) -> bool:
    """Whether it has been written since, and nothing else speaks against taking the command back."""
    members = [change for change in case.changes.values() if not is_log_index(change)]
    if not case.options.merge or any(path in case.writers for path in case.changes):
        return False
    if not case.options.all and any(doubt(change, case.options) for change in members):
        return False
    now = [case.draft.state(change.path, change.before, change.after) for change in members]
    sides = ([change.before for change in members], [change.after for change in members])
    return not any(all(map(_holds_the_same, now, side)) for side in sides)


def _holds_the_same(one: State | None, other: State | None) -> bool:
    return not any(state and state.size for state in (one, other)) or same_content(one, other)


def _judge_member(case: UnitCase, change: Change, verdict: Verdict) -> Verdict:
    path, after = change.path, change.after
    # Even with `--all`: a connection that is open would write its own idea of the pages over the restored ones.
    if path in case.writers:
        return in_use(case.writers[path])
    if is_log_index(change):
        return verdict if verdict.acts else UNCHANGED
    if change.author == "witness" and not case.options.all:
        return UNCHANGED if _holds_the_same(case.draft.state(path, after), after) else kept(WRITTEN_SINCE())
    return verdict
