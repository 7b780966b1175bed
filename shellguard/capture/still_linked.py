"""A file that is held by a hard link may survive its `rm`. Writing to it would then change the saved copy too."""

import os
import stat
import time
from contextlib import suppress

from shellguard.errors import Refused
from shellguard.resources.context import Context
from shellguard.resources.files.reader import look
from shellguard.store.content.objects import Batch
from shellguard.system.text import printable

# A second change could hide in the same tick of the clock.
_TICK_SECONDS = 0.1


def has_other_names(path: str) -> bool:
    info = look(path)
    return info is not None and stat.S_ISREG(info.st_mode) and info.st_nlink > 1


class HeldInodes:
    def __init__(self) -> None:
        self._keys: dict[int, str] = {}
        self._as_of: float | None = None

    def let_go(self, context: Context, path: str, force: bool) -> None:
        """Before a write in place: have a copy stand in for the store's link, if it has one. May raise Refused."""
        store = context.store
        if not (info := look(path)) or not (key := self._listing(f"{store.home}/held").get(info.st_ino)):
            return
        if not (held := look(store.objects.path(key))) or not os.path.samestat(held, info):
            return
        if info.st_size <= context.room_for_targets():
            with store.in_use(), Batch(store.objects) as batch:
                batch.unshare(key)
                batch.commit()
        elif not force:
            raise Refused(f"there is no room for a copy of {printable(path)}")

    def _listing(self, folder: str) -> dict[int, str]:
        with suppress(FileNotFoundError):
            if (changed := os.stat(folder).st_ctime) != self._as_of:
                self._as_of = changed if time.time() - changed > _TICK_SECONDS else None
                self._keys = {entry.inode(): entry.name for entry in os.scandir(folder)}
        return self._keys
