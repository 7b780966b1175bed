"""Translates the paths of a process that has mounts of its own, as in a sandbox, into ours."""

import os
from typing import NamedTuple

from shellguard.system.paths import is_within


class _Mount(NamedTuple):
    device: bytes
    # The part of its filesystem that it shows, and where. `/` is the empty string.
    source: str
    place: str


def our_names(pid: int, paths: list[str], our_mounts: str) -> list[str]:
    """What has no name out here, such as a private tmpfs, holds none of the user's files, and is put under /proc."""
    proc = f"/proc/{pid}"
    try:
        if os.readlink(proc + "/ns/mnt") != our_mounts:
            return [outside_name(proc, path) or proc for path in paths]
        root = os.readlink(proc + "/root").rstrip("/")
    except OSError:
        # It hides itself (see PR_SET_DUMPABLE), or it is gone.
        return paths
    return [root + path for path in paths]


def outside_name(proc: str, path: str) -> str | None:
    """Our name for what the process at `proc` calls `path`. None if we have none."""
    theirs = _holder(_mounts(proc), path)
    if theirs is None:
        return None
    source, ours = theirs.source + path[len(theirs.place) :], _mounts("/proc/self")
    names = [
        name
        for mount in ours
        if mount.device == theirs.device and is_within(source, mount.source)
        if _holder(ours, name := mount.place + source[len(mount.source) :]) is mount
    ]
    return path if path in names else next(iter(names), None)


def _holder(mounts: list[_Mount], path: str) -> _Mount | None:
    """Of several mounts in one place, the last is on top."""
    above = (mount for mount in reversed(mounts) if is_within(path, mount.place))
    return max(above, key=lambda mount: len(mount.place), default=None)


def _mounts(proc: str) -> list[_Mount]:
    with open(proc + "/mountinfo", "rb") as file:
        rows = [line.split(b" ") for line in file]
    return [_Mount(row[2], _unescaped(row[3]), _unescaped(row[4])) for row in rows]


def _unescaped(field: bytes) -> str:
    first, *rest = field.split(b"\\")
    return os.fsdecode(first + b"".join(bytes([int(part[:3], 8)]) + part[3:] for part in rest)).rstrip("/")
