"""Takes incremental snapshots of a folder tree: by the watcher's hints where there is one, else by a full walk."""

import hashlib
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

from shellguard.capture.scan import Scan
from shellguard.capture.watch import WATCHERS, Watcher
from shellguard.model.plan import Target
from shellguard.resources.context import Context
from shellguard.store.activity import leave_notice
from shellguard.store.content.objects import Batch
from shellguard.store.journal.trees import Tree
from shellguard.store.records import Snapshot
from shellguard.system.paths import is_within

_WALK_EVERY_SECONDS = 120
_FOLDERS_PER_SLICE, _FILES_PER_SLICE = 50, 1000
_WHOLE_TREE = {b"": True}


def take_snapshot(
    context: Context, root: str, deadline: float, targets: Iterable[Target] = (), *, is_after: bool = False
) -> Snapshot:
    """Raises TimeoutError if another snapshot of the root holds it past the deadline."""
    watcher = WATCHERS.get(context.store.home, root)
    with _scanning(context, root, watcher, deadline, wait_until=None if is_after else deadline) as (tree, scan, dirty):
        scan.is_after = is_after
        if watcher and dirty is not _WHOLE_TREE:
            # A file that is open for writing may be mapped, and then changes without an event.
            mapped = (Target(path, "write") for path in WATCHERS.writers.paths() if path.startswith(root))
            for target in (*targets, *mapped):
                if is_within(target.path, root):
                    path = os.fsencode(target.path[len(root) :])
                    dirty[path] = dirty.get(path, False) or target.recursive
            dirty = dict.fromkeys(watcher.always, False) | dirty
        scan.visit(dirty)
        scan.save()
        if watcher and dirty is not _WHOLE_TREE:
            if scan.met_new_link:
                scan.visit(_WHOLE_TREE)
                scan.save()
            while watcher.late and not is_after and time.monotonic() < deadline:
                _retry_late(watcher, scan)
    return tree.snapshot


def keep_warm(context: Context, root: str) -> bool:
    """One short slice of background work: what was late, then the periodic walk. True while there is more."""
    watcher = WATCHERS.peek(context.store.home, root)
    if watcher is None:
        return False
    WATCHERS.writers.refresh()
    if not watcher.unwalked and time.monotonic() - watcher.walked_at > _WALK_EVERY_SECONDS:
        watcher.start_walk()
    if not watcher.late and not watcher.unwalked:
        return False
    now = time.monotonic()
    with context.store.in_use(), _scanning(context, root, watcher, now + 1, wait_until=now) as (_, scan, dirty):
        scan.visit(dirty)
        scan.save()
        if watcher.late:
            _retry_late(watcher, scan)
        else:
            scan.relist(watcher.unwalked[-_FOLDERS_PER_SLICE:])
            del watcher.unwalked[-_FOLDERS_PER_SLICE:]
            scan.save()
    return True


def _retry_late(watcher: Watcher, scan: Scan) -> None:
    paths = dict.fromkeys(islice(watcher.late, _FILES_PER_SLICE), True)
    for path in paths:
        del watcher.late[path]
    scan.visit(paths)
    scan.save()


@contextmanager
def _scanning(
    context: Context, root: str, watcher: Watcher | None, deadline: float, wait_until: float | None
) -> Iterator[tuple[Tree, Scan, dict[bytes, bool]]]:
    store = context.store
    with store.lock(root_lock(root), deadline=wait_until), Batch(store.objects) as batch:
        tree = Tree(store.journal, root)
        if wait_until is not None and tree.distrust_missing(store.objects.has):
            leave_notice(store.home, "saved copies are missing from the store; run: shellguard check")
        scan = Scan(context, tree, batch, watcher, deadline)
        if watcher is None:
            yield tree, scan, _WHOLE_TREE
            return
        dirty, root_inode = watcher.drain(), _inode(root)
        if dirty is None or watcher.synced != (store.identity, tree.snapshot, scan.limits, root_inode):
            watcher.restart()
            dirty = _WHOLE_TREE
        # If the scan fails, the events that it took are gone, and the next one has to start afresh.
        watcher.synced = None
        yield tree, scan, dirty
        watcher.synced = (store.identity, tree.snapshot, scan.limits, root_inode)


def root_lock(root: str) -> str:
    return "root-" + hashlib.sha1(os.fsencode(root)).hexdigest()[:16]


def _inode(path: str) -> int | None:
    try:
        return os.lstat(path).st_ino
    except OSError:
        return None
