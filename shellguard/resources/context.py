"""What every capture needs to know."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from shellguard.resources.files.scope import exclusion
from shellguard.settings import MEGABYTE, Settings
from shellguard.store import Store, disk
from shellguard.system.paths import user_home
from shellguard.system.progress import Progress, silent

# Left free even for a named target, so that the journal can still be written.
_JOURNAL_ROOM = MEGABYTE


class Context(NamedTuple):
    store: Store
    settings: Settings
    env: Mapping[str, str]
    progress: Progress = silent
    # A person is asking, through a process that an agent may have started.
    by_person: bool = False
    # The process that is asking, if it is not this one.
    pid: int | None = None

    @property
    def excluded(self) -> Callable[[str], object] | None:
        return exclusion(self.settings.exclude, user_home(self.env)) if self.settings.exclude else None

    @property
    def cap(self) -> float:
        return self.settings.max_total_size_mb * MEGABYTE

    def room_for_targets(self) -> float:
        return min(self.cap, disk.free_bytes(self.store.home) - _JOURNAL_ROOM)

    def room_for_extras(self) -> float:
        """Snapshots and after-states may take half the cap, and leave the floor of free space alone."""
        return min(self.cap / 2, disk.free_bytes(self.store.home) - self.settings.min_free_mb * MEGABYTE)
