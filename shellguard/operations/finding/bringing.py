"""`restore`: brings saved versions back, to their own place or another, by the same steps as an undo."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from shellguard.errors import NothingToDo, UsageError
from shellguard.model.phrases import bringing as say
from shellguard.model.plan import Ref
from shellguard.model.remark import Remark
from shellguard.operations.finding.past import Glimpse, Moment, Past, moment_of
from shellguard.operations.finding.recall import Recalled, recall
from shellguard.operations.report import Report, path_results
from shellguard.resources.context import Context
from shellguard.resources.files.scope import is_kernel_path
from shellguard.resources.files.verdicts import Options, kept
from shellguard.resources.scene import Scene
from shellguard.resources.sqlite import Sqlite, files_of
from shellguard.resources.table import kind_of
from shellguard.resources.units import Occupancy, by_unit, with_units
from shellguard.resources.whole import WholeFolder
from shellguard.restore import session
from shellguard.restore.planner import Planner
from shellguard.store.content.objects import Batch
from shellguard.store.records import Attempt, Change, Checkpoint
from shellguard.store.state import NOT_COUNTED, SQLITE, State, is_folder
from shellguard.system.paths import is_within, parents
from shellguard.system.text import printable, quoted, relative
from shellguard.system.times import short_time


class Wanted(NamedTuple):
    # As typed.
    paths: Sequence[str]
    # An id, for the state just before it, or a time. None is the newest saved version.
    at: int | str | None = None
    # Another place. A folder takes them in, as with `cp`.
    to: str | None = None

    @property
    def title(self) -> str:
        words = [*self.paths[:3], *["…"] * bool(self.paths[3:])]
        flags = (word for flag, value in (("--at", self.at), ("--to", self.to)) if value for word in (flag, str(value)))
        return " ".join(["restore", *map(quoted, (*words, *flags))])


def bring_back(context: Context, wanted: Wanted, record: Checkpoint, options: Options) -> Report:
    """`record` is the checkpoint that it is to become. The caller holds the lock on restoring."""
    # Collection must not take the content between reading its keys and restoring it.
    with context.store.in_use(), Batch(context.store.objects) as batch:
        past = Past(context.store.journal)
        moment = moment_of(past.journal, wanted.at)
        found = [_behind_link(past, recall(past, path, record.cwd, moment), moment) for path in wanted.paths]
        goals = _Goals(past, batch)
        for recalled, place in zip(found, _places(context, found, wanted.to, record.cwd), strict=True):
            goals.add(recalled, place)
        done, verdicts, _ = session.restore(context, record, goals.plan, options._replace(merge=False))
    acts = any(verdict.acts for verdict in verdicts.values())
    notes = [_origin(recalled, record.cwd) for recalled in found if acts]
    paths = path_results(verdicts, [])
    return Report(done and done.id, "undo", options.dry_run, (), paths, (), tuple(notes[:5]), is_of_versions=True)


def _behind_link(past: Past, recalled: Recalled, moment: Moment) -> Recalled:
    """Of a symlink that still points the same way, it is the file behind it that is wanted."""
    top, state = recalled.top, recalled.state
    if state and state.kind == "symlink" and os.path.islink(top) and os.readlink(top) == state.target:
        with suppress(NothingToDo):
            return recall(past, os.path.realpath(top), "/", moment)
    return recalled


def _places(context: Context, found: Sequence[Recalled], to: str | None, cwd: str) -> list[str]:
    if to is None:
        return [recalled.top for recalled in found]
    if not to or "\0" in to:
        raise UsageError("--to needs a path")
    place = os.path.realpath(os.path.join(cwd, to))
    is_container = bool(found[1:]) or to.endswith("/") or os.path.isdir(place)
    places = [os.path.join(place, os.path.basename(each.top)) if is_container else place for each in found]
    if len(set(places)) < len({recalled.top for recalled in found}):
        raise UsageError("two of the paths have the same name, and would land on each other", "restore them one by one")
    if any(is_within(each, context.store.home) for each in places):
        raise UsageError(f"{printable(to)} is inside the store", "choose another place")
    if is_kernel_path(place) or is_kernel_path(to):
        raise UsageError(f"{printable(to)} is no place for a file", "to print a version: shellguard cat PATH")
    return places


def _origin(recalled: Recalled, cwd: str) -> str:
    glimpse = max(recalled.glimpses.values(), key=lambda glimpse: glimpse.order)
    return f"{relative(recalled.top, cwd)} is as it was saved at {short_time(glimpse.time)}"


class _Goals:
    """What each path is to hold, with every unit taken from a single look at it."""

    def __init__(self, past: Past, batch: Batch) -> None:
        self._past, self._batch = past, batch
        self._changes: dict[str, Change] = {}
        self._refused: dict[Ref, Remark] = {}

    def add(self, recalled: Recalled, place: str) -> None:
        top = recalled.top
        glimpses = {place + path[len(top) :]: glimpse for path, glimpse in recalled.glimpses.items()}
        changes = {path: Change(path, glimpse.state, glimpse.state) for path, glimpse in glimpses.items()}
        changes = dict(_reachable(changes))
        changes |= {log: Change(log, None, None) for log in _logs_beside(changes) if log not in changes}
        for unit, members in by_unit(with_units(Scene(self._batch, changes), changes).values()).items():
            states = {path: change.before for path, change in members.items()}
            if unit is None:
                states = {path: state for path, state in states.items() if state}
            elif isinstance(whole := self._whole(unit, states, glimpses.get(unit.address), top, place), Remark):
                self._refused[unit], states = whole, {}
            else:
                states = whole
            for path, state in states.items():
                self._changes[path] = Change(path, state and _as_goal(state, is_copy=place != top), None, unit=unit)

    def _whole(
        self, unit: Ref, states: dict[str, State | None], root_glimpse: Glimpse | None, top: str, place: str
    ) -> dict[str, State | None] | Remark:
        kind, root = kind_of(unit), unit.address
        if user := Occupancy(self._batch.objects).of_unit(unit):
            return user
        if not is_within(root, place):
            return say.ONLY_WHOLE() if kind.is_indivisible else states
        names = files_of(root) if unit.kind == Sqlite.kind else [root]
        if os.path.isdir(root) and kind.is_at(Scene(self._batch, {}), root):
            # Inside a folder that is restored, a repository that is still there is not what was meant.
            return say.STILL_THERE() if root == place or kind.has_server else {}
        if root_glimpse is None:
            return say.NO_WHOLE_COPY()
        saved = self._past.alongside(root_glimpse, [top + name[len(place) :] for name in names])
        whole = {place + path[len(top) :]: state for path, state in saved.items()}
        is_sound = not isinstance(kind, WholeFolder) or kind.is_sound(root, whole)
        if (
            not is_sound
            or any(s.gap and s.kind != "socket" for s in whole.values())
            or not self._is_all_of_it(root_glimpse, whole, root)
        ):
            return say.NO_WHOLE_COPY()
        return {**dict.fromkeys(names), **whole}

    def _is_all_of_it(self, glimpse: Glimpse, whole: dict[str, State], root: str) -> bool:
        """A checkpoint that changed a few of a folder's files has no others."""
        if glimpse.snapshot or not is_folder(whole.get(root)):
            return True
        changes = {path: Change(path, state, None) for path, state in whole.items()}
        return with_units(Scene(self._batch, changes), changes)[root].unit is not None

    def plan(self, planner: Planner) -> list[Attempt]:
        """Each path counts as changed from its version to what it holds now, and that change is taken back."""
        now = planner.draft.state
        planner.take_back([c._replace(after=now(path, c.before)) for path, c in sorted(self._changes.items())])
        for unit, reason in self._refused.items():
            planner.verdicts[unit.address] = kept(reason, "")._replace(unit=unit)
        return []


def _reachable(changes: dict[str, Change]) -> Iterator[tuple[str, Change]]:
    """Leave out what a path held while it was a folder, if it is something else now."""
    files = {path for path, change in changes.items() if not is_folder(change.before)}
    return ((path, change) for path, change in changes.items() if files.isdisjoint(parents(path)))


def _logs_beside(changes: dict[str, Change]) -> Iterator[str]:
    """They must not stay beside an older database. They also give away a large one, which was saved unread."""
    for path, change in changes.items():
        if change.before and change.before.kind == "file" and change.before.lines in (SQLITE, NOT_COUNTED):
            yield from filter(os.path.lexists, files_of(path)[1:])


def _as_goal(state: State, *, is_copy: bool) -> State:
    """A copy must not become another name of the file that it is a copy of."""
    return state._replace(moved="", date_ns=None, links=1 if is_copy else state.links)
