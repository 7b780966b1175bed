"""Plans the taking back of moves, newest checkpoint first.

Nothing moves while a restore is planned. Each older change is judged at the place where its thing is now, and only
the finished plan is turned into moves, with steps under the names that things are to have.
"""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice

from shellguard.model.phrases import moving, restoring
from shellguard.model.remark import Remark
from shellguard.resources.files.draft import Draft
from shellguard.resources.files.moves.whereabouts import (
    Moves,
    Whereabouts,
    beside,
    ends_of,
    essential,
    followed,
    moves_in,
    nearest,
    regrouped,
    scratch_names,
    tangles,
    with_moves,
)
from shellguard.resources.files.survey import MOST_LISTED
from shellguard.resources.files.verdicts import UNCHANGED, Options, Verdict, doubt, judge, kept
from shellguard.store.records import Change
from shellguard.store.state import RENAMED, State, differs, is_folder, same_content, same_inode
from shellguard.system.paths import parents
from shellguard.system.processes import Writer
from shellguard.system.volumes import is_spelt_so, same_mount

_SQLITE_LOGS = ("-wal", "-journal")


class MovePlan:
    def __init__(
        self, draft: Draft, options: Options, writers: Mapping[str, Writer], obstacle: Callable[[str], Remark | None]
    ) -> None:
        """`obstacle` says why a path may not be written, whatever the options."""
        self.draft, self.options, self.writers, self.obstacle = draft, options, writers, obstacle
        self.where = self._later = Whereabouts()
        # The verdicts on the ends of the latest checkpoint's moves.
        self._own: dict[str, Verdict] = {}
        self._scratch = scratch_names(os.urandom(4).hex())

    def take_back(self, changes: Sequence[Change]) -> tuple[Sequence[Change], dict[str, Verdict]]:
        """What is left of a checkpoint's changes, each at its present place, and the verdicts on moves that stay."""
        moves, self._own, self._later = moves_in(changes), {}, self.where
        if not moves and not self.where.places:
            return changes, {}
        rows, moves = self._without_settled({change.path: change for change in changes}, moves)
        trial = _Trial(self, rows, moves, self.where.before(self._renames(moves), self._scratch))
        held: set[str] = set()
        for group in tangles(moves):
            if objection := trial.objection(group):
                held |= ends_of(group)
                self._own |= dict.fromkeys(ends_of(group), objection)
        verdicts = {self.where.place(end): verdict for end, verdict in self._own.items()}
        going = self._renames({source: end for source, end in moves.items() if source not in held})
        self._own |= dict.fromkeys(ends_of(going), Verdict("restored"))
        self.where = self.where.before(going, self._scratch)
        self.draft.rehome(
            {place: self.where.place(name.rpartition("/")[0]) for name, place in self.where.places.items()}
        )
        left = regrouped((c for c in rows.values() if not nearest(c.path, held)), self.where.place, self._later.place)
        left |= {place: change for place, change in trial.cleared.items() if self.where.name(place) is None}
        return [change for _, change in sorted(left.items()) if self._needs_judging(change)], verdicts

    def by_row(self, changes: Sequence[Change], verdicts: dict[str, Verdict]) -> dict[str, Verdict]:
        """The verdicts on the latest checkpoint, under the paths that it has in the journal."""
        if not self.where.places and not self._own:
            return verdicts
        rows = {self.where.name_or_place(place): v for place, v in verdicts.items() if v.falls_short}
        for path in (change.path for change in changes):
            places = (self.where.place(path), self._later.place(path))
            found = [verdicts[place] for place in places if place in verdicts]
            found += [self._own[root]] if (root := nearest(path, self._own)) else []
            rows[path] = max(found, key=lambda verdict: (verdict.falls_short, verdict.acts), default=UNCHANGED)
        return rows

    @property
    def order(self) -> Callable[[str], str] | None:
        """A key for sorting places so that a folder comes before what it is to hold."""
        return self.where.name_or_place if self.where.places else None

    def _needs_judging(self, change: Change) -> bool:
        """What merely went along keeps its later edits, unless `--all` has a copy to go back to."""
        is_reset = self.options.all and change.before is not None and not change.before.gap
        return is_reset or change.author == "witness" or differs(change.before, change.after)

    def _renames(self, moves: Moves) -> dict[str, str]:
        """A move between filesystems was a copy and a removal, and is taken back as those."""
        folders = {end: self.where.place(os.path.dirname(end)) for end in ends_of(moves)}
        return {source: end for source, end in moves.items() if same_mount(folders[source], folders[end])}

    def _without_settled(self, rows: dict[str, Change], moves: Moves) -> tuple[dict[str, Change], dict[str, str]]:
        """Leaves out the moves whose thing is back already, or is no longer there."""
        back, gone = {}, {}
        for source, destination in moves.items():
            end = rows[destination]
            here, there = self.at_ends(source, destination)
            if _is_it(here, end.after) and not same_inode(there, end.after):
                back[destination] = source
                self._own |= {source: UNCHANGED, destination: UNCHANGED}
            elif not self._may_be_it(there, end):
                gone[source] = destination
        lost = {root for path, c in rows.items() if gone and c.before and c.before.gap if (root := nearest(path, gone))}
        for source in lost:
            self._own[source] = Verdict("unsaved", reason=moving.GONE(path=gone[source]))
        if back or lost:
            sources = set(back.values())
            rows = regrouped(
                (_without_skeleton(change) if nearest(path, lost) else change for path, change in rows.items()),
                str,
                lambda path: followed(path, back) if nearest(path, back) or not nearest(path, sources) else None,
            )
        return rows, {source: end for source, end in moves.items() if end not in back and source not in gone}

    def _may_be_it(self, now: State | None, end: Change) -> bool:
        """An editor gives a file a new inode, so only what the move replaced is known to be something else."""
        if not now or not end.after or now.kind not in (end.after.kind, "unknown"):
            return False
        if same_inode(now, end.after) or now.kind != "file" or not end.before or same_content(end.before, end.after):
            return True
        return not same_content(self.draft.state(self.where.place(end.path), end.before), end.before)

    def at_ends(self, source: str, destination: str) -> tuple[State | None, State | None]:
        """On a disk that ignores case, both names may find the one file that has either."""
        places = self.where.place(source), self.where.place(destination)
        here, there = map(self.draft.state, places)
        if same_inode(here, there) and self.draft.goals.keys().isdisjoint(places):
            return (here if is_spelt_so(places[0]) else None), (there if is_spelt_so(places[1]) else None)
        return here, there

    def moves(self) -> dict[str, str]:
        """The end of the planning: from the present place of each thing that has to move, to its name."""
        return essential({place: name for name, place in self.where.places.items() if self.draft.survives(place)})

    def by_path(self, steps: list[Change], *, with_contents: bool = False) -> list[Change]:
        """The steps and the moves, as the journal keeps them."""
        if not self.where.places:
            return steps
        moves, by_place = self.moves(), {step.path: step for step in steps}
        inside = (path for place in moves if with_contents for path in islice(self._below(place), MOST_LISTED))
        for place in {*moves, *inside} - by_place.keys():
            state = self.draft.on_disk(place)
            state = state._replace(content="", gap=RENAMED) if state and state.kind in ("file", "folder") else state
            by_place[place] = Change(place, state, state)
        return with_moves(regrouped(by_place.values(), str, self.where.name_or_place).values(), moves)

    def _below(self, folder: str) -> Iterator[str]:
        with suppress(OSError):
            for path in self.draft.children(folder):
                yield from (path, *islice(self._below(path), MOST_LISTED))

    def by_name(self, verdicts: dict[str, Verdict]) -> dict[str, Verdict]:
        """The verdicts under the names that things are to have, and one for each end of each move."""
        if not self.where.places:
            return verdicts
        named = {place: verdict for place, verdict in verdicts.items() if self.where.name(place) is None}
        named |= {name: self._at(name, v) for place, v in verdicts.items() if (name := self.where.name(place))}
        moves = self.moves()
        for place, name in moves.items():
            is_whole_folder = is_folder(self.draft.on_disk(place))
            if named.get(place, UNCHANGED).result == "unchanged":
                named[place] = Verdict("removed", reason=moving.MOVED_TO(path=name), is_folder=is_whole_folder)
        for place, name in moves.items():
            if (own := verdicts.get(place, UNCHANGED)).result in ("unchanged", "restored"):
                reason = own.reason or moving.MOVED_FROM(path=place)
                named[name] = Verdict("restored", reason=reason, is_folder=is_folder(self.draft.on_disk(place)))
        return named

    def _at(self, name: str, verdict: Verdict) -> Verdict:
        unit = verdict.unit and verdict.unit._replace(address=self.where.name_or_place(verdict.unit.address))
        return verdict._replace(unit=unit)


