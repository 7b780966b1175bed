"""What a path held at a moment, pieced together from the checkpoints and snapshots that saw it."""

import os
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from functools import cache, partial
from math import inf
from typing import NamedTuple

from shellguard.operations.ids import checkpoint_at, is_id
from shellguard.store.journal import Journal, searching, trees
from shellguard.store.journal.searching import Span
from shellguard.store.records import Snapshot
from shellguard.store.state import RENAMED, RETURNED, State, decode
from shellguard.system.paths import is_within
from shellguard.system.times import read_time

_UNCOPIED = ("metadata", RENAMED, RETURNED)


class Moment(NamedTuple):
    """Just before a checkpoint began."""

    checkpoint: float = inf
    time: float = inf


NEWEST = Moment()


class Phase(IntEnum):
    SNAPSHOT = 0
    BEFORE = 1
    AFTER = 2
    # In a snapshot that no checkpoint refers to, as when a command has changed nothing.
    BETWEEN = 3


class Glimpse(NamedTuple):
    """One look at a path. They sort in the order of history."""

    checkpoint: int
    phase: Phase
    time: float
    # None if it was absent.
    state: State | None
    snapshot: Snapshot | None = None

    @property
    def order(self) -> tuple[int, Phase, float]:
        return self.checkpoint, self.phase, self.time

    def precedes(self, moment: Moment) -> bool:
        if self.phase == Phase.BETWEEN and self.time > moment.time:
            return False
        return (self.checkpoint, self.phase) < (moment.checkpoint, Phase.AFTER)


def moment_of(journal: Journal, at: int | str | None) -> Moment:
    """Digits are an id, and any other text is a time."""
    if at is None:
        return NEWEST
    if isinstance(at, str) and not is_id(at):
        time = read_time(at, day_ends=True)
        # Between two ids, so that what the next checkpoint saved counts only if it was there already.
        return Moment(searching.last_begun_by(journal, time) + 0.5, time)
    checkpoint = checkpoint_at(journal, int(at))
    return Moment(checkpoint.id, checkpoint.started)


class Past:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.roots = [root.newest for root in trees.roots(journal).values()]
        self.times = cache(partial(searching.times, journal))
        self._users = trees.users(journal)
        self._last_begun_by = cache(partial(searching.last_begun_by, journal))

    def glimpses(self, top: str, moment: Moment) -> dict[str, list[Glimpse]]:
        """Of each path at or below one, oldest first. Of a run of snapshots, those nearest the moment stand for all."""
        found: dict[str, list[Glimpse]] = defaultdict(list)
        for number, path, *sides in searching.steps_at(self.journal, top):
            for phase, time, text in zip((Phase.BEFORE, Phase.AFTER), self.times(number), sides, strict=True):
                found[path].append(Glimpse(number, phase, time, decode(text)))
        for root in self.roots_at(top):
            spans = list(searching.spans_at(self.journal, root, top))
            beginnings = {(span.path, span.since) for span in spans}
            for span in spans:
                found[span.path] += self.of_span(root, span, moment)
                if span.until != trees.CURRENT and (span.path, span.until) not in beginnings:
                    found[span.path] += self._of_absence(root, span.until)
        return {path: _filled_in(sorted(each, key=lambda glimpse: glimpse.order)) for path, each in found.items()}

    def roots_at(self, path: str) -> list[Snapshot]:
        return [root for root in self.roots if is_within(path, root.root) or is_within(root.root, path)]

    def of_span(self, root: Snapshot, span: Span, moment: Moment = NEWEST) -> list[Glimpse]:
        users, state = self._users.get(root.root_id, []), decode(span.state)
        first, end = bisect_left(users, (span.since,)), bisect_left(users, (span.until,))
        if first == end:
            return [self._between(root, span, state, users[first - 1][1] if first else 0, users[first : first + 1])]
        split = bisect_left(users, moment.checkpoint + 0.5, first, end, key=lambda user: user[1])
        return [self._by_user(root, user, state) for user in users[max(split - 1, first) : min(split + 1, end)]]

    def _of_absence(self, root: Snapshot, generation: int) -> list[Glimpse]:
        users = self._users.get(root.root_id, [])
        first = bisect_left(users, (generation,))
        # A command may have made the path again before any checkpoint referred to a generation.
        return [self._by_user(root, user, None)._replace(time=-inf) for user in users[first : first + 1]]

    def _by_user(self, root: Snapshot, user: tuple[int, int], state: State | None) -> Glimpse:
        generation, number = user
        return Glimpse(number, Phase.SNAPSHOT, self.times(number)[0], state, root._replace(generation=generation))

    def _between(
        self, root: Snapshot, span: Span, state: State | None, previous: int, following: Sequence[tuple[int, int]]
    ) -> Glimpse:
        """Nothing says when such a snapshot was taken, so the file's own time places it, among its neighbours."""
        time = max(state.mtime_ns / 1e9 if state else 0, self.times(previous)[0])
        number = max(self._last_begun_by(time), previous)
        number = min([number, *(checkpoint - 1 for _, checkpoint in following)])
        is_whole = span.until == trees.CURRENT
        return Glimpse(number, Phase.BETWEEN, time, state, root if is_whole else root._replace(generation=span.since))

    def alongside(self, glimpse: Glimpse, paths: Sequence[str]) -> dict[str, State]:
        """What was seen at or below the paths in the very same look."""
        rows: Iterable[tuple[str, str | None]]
        if taken := glimpse.snapshot:
            spans = (span for path in paths for span in searching.spans_at(self.journal, taken, path))
            rows = ((span.path, span.state) for span in spans if span.since <= taken.generation < span.until)
        else:
            steps = (s for path in paths for s in searching.steps_at(self.journal, path))
            is_before = glimpse.phase == Phase.BEFORE
            rows = ((s.path, s.before if is_before else s.after) for s in steps if s.checkpoint == glimpse.checkpoint)
        return {path: state for path, text in rows if (state := decode(text))}


