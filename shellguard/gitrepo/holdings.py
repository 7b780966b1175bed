"""What a repository says of its work tree's files: which it could give back, and which it does not care for."""

import os
import stat
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from dulwich.ignore import IgnoreFilterManager
from dulwich.objects import Commit, Tree
from dulwich.repo import Repo

_RECENT_COMMITS = 200


def committed_blobs(work_tree: str) -> set[str]:
    """The blobs of the latest commits on its branches. One that is merely staged or stashed may go at any time."""
    blobs: set[str] = set()
    seen = set()
    # A repository can be broken or foreign in many ways, and then nothing more is known to be safe in it.
    with suppress(Exception), Repo(work_tree) as repository:
        tips = [tip for tip in repository.refs.as_dict(b"refs/heads").values() if isinstance(repository[tip], Commit)]  # type: ignore[arg-type]
        trees = [entry.commit.tree for entry in repository.get_walker(tips, max_entries=_RECENT_COMMITS)]
        while trees:
            if (tree_id := trees.pop()) not in seen and isinstance(tree := repository[tree_id], Tree):
                seen.add(tree_id)
                for _, mode, object_id in tree.iteritems(name_order=True):
                    if stat.S_ISDIR(mode):
                        trees.append(object_id)
                    else:
                        blobs.add(object_id.decode())
    return blobs


def ignoring(work_tree: str) -> Callable[[str], bool]:
    """A test for the absolute paths that its `.gitignore` files match. They need not exist."""
    rules = IgnoreFilterManager(work_tree, [], ignorecase=False)

    def matches(name: str) -> bool:
        with suppress(OSError, ValueError):
            return bool(rules.is_ignored(name))
        return False

    @cache
    def is_in_ignored(folder: str) -> bool:
        return bool(folder) and (is_in_ignored(os.path.dirname(folder)) or matches(folder + "/"))

    def is_ignored(path: str) -> bool:
        name = path[len(work_tree) :].lstrip("/")
        return is_in_ignored(os.path.dirname(name)) or matches(name)

    return is_ignored