def _is_it(now: State | None, after: State | None) -> bool:
    """Numbers are reused at once, so a file must have its time too."""
    return bool(now and after and same_inode(now, after) and (is_folder(now) or now.mtime_ns == after.mtime_ns))


def _without_skeleton(change: Change) -> Change:
    """Empty folders in the place of files that are gone would only pretend."""
    before = change.before
    return change._replace(before=None) if before and (before.gap or is_folder(before)) else change


class _Trial:
    """One checkpoint's moves, as if all of them were taken back."""

    def __init__(self, plan: MovePlan, rows: Mapping[str, Change], moves: Moves, earlier: Whereabouts) -> None:
        self._plan, self._draft, self._now, self._earlier = plan, plan.draft, plan.where, earlier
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
        plan, place = self._plan, self._now.place(destination)
        spot = self._now.place(beside(source, lambda folder: followed(folder, self._moves)))
        if self._rows[destination].author != "late" and (doubtful := doubt(self._rows[destination], plan.options)):
            yield doubtful
        if reason := plan.obstacle(place) or plan.obstacle(f"{place}/") or plan.obstacle(spot):
            yield kept(reason, "")
        yield from self._lost_parents(source)
        if not self._is_rename(source):
            yield from self._unfinished_copy(source, destination)
            return
        is_alias = spot == self._now.place(source) and plan.at_ends(source, destination)[0] is None
        if not is_alias and not self._can_clear(spot):
            yield kept(moving.NAME_TAKEN(old=source, new=destination), "" if plan.options.all else "all")
        logs = (self._now.place(destination + suffix) for suffix in _SQLITE_LOGS)
        if not plan.options.all and (log := next(filter(self._is_newer_log, logs), None)):
            yield kept(moving.HAS_LOG(path=log))

    def _judged(self, place: str) -> Verdict | None:
        change = self._changes.get(place)
        return change and judge(self._draft, change, self._plan.options, self._plan.writers)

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
        if self._plan.obstacle(place) or state.kind == "unknown":
            return False
        if self._plan.options.all:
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
