"""Carries out planned steps on the user's disk. Each file is replaced atomically, where hard links allow."""

import errno
import os
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from shellguard.errors import MissingCopy
from shellguard.gitrepo.layout import has_object_name
from shellguard.model.phrases import restoring
from shellguard.model.remark import Remark
from shellguard.resources.files.attributes import set_attributes
from shellguard.resources.files.durable import are_few, synced
from shellguard.resources.files.reader import look
from shellguard.resources.files.relinking import LinkFinder
from shellguard.resources.files.steps import can_be_swapped, changes_content, is_in_place, removed_last
from shellguard.store import Store, disk
from shellguard.store.content.objects import LARGE_BYTES, is_blob, is_held
from shellguard.store.records import Change, Checkpoint
from shellguard.store.state import State, is_folder
from shellguard.system.progress import Progress, Ticker

_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL


class _Overtaken(Exception):
    """Somebody changed the path between the plan and now."""


def scratch_name(checkpoint_id: int) -> str:
    """Known in advance, so that whoever finishes a restore that was cut off can clear it away."""
    return f".shellguard-{checkpoint_id}.tmp"


def _group(goal: State) -> tuple[object, ...]:
    """What the names of one file share. The inode is not enough: numbers are reused, and files change."""
    return goal.device, goal.inode, goal.content, goal.mode


