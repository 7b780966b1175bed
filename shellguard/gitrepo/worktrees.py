"""The other work trees of a repository, and which parts of the shared git directory are theirs."""

import os
from collections.abc import Callable
from contextlib import suppress

from shellguard.gitrepo.heads import checked_out
from shellguard.gitrepo.locate import Repository, open_git_dir
from shellguard.gitrepo.refs import read_git_file
from shellguard.system.paths import is_within

# Everything else in the common directory belongs to the main work tree.
_SHARED = "branches config hooks info lfs logs/refs objects packed-refs refs reftable worktrees"


def siblings(work_tree: str) -> dict[str, Repository]:
    """By their folders."""
    if (own := open_git_dir(work_tree + "/.git")) is None:
        return {}
    main = [own.common_dir] if os.path.basename(own.common_dir) == ".git" else []
    opened = map(open_git_dir, [*main, *pointers(own.common_dir).values()])
    found = (other for other in opened if other and other.common_dir == own.common_dir)
    return {other.work_tree: other for other in found if other.work_tree and other.git_dir != own.git_dir}


def pointers(common_dir: str) -> dict[str, str]:
    """The `.git` file of each linked work tree, by its git directory."""
    found = {}
    with suppress(OSError, ValueError):
        for entry in os.scandir(common_dir + "/worktrees"):
            pointer = os.fsdecode(read_git_file(entry.path, "gitdir") or b"").rstrip("\r\n")
            found[entry.path] = os.path.realpath(os.path.join(entry.path, pointer))
    return found


def private_refs(repository: Repository) -> set[str]:
    """A work tree's own refs among the shared ones, as the paths of loose files. In a reftable they have no file."""
    _, git_dir, common = repository
    return {f"{common}/{name}" for name in (checked_out(git_dir), "HEAD" if git_dir == common else None) if name}


def private_test(repository: Repository) -> Callable[[str], bool]:
    """A test for a work tree's own git state: its HEAD, its index and the like, and the branch that it is on."""
    _, git_dir, common = repository
    branch = checked_out(git_dir)
    refs = {f"{common}/{branch}", f"{common}/logs/{branch}"} if branch else set()
    shared = [f"{common}/{name}" for name in _SHARED.split()] if git_dir == common else []
    return lambda path: path in refs or (is_within(path, git_dir) and not any(is_within(path, s) for s in shared))
