"""What a scan has yet to do: folders to list and files to read. Paths are bytes, relative to the root.

While there is little to do, the order is of no account. Under pressure of time or room, it is that of their worth.
"""

import heapq
import time
from collections import Counter, defaultdict
from typing import NamedTuple

from shellguard.capture.worth import Rank, Worth
from shellguard.resources.files.reader import unpack

_FEW_FILES = 200
_MOST_WAITING = 25_000
# What it takes to record one path as late, and for the command's start to take note of it.
_SECONDS_PER_ROW = 30e-6
# However short the time, this many small uncommitted files are saved, and the folders on the way to them listed.
_GRACE = 250


class Task(NamedTuple):
    folder: bytes
    name: bytes
    stamp: bytes
    # The stamp in its row: empty if that is not to be trusted, and None without a row.
    old: bytes | None
    is_object: bool = False

    @property
    def path(self) -> bytes:
        return self.folder + b"/" + self.name if self.name else b""


class Agenda:
    def __init__(self, root: bytes, worth: Worth, deadline: float, *, may_search: bool) -> None:
        self._root, self._worth, self._deadline = root, worth, deadline
        now = time.monotonic()
        self._seconds = max(deadline - now, 0)
        self._hurry_at = now + self._seconds / 3
        may_search = may_search and self._seconds > 0
        self._grace: Counter[int] = Counter({Rank.EDITED: _GRACE, Rank.NEW: _GRACE} if may_search else {})
        worth.search_until(now + self._seconds * 0.6 if may_search else None)
        self.is_ranked = self.ran_out = False
        self._folders: list[tuple[int, int, int, Task, bool]] = []
        self._files: dict[int, list[Task]] = defaultdict(list)
        self._waiting = self._serial = 0
        # How many entries each top folder has brought, so that one huge folder does not starve the others.
        self._shares: Counter[bytes] = Counter()

    def add_folder(self, task: Task, is_known: bool) -> None:
        self._serial += 1
        rank, turn = Rank.UNTRACKED, 0
        if self.is_ranked:
            rank = self._worth.of_folder(self._root + task.path, is_known=is_known)
            # Elsewhere the newest goes first, which keeps the edge of what was not reached short.
            turn = self._shares[_top(task.path)] if rank == Rank.UNTRACKED else 0
        heapq.heappush(self._folders, (rank, turn, -self._serial, task, is_known))

    def note_listed(self, folder: bytes, entries: int) -> None:
        self._shares[_top(folder)] += entries

    def add_file(self, task: Task) -> None:
        rank = Rank.UNTRACKED
        if task.is_object:
            rank = Rank.GIT_OBJECT
        elif self.is_ranked:
            info = unpack(task.stamp)
            rank = self._worth.of_file(self._root + task.path, info.size, info.mtime_ns)
        self._files[rank].append(task)
        self._waiting += 1

    def rank_if_pressed(self, room: float) -> None:
        if self.is_ranked or not (self._waiting or self._folders):
            return
        if self._waiting <= _FEW_FILES and time.monotonic() < self._hurry_at:
            sizes = (unpack(task.stamp).size for task in self._files[Rank.UNTRACKED])
            if self._folders or sum(sizes) <= min(room, self._seconds * 10e6):
                return
        folders, files = self._folders, [task for tasks in self._files.values() for task in tasks]
        self.is_ranked, self._folders, self._files, self._waiting = True, [], defaultdict(list), 0
        for task in files:
            self.add_file(task)
        for *_, task, is_known in folders:
            self.add_folder(task, is_known)

    def next_folder(self) -> tuple[int, Task] | None:
        """None when files come first. Committed files can wait, so folders are listed ahead of them."""
        if not self._folders:
            return None
        rank = self._folders[0][0]
        if self.is_ranked and self._waiting:
            best = self._best_rank()
            if self.is_crowded() or (best <= rank and (best <= Rank.LOCAL or rank >= Rank.IGNORED)):
                return None
        return rank, heapq.heappop(self._folders)[3]

    def next_files(self) -> tuple[int, list[Task]]:
        """Some of the most precious. Of uncommitted work, the newest comes first."""
        if not self._waiting:
            return Rank.UNTRACKED, []
        tasks = self._files[rank := self._best_rank()]
        if self.is_ranked and rank <= Rank.NEW:
            tasks.sort(key=lambda task: unpack(task.stamp).mtime_ns, reverse=True)
        count = len(tasks) if rank <= Rank.NEW else 1000
        taken, self._files[rank] = tasks[:count], tasks[count:]
        self._waiting -= len(taken)
        return rank, taken

    def _best_rank(self) -> int:
        return min(rank for rank, tasks in self._files.items() if tasks)

    def is_crowded(self) -> bool:
        return self._waiting > min(_MOST_WAITING, 1000 + self._seconds / 8 / _SECONDS_PER_ROW)

    def is_late(self, unwritten: int) -> bool:
        """Whether the time that is left is needed to record what was done and what was not."""
        owed = (len(self._folders) + self._waiting + unwritten) * _SECONDS_PER_ROW
        self.ran_out = self.ran_out or time.monotonic() + min(owed, self._seconds / 3) > self._deadline
        return self.ran_out

    def has_grace(self, rank: int) -> bool:
        self._grace[rank] -= 1
        return self._grace[rank] >= 0

    def extend(self, seconds: float) -> None:
        self._deadline += seconds


def _top(path: bytes) -> bytes:
    return path[1:].partition(b"/")[0]
