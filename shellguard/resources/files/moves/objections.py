"""Why a move cannot be taken back."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from shellguard.model.phrases import moving, restoring
from shellguard.model.remark import Remark
from shellguard.resources.files.draft import Draft
from shellguard.resources.files.moves.whereabouts import (
    Moves,
    Whereabouts,
    beside,
    followed,
    nearest,
    regrouped,
)
from shellguard.resources.files.verdicts import Options, Verdict, doubt, judge, kept
from shellguard.store.records import Change
from shellguard.store.state import State, is_folder, same_inode
from shellguard.system.paths import parents
from shellguard.system.processes import Writer
from shellguard.system.volumes import is_spelt_so

# SQLite finds its logs by these names alone. One that came after the move is in no recorded unit.
_SQLITE_LOGS = ("-wal", "-journal")


class Present(NamedTuple):
    """How things stand once the later checkpoints have been taken back."""

    draft: Draft
    where: Whereabouts
    options: Options
    writers: Mapping[str, Writer]
    # Why a path may not be written, whatever the options. With a slash at its end: why a folder may not move.
    obstacle: Callable[[str], Remark | None]

    def at_ends(self, source: str, destination: str) -> tuple[State | None, State | None]:
        """On a disk that ignores case, both names may find the one file that has either."""
        places = self.where.place(source), self.where.place(destination)
        here, there = map(self.draft.state, places)
        if same_inode(here, there) and self.draft.goals.keys().isdisjoint(places):
            return (here if is_spelt_so(places[0]) else None), (there if is_spelt_so(places[1]) else None)
        return here, there


class Trial:
    """One checkpoint's moves, as if all of them were taken back."""

    def __init__(self, present: Present, rows: Mapping[str, Change], moves: Moves, earlier: Whereabouts) -> None:
        self._present, self._draft, self._now, self._earlier = present, present.draft, present.where, earlier
        self._rows, self._moves = rows, moves
        self._changes = regrouped(rows.values(), earlier.place, self._now.place)
        self._leaving = {self._now.place(end) for source, end in moves.items() if self._is_rename(source)}
        # What `--all` takes out of the way, though the command did not put it there.
        self.cleared: dict[str, Change] = {}

    def _is_rename(self, source: str) -> bool:
        return self._earlier.place(source) == self._now.place(self._moves[source])

    def objection(self, group: Moves) -> Verdict | None:
        return next((verdict for move in group.items() for verdict in self._objections(*move)), None)

    def _objections(self, source: str, destination: str) -> Iterator[Verdict]:
        present, place = self._present, self._now.place(destination)
        spot = self._now.place(beside(source, lambda folder: followed(folder, self._moves)))
        if self._rows[destination].author != "late" and (doubtful := doubt(self._rows[destination], present.options)):
            yield doubtful
        if reason := present.obstacle(place) or present.obstacle(f"{place}/") or present.obstacle(spot):
            yield kept(reason, "")
        yield from self._lost_parents(source)
        if not self._is_rename(source):
            yield from self._unfinished_copy(source, destination)
            return
        is_alias = spot == self._now.place(source) and present.at_ends(source, destination)[0] is None
        # So it is too if the folder around it has been given another spelling as well.
        is_alias = is_alias or self._is_other_spelling(spot, place)
        if not is_alias and not self._can_clear(spot):
            yield kept(moving.NAME_TAKEN(old=source, new=destination), "" if present.options.all else "all")
        yield from self._parted_logs(destination)

    def _is_other_spelling(self, path: str, place: str) -> bool:
        found = self._draft.on_disk(path)
        return path not in self._draft.goals and same_inode(found, self._draft.on_disk(place)) and not is_spelt_so(path)

    def _parted_logs(self, destination: str) -> Iterator[Verdict]:
        present = self._present
        logs = [self._now.place(destination + suffix) for suffix in _SQLITE_LOGS]
        # However empty it is now, the next writes go there.
        for writer in (present.writers[log] for log in logs if log in present.writers and log not in self._leaving):
            yield kept(moving.HAS_OPEN_LOG(writer=writer), "")
        if not present.options.all and (log := next(filter(self._is_newer_log, logs), None)):
            yield kept(moving.HAS_LOG(path=log))

    def _judged(self, place: str) -> Verdict | None:
        change = self._changes.get(place)
        return change and judge(self._draft, change, self._present.options, self._present.writers)

    def _lost_parents(self, source: str) -> Iterator[Verdict]:
        for folder in parents(source):
            place = self._earlier.place(folder)
            state = self._draft.state(place)
            if is_folder(state):
                return
            if state and not ((verdict := self._judged(place)) and is_folder(verdict.goal)):
                yield kept(restoring.NO_LONGER_A_FOLDER(path=folder, kind=state.kind), "")

    def _unfinished_copy(self, source: str, destination: str) -> Iterator[Verdict]:
        ends = {self._earlier.place(source), self._now.place(destination)}
        places = self._changes if is_folder(self._rows[destination].after) else ends
        for place in (place for place in places if nearest(place, ends)):
            if (verdict := self._judged(place)) and verdict.falls_short:
                yield kept(moving.ONE_END_KEPT(path=place, why=verdict.reason), verdict.remedy)

    def _can_clear(self, place: str) -> bool:
        state = self._draft.state(place)
        if state is None or place in self._leaving:
            return True
        if self._present.obstacle(place) or state.kind == "unknown":
            return False
        if self._present.options.all:
            self.cleared[place] = Change(place, None, state)
        elif not ((verdict := self._judged(place)) and verdict.result == "removed"):
            return False
        try:
            return not is_folder(state) or all(map(self._can_clear, list(self._draft.children(place))))
        except OSError:
            return False

    def _is_newer_log(self, place: str) -> bool:
        """A database that is parted from its log loses the latest writes."""
        state = self._draft.state(place)
        if not state or state.kind != "file" or not state.size or place in self._leaving:
            return False
        return not (verdict := self._judged(place)) or verdict.falls_short
