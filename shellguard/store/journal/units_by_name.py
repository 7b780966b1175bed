"""Format 1 recorded no units. For its checkpoints, and only for those, a unit is told from the path."""

from shellguard.model.plan import Ref
from shellguard.store.records import Change
from shellguard.store.state import SQLITE, SQLITE_SUFFIXES, is_folder

_FOLDERS = {".git": "git", ".hg": "mercurial", ".jj": "jujutsu"}
_IN_A_GIT_DIR = {
    *("branches", "config", "hooks", "index", "info", "lfs", "logs", "modules", "objects", "packed-refs"),
    *("rebase-apply", "rebase-merge", "refs", "reftable", "rr-cache", "sequencer", "worktrees", "HEAD", "description"),
}


def with_unit_by_name(change: Change) -> Change:
    unit = _folder(change) or _database(change)
    return change._replace(unit=unit) if unit else change


def _folder(change: Change) -> Ref | None:
    if "/." not in change.path and ".git" not in change.path:
        return None
    parts = change.path.split("/")
    is_own_folder = is_folder(change.before) or is_folder(change.after)
    for depth in range(len(parts) if is_own_folder else len(parts) - 1, 0, -1):
        name, inside = parts[depth - 1], parts[depth:]
        is_bare = name.endswith(".git") and not _IN_A_GIT_DIR.isdisjoint(inside[:1])
        if kind := "git" if is_bare else _FOLDERS.get(name):
            return Ref(kind, "/".join(parts[: _past_submodules(parts, depth) if kind == "git" else depth]))
    return None


def _past_submodules(parts: list[str], depth: int) -> int:
    """A submodule's git directory is one of its own, and its name may have several parts."""
    while True:
        start = depth + 2 if parts[depth : depth + 1] == ["worktrees"] else depth
        if parts[start : start + 1] != ["modules"] or len(parts) - start <= 2:
            return depth
        depth = next((n for n in range(start + 2, len(parts)) if parts[n] in _IN_A_GIT_DIR), len(parts) - 1)


def _database(change: Change) -> Ref | None:
    states = [state for state in (change.before, change.after) if state and state.kind != "unknown"]
    if any(state.lines == SQLITE for state in states):
        return Ref("sqlite", change.path)
    # Text or a folder, such as `travel-journal`, only has a name like a log's.
    is_log = change.path.endswith(SQLITE_SUFFIXES) and all(s.kind == "file" and s.lines <= 0 for s in states)
    return Ref("sqlite", change.path.rpartition("-")[0]) if is_log else None
