"""Finds the files that need no copy, because they are still as the checkpoint's snapshots hold them."""

from contextlib import suppress

from shellguard.resources.files.reader import look, read_file, stamp_of, unpack, without_links
from shellguard.resources.sqlite import is_database
from shellguard.store import Store
from shellguard.store.content.objects import is_held
from shellguard.store.journal import Journal, Stamped, trees
from shellguard.store.records import Checkpoint
from shellguard.system.paths import is_within, parents

_QUICKLY_READ = 1 << 18


class Snapshotted:
    def __init__(self, journal: Journal, checkpoint: Checkpoint) -> None:
        compared = (old for old in journal.snapshots(checkpoint.id) if old.root in checkpoint.compares)
        self._gaps = {old: set(trees.gaps(journal, old)) for old in compared}

    def entry(self, store: Store, path: str, *, unlinks: bool = False) -> Stamped | None:
        for snapshot, gaps in self._gaps.items():
            if not is_within(path, snapshot.root) or not gaps.isdisjoint(parents(path)):
                continue
            state, old_stamp = trees.unchanged_since(store.journal, snapshot, path)
            if not state or state.gap or is_database(state) or not (stamp := stamp_now(path)):
                continue
            # A git object is held by a hard link, which outlasts nothing but the removal of its name.
            if old_stamp == stamp or (unlinks and is_held(state.content) and old_stamp == without_links(stamp)):
                return state, stamp
            # With no stamp, it was taken so soon after a write that only its bytes can tell, or its copy is lost.
            is_worth_reading = old_stamp is None and state.kind == "file" and unpack(stamp).size < _QUICKLY_READ
            if is_worth_reading and (now := read_file(path, stamp, None))[0] == state:
                return now if store.objects.is_intact(state.content) else None
        return None


def stamp_now(path: str) -> bytes | None:
    with suppress(OSError):
        return stamp_of(info) if (info := look(path)) else None
    return None
