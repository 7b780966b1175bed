"""Paths that a command left unreadable, as `chmod 000` does. A restore opens them, to see and save what they hold."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from shellguard.resources.files.draft import Draft
from shellguard.store.records import Author, Change
from shellguard.store.state import State, is_folder, same_content
from shellguard.system.paths import parents


class LockedPaths:
    def __init__(self) -> None:
        # The mode that each opened path had.
        self.modes: dict[str, int] = {}

    def open(self, draft: Draft, changes: Iterable[Change]) -> None:
        """Open those that are still as the command left them. The draft goes on showing their own modes."""
        for change in sorted(filter(_may_have_locked, changes)):
            path, after, now = change.path, change.after, draft.state(change.path)
            if now and after and _is_locked(now) and (after.kind == "unknown" or after.mode == now.mode):
                with suppress(OSError):
                    if not os.access(path, _needed(now) >> 6):
                        os.chmod(path, now.mode | _needed(now))
                        self.modes[path] = now.mode

    def close(self, settled: Iterable[str] = ()) -> None:
        """Lock them again, but for those that the restore has dealt with."""
        for path in sorted(self.modes.keys() - settled, reverse=True):
            with suppress(OSError):
                os.chmod(path, self.modes[path])
        self.modes.clear()


def _needed(state: State) -> int:
    return {"folder": 0o500, "file": 0o400}.get(state.kind, 0)


def _is_locked(state: State) -> bool:
    return state.mode & _needed(state) != _needed(state)


def _may_have_locked(change: Change) -> bool:
    _, before, after = change[:3]
    if after and after.kind == "unknown":
        return before is not None and not before.gap and not _is_locked(before)
    return after is not None and _is_locked(after) and (is_folder(after) or not same_content(before, after))


def revealed(draft: Draft, changes: Iterable[Change], opened: Mapping[str, Author]) -> Iterator[Change]:
    """The changes, with the present standing in for each after-state that a locked folder hid.

    `opened` holds the paths that stayed locked until now, each with the author of its lock.
    """
    for change in changes:
        path, before, after = change[:3]
        if after is None or after.kind != "unknown":
            yield change
            continue
        now = draft.state(path, before)
        if now and now.kind == "unknown":
            continue
        author: Author = next((opened[folder] for folder in parents(path) if folder in opened), "late")
        if not before or not before.gap:
            yield change._replace(after=now, author=author)
        elif now and now.kind == before.kind:
            yield change._replace(after=before._replace(mode=now.mode, uid=now.uid, gid=now.gid), author=author)
