"""What belongs in a snapshot: the workspace, less what is excluded or can be rebuilt."""

import os
from collections.abc import Callable, Mapping
from functools import lru_cache

from shellguard.gitrepo.index import read_index
from shellguard.gitrepo.locate import find_repository
from shellguard.system.paths import is_within, parents, user_home

_INSTALL_HINTS = {
    "node_modules": "npm ci",
    "bower_components": "bower install",
    "__pypackages__": "pdm install",
    ".terraform": "terraform init",
}
_CACHES = frozenset(
    "__pycache__ .angular .gradle .import_linter_cache .mypy_cache .next .nox .nuxt .parcel-cache .pytest_cache "  # noqa: SIM905
    ".ruff_cache .sass-cache .svelte-kit .tox .turbo".split()
)
MARKERS = ("pyvenv.cfg", "CACHEDIR.TAG")


def workspace_of(cwd: str, env: Mapping[str, str]) -> str:
    repository = find_repository(cwd)
    # Dotfiles kept in git make the whole home folder a work tree, but not one project.
    if repository and repository.work_tree and can_snapshot(repository.work_tree, env):
        return repository.work_tree
    return cwd


def can_snapshot(folder: str, env: Mapping[str, str]) -> bool:
    return not is_within(user_home(env), folder) and not is_kernel_path(folder)


def is_kernel_path(path: str) -> bool:
    return (path + "/").startswith(("/proc/", "/sys/", "/dev/")) and not is_within(path, "/dev/shm")


def is_cache(folder: str) -> bool:
    """A rebuildable folder that comes back by itself, so that nobody needs to hear of it."""
    return os.path.basename(folder) in _CACHES


def rebuild_hint(folder: str) -> str:
    name = os.path.basename(folder)
    return _INSTALL_HINTS.get(name, "install its packages again" if "env" in name else "build it again")


def has_rebuildable_name(folder: str) -> bool:
    return is_cache(folder) or os.path.basename(folder) in _INSTALL_HINTS


def is_rebuildable(folder: str) -> bool:
    looks_so = has_rebuildable_name(folder) or any(os.access(f"{folder}/{m}", os.F_OK) for m in MARKERS)
    return looks_so and not _is_tracked(folder)


def _is_tracked(folder: str) -> bool:
    repository = find_repository(folder)
    if not repository:
        return False
    if not repository.work_tree or is_within(folder, repository.git_dir):
        return is_within(folder, repository.git_dir)
    try:
        info = os.stat(os.path.join(repository.git_dir, "index"))
    except OSError:
        return repository.work_tree == folder
    tracked = _tracked_folders(repository.git_dir, (info.st_ino, info.st_mtime_ns, info.st_size))
    return repository.work_tree == folder or folder[len(repository.work_tree) :] in tracked


@lru_cache(maxsize=8)
def _tracked_folders(git_dir: str, _index_version: tuple[int, ...]) -> frozenset[str]:
    folders = {"/" + os.fsdecode(name) for name in {entry.path.rpartition(b"/")[0] for entry in read_index(git_dir)}}
    return frozenset(folders.union(*map(parents, folders)))


@lru_cache(maxsize=8)
def exclusion(patterns: tuple[str, ...], home: str) -> Callable[[str], object] | None:
    """A test for paths at or below a match. A pattern matches at any depth unless it starts with `/` or `~/`."""
    if not patterns:
        return None
    import re

    def translate(pattern: str) -> str:
        start = "^" + re.escape(home) if pattern.startswith("~/") else "^" if pattern.startswith("/") else ""
        body = pattern.removeprefix("~/").removeprefix("./").removesuffix("/**").strip("/")
        wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
        parts = re.findall(r"\*\*/?|\[!?[\w.-]+\]|.", body, re.DOTALL)
        pieces = (wildcards.get(p) or (p.replace("[!", "[^") if len(p) > 2 else re.escape(p)) for p in parts)
        expression = f"{start}/{''.join(pieces)}(?:/|\\Z)"
        try:
            return re.compile(expression).pattern
        except re.error:
            return f"{start}/{re.escape(body)}(?:/|\\Z)"

    return re.compile("|".join(map(translate, patterns)), re.DOTALL).search
