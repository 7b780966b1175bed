"""Tells from a path alone what part it plays in a git directory."""

import os
from typing import Literal

# `incidental` files (reflogs, ORIG_HEAD, caches) come back with the rest, but never count as a change or a conflict.
Role = Literal["object", "ref", "packed-refs", "index", "incidental", "state"]

_TOP_NAMES = {
    *("branches", "config", "hooks", "index", "info", "lfs", "logs", "modules", "objects", "packed-refs"),
    *("rebase-apply", "rebase-merge", "refs", "reftable", "rr-cache", "sequencer", "worktrees"),
}
_INCIDENTAL = {"AUTO_MERGE", "COMMIT_EDITMSG", "FETCH_HEAD", "ORIG_HEAD", "gc.log", "gc.pid", "info/refs"}


def split_git_path(path: str) -> tuple[str, str] | None:
    """The git directory that holds `path`, and the path within it. A submodule's directory is one of its own."""
    head, found, rest = path.rpartition("/.git/")
    if not found:
        return None
    git_dir, parts = head + "/.git", rest.split("/")
    while parts[0] == "modules" and len(parts) > 2:
        inner = (n for n in range(2, len(parts)) if parts[n] in _TOP_NAMES)
        depth = next(inner, len(parts) - 1)
        git_dir, parts = "/".join([git_dir, *parts[:depth]]), parts[depth:]
    return git_dir, "/".join(parts)


def role_of(name: str) -> Role:
    if name.startswith("worktrees/") and name.count("/") > 1:
        name = name.split("/", 2)[2]
    if name.endswith(".lock") or name in _INCIDENTAL:
        return "incidental"
    if name.startswith(("objects/", "lfs/objects/")):
        if is_object(b"/.git/" + os.fsencode(name)):
            return "object"
        return "state" if name == "objects/info/alternates" else "incidental"
    if name.startswith("logs/"):
        return "state" if name == "logs/refs/stash" else "incidental"
    if name.startswith("refs/"):
        return "ref"
    if name == "index":
        return "index"
    return "packed-refs" if name == "packed-refs" else "state"


def is_object(path: bytes) -> bool:
    """Whether git names this file by its content, and so never rewrites it."""
    head, found, name = path.rpartition(b"/objects/")
    if not found or b"/.git/" not in head + b"/":
        return False
    if name.startswith(b"pack/pack-"):
        return name.endswith((b".pack", b".idx", b".rev", b".mtimes", b".promisor"))
    return name[2:3] == b"/" and len(name) in (41, 65, 70) and not name.strip(b"0123456789abcdef/")
