"""What was not copied because it only moves. If a command goes on to destroy it, it is saved after all."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import islice

from shellguard.model.plan import Target
from shellguard.store.journal import Stamped
from shellguard.store.state import RENAMED, State, file_id, is_folder
from shellguard.system.paths import parents


class Spared:
    def __init__(self, states: Iterable[tuple[str, State | None]] = ()) -> None:
        # The name that each had when the command began, by device and inode.
        self.names: dict[tuple[int, int], str] = {}
        self.has_folders = False
        for path, state in states:
            self.add(path, state)

    def add(self, path: str, state: State | None) -> None:
        if state and state.gap == RENAMED:
            self.names.setdefault(file_id(state), path)
            self.has_folders |= is_folder(state)

    def first_name(self, path: str) -> str | None:
        """The name under which to save what is at a path now, if that was spared or lies in a folder that was."""
        for step in (path, *(parents(path) if self.has_folders else ())) if self.names else ():
            with suppress(OSError):
                info = os.lstat(step)
                if name := self.names.get((info.st_dev, info.st_ino)):
                    return name + path[len(step) :]
        return None

    def by_first_names(
        self, targets: Sequence[Target], saved: dict[str, Stamped]
    ) -> tuple[list[Target], dict[str, Stamped]]:
        """What has just been saved, as the checkpoint must record it."""
        if not self.names:
            return list(targets), saved
        named = [t._replace(path=name, moves_to=()) for t in targets if (name := self.first_name(t.path))]
        entries: dict[str, Stamped] = {}
        for path, (state, stamp) in saved.items():
            name = self.first_name(path)
            if name is None:
                entries.setdefault(path, (state, stamp))
            elif not (state and is_folder(state) and file_id(state) in self.names) or _is_listed(path, saved):
                entries[name] = state, None
        return [*targets, *named], entries


def _is_listed(folder: str, saved: Mapping[str, Stamped]) -> bool:
    with suppress(OSError):
        return all(f"{folder}/{name}" in saved for name in os.listdir(folder))
    return False


def size_within(path: str, most_entries: int) -> int | None:
    """The bytes at and below a path. None if it has more entries than that, or some cannot be seen."""
    pending, total = [path], 0
    try:
        while pending and (most_entries := most_entries - 1) >= len(pending) - 1:
            total += os.lstat(path := pending.pop()).st_size
            if os.path.isdir(path) and not os.path.islink(path):
                with os.scandir(path) as entries:
                    pending += [entry.path for entry in islice(entries, most_entries + 1)]
    except OSError:
        return None
    return None if pending else total
