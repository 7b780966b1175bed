"""Finds the repository that a folder belongs to."""

import os
from typing import NamedTuple

from shellguard.gitrepo.refs import read_git_file


class Repository(NamedTuple):
    # None for a bare repository.
    work_tree: str | None
    git_dir: str
    # Holds the objects and refs. It differs from `git_dir` in a linked worktree.
    common_dir: str


def find_repository(folder: str) -> Repository | None:
    while True:
        # Most folders have neither name, which `access` tells soonest.
        stem = folder if folder.endswith("/") or not folder else folder + "/"
        if os.access(stem + ".git", os.F_OK) and (found := open_git_dir(stem + ".git")):
            return found._replace(work_tree=folder)
        if os.access(stem + "objects/", os.F_OK) and (found := open_git_dir(folder)):
            return found
        if folder == (above := os.path.dirname(folder)):
            return None
        folder = above


def open_git_dir(path: str) -> Repository | None:
    """The repository at a git directory, or behind a `.git` file that points to one."""
    work_tree = os.path.dirname(path) if os.path.basename(path) == ".git" else None
    git_dir = _follow(path, os.path.dirname(path), "gitdir: ") or path
    if not os.path.lexists(os.path.join(git_dir, "HEAD")):
        return None
    git_dir = os.path.realpath(git_dir)
    return Repository(work_tree, git_dir, _follow(os.path.join(git_dir, "commondir"), git_dir) or git_dir)


def _follow(pointer: str, base: str, prefix: str = "") -> str | None:
    if not os.path.isfile(pointer):
        return None
    try:
        with open(pointer, "rb") as file:
            text = os.fsdecode(file.read(4096)).rstrip("\r\n")
        return os.path.realpath(os.path.join(base, text[len(prefix) :])) if text.startswith(prefix) else None
    except (OSError, ValueError):
        return None


def id_bytes(git_dir: str) -> int:
    """The length of an object id: SHA-1, unless the repository's own config says SHA-256."""
    common_dir = _follow(os.path.join(git_dir, "commondir"), git_dir) or git_dir
    lines = (read_git_file(common_dir, "config") or b"").lower().splitlines()
    return 32 if any(b"".join(line.split()) == b"objectformat=sha256" for line in lines) else 20