class Applier:
    def __init__(
        self, store: Store, record: Checkpoint, steps: Sequence[Change], progress: Progress, *, returns: bool = False
    ) -> None:
        """With `returns`, a held file goes back by its link, and the caller has to let go of what is `returned`."""
        self._returns, self.returned = returns, set[str]()
        self._objects, self._steps, self._scratch = store.objects, steps, scratch_name(record.id)
        self._tick = Ticker(progress, "restoring", len(steps))
        self._syncs_each = are_few(steps)
        # Folders that had to be made writable, with the mode to give back.
        self._opened: dict[str, int] = {}
        # The first name that was put in place, of each group of hard links.
        self._first_names: dict[tuple[object, ...], str] = {}
        # The time and size that we gave to files rewritten in place, which their other names now show too.
        self._rewritten: dict[tuple[int, int], tuple[int, int]] = {}
        # The last name of a file to go had one link, and still belongs with those that went before it.
        goals = [step.after for step in steps if step.after]
        groups = {_group(goal) for goal in goals if goal.links > 1}
        self._names = Counter(group for group in map(_group, goals if groups else ()) if group in groups)
        changing = {step.path for step in steps if changes_content(step)}
        self._finder = LinkFinder(store, min(record.undid, default=record.id), changing)
        # Steps that were not carried out, and steps that were but for a detail, each with the reason.
        self.failures: dict[str, Remark] = {}
        self.remarks: dict[str, Remark] = {}

    def run(self) -> None:
        with synced(self._steps):
            self._remove_and_put()
            for step in reversed(self._steps):
                if is_folder(step.after):
                    self._attempt(self._finish_folder, step)

    def _remove_and_put(self) -> None:
        try:
            last = removed_last(self._steps)
            for step in reversed(self._steps):
                is_removal = step.before and (step.after is None or is_folder(step.before) != is_folder(step.after))
                if is_removal and step.path not in last:
                    self._attempt(self._remove, step)
            # Files that keep their inode come first, so that other names can be linked to them afterwards.
            placed = (step for step in self._steps if step.after)
            for step in sorted(placed, key=lambda step: changes_content(step) and not is_in_place(step)):
                self._tick()
                self._attempt(self._put, step)
            for step in (step for step in reversed(self._steps) if last and step.path in last):
                if last[step.path] in self.failures:
                    self.failures[step.path] = self.failures[last[step.path]]
                self._attempt(self._remove, step)
        finally:
            for folder, mode in self._opened.items():
                with suppress(OSError):
                    os.chmod(folder, mode)

    def carried_out(self) -> list[Change]:
        """The steps that succeeded. Where hard links matter, each has the inode that it really got."""
        done = (step for step in self._steps if step.path not in self.failures)
        return [_as_linked(step) if self._has_links(step) else step for step in done]

    def _has_links(self, step: Change) -> bool:
        path, before, after = step[:3]
        is_linked = after and ((self._names and _group(after) in self._names) or (before and before.links > 1))
        return bool(is_linked) and not has_object_name(os.fsencode(path))

    def _attempt(self, action: Callable[[Change], None], step: Change) -> None:
        folder = step.path.rpartition("/")[0]
        if folder in self.failures and step.after:
            self.failures.setdefault(step.path, self.failures[folder])
        if step.path in self.failures:
            return
        try:
            try:
                action(step)
            except PermissionError:
                if not self._open_up(folder or "/"):
                    raise
                action(step)
        except _Overtaken:
            self.failures[step.path] = restoring.OVERTAKEN()
        except MissingCopy as error:
            self.failures[step.path] = restoring.COPY_UNREADABLE(why=error.message)
        except OSError as error:
            self.failures[step.path] = restoring.UNWRITABLE(why=error.strerror)

    def _open_up(self, folder: str) -> bool:
        with suppress(OSError):
            mode = os.lstat(folder).st_mode & 0o7777
            if mode & 0o700 != 0o700:
                os.chmod(folder, mode | 0o700)
                self._opened[folder] = mode
                return True
        return False

    def _remove(self, step: Change) -> None:
        if is_folder(step.before):
            os.rmdir(step.path)
            self._opened.pop(step.path, None)
        elif _expect(step.path, step.before):
            os.unlink(step.path)

    def _put(self, step: Change) -> None:
        path, before, goal = step[:3]
        assert goal is not None
        if is_folder(before) != is_folder(goal):
            before = None
        if goal.kind == "folder":
            if before is None:
                os.mkdir(path, 0o700)
            elif before.mode & 0o700 != 0o700:
                os.chmod(path, before.mode | 0o700)
        elif is_in_place(step) and _group(goal) in self._first_names:
            return
        elif before and not changes_content(step) and _expect(path, before):
            self._set_attributes(path, path, goal)
        elif is_in_place(step):
            self._overwrite(path, before, goal)
        elif before or _is_compared_by_meaning(step) or not self._link_back(path, goal):
            self._replace(path, before, goal)
        if self._names and _group(goal) in self._names:
            self._first_names.setdefault(_group(goal), path)

    def _replace(self, path: str, before: State | None, goal: State) -> None:
        if before and (ours := self._rewritten.get((before.device, before.inode))):
            before = before._replace(mtime_ns=ours[0], size=ours[1])
        try:
            self._swap(path, before, goal)
        except OSError as error:
            if not (_can_only_be_rewritten(path, error) and _may_rewrite(before, goal)):
                raise
            self._overwrite(path, before, goal)

    def _swap(self, path: str, before: State | None, goal: State) -> None:
        scratch = f"{path.rpartition('/')[0]}/{self._scratch}"
        try:
            self._create(scratch, path, goal, is_new=before is None)
            _expect(path, before)
            disk.rename(scratch, path)
        except BaseException:
            with suppress(OSError):
                os.unlink(scratch)
            raise

    def _create(self, scratch: str, path: str, goal: State, is_new: bool) -> None:
        for source in self._link_sources(path, goal):
            with suppress(OSError):
                disk.link(source, scratch)
                return
        if goal.kind == "file":
            descriptor = os.open(scratch, _NEW_FILE, 0o600)
            try:
                self._fill(descriptor, path, goal, is_new)
            finally:
                os.close(descriptor)
            return
        if goal.kind == "symlink":
            os.symlink(goal.target, scratch)
        else:
            os.mkfifo(scratch, 0o600)
        self._set_attributes(scratch, path, goal)
        os.utime(scratch, ns=(time.time_ns(), goal.mtime_ns), follow_symlinks=False)

    def _link_back(self, path: str, goal: State) -> bool:
        """A link appears whole and replaces nothing, so it needs no scratch name."""
        if not (self._returns and is_held(goal.content)) or goal.links > 1 or has_object_name(os.fsencode(path)):
            return False
        held = self._objects.path(goal.content)
        try:
            info = os.lstat(held)
            if (info.st_ino, info.st_nlink) != (goal.inode, 1):
                return False
            self._set_attributes(held, path, goal, info)
            disk.link(held, path)
        except OSError:
            return False
        self.returned.add(goal.content)
        return True

    def _link_sources(self, path: str, goal: State) -> Iterator[str]:
        if is_held(goal.content) and has_object_name(os.fsencode(path)):
            yield self._objects.path(goal.content)
        elif not self._names:
            return
        elif _group(goal) in self._first_names:
            yield self._first_names[_group(goal)]
        elif goal.links > self._names[_group(goal)] > 0 and (survivor := self._finder.find(path, goal)):
            yield survivor

    def _overwrite(self, path: str, before: State | None, goal: State) -> None:
        _expect(path, before)
        if before and not os.access(path, os.W_OK):
            os.chmod(path, before.mode | 0o200)
        descriptor = os.open(path, os.O_WRONLY | os.O_NOFOLLOW | os.O_TRUNC)
        try:
            self._fill(descriptor, path, goal, is_new=False)
            info = os.fstat(descriptor)
            self._rewritten[info.st_dev, info.st_ino] = info.st_mtime_ns, info.st_size
        finally:
            os.close(descriptor)

    def _fill(self, descriptor: int, path: str, goal: State, is_new: bool) -> None:
        if is_blob(goal.content):
            disk.write_sparse(descriptor, self._objects.read(goal.content))
        elif not self._clone(goal, descriptor):
            for chunk in self._objects.chunks(goal.content):
                disk.write_sparse(descriptor, chunk)
        self._set_attributes(descriptor, path, goal)
        # Overwritten content keeps the present time, so that `make` notices.
        if is_new:
            os.utime(descriptor, ns=(time.time_ns(), goal.mtime_ns))
        if self._syncs_each:
            disk.sync(descriptor)

    def _clone(self, goal: State, descriptor: int) -> bool:
        with suppress(OSError), open(self._objects.path(goal.content), "rb") as source:
            return is_held(goal.content) and disk.clone(source.fileno(), descriptor)
        return False

    def _finish_folder(self, step: Change) -> None:
        if step.after:
            self._set_attributes(step.path, step.path, step.after)
            if not is_folder(step.before):
                os.utime(step.path, ns=(time.time_ns(), step.after.mtime_ns))

    def _set_attributes(self, file: str | int, path: str, goal: State, info: os.stat_result | None = None) -> None:
        if remark := set_attributes(file, goal, info):
            self.remarks[path] = remark


