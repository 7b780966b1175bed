"""The disk as it is, and as it will be once the steps planned so far are carried out. Nothing here writes."""

import os
import stat
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress

from shellguard.errors import MissingCopy
from shellguard.gitrepo.layout import has_object_name
from shellguard.resources.files.lines import MAX_TEXT_BYTES
from shellguard.resources.files.reader import describe, look, read_file, recognise, stamp_of
from shellguard.store.content.objects import LARGE_BYTES, Objects, blob_key, is_held
from shellguard.store.records import Change
from shellguard.store.state import State, count_lines, differs, is_folder, same, same_content, same_inode


class Draft:
    def __init__(self, objects: Objects, modes: Mapping[str, int]) -> None:
        """`modes` are the true ones of paths that have been opened for the while."""
        self.objects, self._modes = objects, modes
        # Content that is not in the store yet: merged text, and the values of packed refs.
        self.made: dict[str, bytes] = {}
        self.goals: dict[str, State | None] = {}
        self._on_disk: dict[str, State | None] = {"": State("folder")}
        self._planned_children: dict[str, set[str]] = defaultdict(set)
        # What is to be written into files with several names, which all of them will show, and through which names.
        self._shared: dict[tuple[int, int], State] = {}
        self._names: dict[tuple[int, int], set[str]] = defaultdict(set)
        # The folder that each moving thing is to be in, and the reverse.
        self._homes: dict[str, str] = {}
        self._arrivals: dict[str, set[str]] = defaultdict(set)

    def state(self, path: str, *like: State | None) -> State | None:
        """A file's bytes are looked at only if there are states to compare it with."""
        if path not in self._on_disk:
            self._on_disk[path] = self._look(path)
        found = self._on_disk[path]
        if found and found.gap == "metadata" and any(like):
            self._on_disk[path] = read = self._with_own_mode(path, self._identify(path, found, like))
            if read and (goal := self.goals.get(path)) and goal.gap == "metadata" and same_inode(goal, found):
                self.goals[path] = goal._replace(content=read.content, lines=read.lines, gap=read.gap)
        shared = self._shared.get((found.device, found.inode)) if found and self._shared else None
        if like and (planned := self.goals.get(path)) and is_held(planned.content):
            return self._comparable(planned, like)
        return self.goals.get(path, shared or self._on_disk[path])

    def _comparable(self, planned: State, like: tuple[State | None, ...]) -> State:
        """A held file has no hash. It is given one if an earlier command may have left just these bytes."""
        rivals = [s.content for s in like if s and s.size == planned.size and not same_content(s, planned)]
        if rivals and planned.size < LARGE_BYTES:
            with suppress(MissingCopy):
                if blob_key(data := self.objects.read(planned.content)) in rivals:
                    return self.make(planned, data)
        return planned

    def plan(self, path: str, state: State | None) -> None:
        self.state(path)
        self.goals[path] = state
        self._planned_children[path.rpartition("/")[0]].add(path)
        if (found := self._on_disk[path]) and found.links > 1 and not has_object_name(os.fsencode(path)):
            self._share(path, found, state)

    def _share(self, path: str, found: State, goal: State | None) -> None:
        inode = found.device, found.inode
        self._names[inode].add(path)
        if goal and goal.kind == "file" and not goal.gap and same_inode(goal, found):
            self._shared[inode] = goal
            self.goals.update({name: goal for name in self._names[inode] if same_inode(self.goals[name], found)})

    def stranded(self) -> Iterator[tuple[str, State]]:
        """Content meant for a file with several names, when every name that the plan knows is to leave that file."""
        for inode, goal in list(self._shared.items()):
            names = self._names[inode]
            found = self._on_disk[min(names)]
            is_reached = any(same_inode(self.goals[name], goal) for name in names)
            if found and found.links > len(names) and not is_reached and not same(found, goal):
                yield min(names), goal

    def steps(self) -> list[Change]:
        """From what is there to what should be, in path order."""
        steps = (Change(path, self._on_disk[path], self.goals[path]) for path in sorted(self.goals))
        return [step for step in map(_with_dates, steps) if differs(step.before, step.after)]

    def on_disk(self, path: str) -> State | None:
        self.state(path)
        return self._on_disk[path]

    def survives(self, path: str) -> bool:
        """Whether what is at a path now will still be there, if only with other content."""
        found, goal = self.on_disk(path), self.state(path)
        return bool(found and goal and found.kind == goal.kind)

    def rehome(self, homes: dict[str, str]) -> None:
        """Count some paths as lying in other folders than their own, because they are to move there."""
        self._homes, self._arrivals = homes, defaultdict(set)
        for path, folder in homes.items():
            self._arrivals[folder].add(path)

    def folder_of(self, path: str) -> str:
        return self._homes[path] if path in self._homes else path.rpartition("/")[0]

    def children(self, folder: str) -> Iterator[str]:
        """Raises OSError for a folder that cannot be listed."""
        self.state(folder)
        names = os.listdir(folder) if is_folder(self._on_disk[folder]) else []
        paths = {f"{folder}/{name}" for name in names} | self._planned_children.get(folder, set())
        paths = {path for path in paths if path not in self._homes} | self._arrivals.get(folder, set())
        return (path for path in sorted(paths) if self.state(path))

    def make(self, like: State, data: bytes) -> State:
        key = blob_key(data)
        self.made[key] = data
        return like._replace(content=key, size=len(data), lines=count_lines(data), gap="")

    def read(self, path: str, state: State) -> bytes:
        """Raises MissingCopy for content that is not to be had, or too long to be text."""
        if state.size > MAX_TEXT_BYTES:
            raise MissingCopy("it is too large to compare")
        return self.read_whole(path, state)

    def read_whole(self, path: str, state: State) -> bytes:
        if state.content in self.made:
            return self.made[state.content]
        if (found := self._on_disk.get(path)) and found.kind == "file" and found.content == state.content:
            try:
                with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                    return file.read()
            except OSError as error:
                raise MissingCopy("it cannot be read") from error
        if not state.content or state.gap:
            raise MissingCopy("it was not saved")
        return self.objects.read(state.content)

    def has_copy(self, path: str, state: State) -> bool:
        if state.kind != "file" or state.content in self.made:
            return True
        if not is_held(state.content):
            return self.objects.is_intact(state.content)
        if (held := look(self.objects.path(state.content))) is None:
            return False
        # A hard link has no hash, but writing to it shows in its time. git touches objects without changing them.
        is_written = held.st_ino == state.inode and held.st_mtime_ns != state.mtime_ns
        return held.st_size == state.size and (not is_written or has_object_name(os.fsencode(path)))

    def assume(self, path: str, state: State) -> None:
        """Take an absent path to hold something, as a ref does that git keeps packed."""
        if self.state(path) is None and path not in self.goals:
            self._on_disk[path] = state

    def deny(self, path: str) -> None:
        """Take a path to be absent, because what is found there goes by another spelling."""
        if path not in self.goals:
            self._on_disk[path] = None

    def _look(self, path: str) -> State | None:
        folder = path.rpartition("/")[0]
        if folder not in self._on_disk:
            self._on_disk[folder] = self._look(folder)
        if (above := self._on_disk[folder]) and above.kind == "unknown":
            return above
        try:
            # What lies behind a symlink is some other file, and this path is absent.
            info = look(path) if is_folder(self._on_disk[folder]) else None
        except OSError:
            return State("unknown", gap="unreadable")
        if info:
            state = describe(path, stamp_of(info), "metadata" if stat.S_ISREG(info.st_mode) else "")
            return self._with_own_mode(path, state)
        return None

    def _with_own_mode(self, path: str, state: State | None) -> State | None:
        return state._replace(mode=self._modes[path]) if state and path in self._modes else state

    def _identify(self, path: str, found: State, like: tuple[State | None, ...]) -> State | None:
        try:
            stamp = stamp_of(os.lstat(path))
        except OSError:
            return None
        if known := recognise(path, stamp, self.objects, list(like)):
            return known
        if found.size >= LARGE_BYTES and not any(s and s.content and s.size == found.size for s in like):
            return found
        return read_file(path, stamp, None)[0]


def _with_dates(step: Change) -> Change:
    before, after = step.before, step.after
    if before and after and after.date_ns is not None:
        return step._replace(before=before._replace(date_ns=before.mtime_ns))
    return step
