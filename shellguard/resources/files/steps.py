"""What kind of work a planned step is."""

import os
from collections.abc import Sequence
from contextlib import suppress

from shellguard.gitrepo.layout import has_object_name
from shellguard.resources.files.heirs import Originals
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
    """A copy or an archive, with its folders, stays until what it was made of is back. Each with that one's name."""
    going = {step.path: step.before for step in steps if step.before and not step.after}
    moved, originals, needed = {}, Originals(), set()
    for path, before, goal, *_ in steps if going else ():
        if goal and goal.size:
            moved[goal.size, goal.mtime_ns] = path
        if goal and not before:
            originals.add(path, goal)
        # Whatever has a name that is needed cannot wait. The disk may ignore case.
        if goal and not (is_folder(goal) and is_folder(before)):
            needed.add(path.casefold())
    last: dict[str, str] = {}
    for path, state in going.items() if moved else ():
        old_name = moved.get((state.size, state.mtime_ns)) or originals.of(path, state)
        if old_name and needed.isdisjoint(map(str.casefold, (path, *parents(path)))):
            last |= {each: old_name for each in (path, *parents(path)) if each in going}
    return last


def can_be_swapped(path: str) -> bool:
    """Whether a file's folder is writable, or is ours to make so."""
    folder = os.path.dirname(path)
    with suppress(OSError):
        return os.access(folder, os.W_OK) or os.stat(folder).st_uid == os.geteuid()
    return False
