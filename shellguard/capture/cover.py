"""The cover of a running opaque command: what its snapshots hold, and which temporary files are older than it.

It is written as shell variables, so that a shim can tell without Python that a call needs no saving
(shims/common/covered.sh). It exists only while the checkpoint is running.
"""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice

from shellguard.model.plan import Plan
from shellguard.resources.context import Context
from shellguard.store import disk
from shellguard.store.journal import trees
from shellguard.store.records import Checkpoint, Snapshot
from shellguard.system.ancestry import HOOK_PREFIX
from shellguard.system.paths import is_within, parents, real_folder, user_home

# A shim reads these lists on every call. Past this length they would cost more than they spare.
_MAX_ENTRIES = 5000


def write_cover(context: Context, checkpoint: Checkpoint, owner: int | None, snapshots: list[Snapshot]) -> None:
    """A failure only makes the shims slower."""
    gaps = {path for snapshot in snapshots for path in trees.gaps(context.store.journal, snapshot)}
    roots = [s.root for s in snapshots if s.root not in gaps and "\n" not in s.root and len(gaps) <= _MAX_ENTRIES]
    listings = {folder: names for folder in _temporary_folders(context) if (names := _names(folder)) is not None}
    older = [f"{folder}/{name}" for folder, names in listings.items() for name in names]
    facts = [
        f"sg_token={checkpoint.token} sg_owner={owner or ''}\n",
        _assignment("roots", roots),
        _assignment("temporary", listings),
        _assignment("gaps", [context.store.home, *(gaps if roots else ())]),
    ]
    if path := _path(context, checkpoint.token):
        with suppress(OSError):
            disk.make_folder(os.path.dirname(path), below=context.store.home)
            _put(context, path + ".older", _assignment("older", older))
            _put(context, path, "".join(facts))
            if alias := _session_path(context, checkpoint):
                disk.remove(alias)
                disk.link(path, alias)


def remove_cover(context: Context, checkpoint: Checkpoint) -> None:
    if path := _path(context, checkpoint.token):
        # The session's name may have passed to a later command.
        with suppress(OSError):
            if (alias := _session_path(context, checkpoint)) and os.path.samefile(alias, path):
                disk.remove(alias)
        disk.remove(path)
        disk.remove(path + ".older")


def without_own_files(context: Context, host: Checkpoint, plan: Plan, workspace: str) -> tuple[Plan, str]:
    """The plan and workspace of a call that joins `host`, less its temporary files, which undo must not bring back."""
    is_own = _own_files(context, host.token)
    plan = plan._replace(
        targets=tuple(target for target in plan.targets if not is_own(target.path)),
        trees=tuple(tree for tree in plan.trees if not is_own(tree)),
        folders=tuple(folder for folder in plan.folders if not is_own(folder)),
    )
    return plan, host.workspace if is_own(workspace) else workspace


def _own_files(context: Context, token: str | None) -> Callable[[str], bool]:
    """A test for paths at or below an entry of a temporary folder that is new since the command began."""
    try:
        cover = _path(context, token) or ""
        began, facts = os.stat(cover).st_mtime_ns, _read(cover)
        folders, older = _value(facts, "temporary"), _value(_read(cover + ".older"), "older")
        roots = _value(facts, "roots")
    except OSError:
        return lambda _: False

    def is_own(path: str) -> bool:
        if "\n" in path or any(is_within(path, root) for root in roots):
            return False
        entries = (entry for entry in (path, *parents(path)) if os.path.dirname(entry) in folders)
        return any(entry not in older and _is_new(entry, began) for entry in entries)

    return is_own


def _is_new(path: str, began: int) -> bool:
    """An old file that was moved here keeps its time."""
    try:
        info = os.stat(path)
    except OSError:
        return True
    return info.st_uid == os.geteuid() and info.st_mtime_ns >= began


def _path(context: Context, name: str | None, prefix: str = "") -> str | None:
    """None for a name that is not safe in a file name and in shell code."""
    if name and len(name) < 200 and name.isascii() and name.replace("-", "").replace("_", "").isalnum():
        return os.path.join(context.store.home, "covers", prefix + name)
    return None


def _session_path(context: Context, checkpoint: Checkpoint) -> str | None:
    """The second name of a cover whose command does not carry its token."""
    return _path(context, checkpoint.session, "session.") if (checkpoint.token or "").startswith(HOOK_PREFIX) else None


def _temporary_folders(context: Context) -> set[str]:
    given = (context.env.get("TMPDIR", ""), "/tmp")
    folders = {real_folder(folder) for folder in given if folder.startswith("/")}
    return {folder for folder in folders if "\n" not in folder and folder not in ("/", user_home(context.env))}


def _names(folder: str) -> list[str] | None:
    try:
        with os.scandir(folder) as entries:
            names = [entry.name for entry in islice(entries, _MAX_ENTRIES + 1)]
    except OSError:
        return None
    return names if len(names) <= _MAX_ENTRIES else None


def _assignment(name: str, paths: Iterable[str]) -> str:
    """Each path stands between two newlines."""
    lines = "\n".join([*paths, ""]).replace("'", "'\\''")
    return f"sg_{name}='\n{lines}'\n"


def _value(text: str, name: str) -> set[str]:
    lines = text.partition(f"sg_{name}='")[2].partition("\n'\n")[0]
    return set(lines.replace("'\\''", "'").split("\n")) - {""}


def _read(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.read())


def _put(context: Context, path: str, text: str) -> None:
    """Whole or not at all, since half a list of gaps would claim too much. It need not outlive a crash."""
    descriptor, temporary = disk.create(os.path.join(context.store.home, "tmp"))
    try:
        disk.write(descriptor, os.fsencode(text))
        disk.rename(temporary, path)
    except BaseException:
        disk.remove(temporary)
        raise
    finally:
        os.close(descriptor)
