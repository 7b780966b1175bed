"""A resource that is not made of files, such as a database on a server. An effect names one by a `Ref`."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from shellguard.model.phrases import restoring
from shellguard.resources.base import Resource
from shellguard.resources.context import Context
from shellguard.resources.files.verdicts import UNCHANGED, Options, Verdict, kept, never_saved
from shellguard.store.content.objects import Batch
from shellguard.store.records import Change
from shellguard.store.state import State

# What a service holds, by the name of each part: a table, a key, a ref. A part is a state of the kind "file".
Parts = Mapping[str, State]


class Unreachable(Exception):
    """A service cannot be read or written. The text says why, and is shown to the user."""


class Visit(NamedTuple):
    """One service, and what is needed to reach it. Passwords are looked up afresh, from `context.env` and `cwd`."""

    address: str
    context: Context
    cwd: str
    # New content goes here: what is read, and what is merged.
    batch: Batch


class Service(Resource, ABC):
    """The path of each change here is the name of a part. Pruning, checking and export need nothing from a kind."""

    @abstractmethod
    def read(self, visit: Visit) -> Parts:
        """Save what it holds now, and change nothing. One that does not exist has no parts."""

    @abstractmethod
    def write(self, visit: Visit, steps: Sequence[Change]) -> None:
        """Bring each part from `before`, as just read, to `after`. If it raises Unreachable, it has changed nothing."""

    def compare(self, before: Parts, after: Parts) -> Iterable[Change]:
        changes = (Change(name, before.get(name), after.get(name)) for name in sorted({*before, *after}))
        return (change for change in changes if not _same(change.before, change.after))

    def judge(self, visit: Visit, changes: Sequence[Change], now: Parts, options: Options) -> dict[str, Verdict]:
        """Part by part. A kind that merges within a part may add verdicts on what it keeps there, under other names."""
        return {change.path: _judge_part(visit, change, now.get(change.path), options) for change in changes}


def _same(one: State | None, other: State | None) -> bool:
    return one is other if one is None or other is None else bool(one.content) and one.content == other.content


def _judge_part(visit: Visit, change: Change, now: State | None, options: Options) -> Verdict:
    before, after = change.before, change.after
    if _same(now, before):
        return UNCHANGED
    if before and before.gap:
        return never_saved(before.gap)
    if before and not visit.context.store.objects.is_intact(before.content):
        return Verdict("unsaved", reason=restoring.COPY_MISSING())
    if not options.all and now and change.author == "late":
        return kept(restoring.SEEN_LATE())
    if not options.all and change.author != "late" and not _same(now, after):
        return kept(restoring.EDITED() if now else restoring.DELETED())
    return Verdict("restored", before) if before else Verdict("removed")
