"""Plans the undoing of checkpoints, newest first, before anything is written."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence

from shellguard.gitrepo.layout import split_git_path
from shellguard.model.phrases import restoring
from shellguard.model.remark import Remark
from shellguard.resources import sqlite
from shellguard.resources.context import Context
from shellguard.resources.files.draft import Draft
from shellguard.resources.files.locked import LockedPaths, revealed
from shellguard.resources.files.other_names import NameSearch
from shellguard.resources.files.relinking import SEARCH_SECONDS
from shellguard.resources.files.verdicts import UNCHANGED, Options, Verdict, judge, kept, with_stale_writer
from shellguard.resources.git.judging import judge_repository, unpack_removed_refs
from shellguard.store.records import Change
from shellguard.store.state import State, is_folder, same_inode
from shellguard.system.processes import open_writers
from shellguard.system.progress import Ticker


class Planner:
    def __init__(
        self,
        context: Context,
        options: Options,
        blocked: Mapping[str, Remark] | None = None,
        locked: LockedPaths | None = None,
    ) -> None:
        """`blocked` paths, each with its reason, must stay as they are. Without `locked`, nothing is opened."""
        self.draft = Draft(context.store.objects, locked.modes if locked else {})
        # The last word on each path.
        self.verdicts: dict[str, Verdict] = {}
        self._options, self._blocked, self._locked = options, blocked or {}, locked
        self._writers = {} if options.all else open_writers()
        self._tick = Ticker(context.progress, "comparing")

    def take_back(
        self, changes: Sequence[Change], snapshot: Callable[[], dict[str, State]] = dict, forced: Collection[str] = ()
    ) -> None:
        """`snapshot` gives what the checkpoint saved beside its changes. `forced` paths are treated as by `--all`."""
        changes = self._reveal(changes)
        verdicts: dict[str, Verdict] = {}
        repositories: dict[str, dict[str, Change]] = defaultdict(dict)
        for change in changes:
            self._tick()
            if change.path in forced:
                verdicts[change.path] = judge(self.draft, change, Options(all=True), {})
            elif inside := split_git_path(change.path):
                repositories[inside[0]][inside[1]] = change
            else:
                verdicts[change.path] = judge(self.draft, change, self._options, self._writers)
        made = {change.path for change in changes if change.before is None}
        going = set()
        stuck = {inside[0]: reason for path, reason in self._blocked.items() if (inside := split_git_path(path))}
        for git_dir, named in repositories.items():
            if git_dir in stuck:
                verdicts[git_dir] = kept(stuck[git_dir], "")
                continue
            is_going = git_dir in made or git_dir.rpartition("/.git/")[0] + "/.git" in made
            verdicts |= judge_repository(self.draft, git_dir, named, self._options, snapshot, is_going)
            if is_going and verdicts.get(git_dir, UNCHANGED).result == "removed":
                going.add(git_dir)
        for path in self._blocked.keys() & verdicts.keys():
            if verdicts[path].acts:
                verdicts[path] = kept(self._blocked[path], "")
        for unit in sqlite.units(changes):
            verdicts |= sqlite.judge_unit(self.draft, unit, verdicts, self._options, self._writers)
        self._remove(verdicts, going)
        self._place(verdicts)
        for path in made & verdicts.keys():
            # A folder that the command made stays without complaint once it holds other files.
            if verdicts[path].remedy == "inferred" and self._is_filled_folder(path) and not path.endswith("/.git"):
                verdicts[path] = UNCHANGED
        self._record(changes, {path: with_stale_writer(v, path, self._writers) for path, v in verdicts.items()})

    def steps(self) -> list[Change]:
        """The end of the planning."""
        unpack_removed_refs(self.draft)
        self._reach_other_names()
        steps = self.draft.steps()
        # One checkpoint may cancel another, as when a file was made and then deleted.
        for path in self.verdicts.keys() - {step.path for step in steps}:
            if self.verdicts[path].acts:
                self.verdicts[path] = UNCHANGED
        return steps

    def _reach_other_names(self) -> None:
        search = NameSearch(self.draft.objects.home, SEARCH_SECONDS, self.draft.goals)
        for path, goal in self.draft.stranded():
            other = search.find(path, goal)
            if other and other not in self._blocked and same_inode(self.draft.state(other, goal), goal):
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
        for path in sorted(verdicts, reverse=True):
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
            if path not in self._blocked and not self._is_filled_folder(path):
                verdicts[path] = Verdict("removed")
                self.draft.plan(path, None)

    def _place(self, verdicts: dict[str, Verdict]) -> None:
        """Plan the rest from the outside in, and never through a parent that is no longer a folder."""
        for path in sorted(verdicts):
            verdict = verdicts[path]
            if verdict.acts and verdict.goal:
                if obstacle := self._make_way(path.rpartition("/")[0]):
                    verdicts[path] = kept(obstacle, "")
                else:
                    self.draft.plan(path, verdict.goal)

    def _make_way(self, folder: str) -> Remark | None:
        state = self.draft.state(folder)
        if state:
            return None if is_folder(state) else restoring.NO_LONGER_A_FOLDER(path=folder, kind=state.kind)
        parent = folder.rpartition("/")[0]
        if obstacle := self._make_way(parent):
            return obstacle
        mode = (self.draft.state(parent) or State("folder")).mode & 0o755 | 0o700
        self.draft.plan(folder, State("folder", mode, os.geteuid(), os.getegid(), time.time_ns()))
        return None

    def _record(self, changes: Sequence[Change], verdicts: dict[str, Verdict]) -> None:
        folders = {change.path for change in changes if is_folder(change.before or change.after)}
        witnesses = {change.path for change in changes if change.author == "witness"}
        for path, verdict in verdicts.items():
            if verdict != UNCHANGED or path not in witnesses:
                verdict = verdict._replace(is_folder=True) if path in folders else verdict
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
