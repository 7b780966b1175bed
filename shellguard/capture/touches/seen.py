"""Knows which paths have been seen, and settles at once every touch that destroys no content."""

import os
import stat
from collections import defaultdict, deque
from collections.abc import Iterable

from shellguard.capture.touches.hard_links import HardLinks
from shellguard.model.plan import Action, Target
from shellguard.model.touch import Touch
from shellguard.resources.context import Context
from shellguard.resources.files.reader import describe, settled, stamp_of
from shellguard.resources.files.scope import is_cache, is_kernel_path, is_rebuildable
from shellguard.resources.files.targets import Names
from shellguard.store.journal import Stamped
from shellguard.store.records import Checkpoint, Unsaved
from shellguard.system.paths import is_within, user_home

_CREATING = ("create", "put", "replace")
_IN_PLACE = ("write", "put", "metadata")


class StoreTouched(Exception):
    """The call would change the store."""


class Ledger:
    """Never waits for the disk to sync. Two threads share it, so its collections only grow, or are queues."""

    def __init__(self, context: Context, checkpoint: Checkpoint) -> None:
        journal = context.store.journal
        saved = journal.saved(checkpoint.id)
        # What the journal has yet to hear. No state means that the target's path has one there already.
        self.pending: deque[tuple[Target, Stamped | None]] = deque()
        self.unsaved: deque[Unsaved] = deque()
        # The paths of which only the mode, owner and extended attributes have been noted.
        self.attributes = {path: entry for path, entry in saved.items() if entry[0] and entry[0].gap == "metadata"}
        self.links = HardLinks()
        self.is_background = False
        self._store, self._home, self._excluded = context.store.home, user_home(context.env), context.excluded
        self._known = saved.keys() - self.attributes.keys()
        self._trees = Names(t for t in journal.targets(checkpoint.id) if t.recursive and t.action != "metadata")
        self._made: set[str] = set()
        self._unrecorded: set[str] = set()
        self._caches: dict[str, str | None] = dict.fromkeys(("", self._home, checkpoint.workspace))
        self._by_thread: dict[int, set[str]] = defaultdict(set)
        self._in_background: set[tuple[str, Action]] = set()

    def knows(self, path: str) -> bool:
        return path in self._known or path in self._unrecorded or path in self._trees

    def screen(self, touches: Iterable[Touch], thread: int) -> list[Touch]:
        """The touches whose paths have to be saved before the call goes on. Raises StoreTouched."""
        needed = []
        for touch in self._with_old_names(touches):
            if touch.source and is_within(self._store, touch.source):
                raise StoreTouched(touch.source)
            if not is_kernel_path(touch.path) and (self._needs_saving(touch) or touch.source):
                needed.append(touch)
            else:
                self.attribute([touch.path], thread)
        return needed

    def add(self, target: Target, entry: Stamped | None = None) -> None:
        """Take a path as seen. Its state goes to the journal with the next batch, unless it is there already."""
        if entry:
            self.pending.append((target, entry))
        self._known.add(target.path)

    def go_to_background(self, open_files: Iterable[str]) -> None:
        """The command has ended. From now on a path stays its own only while a process that lives has a hand in it."""
        self.is_background = True
        self.attribute(open_files, 0)
        for thread, paths in self._by_thread.copy().items():
            if os.path.exists(f"/proc/{thread}"):
                self.attribute(paths.copy(), thread)

    def attribute(self, paths: Iterable[str], thread: int) -> None:
        """Note who has a hand in paths that have been seen, in case that thread outlives the command."""
        for path in paths:
            action: Action = "write" if path in self._known or path in self._trees else "metadata"
            if action == "metadata" and path not in self.attributes:
                continue
            if not self.is_background:
                self._by_thread[thread].add(path)
            # Asked again, because the command may have ended in between.
            if self.is_background and (path, action) not in self._in_background:
                self._in_background.add((path, action))
                self.pending.append((Target(path, action, background=True), None))

    def _with_old_names(self, touches: Iterable[Touch]) -> Iterable[Touch]:
        """Writing through a hard link that the command made changes the file that it was made from."""
        for touch in touches:
            info = _look(touch.path) if touch.verb in _IN_PLACE else None
            if info and (old_name := self.links.note_change(info)):
                yield Touch("metadata" if touch.verb == "metadata" else "write", old_name)
            yield touch

    def _needs_saving(self, touch: Touch) -> bool:
        verb, path, _ = touch
        if self.knows(path) or (verb == "metadata" and path in self.attributes):
            return False
        info = _look(path)
        if not _would_change(touch, info):
            return False
        if is_within(path, self._store):
            raise StoreTouched(path)
        is_excluded = self._excluded and self._excluded(path)
        if info is None:
            if is_excluded or self._in_cache(path) or (verb != "put" and self._is_cache(path)):
                self._unrecorded.add(path)
            else:
                self.add(Target(path, "write"), (None, None))
                self._made.add(path)
            return False
        stamp = stamp_of(info)
        if verb == "link":
            self.links.note_link(path, info)
        elif verb not in ("unlink", "move") and self._in_cache(path):
            pass
        elif is_excluded:
            self.add(Target(path, "write"), (describe(path, stamp, "excluded"), settled(stamp)))
        elif verb == "metadata":
            gap = "metadata" if stat.S_ISREG(info.st_mode) else ""
            self.attributes[path] = entry = self.links.as_first_seen(path, (describe(path, stamp, gap), settled(stamp)))
            self.pending.append((Target(path, "metadata"), entry))
        elif stat.S_ISREG(info.st_mode) or stat.S_ISLNK(info.st_mode):
            return True
        else:
            self.add(Target(path, "delete"), (describe(path, stamp), settled(stamp)))
        return False

    def _in_cache(self, path: str) -> bool:
        """Whether a path lies in a folder that tools refill by themselves, where only deleting is worth saving."""
        folder, unknown = path.rpartition("/")[0], []
        while folder not in self._caches:
            unknown.append(folder)
            folder = folder.rpartition("/")[0]
        cache = self._caches[folder]
        for folder in reversed(unknown):
            if cache is None and self._is_cache(folder):
                cache = folder
            elif cache is None and os.access(folder + "/CACHEDIR.TAG", os.F_OK) and is_rebuildable(folder):
                cache = folder
                self.unsaved.append(Unsaved(folder, "rebuildable", changed=True))
            self._caches[folder] = cache
        return cache is not None

    def _is_cache(self, folder: str) -> bool:
        if not is_cache(folder):
            return False
        # In the home folder `.gradle` holds settings too, and a folder that the command made should go whole.
        parent = os.path.dirname(folder)
        return parent != self._home and parent not in self._made and is_rebuildable(folder)


def _would_change(touch: Touch, info: os.stat_result | None) -> bool:
    """A call that is bound to fail must not claim its path, which somebody else may change later."""
    if info is None:
        return touch.verb in _CREATING
    if touch.verb in ("write", "put"):
        return stat.S_ISREG(info.st_mode)
    return touch.verb != "create"


def _look(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError:
        return None
