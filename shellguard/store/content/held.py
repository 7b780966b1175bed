"""Looks after files that are held by a hard link. The caller holds the `upkeep` lock."""

import os
import time
from collections import Counter, defaultdict
from contextlib import suppress

from shellguard.gitrepo.layout import has_object_name
from shellguard.store import Store, disk
from shellguard.store.content.inventory import entries
from shellguard.store.content.objects import LARGE_BYTES, Batch, large_key, read_chunks
from shellguard.store.journal.query import ENDED, Query
from shellguard.store.journal.references import Reference, references, rewrite

# For this long a deleted file's link may exceed the cap.
GRACE_SECONDS = 24 * 3600
_SAMPLE = 1 << 16


def tend_held(store: Store, cap: float) -> bool:
    """Copy a file that has another name again, and hash one that is a day old or a duplicate. True if any was."""
    held = {os.path.basename(path): info for path, info in entries(store.home + "/held")}
    ours = _settled(store, set(held))
    twins = _twins([*map(store.objects.path, ours), *(path for path, _ in entries(store.home + "/large"))])
    is_changed = False
    for key, (users, ended) in ours.items():
        info, path = held[key], store.objects.path(key)
        is_old = time.time() - ended > GRACE_SECONDS
        if info.st_nlink > 1 or (is_old and info.st_size <= cap) or (path in twins and info.st_size <= cap / 4):
            # It stays as it is when there is no room for a copy.
            with suppress(OSError):
                is_changed |= _absorb(store, path, users)
    return is_changed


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


def _absorb(store: Store, path: str, users: list[Reference]) -> bool:
    with open(path, "rb") as file, Batch(store.objects) as batch:
        store.objects.close()
        descriptor, info = file.fileno(), os.fstat(file.fileno())
        if info.st_nlink > 1 and info.st_size > disk.free_bytes(store.home) / 2:
            return False
        if info.st_size < LARGE_BYTES:
            key = batch.add(file.read())
        elif info.st_nlink > 1:
            key = batch.add_large(descriptor, info.st_size)
        elif not (key := _link_as_large(store, batch, path, descriptor, info.st_size)):
            return False
        batch.commit()
        if any(is_overwritten(os.fstat(descriptor), reference) for reference in users):
            rewrite(store.journal, users, lambda state: state._replace(content="", gap="changed"))
        else:
            rewrite(store.journal, users, lambda state: state._replace(content=key))
    return True


def _link_as_large(store: Store, batch: Batch, path: str, descriptor: int, size: int) -> str:
    key = large_key(size, read_chunks(descriptor, size))
    if os.path.exists(store.objects.path(key)) and not store.objects.is_intact(key):
        return ""
    return batch.hold(path, key) or ""


def is_overwritten(info: os.stat_result, reference: Reference) -> bool:
    """Whether a held file no longer has the bytes that a state says. Only its size and time can tell."""
    state = reference.state
    is_link = (info.st_dev, info.st_ino) == (state.device, state.inode) and not _is_object(reference)
    return info.st_size != state.size or (is_link and info.st_mtime_ns != state.mtime_ns)
