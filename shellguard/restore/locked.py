"""Folders that a command left unreadable, as `chmod 000` does. A restore opens them to see what happened inside."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from shellguard.paths import parents
from shellguard.restore.draft import Draft
from shellguard.store.records import Author, Change
from shellguard.store.state import is_folder


class LockedFolders:
    def __init__(self) -> None:
        # The mode that each opened folder had.
        self.modes: dict[str, int] = {}

    def open(self, draft: Draft, changes: Iterable[Change]) -> None:
        """Open those that are still as the command left them. The draft goes on showing their own modes."""
        for change in sorted(filter(_may_have_locked, changes)):
            path, now = change.path, draft.state(change.path)
            is_as_left = now and change.after and (change.after.kind == "unknown" or change.after.mode == now.mode)
            if now and is_folder(now) and is_as_left and not os.access(path, os.R_OK | os.X_OK):
                with suppress(OSError):
                    os.chmod(path, now.mode | 0o500)
                    self.modes[path] = now.mode

    def close(self, settled: Iterable[str] = ()) -> None:
        """Lock them again, but for those that the restore has dealt with."""
        for path in sorted(self.modes.keys() - settled, reverse=True):
            with suppress(OSError):
                os.chmod(path, self.modes[path])
        self.modes.clear()


def _may_have_locked(change: Change) -> bool:
    _, before, after, _ = change
    if after and after.kind == "unknown":
        return before is not None and is_folder(before) and not before.gap
    return after is not None and is_folder(after) and after.mode & 0o500 != 0o500


def revealed(draft: Draft, changes: Iterable[Change], opened: Mapping[str, Author]) -> Iterator[Change]:
    """The changes, with the present standing in for each after-state that a locked folder hid.

    `opened` holds the folders that stayed locked until now, each with the author of its lock.
    """
    for change in changes:
        path, before, after, _ = change
        if after is None or after.kind != "unknown":
            yield change
            continue
        now = draft.state(path, before)
        if now and now.kind == "unknown":
            continue
        author: Author = next((opened[folder] for folder in parents(path) if folder in opened), "late")
        if not before or not before.gap:
            yield Change(path, before, now, author)
        elif now and now.kind == before.kind:
            yield Change(path, before, before._replace(mode=now.mode, uid=now.uid, gid=now.gid), author)
