"""Plans the taking back of moves, newest checkpoint first.

Nothing moves while a restore is planned. Each older change is judged at the place where its thing is now, and only
the finished plan is turned into moves, with steps under the names that things are to have.
"""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice

from shellguard.model.phrases import moving
from shellguard.model.remark import Remark
from shellguard.resources.files.draft import Draft
from shellguard.resources.files.moves.objections import Present, Trial
from shellguard.resources.files.moves.whereabouts import (
    Moves,
    Whereabouts,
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
from shellguard.resources.files.verdicts import UNCHANGED, Options, Verdict
from shellguard.store.records import Change
from shellguard.store.state import RENAMED, State, differs, is_folder, same_content, same_inode
from shellguard.system.processes import Writer
from shellguard.system.volumes import same_mount


class MovePlan:
    def __init__(
        self, draft: Draft, options: Options, writers: Mapping[str, Writer], obstacle: Callable[[str], Remark | None]
    ) -> None:
        """`obstacle` says why a path may not be written, whatever the options."""
        self._draft, self._options, self._writers, self._obstacle = draft, options, writers, obstacle
        self.where = self._later = Whereabouts()
        # The verdicts on the ends of the latest checkpoint's moves.
        self._own: dict[str, Verdict] = {}
        # The places that things were to move back to, and do not. What is there is not what an older command left.
        self._forsaken: dict[str, Verdict] = {}
        self._scratch = scratch_names(os.urandom(4).hex())

    def take_back(self, changes: Sequence[Change]) -> tuple[Sequence[Change], dict[str, Verdict]]:
        """What is left of a checkpoint's changes, each at its present place, and the verdicts on moves that stay."""
        moves, self._own, self._later = moves_in(changes), {}, self.where
        if not moves and not self.where.places and not self._forsaken:
            return changes, {}
        rows, moves = self._without_settled({change.path: change for change in changes}, moves)
        trial = Trial(self._present, rows, moves, self.where.before(self._renames(moves), self._scratch))
        held = self._hold(trial, rows, moves)
        verdicts = {self.where.place(end): verdict for end, verdict in self._own.items()}
        going = self._renames({source: end for source, end in moves.items() if source not in held})
        self._own |= dict.fromkeys(ends_of(going), Verdict("restored"))
        self.where = self.where.before(going, self._scratch)
        self._draft.rehome(
            {place: self.where.place(name.rpartition("/")[0]) for name, place in self.where.places.items()}
        )
        left = regrouped((c for c in rows.values() if not nearest(c.path, held)), self.where.place, self._later.place)
        left |= {place: change for place, change in trial.cleared.items() if self.where.name(place) is None}
        return [change for _, change in sorted(left.items()) if self._needs_judging(change)], verdicts

    def _hold(self, trial: Trial, rows: Mapping[str, Change], moves: Moves) -> set[str]:
        """Gives a verdict on the moves that must stay, and on what lies under a forsaken name. Returns those paths."""
        held, ends = set[str](), ends_of(moves)
        for group in tangles(moves):
            if objection := self._held_up(group) or trial.objection(group):
                held |= ends_of(group)
                self._own |= dict.fromkeys(ends_of(group), objection)
        for path, change in rows.items() if self._forsaken else ():
            if not nearest(path, ends) and (place := nearest(self.where.place(path), self._forsaken)):
                held.add(path)
                if change.author != "witness":
                    self._own[path] = self._forsaken[place]._replace(unit=change.unit)
        self._forsaken |= {self.where.place(source): self._own[source] for source in moves if source in held}
        return held

    def _held_up(self, group: Moves) -> Verdict | None:
        places = (nearest(self.where.place(end), self._forsaken) for end in sorted(ends_of(group)))
        return next((self._forsaken[place] for place in places if place), None)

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
    def _present(self) -> Present:
        return Present(self._draft, self.where, self._options, self._writers, self._obstacle)

    @property
    def order(self) -> Callable[[str], str] | None:
        """A key for sorting places so that a folder comes before what it is to hold."""
        return self.where.name_or_place if self.where.places else None

    def _needs_judging(self, change: Change) -> bool:
        """What merely went along keeps its later edits, unless `--all` has a copy to go back to."""
        is_reset = self._options.all and change.before is not None and not change.before.gap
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
            here, there = self._present.at_ends(source, destination)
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
        return not same_content(self._draft.state(self.where.place(end.path), end.before), end.before)

    def moves(self) -> dict[str, str]:
        """The end of the planning: from the present place of each thing that has to move, to its name."""
        return essential({place: name for name, place in self.where.places.items() if self._draft.survives(place)})

    def by_path(self, steps: list[Change], *, with_contents: bool = False) -> list[Change]:
        """The steps and the moves, as the journal keeps them."""
        if not self.where.places:
            return steps
        moves, by_place = self.moves(), {step.path: step for step in steps}
        inside = (path for place in moves if with_contents for path in islice(self._below(place), MOST_LISTED))
        for place in {*moves, *inside} - by_place.keys():
            state = self._draft.on_disk(place)
            state = state._replace(content="", gap=RENAMED) if state and state.kind in ("file", "folder") else state
            by_place[place] = Change(place, state, state)
        return with_moves(regrouped(by_place.values(), str, self.where.name_or_place).values(), moves)

    def _below(self, folder: str) -> Iterator[str]:
        with suppress(OSError):
            for path in self._draft.children(folder):
                yield from (path, *islice(self._below(path), MOST_LISTED))

    def by_name(self, verdicts: dict[str, Verdict]) -> dict[str, Verdict]:
        """The verdicts under the names that things are to have, and one for each end of each move."""
        if not self.where.places:
            return verdicts
        named = {place: verdict for place, verdict in verdicts.items() if self.where.name(place) is None}
        named |= {name: self._at(name, v) for place, v in verdicts.items() if (name := self.where.name(place))}
        moves = self.moves()
        for place, name in moves.items():
            is_whole_folder = is_folder(self._draft.on_disk(place))
            if named.get(place, UNCHANGED).result == "unchanged":
                named[place] = Verdict("removed", reason=moving.MOVED_TO(path=name), is_folder=is_whole_folder)
        for place, name in moves.items():
            if (own := verdicts.get(place, UNCHANGED)).result in ("unchanged", "restored"):
                reason = own.reason or moving.MOVED_FROM(path=place)
                named[name] = Verdict("restored", reason=reason, is_folder=is_folder(self._draft.on_disk(place)))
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
