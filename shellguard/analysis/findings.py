"""Collects what the commands of one line may do, and turns it into a Plan."""

import errno
import os
import time

from shellguard.analysis.moving import Movements, merged
from shellguard.analysis.spelling import as_on_disk
from shellguard.model.phrases.reading import CANNOT_SEE
from shellguard.model.plan import Declared, Effect, Plan, Target, Threat
from shellguard.model.remark import Remark
from shellguard.system.paths import from_folder, is_within, parents
from shellguard.system.volumes import same_mount

MAX_TARGETS = 100_000
MAX_REMARKS = 100
# Folder entries and archive members that the rules may look at for one line.
MAX_LOOKS = 300_000
MAX_LOOKING_SECONDS = 5
MAX_SYMLINKS = 40
# The longest path that the kernel takes. A short one can still lead deeper, from a folder that is deep already.
MAX_PATH_LENGTH = 4096
MAX_JOINED_LENGTH = 4 * MAX_PATH_LENGTH
MAX_NAME_LENGTH = 255
TOO_DEEP = OSError(errno.ENAMETOOLONG, os.strerror(errno.ENAMETOOLONG))

_MAX_UNSEEN = 3
_STREAMS = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/console")
_STREAM_PREFIXES = ("/dev/std", "/dev/tty", "/dev/pts/", "/dev/fd/", "/proc/self/fd/")
_DISKS = tuple(f"/dev/{name}" for name in "sd hd vd xvd nvme mmcblk md dm- mapper/ disk rdisk loop nbd st nst".split())  # noqa: SIM905


def is_virtual(path: str) -> bool:
    """Whether the path belongs to the kernel, so that there is no file to save."""
    return path.startswith(("/dev/", "/proc/", "/sys/")) and not (path + "/").startswith("/dev/shm/")


def canonical(path: str, follow: bool = False, links: dict[str, str] | None = None) -> str:
    """Resolve an absolute path as the kernel does. A final symlink is followed on request, or by a trailing slash.

    `links` overrides what is on disk. Links in /dev and /proc are left alone: they would describe this process.
    """
    pending = path.split("/")[::-1]
    done = ""
    hops = 0
    while pending:
        name = pending.pop()
        if name == "..":
            done = done.rpartition("/")[0]
        elif name not in ("", "."):
            parent, done = done, f"{done}/{name}"
            if (follow or pending) and hops < MAX_SYMLINKS and not is_virtual(done):
                link = links[done] if links and done in links else _read_link(done)
                if link:
                    hops += 1
                    done = "" if link.startswith("/") else parent
                    pending += link.split("/")[::-1]
    return done or "/"


def means_absent(error: OSError, path: str) -> bool:
    """Whether a failed lookup proves that nothing is there. Most errors only say that we cannot tell."""
    if error.errno == errno.ENAMETOOLONG:
        return any(len(name) > MAX_NAME_LENGTH for name in path.split("/"))
    return error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


def shortened(path: str) -> str:
    return path if len(path) <= 160 else f"{path[:100]}…{path[-40:]}"


def _read_link(path: str) -> str | None:
    try:
        return os.readlink(path)
    except (OSError, ValueError):
        return None


