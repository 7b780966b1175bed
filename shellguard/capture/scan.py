"""Brings the rows of one snapshot root up to date with the disk. Paths are bytes, relative to the root."""

import os
import stat
import time
from collections.abc import Iterable
from typing import NamedTuple

from shellguard.capture.watch import Watcher
from shellguard.gitrepo.index import read_index
from shellguard.gitrepo.layout import is_object
from shellguard.gitrepo.locate import open_git_dir
from shellguard.resources.context import Context
from shellguard.resources.files.reader import STAMP_SIZE, describe, read_file, settled, stamp_of, unpack, without_links
from shellguard.resources.files.scope import is_cache, is_kernel_path, is_rebuildable
from shellguard.resources.files.targets import object_key
from shellguard.settings import MEGABYTE
from shellguard.store.content.objects import Batch, is_held
from shellguard.store.journal.trees import Row, Tree
from shellguard.store.state import State, decode, encode
from shellguard.system.progress import Ticker

# Rows are written in parts, which bounds memory and lets other writers in.
_ROWS_PER_WRITE = 25_000
_WORTH_SORTING = 200
# A row's stamp has its gap appended, so one comparison tells whether either has changed.
_LATE = b"late"


class _Unread(NamedTuple):
    folder: bytes
    name: bytes
    stamp: bytes
    has_row: bool
    is_object: bool


