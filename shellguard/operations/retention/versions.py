"""Each saved version of each path, with what the journal knows of how it came and went."""

import os
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from shellguard.store.journal import Journal, trees
from shellguard.store.journal.parts import label, parts
from shellguard.store.journal.references import Reference
from shellguard.store.journal.trees import CURRENT
from shellguard.store.records import Change, Checkpoint

Fate = Literal[
    # A snapshot saw it, or a command left it so.
    "seen",
    "edited",
    # Emptied, or cut to less than half.
    "wiped",
    "deleted",
    # The same command put these bytes elsewhere.
    "moved",
]
_NEWEST = 1 << 62


class Version(NamedTuple):
    reference: Reference
    fate: Fate
    # The newest checkpoint that needs it. None for a row that only the next snapshot does.
    holder: int | None
    # Its place in the path's history: a checkpoint's id, and whether it is from after that command.
    moment: tuple[int, bool]
    size: int
    mtime_ns: int
    # A script or a build tool wrote it.
    is_generated: bool = False
    # The address of the repository or database that it is part of.
    unit: str | None = None


def versions(journal: Journal, checkpoints: Mapping[int, Checkpoint], found: Iterable[Reference]) -> list[Version]:
    own: dict[int, list[Reference]] = defaultdict(list)
    rows: list[Reference] = []
    for reference in found:
        (rows if reference.span else own[reference.checkpoint or 0]).append(reference)
    listed: list[Version] = []
    written: set[tuple[str, int]] = set()
    for number, checkpoint in checkpoints.items():
        changes = journal.changes(number) if own[number] or checkpoint.compares else []
        if checkpoint.compares:
            written.update((change.path, change.after.mtime_ns) for change in changes if change.after)
        for service, held in parts(journal, number).items() if own[number] else ():
            changes += [part._replace(path=label(service, part.path)) for part in held]
        listed += _of_checkpoint(number, own[number], changes)
    listed += _of_snapshots(journal, rows)
    return [v._replace(is_generated=True) if (v.reference.path, v.mtime_ns) in written else v for v in listed]


def _of_checkpoint(number: int, own: list[Reference], changes: list[Change]) -> Iterator[Version]:
    by_path = {change.path: change for change in changes}
    arrived = {c.after.content for c in changes if c.after and not (c.before and c.before.content == c.after.content)}
    for reference in own:
        state, change = reference.state, by_path.get(reference.path)
        is_after = change is not None and state != change.before
        fate = "seen" if is_after else "moved" if reference.key in arrived else _fate(change)
        unit = change.unit.address if change and change.unit else None
        yield Version(reference, fate, number, (number, is_after), state.size, state.mtime_ns, unit=unit)


def _fate(change: Change | None) -> Fate:
    if change is None or change.before is None:
        return "wiped"
    if change.after is None or change.after.kind != "file":
        return "deleted"
    return "wiped" if 2 * change.after.size < change.before.size else "edited"


def _of_snapshots(journal: Journal, rows: list[Reference]) -> Iterator[Version]:
    roots = {number: root.newest.root for number, root in trees.roots(journal).items()}
    first_and_last = {span: (min(ids), max(ids)) for span, ids in users_of_spans(journal, rows).items() if ids}
    for reference in rows:
        root, _, until = span = reference.span or (0, 0, 0)
        state, is_current = reference.state, until == CURRENT
        # Commands that name their targets take no snapshot, so a current row may be older than their versions.
        first, last = first_and_last.get(span, (_NEWEST if is_current else 0, None))
        holder, moment = None if is_current else last, (first, False)
        # A snapshot's rows record no unit, and the folder may be gone. Any other git directory counts as loose files.
        unit = roots[root] if os.path.basename(roots[root]) == ".git" else None
        yield Version(reference, "seen", holder, moment, state.size, state.mtime_ns, unit=unit)


def users_of_spans(journal: Journal, found: Iterable[Reference]) -> dict[tuple[int, int, int], list[int]]:
    """For rows of snapshots, the checkpoints that need them."""
    by_root = trees.users(journal)
    return {
        (root, since, until): [i for _, i in users[bisect_left(users, (since,)) : bisect_left(users, (until,))]]
        for root, since, until in {reference.span for reference in found if reference.span}
        for users in (by_root[root],)
    }
