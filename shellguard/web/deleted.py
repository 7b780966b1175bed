"""The files that are gone and have a saved copy, grouped by the command that deleted them."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import groupby, islice
from typing import NamedTuple

from shellguard.operations import history
from shellguard.operations.finding.past import Phase
from shellguard.operations.finding.search import SavedVersion, Search, find
from shellguard.operations.timeline import FileLine
from shellguard.resources.context import Context
from shellguard.store.journal import Journal, browsing
from shellguard.store.records import Change
from shellguard.system.paths import parents
from shellguard.system.text import relative
from shellguard.web.cards import choices
from shellguard.web.file_lists import FIRST_FILES, MORE_FILES, file_row
from shellguard.web.naming import brief
from shellguard.web.question import Json, Question, key_of

_PAGE_GROUPS = 30


class _Group(NamedTuple):
    # The last checkpoint that saw the files, and whether it is the one that deleted them.
    checkpoint: int
    is_deleter: bool
    # In path order.
    files: list[SavedVersion]

    @property
    def name(self) -> str:
        return f"{'by' if self.is_deleter else 'since'} {self.checkpoint}"


def page(context: Context, cwd: str, question: Question) -> Json:
    """The newest groups, as many as `pages` hold."""
    workspace, limit = question.workspace(context, cwd), _PAGE_GROUPS * min(question.get("pages", int) or 1, 100)
    groups = list(islice(_groups(context, cwd, question), limit + 1))
    return {
        "groups": [_group_json(context, group, workspace) for group in groups[:limit]],
        "more": len(groups) > limit,
        **choices(context, cwd, workspace),
    }


def more_files(context: Context, cwd: str, question: Question) -> Json:
    name, after = question.get("group", str), os.fsencode(question.path("after") or "")
    files = next((group.files for group in _groups(context, cwd, question) if group.name == name), [])
    rest = [version for version in files if os.fsencode(version.path) > after]
    return _list(context, rest, MORE_FILES, question.workspace(context, cwd))


def _groups(context: Context, cwd: str, question: Question) -> Iterator[_Group]:
    journal = context.store.journal
    for number, versions in groupby(_gone(context, cwd, question), lambda version: version.glimpse.checkpoint):
        parts = {is_deleter: _Group(number, is_deleter, []) for is_deleter in (False, True)}
        for version in sorted(versions, key=lambda version: os.fsencode(version.path)):
            parts[_was_deleted_then(journal, version)].files.append(version)
        yield from (group for group in parts.values() if group.files)


def _gone(context: Context, cwd: str, question: Question) -> Iterator[SavedVersion]:
    """The last version of each file, newest first."""
    workspace, text, seen = question.workspace(context, cwd), question.path_text(context, cwd).lower(), set()
    moves = defaultdict(list)
    for number, source, destination in browsing.moves(context.store.journal):
        moves[source].append((number, destination))
    for version in find(context, Search(deleted=True, everywhere=not workspace), workspace or cwd):
        path = version.path
        if path not in seen and (
            text in f"/{relative(path, workspace or '/')}".lower() or path.lower().startswith(text)
        ):
            seen.add(path)
            if not moves or not os.path.lexists(_where_now(path, version.glimpse.checkpoint, moves)):
                yield version


def _where_now(path: str, since: int, moves: Mapping[str, list[tuple[int, str]]]) -> str:
    """Follows a file through the moves from one checkpoint on. `moves` are by source."""
    while later := [(n, top, to) for top in (path, *parents(path)) for n, to in moves.get(top, ()) if n >= since]:
        number, top, destination = min(later)
        path, since = destination + path[len(top) :], number + 1
    return path


def _was_deleted_then(journal: Journal, version: SavedVersion) -> bool:
    is_before = version.glimpse.phase == Phase.BEFORE and not version.state.moved
    change = browsing.change_at(journal, version.glimpse.checkpoint, version.path) if is_before else None
    return change is not None and change.after is None


def _group_json(context: Context, group: _Group, workspace: str | None) -> Json:
    deleter = context.store.journal.get(group.checkpoint) if group.is_deleter else None
    return {
        "name": group.name,
        "by": deleter and brief(deleter),
        "time": max(version.glimpse.time for version in group.files),
        "count": len(group.files),
        "paths": [] if group.files[MORE_FILES:] else [key_of(version.path) for version in group.files],
        "list": _list(context, group.files, FIRST_FILES, workspace),
    }


def _list(context: Context, versions: list[SavedVersion], limit: int, workspace: str | None) -> Json:
    changes = (Change(version.path, version.state._replace(moved=""), None) for version in versions[:limit])
    rows = [file_row(context, FileLine(change), workspace, history.line_counts(context, change)) for change in changes]
    return {"files": rows, "more": len(versions) > limit}
