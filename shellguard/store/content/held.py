"""Looks after files that are held by a hard link. The caller holds the `upkeep` lock."""

import os
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, BinaryIO

from shellguard.gitrepo.layout import has_object_name
from shellguard.store import Store, disk
from shellguard.store.content.inventory import entries
from shellguard.store.content.objects import LARGE_BYTES, Batch, large_key, read_chunks
from shellguard.store.journal.query import ENDED, Query
from shellguard.store.journal.references import Reference, references, rewrite
from shellguard.store.locks import RESTORE_LOCK
from shellguard.store.state import count_lines
from shellguard.system.progress import Progress, Ticker

# For this long a deleted file's link may exceed the cap.
GRACE_SECONDS = 24 * 3600
_SAMPLE = 1 << 16
# Commands wait while the journal is told of this many.
_FILES_PER_ROUND = 2000


def tend_held(store: Store, cap: float, patience: float, progress: Progress) -> bool:
    """Copy a file that has another name again, and hash one that is a day old or a duplicate. True if any was.

    Small files are packed after `patience` seconds already, unless together they would crowd the store.
    """
    held = {os.path.basename(path): info for path, info in entries(store.home + "/held")}
    ours, now = _settled(store, set(held)), time.time()
    small = {key for key, (_, ended) in ours.items() if held[key].st_size < LARGE_BYTES and now - ended >= patience}
    if sum(held[key].st_size for key in small) > min(cap, disk.free_bytes(store.home)) / 4:
        small.clear()
    sampled = (key for key in ours if held[key].st_size >= min(_SAMPLE, LARGE_BYTES) and key not in small)
    twins = _twins([*map(store.objects.path, sampled), *(path for path, _ in entries(store.home + "/large"))])

    def is_due(key: str) -> bool:
        info, is_old, is_twin = held[key], now - ours[key][1] > GRACE_SECONDS, store.objects.path(key) in twins
        return info.st_nlink > 1 or (is_old and info.st_size <= cap) or (is_twin and info.st_size <= cap / 4)

    due = [key for key in ours if key in small or is_due(key)]
    tick, is_changed = Ticker(progress, "packing", len(due)), False
    for keys in _rounds(due, held):
        # They stay as they are when there is no room for a copy.
        with suppress(OSError):
            is_changed |= _absorb(store, {key: ours[key][0] for key in keys}, tick)
    return is_changed


def _rounds(keys: list[str], held: dict[str, os.stat_result]) -> Iterator[list[str]]:
    """Small files share a pack and its syncs. A large one has a round to itself."""
    current, size = list[str](), 0
    for key in keys:
        if current and (size + held[key].st_size > LARGE_BYTES or len(current) == _FILES_PER_ROUND):
            yield current
            current, size = [], 0
        current.append(key)
        size += held[key].st_size
    if current:
        yield current


def _settled(store: Store, keys: set[str]) -> dict[str, tuple[list[Reference], float]]:
    """The keys that only closed checkpoints need, each with its references and when the last of those ended."""
    users: dict[str, list[Reference]] = defaultdict(list)
    for reference in references(store.journal, keys):
        users[reference.key].append(reference)
    owners = {reference.checkpoint or 0 for found in users.values() for reference in found}
    ended = {c.id: c.ended or 0 for c in store.journal.find(Query(ids=owners, states=ENDED)) if c.token is None}
    return {
        key: (found, max(ended[r.checkpoint or 0] for r in found))
        for key, found in users.items()
        # Git never rewrites an object, and later snapshots look for its link by name.
        if all(r.checkpoint in ended and not _is_object(r) for r in found)
    }


def _is_object(reference: Reference) -> bool:
    return has_object_name(os.fsencode(reference.path))


def _twins(paths: list[str]) -> set[str]:
    """The files that are probably the same as another: they agree in size and in samples from three places."""
    looks = {}
    for path in paths:
        with suppress(OSError), open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            starts = (0, size // 2, max(size - _SAMPLE, 0))
            looks[path] = hash((size, *(os.pread(file.fileno(), _SAMPLE, start) for start in starts)))
    counts = Counter(looks.values())
    return {path for path, look in looks.items() if counts[look] > 1}


def _absorb(store: Store, users: dict[str, list[Reference]], tick: Ticker) -> bool:
    copies: dict[str, dict[str, Any]] = {}
    store.objects.close()
    with Batch(store.objects) as batch:
        for key, found in users.items():
            tick()
            # An undo may have taken the file back meanwhile.
            with suppress(FileNotFoundError, PermissionError), open(store.objects.path(key), "rb") as file:
                if fields := _copy(store, batch, file):
                    is_spoilt = any(is_overwritten(os.fstat(file.fileno()), reference) for reference in found)
                    copies[key] = {"content": "", "gap": "changed"} if is_spoilt else fields
        batch.commit()
    copied = (reference for key in copies for reference in users[key])
    rewrite(store.journal, copied, lambda state: state._replace(**copies[state.content]))
    return bool(copies)


def _copy(store: Store, batch: Batch, file: BinaryIO) -> dict[str, Any] | None:
    """What a state says of the copy, if one could be made."""
    descriptor, info = file.fileno(), os.fstat(file.fileno())
    if info.st_nlink > 1 and info.st_size > disk.free_bytes(store.home) / 2:
        return None
    if info.st_size < LARGE_BYTES:
        return {"content": batch.add(data := file.read()), "lines": count_lines(data)}
    if info.st_nlink > 1:
        return {"content": batch.add_large(descriptor, info.st_size)}
    key = _link_as_large(store, batch, file.name, descriptor, info.st_size)
    return {"content": key} if key else None


def _link_as_large(store: Store, batch: Batch, path: str, descriptor: int, size: int) -> str:
    key = large_key(size, read_chunks(descriptor, size))
    if os.path.exists(store.objects.path(key)):
        return (store.objects.is_intact(key) and batch.hold(path, key)) or ""
    # While it was being read, an undo may have put the file back, where it will be written to.
    with suppress(TimeoutError), store.lock(RESTORE_LOCK, deadline=0):
        if os.fstat(descriptor).st_nlink == 1:
            return batch.hold(path, key) or ""
    return ""


def is_overwritten(info: os.stat_result, reference: Reference) -> bool:
    """Whether a held file no longer has the bytes that a state says. Only its size and time can tell."""
    state = reference.state
    is_link = (info.st_dev, info.st_ino) == (state.device, state.inode) and not _is_object(reference)
    return info.st_size != state.size or (is_link and info.st_mtime_ns != state.mtime_ns)
