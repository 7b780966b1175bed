"""Brings the rows of one snapshot root up to date with the disk. Paths are bytes, relative to the root.

A folder is recorded as open only once every entry of it has a row. One that time did not reach is a single late row.
"""

import os
import stat
import time
from collections.abc import Iterable
from typing import Literal

from shellguard.capture.agenda import Agenda, Task
from shellguard.capture.generation import ROWS_PER_WRITE, Generation
from shellguard.capture.recorder import Recorder
from shellguard.capture.watch import Watcher
from shellguard.capture.worth import Rank, Worth
from shellguard.gitrepo.layout import is_object
from shellguard.resources.context import Context
from shellguard.resources.files.reader import STAMP_SIZE, settled, stamp_of, unpack, without_links
from shellguard.resources.files.scope import is_cache, is_kernel_path, is_rebuildable
from shellguard.settings import MEGABYTE
from shellguard.store.content.objects import Batch
from shellguard.store.journal.trees import Tree
from shellguard.store.state import State
from shellguard.system.progress import Ticker

Occasion = Literal["before", "after", "background"]

_LATE = b"late"
# A long listing stops this often to read files, or to give up.
_ENTRIES_PER_STEP = 2000
# A folder that holds uncommitted work is listed to its end, however late, unless it is longer than this.
_LONGEST_FINISHED = 50_000