class Findings:
    """What one line may do. `remote` marks a line that runs on another machine: this disk says nothing about it."""

    def __init__(self, declared: Declared | None = None, *, remote: bool = False, container: str = "") -> None:
        self.declared = declared or Declared()
        self.remote = remote
        # For a remote line that runs in a container on this machine: ENGINE+NAME, or ENGINE+compose+SERVICE.
        self.container = container
        self.parsed = True
        self.background = False
        self.privileged = False
        # This is a second reading, which takes programs to print what they probably will.
        self.guessing = False
        # A word that such a reading may find out was missed.
        self.worth_guessing = False
        # `git config` has set something that may make git run a program.
        self.git_reconfigured = False
        # Files that have been written only in ways that are known not to matter to later commands.
        self.vetted: set[str] = set()
        self.looks_left = MAX_LOOKS
        self.looks_until = time.monotonic() + MAX_LOOKING_SECONDS
        # Dictionaries serve as ordered sets.
        self.targets: dict[str, Target] = {}
        self.guesses: dict[Target, None] = {}
        self.trees: dict[str, None] = {}
        self.foreign: dict[Target, None] = {}
        self.effects: dict[Effect, None] = {}
        self.doubts: dict[str, None] = {}
        self.folders: dict[str, None] = {}
        self.warnings: dict[Remark, None] = {}
        self._unseen: dict[Remark, None] = {}
        self._links: dict[str, str] = {}
        self._moved = Movements()
        self._written: set[str] = set()
        self._above_written: set[str] = set()

    def target(self, target: Target, *, follow: bool = False, repeated: tuple[str, str] | None = None) -> None:
        """Record an absolute path, in any spelling. Streams are dropped, and a device becomes an effect."""
        path = target.path
        if "\0" in path:
            self.doubt("a path holds a NUL")
        elif len(path) > MAX_JOINED_LENGTH:
            self.doubt("a path is too long")
            self.missed(path, TOO_DEEP)
        elif self.remote:
            self._add(Target(path, target.action, target.recursive))
        else:
            real = canonical(path, follow)
            # A folder may take a removed symlink's place, and what goes into it is resolved here through the link.
            if target.action == "delete" and os.path.islink(real):
                target = target._replace(recursive=True)
            for name in dict.fromkeys((real, canonical(path, follow, self._links))) if self._links else (real,):
                named = target._replace(path=name)
                self._add(named)
                for earlier in self._moved.earlier_names(named, repeated):
                    self._add(earlier._replace(path=canonical(earlier.path, follow)))

    def move(self, source: str, landing: str, *, replaces: bool) -> None:
        """Record a rename between absolute paths. It needs no copy, unless it may become one or race with others."""
        ends = canonical(source), canonical(landing)
        is_safe = not (self.background or self._moved.is_crowded(ends[1])) and same_mount(*map(os.path.dirname, ends))
        threats: tuple[Threat, Threat] = ("none", "replace" if replaces else "none") if is_safe else ("any", "any")
        self.target(Target(source, "delete", True, threat=threats[0], moves_to=ends[1:]))
        self.target(Target(landing, "write", True, threat=threats[1]), repeated=ends)
        for name in {ends[0], canonical(source, False, self._links)} if is_safe else ():
            for place in {ends[1], canonical(landing, False, self._links)}:
                self._moved.add(name, place)

    def _add(self, target: Target) -> None:
        path = target.path
        if is_virtual(path):
            self._add_virtual(target)
            return
        if self.vetted:
            self.vetted = {kept for kept in self.vetted if not is_within(kept, path)}
        if known := self.targets.get(path):
            target = merged(known, target)
        elif len(self.targets) >= MAX_TARGETS:
            self.doubt(f"it names more than {MAX_TARGETS:,} paths")
            return
        # Whatever is named from the first background job on may be changed after the line has returned.
        self.targets[path] = target._replace(background=True) if self.background else target
        if target.action != "metadata" and not target.unlinks and path not in self._written:
            self._written.add(path)
            self._above_written.update(parents(path))

    def _add_virtual(self, target: Target) -> None:
        path = target.path
        if path.startswith(("/dev/tcp/", "/dev/udp/")):
            self.effect(Effect("network", f"sends data to {path[len('/dev/tcp/') :]}"))
        elif path.startswith("/proc/") and path.split("/")[3:4] in (["cwd"], ["root"]):
            self.doubt(f"{path} depends on the process that opens it")
        elif target.action != "write":
            self.effect(Effect("system", f"changes {path}"))
        elif path not in _STREAMS and not path.startswith(_STREAM_PREFIXES):
            self.effect(Effect("system", f"writes to {path}", destructive=path.startswith(_DISKS)))

    def link(self, path: str, destination: str) -> None:
        """Note that `path` may lead to `destination` from here on (`ln`, `mv`), so later targets count in both."""
        self._links[canonical(path)] = destination

    def has_moved(self, path: str) -> bool:
        """Whether the line may have moved something to this absolute path."""
        return any(self._moved.earlier_names(Target(canonical(path), "metadata")))

    def leads_to(self, path: str) -> str:
        """Where an absolute path leads if the links made so far on the line are in place."""
        return canonical(path, True, self._links)

    def locate(self, folder: str, word: str) -> str:
        """A path as seen from a folder. `..` is left to be resolved later if the line makes that folder a link."""
        is_link = self._links and word.startswith(".") and self.leads_to(folder) != folder
        return os.path.join(folder, word) if is_link else from_folder(folder, word)

    def may_have_changed(self, path: str) -> bool:
        """Whether a command seen so far may have written this absolute path, or something below it."""
        if not self._written:
            return False
        path = canonical(path, follow=True)
        if path in self._written or path in self._above_written or path == "/":
            return True
        return any(parent in self._written and self.targets[parent].recursive for parent in parents(path))

    def tree(self, path: str) -> None:
        real = path if self.remote else canonical(path, follow=True)
        self.trees[real] = None
        # What the line has moved into it may be in no snapshot.
        for earlier in self._moved.earlier_names(Target(real, "write", recursive=True)):
            self._add(earlier)

    def doubt(self, reason: str, folder: str | None = None) -> None:
        """Make the line opaque. `folder` is where the doubtful command runs."""
        if len(self.doubts) < MAX_REMARKS:
            self.doubts[reason] = None
        if folder and not self.remote and len(self.folders) < MAX_REMARKS:
            self.folders[folder] = None

    def effect(self, effect: Effect) -> None:
        sort = (effect.kind, effect.destructive)
        has_room = len(self.effects) < MAX_REMARKS * (10 if effect.ref else 1)
        if has_room or all((known.kind, known.destructive) != sort for known in self.effects):
            self.effects[effect] = None

    def warn(self, remark: Remark) -> None:
        if len(self.warnings) < MAX_REMARKS:
            self.warnings[remark] = None

    def missed(self, path: str, error: OSError) -> bool:
        """Note a lookup that failed. True if something may be there all the same, which an opaque line is warned of."""
        if means_absent(error, path):
            return False
        # What we may not enter, the command may not either, unless it becomes another user.
        if len(self._unseen) < _MAX_UNSEEN and (self.privileged or not isinstance(error, PermissionError)):
            self._unseen[CANNOT_SEE(path=shortened(path), reason=error.strerror)] = None
        return True

    def plan(self) -> Plan:
        return Plan(
            parsed=self.parsed,
            targets=self._settled_targets(),
            trees=tuple(self.trees),
            effects=tuple(self.effects),
            doubts=tuple(self.doubts),
            folders=tuple(self.folders),
            warnings=(*self.warnings, *(self._unseen if self.doubts else ())),
            background=self.background,
            privileged=self.privileged,
            foreign=tuple(self.foreign),
        )

    def _settled_targets(self) -> tuple[Target, ...]:
        """Drop targets that a recursive one covers, and `unlinks` wherever something may also write in place."""
        kept: dict[str, Target] = {}
        shared: set[str] = set()
        targets = self.targets if self.remote else as_on_disk(self.targets)
        for path, target in targets.items():
            above = [found for parent in parents(path) if (found := targets.get(parent)) and found.recursive]
            # A folder that only moves is not copied, so it stands for nothing in it.
            above = [folder for folder in above if folder.threat == "any" or not os.path.isdir(folder.path)]
            for folder in above:
                if folder.unlinks != target.unlinks:
                    shared.update((folder.path, path))
            if not any(folder.action != "metadata" or target.action == "metadata" for folder in above):
                kept[path] = target
        return tuple(
            target._replace(unlinks=False) if target.unlinks and (self.doubts or path in shared) else target
            for path, target in kept.items()
        )
