"""What a rename touches."""

import os
import stat
from collections.abc import Iterator

from shellguard.model.touch import Touch
from shellguard.system.volumes import is_spelt_so

_RENAME_NOREPLACE, _RENAME_EXCHANGE = 1, 2


def renaming(old: str, new: str, flags: int) -> list[Touch]:
    """`flags` are those of renameat2."""
    old_mode, new_mode = _mode(old), _mode(new)
    if old == new or not old_mode or (new_mode and flags & _RENAME_NOREPLACE):
        return []
    arrival = Touch("replace", new, old if stat.S_ISDIR(old_mode) else None)
    if flags & _RENAME_EXCHANGE:
        return [arrival, Touch("replace", old, new if stat.S_ISDIR(new_mode) else None)]
    if new_mode and os.path.samestat(os.lstat(old), os.lstat(new)) and not is_spelt_so(new):
        # The disk ignores case, and only finds the old name again.
        arrival = arrival._replace(verb="made")
    return [Touch("move", old, destination=new), arrival]


def with_contents(touch: Touch, unreadable: list[str]) -> Iterator[Touch]:
    """A renamed folder takes each path in it to a new name. Naming them one by one claims nothing that comes later."""
    yield touch._replace(source=None)
    pending = [""] if (source := touch.source) else []
    while pending:
        folder = pending.pop()
        try:
            entries = list(os.scandir(f"{source}{folder}"))
        except OSError as error:
            unreadable += [] if isinstance(error, FileNotFoundError) else [f"{source}{folder}"]
            continue
        for entry in entries:
            yield Touch("move", entry.path, destination=(new := f"{touch.path}{folder}/{entry.name}"))
            yield Touch(touch.verb, new)
            if entry.is_dir(follow_symlinks=False):
                pending.append(f"{folder}/{entry.name}")


def _mode(path: str) -> int:
    try:
        return os.lstat(path).st_mode
    except OSError:
        return 0
