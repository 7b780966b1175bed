"""What part each name plays in a git directory."""

import os
from typing import Literal

# `incidental` files (reflogs, ORIG_HEAD, caches) come back with the rest, but never count as a change or a conflict.
Role = Literal["object", "ref", "packed-refs", "index", "incidental", "state"]

_INCIDENTAL = {"AUTO_MERGE", "COMMIT_EDITMSG", "FETCH_HEAD", "ORIG_HEAD", "gc.log", "gc.pid", "info/refs"}


def role_of(name: str) -> Role:
    if name.startswith("worktrees/") and name.count("/") > 1:
        name = name.split("/", 2)[2]
    if name.endswith(".lock") or name in _INCIDENTAL:
        return "incidental"
    if name.startswith(("objects/", "lfs/objects/")):
        if has_object_name(b"/" + os.fsencode(name)):
            return "object"
        return "state" if name == "objects/info/alternates" else "incidental"
    if name.startswith("logs/"):
        return "state" if name == "logs/refs/stash" else "incidental"
    if name.startswith("refs/"):
        return "ref"
    if name == "index":
        return "index"
    return "packed-refs" if name == "packed-refs" else "state"


def is_head(data: bytes) -> bool:
    """Whether git would take a file that starts so for a HEAD."""
    return data.startswith(b"ref:") or (len(data) >= 40 and not data[:40].strip(b"0123456789abcdef"))


def has_object_name(path: bytes) -> bool:
    _, found, name = path.rpartition(b"/objects/")
    if not found:
        return False
    if name.startswith(b"pack/pack-"):
        return name.endswith((b".pack", b".idx", b".rev", b".mtimes", b".promisor"))
    return name[2:3] == b"/" and len(name) in (41, 65, 70) and not name.strip(b"0123456789abcdef/")


def is_object(path: bytes) -> bool:
    """Whether git names this file by its content, and so never rewrites it. Only then is a hard link a copy."""
    if not has_object_name(path):
        return False
    git_dir = path.rpartition(b"/objects/")[0].removesuffix(b"/lfs")
    # A `.git` is taken at its word, since its HEAD may be the first thing that a command removes.
    return git_dir.endswith(b"/.git") or os.access(git_dir + b"/HEAD", os.F_OK)
