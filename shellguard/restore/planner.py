"""Plans the undoing of checkpoints, newest first, before anything is written."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence

from shellguard.capture.after import sqlite_database
from shellguard.capture.context import Context
from shellguard.gitrepo.layout import split_git_path
from shellguard.processes import open_writers
from shellguard.progress import Ticker
from shellguard.restore.draft import Draft
from shellguard.restore.gitstate import judge_repository, unpack_removed_refs
from shellguard.restore.verdicts import UNCHANGED, Options, Verdict, judge, kept
from shellguard.store.records import Change
from shellguard.store.state import State, is_folder, same_content


class Planner:
    def __init__(self, context: Context, options: Options, blocked: Mapping[str, str] | None = None) -> None:
        """`blocked` paths, each with its reason, must stay as they are."""
        self.draft = Draft(context.store.objects)
        # The last word on each path.
        self.verdicts: dict[str, Verdict] = {}
        self._options, self._blocked = options, blocked or {}
        self._writers = {} if options.all else open_writers()
        self._tick = Ticker(context.progress, "comparing")

    def take_back(
        self, changes: Sequence[Change], snapshot: Callable[[], dict[str, State]] = dict, forced: Collection[str] = ()
    ) -> None:
        """`snapshot` gives what the checkpoint saved beside its changes. `forced` paths are treated as by `--all`."""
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
        for git_dir, named in repositories.items():
            is_going = git_dir in made or git_dir.rpartition("/.git/")[0] + "/.git" in made
            verdicts |= judge_repository(self.draft, git_dir, named, self._options, snapshot, is_going)
            going |= {git_dir} if is_going and verdicts.get(git_dir, UNCHANGED).result == "removed" else set()
        for path in self._blocked.keys() & verdicts.keys():
            if verdicts[path].acts:
                verdicts[path] = kept(self._blocked[path], "")
        self._keep_databases_whole(changes, verdicts)
        self._remove(verdicts, going)
        self._place(verdicts)
        for path in made & verdicts.keys():
            # A folder that the command made stays without complaint once it holds other files.
            if verdicts[path].remedy == "inferred" and self._is_filled_folder(path) and not path.endswith("/.git"):
                verdicts[path] = UNCHANGED
        self._record(verdicts, {change.path for change in changes if is_folder(change.before or change.after)})

    def steps(self) -> list[Change]:
        unpack_removed_refs(self.draft)
        return self.draft.steps()

    def _keep_databases_whole(self, changes: Sequence[Change], verdicts: dict[str, Verdict]) -> None:
        """A SQLite file beside the wrong log is corrupt, so all of a unit is restored or none."""
        units: dict[str, list[Change]] = defaultdict(list)
        by_path = {change.path: change for change in changes}
        for database in {sqlite_database(change) for change in changes} - {None}:
            names = (f"{database}{suffix}" for suffix in ("", "-wal", "-journal", "-shm"))
            units[str(database)] = [by_path[name] for name in names if name in by_path and name in verdicts]
        for members in units.values():
            blocker = None
            for path, _, after, author in members:
                verdict = verdicts[path]
                if path in self._writers:
                    verdict = kept(f"{self._writers[path]} has it open for writing")
                elif path.endswith("-shm"):
                    # It is an index of the log, which SQLite rebuilds, and even a reader changes it.
                    verdicts[path], verdict = (verdict if verdict.acts else UNCHANGED), UNCHANGED
                elif author == "witness" and not self._options.all:
                    now = self.draft.state(path, after)
                    is_as_left = same_content(now, after) or not any(state and state.size for state in (now, after))
                    verdicts[path] = verdict = UNCHANGED if is_as_left else kept("written to since")
                if not blocker and verdict.result in ("kept", "unsaved"):
                    blocker = verdict._replace(reason=f"{os.path.basename(path)}: {verdict.reason}"), path, verdict
            for member in members if blocker else ():
                if blocker and (verdicts[member.path].acts or member.path == blocker[1]):
                    verdicts[member.path] = blocker[2] if member.path == blocker[1] else blocker[0]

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
                    verdicts[path] = kept("it is a folder that holds other files now") if verdict.goal else UNCHANGED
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

    def _make_way(self, folder: str) -> str | None:
        state = self.draft.state(folder)
        if state:
            return None if is_folder(state) else f"{folder} is now a {state.kind}, not a folder"
        parent = folder.rpartition("/")[0]
        if obstacle := self._make_way(parent):
            return obstacle
        mode = (self.draft.state(parent) or State("folder")).mode & 0o755 | 0o700
        self.draft.plan(folder, State("folder", mode, os.geteuid(), os.getegid(), time.time_ns()))
        return None

    def _record(self, verdicts: dict[str, Verdict], folders: set[str]) -> None:
        """Over several checkpoints, a path that was ever kept is reported so, and one that was ever merged too."""
        for path, verdict in verdicts.items():
            earlier = self.verdicts.get(path)
            if earlier and verdict.acts and earlier.result == "merged" and verdict.goal:
                verdict = verdict._replace(result="merged")
            is_superseded = verdict.acts and (self._options.all or (earlier and earlier.result == "unsaved"))
            if not earlier or is_superseded or (earlier.result not in ("kept", "unsaved") and verdict != UNCHANGED):
                self.verdicts[path] = verdict._replace(is_folder=True) if path in folders else verdict
