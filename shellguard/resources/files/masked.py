"""Saved paths that a command hid from the second look, by locking their folder or making it look rebuildable."""

import os
import stat
from collections.abc import Iterator, Mapping

from shellguard.resources.files.reader import describe, look, read_file, stamp_of
from shellguard.store.content.objects import Batch
from shellguard.store.records import Change
from shellguard.store.state import State, is_folder
from shellguard.system.paths import parents

_UNSEEN = State("unknown", gap="unreadable")


def behind_locks(changes: Mapping[str, Change], saved: Mapping[str, State | None]) -> dict[str, Change]:
    """A witness for each, which keeps its copy. Undo opens the folder, and only then learns what became of it."""
    locked = {
        path
        for path, (_, before, after, *_) in changes.items()
        if before and is_folder(before) and not before.gap and is_folder(after)
        if not os.access(path, os.R_OK | os.X_OK)
    }
    return {
        path: Change(path, state, _UNSEEN, "witness")
        for path, state in (saved.items() if locked else ())
        if path not in changes and not locked.isdisjoint(parents(path)) and not (state and state.kind == "unknown")
    }


def looked_at_directly(batch: Batch, saved: Mapping[str, State]) -> Iterator[Change]:
    """What became of paths that the snapshot no longer enters, as after `python -m venv --clear data`."""
    for path, before in saved.items():
        folder = os.path.dirname(path)
        try:
            info = look(path) if os.path.realpath(folder) == folder else None
        except OSError:
            continue
        if info is None:
            yield Change(path, before, None, "inferred")
        elif not stat.S_ISREG(info.st_mode):
            yield Change(path, before, describe(path, stamp_of(info)), "inferred")
        elif (info.st_ino, info.st_size, info.st_mtime_ns) != (before.inode, before.size, before.mtime_ns):
            yield Change(path, before, read_file(path, stamp_of(info), batch)[0], "inferred")