class Scan:
    def __init__(
        self, context: Context, tree: Tree, batch: Batch, watcher: Watcher | None, deadline: float, occasion: Occasion
    ) -> None:
        self._tree, self._watcher = tree, watcher
        self._root = os.fsencode(tree.snapshot.root)
        self._excluded, self._store = context.excluded, os.fsencode(context.store.home)
        self._max_size = context.settings.max_file_size_mb * MEGABYTE
        # After a command, what was late before it is of no use, and every known folder has to be seen.
        self._is_after, self._in_background = occasion == "after", occasion == "background"
        self.worth = (watcher and watcher.worth) or Worth(self._root, context.env)
        self.rows = Generation(context, tree, batch)
        self._agenda = Agenda(self._root, self.worth, deadline, may_search=occasion == "before")
        self._tick = Ticker(context.progress, "snapshot: saving")
        self._record = Recorder(self.rows, watcher, self.worth, deadline)
        # A new name for a file raises no event for its other names.
        self.met_new_link = False

    def visit(self, paths: dict[bytes, bool]) -> None:
        """Record some paths, and what is below those that map to True. `{b"": True}` is the whole tree."""
        is_open: dict[bytes, bool] = {}
        covered: set[bytes] = set()
        # A folder sorts before what it holds, so by a path's turn it is known whether its folder is listed whole.
        for path in sorted(paths):
            folder, _, name = path.rpartition(b"/")
            if path and not self._needs_visit(folder, covered, is_open):
                continue
            if not self._entry(folder, name, self._tree.stamps(folder, [name]), paths[path]):
                covered.add(path)
        self._work()

    def relist(self, folders: Iterable[bytes]) -> None:
        """Look at every entry of some folders, without going further down than is new."""
        for folder in folders:
            if self._needs_visit(folder, set(), {}):
                self._list(folder, deep=False, longest=float("inf"))
                self._work()

    def _needs_visit(self, folder: bytes, covered: set[bytes], is_open: dict[bytes, bool]) -> bool:
        """Whether a folder's entries have rows that this scan has not dealt with already."""
        chain = []
        while folder not in is_open:
            chain.append(folder)
            if not folder:
                break
            folder = folder.rpartition(b"/")[0]
        result = is_open.get(folder, True)
        for path in reversed(chain):
            parent, _, name = path.rpartition(b"/")
            result = result and path not in covered and _is_open(self._tree.stamps(parent, [name]).get(name))
            is_open[path] = result = result and not os.path.islink(self._root + path)
        return result

    def _work(self) -> None:
        """List and read as far as time and room allow, and record everything."""
        while True:
            self._agenda.rank_if_pressed(self.rows.room)
            if folder := self._agenda.next_folder():
                self._open(*folder)
            elif not self._read_some():
                return self.rows.write()
            if self.rows.unwritten >= ROWS_PER_WRITE:
                self.rows.write()

    def _entry(self, folder: bytes, name: bytes, known: dict[bytes, bytes | None], deep: bool) -> bool:
        """Returns whether it is a folder whose entries keep their rows without being listed."""
        path = self._root + folder + b"/" + name if name else self._root
        try:
            info = os.lstat(path)
        except OSError as error:
            is_gone = isinstance(error, FileNotFoundError | NotADirectoryError)
            self.rows.put(folder, name, name in known, None if is_gone else State("unknown", gap="unreadable"))
            return False
        stamp, old, mode = stamp_of(info), known.get(name) or (b"" if name in known else None), info.st_mode
        gap = "excluded" if self._excluded and self._excluded(os.fsdecode(path)) else ""
        if stat.S_ISDIR(mode):
            return path != self._store and self._folder(Task(folder, name, stamp, old), deep, gap)
        if gap or not stat.S_ISREG(mode):
            self._record.describe(Task(folder, name, stamp, old), gap, settled(stamp))
        elif b"/objects/" in path and is_object(path):
            if (stamp := without_links(stamp)) != old:
                self._changed_file(Task(folder, name, stamp, old, is_object=True))
        else:
            if info.st_nlink > 1 and self._watcher:
                self._watch_link(self._watcher, folder + b"/" + name)
            if stamp != old:
                self._changed_file(Task(folder, name, stamp, old))
        return False

    def _watch_link(self, watcher: Watcher, path: bytes) -> None:
        self.met_new_link |= path not in watcher.always
        watcher.always.add(path)

    def _changed_file(self, task: Task) -> None:
        if self._is_after and task.old == task.stamp + _LATE:
            self._record.put_off(task, Rank.UNSEARCHED)
        elif task.is_object or unpack(task.stamp).size <= self._max_size:
            self._agenda.add_file(task)
        else:
            self._record.describe(task, "large", settled(task.stamp))

    def _folder(self, task: Task, deep: bool, gap: str) -> bool:
        path, was_open = os.fsdecode(self._root + task.path), _was_open(task)
        if not gap and task.name and is_rebuildable(path):
            gap = "rebuildable"
        elif not gap and (is_kernel_path(path) or not os.access(path, os.R_OK | os.X_OK)):
            gap = "unreadable"
        if gap:
            if self._watcher and not is_cache(path):
                self._watcher.always.add(task.path)
        elif self._is_after and task.old and task.old[STAMP_SIZE:] == _LATE:
            self._record.put_off(task, None)
            return False
        elif deep or not was_open:
            self._agenda.add_folder(task, is_known=was_open)
            return False
        self._record.describe(task, gap, task.stamp)
        return not gap

    def _open(self, rank: int, task: Task) -> None:
        was_open = _was_open(task)
        if rank >= Rank.COMMITTED and not was_open and self._record.is_full():
            return self._record.describe(task, "space", task.stamp)
        if self._is_after and was_open:
            longest = float("inf")
        elif not self._is_late() or self._agenda.has_grace(rank):
            longest = _LONGEST_FINISHED if rank <= Rank.NEW or not task.name else 0
        else:
            return self._record.put_off(task, None)
        if self._list(task.path, deep=True, longest=longest):
            return self._record.describe(task, "", task.stamp)
        return self._record.put_off(task, None)

    def _list(self, folder: bytes, deep: bool, longest: float) -> bool:
        """Returns whether it got to the end. A folder of more than `longest` entries is given up when time is out."""
        if self._watcher:
            self._watcher.watch(folder)
            self._watcher.late.pop(folder, None)
        started = time.monotonic()
        try:
            names = os.listdir(self._root + folder)
        except (FileNotFoundError, NotADirectoryError):
            names = []
        except OSError:
            return True
        known = self._tree.stamps(folder)
        self._agenda.note_listed(folder, len(names))
        if len(names) > _ENTRIES_PER_STEP:
            # What is still to be saved comes first, so that each attempt gets further.
            names.sort(key=lambda name: _is_settled(known.get(name)))
            self._agenda.extend(2 * (time.monotonic() - started) if self._in_background else 0)
        for start in range(0, len(names), _ENTRIES_PER_STEP):
            if start and not self._pause(len(names) <= longest, _is_settled(known.get(names[start]))):
                return False
            for name in names[start : start + _ENTRIES_PER_STEP]:
                self._entry(folder, name, known, deep)
        for name in known.keys() - names:
            self.rows.put(folder, name, True, None)
        return True

    def _pause(self, must_finish: bool, only_checks_remain: bool) -> bool:
        """Between two steps of a long listing. Returns whether to go on."""
        self._agenda.rank_if_pressed(self.rows.room)
        while self._agenda.is_crowded() and (self._is_after or not self._is_late()):
            self._read_some()
        return must_finish or (only_checks_remain and self._in_background) or not self._is_late()

    def _read_some(self) -> bool:
        rank, tasks = self._agenda.next_files()
        for task in tasks:
            self._tick()
            if self._is_late() and not self._agenda.has_grace(rank):
                self._record.put_off(task, rank)
            else:
                self._record.read(task, rank)
        if self.rows.unwritten >= ROWS_PER_WRITE:
            self.rows.write()
        return bool(tasks)

    def _is_late(self) -> bool:
        return self._agenda.is_late(self.rows.unwritten)

    def catch_up(self, watcher: Watcher, at_once: int) -> bool:
        """Take up the most precious of what was late. Returns whether there is more, and time for it."""

        def rank(path: bytes) -> int:
            known = watcher.late[path]
            return self.worth.of_folder(self._root + path) if known is None else known

        paths = dict.fromkeys(sorted(watcher.late, key=rank)[:at_once], True)
        for path in paths:
            del watcher.late[path]
        self.visit(paths)
        return bool(watcher.late) and not self._agenda.ran_out


def _is_open(stamp: bytes | None) -> bool:
    """Whether a row is a folder whose entries are recorded."""
    return stamp is not None and len(stamp) == STAMP_SIZE and stat.S_ISDIR(unpack(stamp).mode)


def _was_open(task: Task) -> bool:
    return _is_open(task.old) and unpack(task.old or b"").inode == unpack(task.stamp).inode


def _is_settled(stamp: bytes | None) -> bool:
    return stamp is not None and stamp[STAMP_SIZE:] != _LATE
