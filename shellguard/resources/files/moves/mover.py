"""Carries out the moves of a restore, all or none, before its other steps. It only renames, so it destroys nothing."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import NamedTuple

from shellguard.model.phrases import moving
from shellguard.model.remark import Remark
from shellguard.resources.files.durable import synced
from shellguard.resources.files.moves.whereabouts import (
    Whereabouts,
    ends_of,
    moves_in,
    nearest,
    regrouped,
    scratch_names,
    tangles,
    with_moves,
)
from shellguard.resources.files.reader import look
from shellguard.store import disk
from shellguard.store.content.objects import is_blob
from shellguard.store.records import Change
from shellguard.store.state import State, is_folder
from shellguard.system.paths import parents
from shellguard.system.volumes import is_spelt_so


class _Rename(NamedTuple):
    source: str
    destination: str
    thing: State


class Mover:
    """All follows from the restore's record, and a rename that is done is passed over, so it can be run again."""

    def __init__(self, checkpoint_id: int, record: Sequence[Change]) -> None:
        self._record, self._moves = record, moves_in(record)
        self._things = {change.path: change.before for change in record if self._moves and change.before}
        self._scratch = scratch_names(checkpoint_id)
        self._where = Whereabouts(self._moves | self._out_of_the_way())
        # The folders that had to be made for something to move into.
        self._made: list[str] = []
        self.failures: dict[str, Remark] = {}

    def _out_of_the_way(self) -> dict[str, str]:
        """What stands where something is to arrive gets a scratch name, under which a later step removes it."""
        where = Whereabouts().before(self._moves, self._scratch)
        aside = {name: place for name, place in where.places.items() if name in self._things}
        needed = {folder for destination in self._moves.values() for folder in parents(destination)}
        for name, state in self._things.items():
            if not is_folder(state) and name not in aside and where.place(name) in needed:
                aside[name] = f"{os.path.dirname(where.place(name))}/{next(self._scratch)}"
        return aside

    def run(self) -> Sequence[Change]:
        """Gives the steps that are left, each at the place that its thing has now."""
        if not self._moves:
            return self._record
        renames = list(self._renames())
        with synced([Change(path, rename.thing, None) for rename in renames for path in rename[:2]]):
            try:
                self._rename_all(renames)
            except OSError as error:
                return self._give_up(renames, moving.FAILED(why=error.strerror or "it changed during the restore"))
        steps = regrouped(self._record, self._where.place, str)
        for path in self._made:
            if (step := steps.get(path)) and step.after:
                steps[path] = step._replace(before=step.after._replace(mode=0o700))
        return [self._freshened(step) for _, step in sorted(steps.items()) if step.before != step.after]

    def _freshened(self, step: Change) -> Change:
        """What a move had overwritten gets the present time like any overwritten file, so that `make` notices."""
        goal = step.after
        if step.before or step.path not in self._moves or not goal or not is_blob(goal.content):
            return step
        return step._replace(after=goal._replace(mtime_ns=time.time_ns()))

    def _renames(self) -> Iterator[_Rename]:
        """Moves that get in each other's way first go to scratch names, from the inside out."""
        moves, lifted = self._where.places, {}
        for group in tangles(moves):
            if len(group) == 1 and not any(nearest(os.path.dirname(end), ends_of(group)) for end in ends_of(group)):
                continue
            for source in sorted(group, reverse=True):
                top = next((folder for folder in reversed(list(parents(source))) if folder in group), source)
                lifted[source] = f"{os.path.dirname(top)}/{next(self._scratch)}"
                yield _Rename(source, lifted[source], self._things[source])
        for source in sorted(moves, key=moves.__getitem__):
            yield _Rename(lifted.get(source, source), moves[source], self._things[source])

    def _rename_all(self, renames: list[_Rename]) -> None:
        for source, destination, thing in renames:
            if _holds(source, thing):
                self._make_folder(os.path.dirname(destination))
                _rename(source, destination)
        if not all(_holds(place, self._things[name]) for name, place in self._where.places.items()):
            raise OSError

    def _make_folder(self, folder: str) -> None:
        for path in reversed([folder, *parents(folder)]) if not os.path.isdir(folder) else ():
            if not look(path):
                os.mkdir(path, 0o700)
                self._made.append(path)

    def _give_up(self, renames: list[_Rename], reason: Remark) -> list[Change]:
        for source, destination, thing in reversed(renames):
            with suppress(OSError):
                if _holds(destination, thing):
                    _rename(destination, source)
            for folder in parents(destination):
                if folder in self._made:
                    disk.remove_empty_folder(folder)
        ends = ends_of(self._moves)
        above = {folder for end in ends for folder in parents(end)}
        self.failures = {c.path: reason for c in self._record if c.path in above or nearest(c.path, ends)}
        self._moves, self._where = {}, Whereabouts()
        return [change for change in self._record if change.path not in self.failures]

    def name(self, place: str) -> str:
        """What to call a step's path in a report. Nobody knows the scratch names."""
        aside = nearest(place, {end for name, end in self._where.places.items() if name not in self._moves})
        return self._where.name_or_place(place) if aside else place

    def recorded(self, done: list[Change]) -> list[Change]:
        """The moves and the steps that succeeded, as the journal keeps them."""
        if not self._moves:
            return done
        intended = regrouped(self._record, self._where.place, str)
        steps = {place: intended[place]._replace(after=intended[place].before) for place in self._moves.values()}
        steps |= {step.path: step._replace(before=intended[step.path].before) for step in done}
        return with_moves(regrouped(steps.values(), self._where.name_or_place, str).values(), self._moves)


def _holds(path: str, thing: State) -> bool:
    with suppress(OSError):
        return os.lstat(path).st_ino == thing.inode
    return False


def _rename(source: str, destination: str) -> None:
    """Never over something else, and never through a symlink."""
    folders = [os.path.dirname(source), os.path.dirname(destination)]
    if (look(destination) and is_spelt_so(destination)) or any(os.path.realpath(path) != path for path in folders):
        raise OSError
    try:
        disk.rename(source, destination)
    except PermissionError:
        # A folder that changes its parent is written to itself.
        with ExitStack() as stack:
            for path in (*folders, source):
                if os.path.isdir(path) and not os.path.islink(path) and not os.access(path, os.W_OK):
                    stack.callback(os.close, descriptor := os.open(path, os.O_RDONLY))
                    stack.callback(os.chmod, descriptor, mode := os.fstat(descriptor).st_mode & 0o7777)
                    os.chmod(descriptor, mode | 0o700)
            disk.rename(source, destination)
