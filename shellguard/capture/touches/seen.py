"""Knows which paths have been seen, and settles at once every touch that destroys no content."""

import os
import stat
from collections import defaultdict, deque
from collections.abc import Iterable

from shellguard.capture.touches.carried import Carried
from shellguard.capture.touches.hard_links import HardLinks
from shellguard.capture.touches.zones import ProjectCaches, Zone, Zones
from shellguard.model.plan import Action, Target
from shellguard.model.touch import Touch
from shellguard.resources.context import Context
from shellguard.resources.files.reader import describe, settled, stamp_of
from shellguard.resources.files.scope import is_kernel_path
from shellguard.store.journal import Stamped
from shellguard.store.records import Checkpoint, Unsaved
from shellguard.system.paths import is_within, user_home

_CREATING = ("create", "made", "put", "append", "replace")
WRITING = ("write", "put", "append")
_IN_PLACE = (*WRITING, "metadata")
# With this many paths, new files are no longer recorded, so that a command that runs for days stays bounded.
MOST_PATHS = 200_000
_SWEEP_AFTER = 2000


class StoreTouched(Exception):
    """The call would change the store."""


class SeenPaths:
    """Never waits for the disk to sync. Two threads may share it: one screens, and the other saves."""

    def __init__(self, context: Context, checkpoint: Checkpoint) -> None:
        journal = context.store.journal
        saved = journal.saved(checkpoint.id)
        # What the journal has yet to hear. No state means that the target's path has one there already.
        self.pending: deque[tuple[Target, Stamped | None]] = deque()
        self.unsaved: deque[Unsaved] = deque()
        # The paths of which only the mode, owner and extended attributes have been noted.
        self.attributes = {path: entry for path, entry in saved.items() if entry[0] and entry[0].gap == "metadata"}
        self.links = HardLinks()
        self.is_background = checkpoint.state != "running"
        self.has_overflowed = False
        # Folders that were saved with all that is in them.
        targets = journal.targets(checkpoint.id)
        self.trees = {t.path for t in targets if t.recursive and t.action != "metadata" and t.threat == "any"}
        self.carried = Carried(context.store.home, saved)
        # Where the line's own moves will land, each arrival has to be seen.
        self.carried.paths.update(end for t in targets if t.threat != "any" for end in (t.path, *t.moves_to))
        self._store, self._excluded = context.store.home, context.excluded
        self._started = checkpoint.started
        self._zones = Zones(context.env, (checkpoint.workspace, *checkpoint.compares))
        self._known = saved.keys() - self.attributes.keys()
        self._made: set[str] = set()
        # Made by the command where that does not count, along with all that comes to lie below them.
        self._unrecorded: set[str] = set()
        self._appended_to: set[str] = set()
        self._tool_state: set[str] = set()
        self._caches = ProjectCaches(user_home(context.env), checkpoint.workspace, self._made)
        self._by_thread: dict[int, set[str]] = defaultdict(set)
        self._in_background: set[tuple[str, Action]] = set()
        self._absent: set[str] = set()
        self._since_sweep = 0

    def knows(self, path: str) -> bool:
        is_settled = path in self._known and path not in self.carried.paths
        return is_settled or self.tree_around(path) is not None

    def is_worth_a_guess(self, path: str) -> bool:
        is_noted = path in self.attributes or path in self.carried.paths or self.knows(path)
        return not is_noted and self._zones.of(path) in ("work", "scratch")

    def tree_around(self, path: str) -> str | None:
        """A folder at or above the path, within which nothing needs to be reported any more."""
        while path:
            if path in self._unrecorded or path in self.trees:
                return path
            path = path.rpartition("/")[0]
        return None

    def screen(self, touches: Iterable[Touch], thread: int) -> list[Touch]:
        """The touches whose paths have to be saved before the call goes on. Raises StoreTouched."""
        needed = []
        for touch in self._with_old_names(touches):
            self._since_sweep += 1
            self._absent.discard(touch.path)
            if touch.source and is_within(self._store, touch.source):
                raise StoreTouched(touch.source)
            if touch.destination and self._will_be_seen(touch.destination) and not self.knows(touch.path):
                self.carried.follow(touch.path, touch.destination)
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
        self._by_thread.clear()

    def attribute(self, paths: Iterable[str], thread: int) -> None:
        """Note who has a hand in paths that have been seen, in case that thread outlives the command."""
        for path in paths:
            action: Action = "write" if path in self._known or self.tree_around(path) in self.trees else "metadata"
            if action == "metadata" and path not in self.attributes:
                continue
            if not self.is_background:
                self._by_thread[thread].add(path)
            # Asked again, because the command may have ended in between.
            if self.is_background and (path, action) not in self._in_background:
                self._in_background.add((path, action))
                self.pending.append((Target(path, action, background=True), None))

    def sweep(self) -> list[str] | None:
        """Forget what the command has made and removed again, and return those paths. None if it is not time yet.

        A path goes only if it was absent at the last sweep too, since the call that makes it may still be on its way.
        """
        if self._since_sweep < max(_SWEEP_AFTER, (len(self._made) + len(self._unrecorded)) // 2):
            return None
        gone = {path for path in self._absent.copy() if not os.path.lexists(path)}
        recorded = list(gone & self._made)
        for paths in (self._made, self._unrecorded, self._known):
            paths -= gone
        self._in_background -= {(path, "write") for path in gone}
        for thread, paths in self._by_thread.copy().items():
            paths -= gone
            if not os.path.exists(f"/proc/{thread}"):
                del self._by_thread[thread]
        self._absent = {path for path in self._made | self._unrecorded if not os.path.lexists(path)}
        self._caches.forget()
        self._since_sweep = 0
        return recorded

    def forget_routine(self) -> list[str]:
        """Forget, and return, the files of tools' own state that were saved and have turned out not to be lost."""
        routine = [path for path in self._tool_state.copy() if (info := _look(path)) and info.st_size]
        for paths in (self._tool_state, self._known):
            paths.difference_update(routine)
        self._in_background -= {(path, "write") for path in routine}
        return routine

    def _with_old_names(self, touches: Iterable[Touch]) -> Iterable[Touch]:
        """Writing through a hard link that the command made changes the file that it was made from."""
        for touch in touches:
            info = _look(touch.path) if touch.verb in _IN_PLACE else None
            if info and (old_name := self.links.note_change(info)):
                yield Touch("metadata" if touch.verb == "metadata" else "write", old_name)
            yield touch

    def _will_be_seen(self, path: str) -> bool:
        """Whether a change to the path would still be reported, and saved."""
        is_routine = self._zones.of(path) != "work" or self._caches.holds(path) or self._caches.is_one(path)
        is_left_out = self.has_overflowed or bool(self._excluded and self._excluded(path))
        return not (self.knows(path) or is_routine or is_left_out)

    def _needs_saving(self, touch: Touch) -> bool:
        verb, path = touch[:2]
        if path in self._known and path in self.carried.paths and not self.carried.lacks_copy(_look(path)):
            return False
        if self.knows(path) or (verb == "metadata" and path in self.attributes):
            return False
        info = None if verb == "made" else _look(path)
        if not _would_change(touch, info):
            return False
        if is_within(path, self._store):
            raise StoreTouched(path)
        zone = self._zones.of(path)
        if info is None:
            self._note_creation(touch, zone)
        elif verb == "link":
            self.links.note_link(path, info)
        elif not self._is_routine(touch, info, zone):
            if zone == "state":
                self._tool_state.add(path)
            return self._has_content(touch, info)
        return False

    def _note_creation(self, touch: Touch, zone: Zone) -> None:
        path = touch.path
        is_cache = self._caches.holds(path) or (touch.verb not in WRITING and self._caches.is_one(path))
        if len(self._known) + len(self._unrecorded) >= MOST_PATHS:
            self.has_overflowed = True
        elif zone != "work" or is_cache or (self._excluded and self._excluded(path)):
            self._unrecorded.add(path)
        else:
            self.add(Target(path, "write"), (None, None))
            self._made.add(path)

    def _is_routine(self, touch: Touch, info: os.stat_result, zone: Zone) -> bool:
        """Whether a change to a path that exists goes unrecorded."""
        verb, path = touch[:2]
        if zone == "churn" or (verb not in ("unlink", "move") and self._caches.holds(path)):
            return True
        is_new = min(info.st_mtime, info.st_ctime) > self._started and not stat.S_ISDIR(info.st_mode)
        is_new = is_new and path not in self._appended_to
        if zone == "work":
            return is_new and self.has_overflowed
        if verb == "append" and not is_new:
            self._appended_to.add(path)
        return is_new or verb in ("append", "metadata") or stat.S_ISSOCK(info.st_mode)

    def _has_content(self, touch: Touch, info: os.stat_result) -> bool:
        """Whether there are bytes to save. If not, the path is recorded here and now."""
        path, stamp = touch.path, stamp_of(info)
        if self._excluded and self._excluded(path):
            self.add(Target(path, "write"), (describe(path, stamp, "excluded"), settled(stamp)))
        elif touch.verb == "metadata":
            gap = "metadata" if stat.S_ISREG(info.st_mode) else ""
            self.attributes[path] = entry = self.links.as_first_seen(path, (describe(path, stamp, gap), settled(stamp)))
            self.pending.append((Target(path, "metadata"), entry))
        elif stat.S_ISREG(info.st_mode) or stat.S_ISLNK(info.st_mode):
            return True
        else:
            target = Target(path, "delete", moves_to=(touch.destination,) if touch.destination else ())
            self.add(target, (describe(path, stamp), settled(stamp)))
        return False


def _would_change(touch: Touch, info: os.stat_result | None) -> bool:
    """A call that is bound to fail must not claim its path, which somebody else may change later."""
    if info is None:
        return touch.verb in _CREATING
    if touch.verb in WRITING:
        return stat.S_ISREG(info.st_mode)
    return touch.verb != "create"


def _look(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError:
        return None
