"""The untracked files that `git clean` and `git stash -u` may remove. The work tree's snapshot may skip them."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence

from shellguard.analysis import places
from shellguard.analysis.call import Unknown
from shellguard.analysis.findings import canonical
from shellguard.analysis.rules.git.invocation import Git
from shellguard.gitrepo.config import read_text
from shellguard.gitrepo.index import tracked_paths

# One line of an ignore file: the folder that it applies below, and its pattern.
_Ignore = tuple[str, str]


def scopes(git: Git, pathspecs: Sequence[str]) -> list[str]:
    """The absolute paths at or below which these pathspecs may match."""
    top = git.repository and git.repository.work_tree
    if not top:
        return []
    found = []
    for word in pathspecs or ["."]:
        if isinstance(word, Unknown) or word.startswith(":") or "GIT_ICASE_PATHSPECS" in git.call.env:
            return [top]
        literal = re.split(r"[*?[\\]", word, maxsplit=1)[0]
        path = canonical(git.call.path(word if literal == word else os.path.dirname(literal) or ".") or top)
        # From outside the work tree, git starts at its top.
        found.append(path if f"{path}/".startswith(f"{top.rstrip('/')}/") else top)
    return found


def untracked(git: Git, pathspecs: Sequence[str], *, ignored_too: bool, folders_too: bool = True) -> Iterator[str]:
    """The topmost untracked paths that hold, or lie within, what the pathspecs match."""
    if git.repository is None or (top := git.repository.work_tree) is None:
        return
    tracked = tracked_paths(git.repository.git_dir)
    folders = _folders_of(tracked)
    within = tuple(f"{scope.rstrip('/')}/" for scope in scopes(git, pathspecs))
    base = len(top.rstrip("/")) + 1
    pending = [(top, _ignores(f"{git.repository.common_dir}/info/exclude", top))]
    while pending:
        folder, inherited = pending.pop()
        ignores = [] if ignored_too else inherited + _ignores(f"{folder}/.gitignore", folder)
        for entry in places.entries(git.call, folder):
            name, is_folder = entry.path[base:], entry.is_dir(follow_symlinks=False)
            holds_scope = any(scope.startswith(f"{entry.path}/") for scope in within)
            if entry.name == ".git" or name in tracked or not (holds_scope or entry.path.startswith(within)):
                continue
            if is_folder and name in folders:
                pending.append((entry.path, ignores))
            elif (folders_too or holds_scope or not is_folder) and not _surely_ignored(entry.path, is_folder, ignores):
                yield entry.path
    if not places.look(git.call, 0):
        git.doubt(places.TOO_MANY)


def _folders_of(names: Iterable[str]) -> set[str]:
    folders: set[str] = set()
    for name in names:
        while (name := name.rpartition("/")[0]) and name not in folders:
            folders.add(name)
    return folders


def _ignores(file: str, folder: str) -> list[_Ignore]:
    lines = (line.rstrip(" ") for line in read_text(file).split("\n"))
    return [(folder.rstrip("/") + "/", line) for line in lines if line and not line.startswith("#")]


def _surely_ignored(path: str, is_folder: bool, ignores: list[_Ignore]) -> bool:
    """The last pattern that matches decides. One that is not understood never ignores, and may always un-ignore."""
    for folder, line in reversed(ignores):
        pattern = line.removeprefix("!")
        if pattern.endswith("/") and not is_folder:
            continue
        matches = _matches(pattern.removesuffix("/"), path[len(folder) :])
        if line.startswith("!") and matches is not False:
            return False
        if matches:
            return True
    return False


def _matches(pattern: str, name: str) -> bool | None:
    from fnmatch import fnmatchcase

    anywhere = pattern.removeprefix("**/")
    if "/" not in anywhere:
        pattern, name = anywhere, name.rpartition("/")[2]
    if any(mark in pattern for mark in ("**", "\\", "[^", "[:")) or not name.isascii():
        return None
    wanted, parts = pattern.removeprefix("/").split("/"), name.split("/")
    return len(wanted) == len(parts) and all(map(fnmatchcase, parts, wanted))
