"""Plans the undoing of checkpoints, newest first, before anything is written."""

import os
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache

from shellguard.model.phrases import restoring
from shellguard.model.phrases.units import PARTNER_KEPT
from shellguard.model.plan import Ref
from shellguard.model.remark import Remark
from shellguard.resources.base import UnitCase
from shellguard.resources.context import Context
from shellguard.resources.files.draft import Draft
from shellguard.resources.files.heirs import Heirs
from shellguard.resources.files.locked import LockedPaths, revealed
from shellguard.resources.files.moves.planning import MovePlan
from shellguard.resources.files.other_names import NameSearch
from shellguard.resources.files.relinking import SEARCH_SECONDS
from shellguard.resources.files.spellings import Spellings
from shellguard.resources.files.verdicts import UNCHANGED, Options, Verdict, judge, kept, with_stale_writer
from shellguard.resources.table import FILES, kind_of
from shellguard.resources.units import Occupancy, by_unit
from shellguard.store.records import Change
from shellguard.store.state import State, is_folder, same_inode
from shellguard.system.paths import is_within, parents
from shellguard.system.processes import open_writers
from shellguard.system.progress import Ticker


class Planner:
    def __init__(
        self,
        context: Context,
        options: Options,
        blocked: Mapping[str, Remark] | None = None,
        locked: LockedPaths | None = None,
        *,
        writes: bool = True,
    ) -> None:
        """`blocked` paths, each with its reason, must stay as they are. Without `locked`, nothing is opened.

        A plan that is only for showing has no `writes`, and need not mind who is using the files.
        """
        self.draft = Draft(context.store.objects, locked.modes if locked else {})
        # The last word on each path.
        self.verdicts: dict[str, Verdict] = {}
        self._options, self._blocked, self._locked = options, blocked or {}, locked
        self._writers = open_writers() if writes else {}
        self._occupancy = Occupancy(context.store.objects) if writes else None
        self._units: set[Ref] = set()
        self._heirs, self._spellings = Heirs(), Spellings(self.draft)
        self.moves = MovePlan(self.draft, options, self._writers, self._obstacle)
        self._tick = Ticker(context.progress, "comparing")

    def take_back(
        self, changes: Sequence[Change], snapshot: Callable[[], dict[str, State]] = dict, forced: Collection[str] = ()
    ) -> dict[str, Verdict]:
        """`snapshot` gives what the checkpoint saved beside its changes. `forced` paths are treated as by `--all`."""
        rows = changes
        changes, unmoved = self.moves.take_back(rows)
        changes = self._reveal(changes)
        self._spellings.note(change.path for change in changes)
        groups = by_unit(change for change in changes if change.path not in forced)
        loose = groups.pop(None, {})
        verdicts = FILES.judge(UnitCase("", loose, self.draft, self._options, self._writers, snapshot))
        verdicts |= {c.path: judge(self.draft, c, Options(all=True), {}) for c in changes if c.path in forced}
        for path, verdict in verdicts.items():
            self._tick()
            if verdict.acts and (reason := self._obstacle(path)):
                verdicts[path] = kept(reason, "")
        verdicts |= self._spellings.clashes(verdicts)
        if not self._options.all:
            verdicts |= self._heirs.spare(loose, verdicts | self._cut_off(verdicts))
        wholes = {unit: self._judge_unit(unit, members, snapshot) for unit, members in groups.items() if unit}
        _keep_partners(wholes)
        units = {path: unit for unit, judged in wholes.items() for path in judged}
        verdicts |= {path: verdict for judged in wholes.values() for path, verdict in judged.items()}
        self._remove(verdicts, {u.address for u in wholes if verdicts.get(u.address, UNCHANGED).result == "removed"})
        self._place(verdicts)
        for place in filter(self.draft.state, self.moves.where.places.values()):
            self._make_way(self.draft.folder_of(place))
        self._excuse_filled_folders(loose.values(), verdicts)
        self._record(changes, unmoved | verdicts, units)
        return self.moves.by_row(rows, verdicts)

    def _obstacle(self, path: str) -> Remark | None:
        """Why a path may not be written, whatever the options."""
        if path in self._blocked or not self._occupancy:
            return self._blocked.get(path)
        folder, _, name = path.rpartition("/")
        return self._occupancy.of_folder(folder) or (None if name else self._occupancy.below(folder))

    def _cut_off(self, verdicts: Mapping[str, Verdict]) -> dict[str, Verdict]:
        """The paths that are to return below something that is no folder now, and that is to stay."""

        @cache
        def blocker(folder: str) -> Remark | None:
            if verdicts.get(folder, UNCHANGED).acts or not (state := self.draft.state(folder)):
                return blocker(self.draft.folder_of(folder))
            return None if is_folder(state) else restoring.NO_LONGER_A_FOLDER(path=folder, kind=state.kind)

        coming = (path for path, verdict in verdicts.items() if verdict.goal)
        return {path: kept(reason, "") for path in coming if (reason := blocker(self.draft.folder_of(path)))}

    def _judge_unit(
        self, unit: Ref, changes: dict[str, Change], snapshot: Callable[[], dict[str, State]]
    ) -> dict[str, Verdict]:
        self._units.add(unit)
        kind, root = kind_of(unit), unit.address
        verdicts = kind.judge(UnitCase(root, changes, self.draft, self._options, self._writers, snapshot))
        if all(verdict == UNCHANGED for verdict in verdicts.values()):
            return verdicts
        stuck = (reason for path, reason in self._blocked.items() if path in verdicts or is_within(path, root))
        reason = (self._occupancy and self._occupancy.of_unit(unit)) or self._obstacle(root) or next(stuck, None)
        return {root: kept(reason, "")} if reason else verdicts

    def _excuse_filled_folders(self, changes: Iterable[Change], verdicts: dict[str, Verdict]) -> None:
        """A folder that the command made stays without complaint once it holds other files."""
        for path in (change.path for change in changes if change.before is None):
            if verdicts[path].remedy == "inferred" and self._is_filled_folder(path):
                verdicts[path] = UNCHANGED

    def steps(self) -> list[Change]:
        """The end of the planning."""
        for unit in self._units:
            kind_of(unit).settle(self.draft, unit.address)
        self._reach_other_names()
        steps = self.in_units(self.draft.steps())
        # One checkpoint may cancel another, as when a file was made and then deleted.
        for path in self.verdicts.keys() - {step.path for step in steps}:
            if self.verdicts[path].acts:
                self.verdicts[path] = UNCHANGED._replace(unit=self.verdicts[path].unit)
        return steps

    @property
    def outcome(self) -> dict[str, Verdict]:
        """The last word on each path, by the name that it is to have."""
        return self.moves.by_name(self.verdicts)

    def in_units(self, steps: list[Change]) -> list[Change]:
        """Each step with its unit. One that follows from others, and has no verdict, goes by where it lies."""
        return [step._replace(unit=self._unit_of(step.path)) for step in steps] if self._units else steps

    def _unit_of(self, path: str) -> Ref | None:
        if path in self.verdicts:
            return self.verdicts[path].unit
        return max((unit for unit in self._units if is_within(path, unit.address)), default=None)

    def _reach_other_names(self) -> None:
        search = NameSearch(self.draft.objects.home, SEARCH_SECONDS, self.draft.goals)
        for path, goal in self.draft.stranded():
            other = search.find(path, goal)
            if other and not self._obstacle(other) and same_inode(self.draft.state(other, goal), goal):
                self.draft.plan(other, goal)
                self.verdicts[other] = Verdict("restored", goal)
            else:
                self.verdicts[path] = self.verdicts[path]._replace(reason=restoring.LINK_UNREACHED())

    def _reveal(self, changes: Sequence[Change]) -> list[Change]:
        if self._locked:
            self._locked.open(self.draft, changes)
        modes = self._locked.modes if self._locked else {}
        opened = {c.path: c.author for c in changes if c.path in modes and c.author != "witness"}
        return list(revealed(self.draft, changes, opened))

    def _remove(self, verdicts: dict[str, Verdict], going: set[str]) -> None:
        """Plan, from the inside out, whatever takes a path away or puts something else in a folder's place."""
        for path in sorted(verdicts, key=self.moves.order, reverse=True):
            verdict = verdicts[path]
            if not verdict.acts:
                continue
            if is_folder(self.draft.state(path)) and not is_folder(verdict.goal):
                if path in going or (verdict.goal and self._options.all):
                    self._empty(path, verdicts)
                if self._is_filled_folder(path):
                    verdicts[path] = kept(restoring.FOLDER_FILLED()) if verdict.goal else UNCHANGED
                    continue
            if verdict.goal is None:
                self.draft.plan(path, None)

    def _is_filled_folder(self, path: str) -> bool:
        try:
            return is_folder(self.draft.state(path)) and any(self.draft.children(path))
        except OSError:
            return True

    def _empty(self, folder: str, verdicts: dict[str, Verdict]) -> None:
        for path in list(self.draft.children(folder)) if os.access(folder, os.R_OK | os.X_OK) else ():
            if is_folder(self.draft.state(path)):
                self._empty(path, verdicts)
            if not self._obstacle(path) and not self._is_filled_folder(path):
                verdicts[path] = Verdict("removed")
                self.draft.plan(path, None)

    def _place(self, verdicts: dict[str, Verdict]) -> None:
        """Plan the rest from the outside in, and never through a parent that is no longer a folder."""
        for path in sorted(verdicts, key=self.moves.order):
            verdict = verdicts[path]
            if verdict.acts and verdict.goal:
                if obstacle := self._make_way(self.draft.folder_of(path)):
                    verdicts[path] = kept(obstacle, "")
                else:
                    self.draft.plan(path, verdict.goal)

    def _make_way(self, folder: str) -> Remark | None:
        state = self.draft.state(folder)
        if state:
            return None if is_folder(state) else restoring.NO_LONGER_A_FOLDER(path=folder, kind=state.kind)
        parent = self.draft.folder_of(folder)
        if obstacle := self._make_way(parent):
            return obstacle
        mode = (self.draft.state(parent) or State("folder")).mode & 0o755 | 0o700
        self.draft.plan(folder, State("folder", mode, os.geteuid(), os.getegid(), time.time_ns()))
        return None

    def _record(self, changes: Sequence[Change], verdicts: dict[str, Verdict], units: Mapping[str, Ref]) -> None:
        roots = {unit.address: unit for unit in units.values()}
        folders = {change.path for change in changes if is_folder(change.before or change.after)}
        known = {change.path for change in changes}
        witnesses = {change.path for change in changes if change.author == "witness"}
        for path, verdict in verdicts.items():
            if verdict != UNCHANGED or path not in witnesses:
                verdict = with_stale_writer(verdict, path, self._writers)
                verdict = verdict._replace(is_folder=True) if path in folders else verdict
                # What is cleared out of a unit that goes has no change of its own.
                unit = units.get(path) or (
                    None if path in known else next((roots[f] for f in parents(path) if f in roots), None)
                )
                verdict = verdict._replace(unit=unit) if unit else verdict
                self.verdicts[path] = self._last_word(self.verdicts.get(path, UNCHANGED), verdict)

    def _last_word(self, earlier: Verdict, verdict: Verdict) -> Verdict:
        """Over several checkpoints, a path that was ever kept is reported so, and one that was ever merged too."""
        if earlier.falls_short:
            is_made_good = verdict.acts and (self._options.all or earlier.result == "unsaved")
            return verdict if is_made_good else earlier
        if earlier.acts and verdict.result == "unchanged":
            return earlier
        if earlier.result == "merged" and verdict.result == "restored":
            return verdict._replace(result="merged")
        return verdict


def _keep_partners(wholes: dict[Ref, dict[str, Verdict]]) -> None:
    by_root = {unit.address: unit for unit in wholes}
    pairs = [
        (unit, by_root[root]) for unit in wholes for root in kind_of(unit).partners(unit.address) if root in by_root
    ]
    for one, other in (*pairs, *(pair[::-1] for pair in pairs)):
        held = wholes[one].get(one.address, UNCHANGED)
        if held.falls_short and any(verdict.acts for verdict in wholes[other].values()):
            wholes[other] = {other.address: kept(PARTNER_KEPT(path=one.address), held.remedy)}
