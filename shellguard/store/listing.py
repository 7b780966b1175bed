"""A plain-text copy of which path had which content, so that a file can be got back with stock git alone.

The journal is the authority and shellguard never reads this. It is appended to without a sync, and whatever removes
history calls `rewrite_listing`, which also mends what a crash left out.
"""

import os
import time
from collections.abc import Collection, Iterable
from contextlib import suppress

from shellguard.store import Store, disk
from shellguard.store.journal.query import Query
from shellguard.store.records import Change, Checkpoint
from shellguard.system.text import printable

# A file for each checkpoint would take more disk than a small edit does.
_IDS_PER_FILE = 100


def add_to_listing(store: Store, checkpoint: Checkpoint, changes: Collection[Change]) -> None:
    """Call it once the journal has the changes, while the content is still `in_use`."""
    if lines := _lines(checkpoint, sorted(changes, key=lambda change: os.fsencode(change.path))):
        first = checkpoint.id - checkpoint.id % _IDS_PER_FILE
        for key in store.staged.keys().intersection(change.before.content for change in changes if change.before):
            with suppress(OSError):
                store.objects.expose(key)
        with suppress(OSError), store.lock("listing"):
            disk.make_folder(_folder(store), below=store.home)
            disk.append(lines, _path(store, first))


def rewrite_listing(store: Store) -> None:
    """Make the listing say what the journal says, and no more."""
    disk.make_folder(_folder(store), below=store.home)
    in_journal = {i - i % _IDS_PER_FILE for i in store.journal.ids(Query())}
    on_disk = {int(name[:-4]) for name in os.listdir(_folder(store)) if name[:-4].isdecimal()}
    for first in sorted(on_disk | in_journal):
        # Reading many rows is slow, so commands wait for it only if one of them has added to this very file meanwhile.
        path = _path(store, first)
        found, wanted = _read(path), _wanted(store, first)
        if found != wanted:
            with store.lock("listing"):
                _replace(store, path, wanted if _read(path) == found else _wanted(store, first))
    disk.sync_path(_folder(store))


def _wanted(store: Store, first: int) -> bytes:
    checkpoints = store.journal.find(Query(after=first - 1, before=first + _IDS_PER_FILE))
    return b"".join(_lines(checkpoint, store.journal.changes(checkpoint.id)) for checkpoint in reversed(checkpoints))


def _replace(store: Store, path: str, lines: bytes) -> None:
    # On a full disk the file goes whole: a purge matters more than the listing.
    with suppress(OSError):
        if lines:
            disk.publish(lines, path, store.objects.scratch_folder)
            return
    disk.remove(path)


def _lines(checkpoint: Checkpoint, changes: Iterable[Change]) -> bytes:
    start = f"{checkpoint.id} {time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime(checkpoint.started))}"
    return "".join(
        f"{start} {before.content} {before.mode:o} {printable(change.path)}\n"
        for change in changes
        if (before := change.before) and before.content and not before.gap and change.author != "witness"
    ).encode()


def _read(path: str) -> bytes:
    with suppress(FileNotFoundError), open(path, "rb") as file:
        return file.read()
    return b""


def _folder(store: Store) -> str:
    return os.path.join(store.home, "listing")


def _path(store: Store, first: int) -> str:
    return f"{_folder(store)}/{first:08}.txt"
