"""`find`: the saved versions that match a name, a text or a state."""

import heapq
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from shellguard.errors import MissingCopy, UsageError
from shellguard.operations.finding.past import Glimpse, Past, Phase, is_on_disk
from shellguard.operations.finding.wildcards import read_glob
from shellguard.operations.jsonform import path_json, time_json
from shellguard.resources.context import Context
from shellguard.resources.files.scope import workspace_of
from shellguard.store.content.objects import Objects
from shellguard.store.journal import searching
from shellguard.store.state import State, decode
from shellguard.system.paths import is_within, user_home
from shellguard.system.progress import Ticker
from shellguard.system.text import to_bytes

# By name, because a snapshot records no units, and a pattern that has the name shows them after all.
_REPOSITORIES = ("/.git/", "/.hg/", "/.jj/")
_REMEMBERED_CONTENTS = 20_000


class Search(NamedTuple):
    glob: str | None = None
    # Only files that are gone now.
    deleted: bool = False
    # Only versions that hold this text. The case of ASCII letters does not matter.
    grep: str | None = None
    everywhere: bool = False


class SavedVersion(NamedTuple):
    path: str
    glimpse: Glimpse
    state: State
    # Something is at the path now.
    exists: bool

    @property
    def at(self) -> str:
        """What `cat` and `restore` take for it: an id where a checkpoint began with it, and else a time."""
        number, phase, time = self.glimpse[:3]
        return str(number) if phase < Phase.AFTER else time_json(time + 0.001)

    def json(self) -> dict[str, Any]:
        return {
            **path_json(self.path),
            "checkpoint": None if self.glimpse.phase == Phase.BETWEEN else self.glimpse.checkpoint,
            "time": time_json(self.glimpse.time),
            "size": self.state.size,
            "exists": self.exists,
            "at": self.at,
        }


class _Filter(NamedTuple):
    by_path: Callable[[str], bool]
    by_state: Callable[[State], bool]


def find(context: Context, search: Search, cwd: str) -> Iterator[SavedVersion]:
    """Newest first, and each content of a path once. It reads as far as it is asked to, one file at a time."""
    glob = read_glob("*" if search.glob is None else search.glob, cwd, user_home(context.env))
    if search.grep == "":
        raise UsageError("the text to look for is empty", "leave out --grep to find files by name alone")
    folder = "/" if search.everywhere or glob.is_absolute else workspace_of(cwd, context.env)
    holds = _holding(context.store.objects, search.grep) if search.grep else None
    past, tick = Past(context.store.journal), Ticker(context.progress, "searching")

    def by_path(path: str) -> bool:
        is_hidden = any(name in path and name[1:-1] not in (search.glob or "") for name in _REPOSITORIES)
        return not is_hidden and bool(glob.pattern.match(path)) and not (search.deleted and os.path.lexists(path))

    def by_state(state: State) -> bool:
        tick()
        if holds:
            return state.kind == "file" and not state.gap and holds(state.content)
        return state.kind in ("file", "symlink") and not state.gap

    wanted = _Filter(by_path, by_state)
    changed = _changed(past, searching.steps_named(past.journal, glob.fragment, folder), wanted)
    held = [
        (glimpse, span.path)
        for root in past.roots_at(folder)
        for span in searching.spans_named(past.journal, root, glob.fragment, in_folders=glob.in_folders)
        if is_within(span.path, folder) and by_path(span.path)
        if (glimpse := past.of_span(root, span)[-1]).state and by_state(glimpse.state)
    ]
    held.sort(key=lambda entry: entry[1])
    held.sort(key=lambda entry: entry[0].order, reverse=True)
    return _distinct(heapq.merge(changed, held, key=lambda entry: entry[0].order[:2], reverse=True))


def _changed(past: Past, steps: Iterator[searching.Step], wanted: _Filter) -> Iterator[tuple[Glimpse, str]]:
    for number, path, before, after in steps:
        if wanted.by_path(path):
            started, ended = past.times(number)
            if (left := decode(after)) and not is_on_disk(path, left) and wanted.by_state(left):
                yield Glimpse(number, Phase.AFTER, ended, left), path
            if (found := decode(before)) and wanted.by_state(found):
                yield Glimpse(number, Phase.BEFORE, started, found), path


def _distinct(entries: Iterator[tuple[Glimpse, str]]) -> Iterator[SavedVersion]:
    seen = set()
    for glimpse, path in entries:
        state = glimpse.state
        if state and (key := hash((path, state.content, state.target))) not in seen:
            seen.add(key)
            yield SavedVersion(path, glimpse, state, os.path.lexists(path))


def _holding(objects: Objects, text: str) -> Callable[[str], bool]:
    """A test for content, by its key."""
    plain = to_bytes(text).lower()
    wide = {b"\xff\xfe": text.encode("utf-16-le", "replace"), b"\xfe\xff": text.encode("utf-16-be", "replace")}

    @lru_cache(_REMEMBERED_CONTENTS)
    def holds(key: str) -> bool:
        needle, tail = b"", b""
        with suppress(MissingCopy):
            for chunk in objects.chunks(key):
                needle = needle or wide.get(chunk[:2], plain).lower()
                if needle in (window := tail + chunk.lower()):
                    return True
                tail = window[-len(needle) :]
        return False

    return holds