def _filled_in(glimpses: list[Glimpse]) -> list[Glimpse]:
    """A move, a `chmod` or a return by link leaves no copy, but another look at the very same file may have one."""

    def stamp(state: State) -> tuple[int, ...]:
        return state.device, state.inode, state.size, state.mtime_ns

    unread = [(n, g.state) for n, g in enumerate(glimpses) if g.state and g.state.gap in _UNCOPIED]
    copies = {stamp(g.state): g.state for g in glimpses if unread and g.state and g.state.content and not g.state.gap}
    for place, state in unread:
        if copy := copies.get(stamp(state)):
            glimpses[place] = glimpses[place]._replace(
                state=state._replace(content=copy.content, lines=copy.lines, gap="")
            )
    return glimpses


def at_moment(glimpses: Sequence[Glimpse], moment: Moment) -> Glimpse | None:
    """The look that tells how a path was. None if nothing does."""
    telling = [glimpse for glimpse in glimpses if not (glimpse.state and glimpse.state.gap == "metadata")]
    earlier = [glimpse for glimpse in telling if glimpse.precedes(moment)]
    last, following = earlier[-1] if earlier else None, next(iter(telling[len(earlier) :]), None)
    if last and last.checkpoint == moment.checkpoint:
        return last
    # The next look may have found an edit that no command made. Its time tells whether it was there already.
    state = following.state if following and following.phase != Phase.AFTER else None
    return following if state and state.mtime_ns <= moment.time * 1e9 else last


def saved_ones(path: str, glimpses: Sequence[Glimpse]) -> Iterator[Glimpse]:
    """Newest first. What a command has just left on the disk is the file itself, and no saved version of it."""
    wrote = next((glimpse for glimpse in reversed(glimpses) if glimpse.phase != Phase.BETWEEN), None)
    left = wrote.state if wrote and wrote.phase == Phase.AFTER and is_on_disk(path, wrote.state) else None
    for glimpse in reversed(glimpses):
        is_left = left and wrote and glimpse.order >= wrote.order and glimpse.state == left
        if glimpse.state and not glimpse.state.gap and not is_left:
            yield glimpse


def is_on_disk(path: str, state: State | None) -> bool:
    try:
        info = os.lstat(path)
    except OSError:
        return False
    return state is not None and (info.st_size, info.st_mtime_ns) == (state.size, state.mtime_ns)
