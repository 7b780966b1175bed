"""Gives a file the owner, mode, extended attributes and date of a state."""

import os

from shellguard.model.phrases import restoring
from shellguard.model.remark import Remark
from shellguard.resources.files.reader import read_xattrs
from shellguard.store.state import State


def set_attributes(file: str | int, goal: State, info: os.stat_result | None = None) -> Remark | None:
    """Returns what could not be set. The owner comes first, since changing it clears setuid bits."""
    follow, remark = isinstance(file, int), None
    info = info or os.stat(file, follow_symlinks=follow)
    if (info.st_uid, info.st_gid) != (goal.uid, goal.gid):
        try:
            os.chown(file, goal.uid, goal.gid, follow_symlinks=follow)
        except OSError:
            remark = restoring.OWNER_NOT_SET(uid=goal.uid, gid=goal.gid)
            goal = goal._replace(mode=goal.mode & ~0o6000)
    if (present := read_xattrs(file)) != goal.xattrs:
        try:
            if goal.kind != "symlink":
                os.chmod(file, goal.mode | 0o600)
            for name in dict(present).keys() - dict(goal.xattrs).keys():
                if not name.startswith("security."):
                    os.removexattr(file, name, follow_symlinks=follow)
            for name, value in set(goal.xattrs) - set(present):
                os.setxattr(file, name, value, follow_symlinks=follow)
        except (OSError, AttributeError):
            remark = restoring.XATTRS_NOT_SET()
    if goal.kind != "symlink" and (info.st_mode & 0o7777 != goal.mode or present != goal.xattrs or goal.mode & 0o6000):
        os.chmod(file, goal.mode)
    if goal.date_ns is not None:
        os.utime(file, ns=(info.st_atime_ns, goal.date_ns), follow_symlinks=follow)
    return remark