class Scan:
    def __init__(self, context: Context, tree: Tree, batch: Batch, watcher: Watcher | None, deadline: float) -> None:
        self._context, self._tree, self._batch, self._watcher = context, tree, batch, watcher
        self._root = os.fsencode(tree.snapshot.root)
        self._deadline = deadline
        self._excluded, self._store = context.excluded, os.fsencode(context.store.home)
        self._max_size = context.settings.max_file_size_mb * MEGABYTE
        self._room = min(context.cap / 2 - tree.bytes, context.room_for_extras())
        self._tick = Ticker(context.progress, "snapshot: looking at")
        self._unlisted: list[bytes] = []
        self._unread: list[_Unread] = []
        self._ended: list[tuple[bytes, bytes]] = []
        self._added: list[Row] = []
        self._restamped: list[Row] = []
        # After a command, what was late before it is of no use, and every known folder has to be seen.
        self.is_after = False
        # A new name for a file raises no event for its other names.
        self.met_new_link = False

    @property
    def limits(self) -> str:
        settings = self._context.settings
        return ascii((settings.max_file_size_mb, settings.max_total_size_mb, settings.exclude))

    def visit(self, paths: dict[bytes, bool]) -> None:
        """Look at some paths, and below those that map to True. `{b"": True}` is the whole tree."""
        is_open: dict[bytes, bool] = {}
        covered: set[bytes] = set()
        # A folder sorts before what it holds, so by a path's turn it is known whether its folder was listed whole.
        for path in sorted(paths):
            folder, _, name = path.rpartition(b"/")
            if path and not self._needs_visit(folder, covered, is_open):
                continue
            self._entry(folder, name, self._tree.stamps(folder, [name]), paths[path])
            if self._unlisted or not os.path.isdir(self._root + path):
                covered.add(path)
            self._descend()

    def relist(self, folders: Iterable[bytes]) -> None:
        """Look at every entry of some folders, without going further down than is new."""
        for folder in folders:
            if self._needs_visit(folder, set(), {}):
                self._list(folder, deep=False)
                self._descend()
                if self._ended or self._added or self._unread:
                    self.save()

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

    def _descend(self) -> None:
        while self._unlisted:
            self._list(self._unlisted.pop(), deep=True)

    def _list(self, folder: bytes, deep: bool) -> None:
        if self._watcher:
            self._watcher.watch(folder)
        known = self._tree.stamps(folder)
        try:
            names = os.listdir(self._root + folder)
        except (FileNotFoundError, NotADirectoryError):
            names = []
        except OSError:
            return
        for name in names:
            self._entry(folder, name, known, deep)
        for name in known.keys() - names:
            self._put(folder, name, True, None)

    def _entry(self, folder: bytes, name: bytes, known: dict[bytes, bytes | None], deep: bool) -> None:
        path = self._root + folder + b"/" + name if name else self._root
        try:
            info = os.lstat(path)
        except OSError as error:
            is_gone = isinstance(error, FileNotFoundError | NotADirectoryError)
            self._put(folder, name, name in known, None if is_gone else State("unknown", gap="unreadable"))
            return
        stamp, old, mode = stamp_of(info), known.get(name), info.st_mode
        gap = "excluded" if self._excluded and self._excluded(os.fsdecode(path)) else ""
        if stat.S_ISDIR(mode):
            if path != self._store:
                self._folder(folder, name, stamp, old, name in known, deep, gap)
            return
        if not gap and stat.S_ISREG(mode):
            immutable = b"/objects/" in path and is_object(path)
            if immutable:
                stamp = without_links(stamp)
            elif info.st_nlink > 1 and self._watcher and folder + b"/" + name not in self._watcher.always:
                self._watcher.always.add(folder + b"/" + name)
                self.met_new_link = True
            if stamp == old or (self.is_after and old == stamp + _LATE):
                return
            if immutable or info.st_size <= self._max_size:
                self._unread.append(_Unread(folder, name, stamp, name in known, immutable))
                return
            gap = "large"
        if old != stamp + gap.encode():
            self._put(folder, name, name in known, describe(path, stamp, gap), settled(stamp))

    def _folder(
        self, folder: bytes, name: bytes, stamp: bytes, old: bytes | None, has_row: bool, deep: bool, gap: str
    ) -> None:
        self._tick()
        relative = folder + b"/" + name if name else b""
        path = os.fsdecode(self._root + relative)
        was_open = old is not None and _is_open(old) and unpack(old).inode == unpack(stamp).inode
        if not gap and name and is_rebuildable(path):
            gap = "rebuildable"
        elif not gap and (is_kernel_path(path) or not os.access(path, os.R_OK | os.X_OK)):
            gap = "unreadable"
        elif not gap and (deep or not was_open):
            was_late = old is not None and old[STAMP_SIZE:] == _LATE
            is_late = time.monotonic() > self._deadline
            if was_late or (is_late and not was_open) if self.is_after else is_late:
                gap = "late"
            else:
                self._unlisted.append(relative)
        if gap and self._watcher and not is_cache(path):
            self._watcher.always.add(relative)
        if old != stamp + gap.encode():
            self._put(folder, name, has_row, describe(path, stamp, gap), stamp)

    def _put(self, folder: bytes, name: bytes, has_row: bool, state: State | None, stamp: bytes | None = None) -> None:
        text = encode(state)
        row = None
        if state and text:
            row = Row(folder, name, text, stamp + state.gap.encode() if stamp and state.gap else stamp, bool(state.gap))
            if state.gap == "late" and self._watcher:
                self._watcher.late[folder + b"/" + name if name else b""] = None
        old = self._tree.state(folder, name) if has_row else None
        if row and old == text:
            self._restamped.append(row)
            return
        if old:
            self._end(folder, name, old)
            # Rows below a late folder stay, masked by its gap, so that the next scan need not read them again.
            if " folder " in old and not (state and state.kind == "folder" and state.gap in ("", "late")):
                for entry in self._tree.below(folder + b"/" + name if name else b""):
                    self._end(*entry)
        if row:
            self._added.append(row)
            self._count(state, 1)

    def _end(self, folder: bytes, name: bytes, text: str) -> None:
        self._ended.append((folder, name))
        self._count(decode(text), -1)

    def _count(self, state: State | None, sign: int) -> None:
        if state and state.content and not is_held(state.content):
            self._tree.bytes += sign * state.size
            self._room -= sign * state.size

    def save(self) -> None:
        """Read the files that changed, as far as time and room allow, and record everything."""
        unread, self._unread = self._unread, []
        if len(unread) > _WORTH_SORTING:
            self._most_precious_first(unread)
        tick = Ticker(self._context.progress, "snapshot: saving", len(unread))
        unread.reverse()
        while unread:
            tick()
            folder, name, stamp, has_row, immutable = entry = unread.pop()
            state, trusted = self._read(self._root + folder + b"/" + name, entry)
            self._put(folder, name, has_row, state, stamp if immutable or (state and state.gap) else trusted)
            if len(self._added) >= _ROWS_PER_WRITE:
                self._write()
        self._write()

    def _read(self, path: bytes, entry: _Unread) -> tuple[State | None, bytes | None]:
        stamp = entry.stamp
        if time.monotonic() > self._deadline:
            return describe(path, stamp, "late"), None
        if entry.is_object:
            if key := self._batch.hold(path, object_key(path, stamp)):
                return describe(path, stamp, "", key), None
        elif self._watcher and self._watcher.late:
            self._watcher.late.pop(entry.folder + b"/" + entry.name, None)
        if self._room < 1 << 32 and unpack(stamp).size > self._room + self._size_of_row(entry):
            return describe(path, stamp, "space"), None
        return read_file(path, stamp, self._batch)

    def _size_of_row(self, entry: _Unread) -> int:
        old = decode(self._tree.state(entry.folder, entry.name)) if entry.has_row else None
        return old.size if old and old.content else 0

    def _most_precious_first(self, unread: list[_Unread]) -> None:
        """What git could not bring back comes first, then its objects, then files that it has, small before big."""
        repository = open_git_dir(os.fsdecode(self._root) + "/.git")
        entries = read_index(repository.git_dir) if repository else ()
        committed = {hash((b"/" + entry.path, entry.size, entry.mtime)) for entry in entries}

        def rank(entry: _Unread) -> int:
            info = unpack(entry.stamp)
            is_clean = hash((entry.folder + b"/" + entry.name, info.size, info.mtime_ns // 10**9)) in committed
            return 2 if entry.is_object else (3 if is_clean else 0) + (info.size > MEGABYTE)

        unread.sort(key=rank)

    def _write(self) -> None:
        self._batch.commit()
        self._tree.write(self._ended, self._added, self._restamped, self.limits)
        self._ended, self._added, self._restamped = [], [], []


def _is_open(stamp: bytes | None) -> bool:
    """Whether a row is a folder whose entries are recorded."""
    return stamp is not None and len(stamp) == STAMP_SIZE and stat.S_ISDIR(unpack(stamp).mode)
