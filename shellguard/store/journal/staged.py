"""Small blobs that wait in the journal for a file of their own, so that one sync covers them and their checkpoint."""

import zlib
from collections.abc import Collection, Mapping
from contextlib import suppress

from shellguard.store.journal import Journal
from shellguard.system.backlog import BACKLOG


class Staged:
    def __init__(self, journal: Journal) -> None:
        self._journal, self._db = journal, journal._db

    def offer(self, blobs: Mapping[str, bytes]) -> bool:
        """Whether they were taken. Whatever refers to them comes later in the log, and so cannot outlast them."""
        if not BACKLOG.is_kept or self._db.in_transaction:
            return False
        rows = [(key, zlib.compress(data, 1)) for key, data in blobs.items()]
        with self._journal.transaction(may_wait=True):
            self._db.executemany("INSERT OR REPLACE INTO staged VALUES (?, ?)", rows)
        return True

    def keys(self) -> set[str]:
        return {key for (key,) in self._db.execute("SELECT key FROM staged")}

    def read(self, key: str) -> bytes | None:
        """Not verified."""
        for (data,) in self._db.execute("SELECT data FROM staged WHERE key = ?", [key]).fetchall():
            with suppress(zlib.error, TypeError):
                return zlib.decompress(data)
        return None

    def drop(self, keys: Collection[str]) -> None:
        # Otherwise the pages of a longer blob would be freed with its bytes still in them.
        self._db.execute("PRAGMA secure_delete = ON")
        try:
            with self._journal.transaction(may_wait=True):
                self._db.executemany("DELETE FROM staged WHERE key = ?", [(key,) for key in keys])
        finally:
            self._db.execute("PRAGMA secure_delete = FAST")
