"""What kind of work a planned step is."""

import os
from collections.abc import Sequence
from contextlib import suppress

from shellguard.gitrepo.layout import has_object_name
from shellguard.store.records import Change
from shellguard.store.state import is_folder, relinked, same_content, same_inode
from shellguard.system.paths import parents


def is_in_place(step: Change) -> bool:
    """Replacing such a file would cut it off from its other names. A git object's other name is the store's."""
    path, before, after = step[:3]
    return (
        before is not None and before.links > 1 and same_inode(before, after) and not has_object_name(os.fsencode(path))
    )


def changes_content(step: Change) -> bool:
    return not same_content(step.before, step.after) or relinked(step.before, step.after)


def removed_last(steps: Sequence[Change]) -> dict[str, str]:
    """What was moved by copying, with its folders, stays until it is back under its old name. Each with that name."""
    going = {step.path: step.before for step in steps if step.before and not step.after}
    coming = {(s.after.size, s.after.mtime_ns): s.path for s in steps if going and s.after and s.after.size}
    retyped = {step.path for step in steps if coming and step.after and not is_folder(step.after)}
    last: dict[str, str] = {}
    for path, state in going.items() if coming else ():
        if (old_name := coming.get((state.size, state.mtime_ns))) and retyped.isdisjoint(parents(path)):
            last |= {each: old_name for each in (path, *parents(path)) if each in going}
    return last


def can_be_swapped(path: str) -> bool:
    """Whether a file's folder is writable, or is ours to make so."""
    folder = os.path.dirname(path)
    with suppress(OSError):
        return os.access(folder, os.W_OK) or os.stat(folder).st_uid == os.geteuid()
    return False