def _is_compared_by_meaning(step: Change) -> bool:
    """The store must keep such a file: without the old index, a refreshed one would pass for an edit."""
    return step.unit is not None and step.after is not None and step.after.size < LARGE_BYTES


def _as_linked(step: Change) -> Change:
    with suppress(OSError):
        info, after = os.lstat(step.path), step.after
        if after and after.kind == "file":
            return step._replace(after=after._replace(device=info.st_dev, inode=info.st_ino, links=info.st_nlink))
    return step


def _can_only_be_rewritten(path: str, error: OSError) -> bool:
    """So it is for a file that is mounted by itself, or whose folder is somebody else's."""
    return error.errno in (errno.EBUSY, errno.EPERM) or (error.errno == errno.EACCES and not can_be_swapped(path))


def _may_rewrite(before: State | None, goal: State) -> bool:
    """Not if the saved copy is a hard link, which the writing would destroy."""
    return before is not None and before.kind == goal.kind == "file" and not is_held(before.content)


def _expect(path: str, state: State | None) -> bool:
    """Whether the path exists. Raises _Overtaken unless it is still what the plan saw, and saved."""
    info = look(path)
    # A packed ref has a state but no file, and so no inode.
    if info is None and (state is None or not state.inode):
        return False
    if info is None or state is None or (info.st_ino, info.st_mtime_ns) != (state.inode, state.mtime_ns):
        raise _Overtaken
    if state.kind == "file" and info.st_size != state.size:
        raise _Overtaken
    return True
