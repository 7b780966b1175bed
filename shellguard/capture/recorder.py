"""Gives one path its row in a snapshot: with a copy where there is room, else with the reason that it has none."""

import os
from functools import cached_property

from shellguard.capture.agenda import Task
from shellguard.capture.generation import Generation
from shellguard.capture.watch import Watcher
from shellguard.capture.worth import Rank, Worth
from shellguard.resources.files.reader import describe, read_file, unpack
from shellguard.resources.files.targets import object_key
from shellguard.settings import MEGABYTE
from shellguard.store.state import State

# Past this many gaps, folders for which there is no room are left out whole, and no longer file by file.
_MANY_GAPS = 5000


class Recorder:
    def __init__(self, rows: Generation, watcher: Watcher | None, worth: Worth, deadline: float) -> None:
        self._rows, self._watcher, self._worth, self._deadline = rows, watcher, worth, deadline
        self._root = os.fsencode(rows.tree.snapshot.root)
        self._left_for_space = 0

    def read(self, task: Task, rank: int) -> None:
        folder, name, stamp, old, immutable = task
        path, has_row = self._root + folder + b"/" + name, old is not None
        if self._watcher and self._watcher.late:
            self._watcher.late.pop(task.path, None)
        if immutable and (key := self._rows.batch.hold(path, object_key(path, stamp))):
            return self._rows.put(folder, name, has_row, describe(path, stamp, "", key), stamp)
        if not self._rows.has_room(size := unpack(stamp).size, folder, name, has_row):
            self._rows.make_room(size, rank, self._rank_as_spare, self._deadline)
            if not self._rows.has_room(size, folder, name, has_row):
                self._left_for_space += 1
                return self.describe(task, "space", stamp)
        state, trusted = read_file(path, stamp, self._rows.batch)
        return self._rows.put(folder, name, has_row, state, stamp if immutable or (state and state.gap) else trusted)

    def _rank_as_spare(self, path: bytes, state: State) -> int | None:
        rank = self._worth.of_file(self._root + path, state.size, state.mtime_ns)
        return rank if rank >= Rank.COMMITTED else None

    def describe(self, task: Task, gap: str, trusted: bytes | None) -> None:
        """Record a path whose bytes are not read."""
        if task.old != task.stamp + gap.encode():
            state = describe(self._root + task.path, task.stamp, gap)
            self._rows.put(task.folder, task.name, task.old is not None, state, trusted)

    def put_off(self, task: Task, rank: int | None) -> None:
        """Record a path as late. A folder has no rank yet."""
        self.describe(task, "late", task.stamp)
        if self._watcher:
            self._watcher.late[task.path] = rank

    def is_full(self) -> bool:
        is_short = self._left_for_space or self._rows.room < MEGABYTE
        return bool(is_short) and self._left_for_space + self._earlier_gaps > _MANY_GAPS

    @cached_property
    def _earlier_gaps(self) -> int:
        return self._rows.tree.count_gaps("space")
