"""A resource that is not made of files, such as a database on a server. An effect names one by a `Ref`."""

import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from math import inf
from typing import NamedTuple

from shellguard.model.phrases import restoring
from shellguard.resources.base import Resource
from shellguard.resources.context import Context
from shellguard.resources.files.verdicts import UNCHANGED, Options, Verdict, doubt, kept, never_saved
from shellguard.settings import MEGABYTE
from shellguard.store.content.objects import Batch
from shellguard.store.records import Change, Checkpoint
from shellguard.store.state import State

# What a service holds, by the name of each part: a table, a key, a ref. A part is a state of the kind "file".
# Where equal parts may differ in their bytes, its `target` is a fingerprint.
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
    # By `time.monotonic`.
    deadline: float = inf
    # Once the command has ended: what was saved before it.
    earlier: Parts | None = None
    # For an undo: the parts that matter. Others need not be read.
    only: Collection[str] | None = None

    @property
    def seconds_left(self) -> float:
        return min(max(self.deadline - time.monotonic(), 0.01), 3600)

    def check(self, size: float = 0) -> None:
        """Give up if the time is over, or if `size` bytes are too many."""
        if size > self.context.settings.max_effect_size_mb * MEGABYTE:
            raise Unreachable("it is larger than max_effect_size_mb")
        if size > MEGABYTE and size > self.context.room_for_targets():
            raise Unreachable("there is no room for it in the store")
        if time.monotonic() > self.deadline:
            raise Unreachable("it took longer than effect_seconds allows")


class Service(Resource, ABC):
    """The path of each change here is the name of a part. Pruning, checking and export need nothing from a kind."""

    # What one part is called.
    noun = "part"

    def obstacle(self, address: str, env: Mapping[str, str]) -> str:
        """Why it cannot be saved, as far as that is known without connecting to anything."""
        return lack[0] if (lack := self.missing(env)) else ""

    def missing(self, env: Mapping[str, str]) -> tuple[str, str] | None:
        """What has to be installed first, and how."""
        return None

    def locate(self, visit: Visit) -> Sequence[str]:
        """The addresses that a command's own words come down to, each in its one spelling."""
        return [visit.address]

    def name(self, address: str, part: str = "") -> str:
        """For people."""
        whole = f"the {self.title} {address}"
        return f"{part} in {whole}" if part else whole

    @abstractmethod
    def read(self, visit: Visit) -> Parts:
        """Save what it holds now, and change nothing. One that does not exist has no parts."""

    @abstractmethod
    def write(self, visit: Visit, steps: Sequence[Change]) -> None:
        """Bring each part from `before`, as just read, to `after`. If it raises Unreachable, it has changed nothing."""

    def compare(self, before: Parts, after: Parts) -> Iterable[Change]:
        changes = (Change(name, before.get(name), after.get(name)) for name in sorted({*before, *after}))
        return (change for change in changes if not same_part(change.before, change.after))

    def loses(self, visit: Visit, changes: Sequence[Change]) -> bool:
        """False only if the changes prove that no data was lost."""
        return any(change.before for change in changes)

    def had_company(self, visit: Visit, after: Parts, checkpoint: Checkpoint) -> bool:
        """Whether somebody else may have written to it during the command, so that the author is unsure."""
        return False

    def judge(self, visit: Visit, changes: Sequence[Change], now: Parts, options: Options) -> dict[str, Verdict]:
        """Part by part. A kind that merges within a part may add verdicts on what it keeps there, under other names."""
        return {change.path: _judge_part(visit, change, now.get(change.path), options) for change in changes}


def same_part(one: State | None, other: State | None) -> bool:
    if one is None or other is None:
        return one is other
    return bool(identity := one.target or one.content) and identity == (other.target or other.content)


def _judge_part(visit: Visit, change: Change, now: State | None, options: Options) -> Verdict:
    before, after = change.before, change.after
    if same_part(now, before):
        return UNCHANGED
    if before and before.gap:
        return never_saved(before.gap)
    if before and not visit.context.store.objects.is_intact(before.content):
        return Verdict("unsaved", reason=restoring.COPY_MISSING())
    if not options.all and change.author != "late" and not same_part(now, after):
        return kept(restoring.EDITED() if now else restoring.DELETED())
    if not options.all and now and (unsure := doubt(change, options)):
        return unsure
    return Verdict("restored", before) if before else Verdict("removed")
