"""Takes incremental snapshots of a folder tree: by the watcher's hints where there is one, else by a full walk."""

import hashlib
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from shellguard.capture.scan import Occasion, Scan
from shellguard.capture.watch import WATCHERS, Watcher
from shellguard.model.plan import Target
from shellguard.resources.context import Context
from shellguard.store.activity import leave_notice
from shellguard.store.content.objects import Batch
from shellguard.store.journal.trees import Tree
from shellguard.store.records import Snapshot
from shellguard.system.paths import is_within

_WALK_EVERY_SECONDS = 120
_FOLDERS_PER_SLICE, _FILES_PER_SLICE, _SECONDS_PER_SLICE = 50, 1000, 0.3
_WHOLE_TREE = {b"": True}


def take_snapshot(
    context: Context, root: str, deadline: float, targets: Iterable[Target] = (), *, is_after: bool = False
) -> Snapshot:
    """Raises TimeoutError if another snapshot of the root holds it past the deadline."""
    watcher = WATCHERS.get(context.store.home, root)
    with _scanning(context, root, watcher, deadline, "after" if is_after else "before") as (tree, scan, dirty):
        if watcher and dirty is not _WHOLE_TREE:
            # A file that is open for writing may be mapped, and then changes without an event.
            mapped = (Target(path, "write") for path in WATCHERS.writers.paths() if path.startswith(root))
            for target in (*targets, *mapped):
                if is_within(target.path, root):
                    path = os.fsencode(target.path[len(root) :])
                    dirty[path] = dirty.get(path, False) or target.recursive
            dirty = dict.fromkeys(watcher.always, False) | dirty
            # On a disk that ignores case, only a listing tells which of two spellings a file has.
            if len({os.fsdecode(path).casefold() for path in dirty}) < len(dirty):
                dirty = _WHOLE_TREE
        scan.visit(dirty)
        if watcher and dirty is not _WHOLE_TREE:
            if scan.met_new_link:
                scan.visit(_WHOLE_TREE)
            while watcher.late and not is_after and scan.catch_up(watcher, _FILES_PER_SLICE):
                pass
    return tree.snapshot


def keep_warm(context: Context, root: str) -> bool:
    """One short slice of background work: what was late, then the periodic walk. True while there is more."""
    watcher = WATCHERS.peek(context.store.home, root)
    if watcher is None or watcher.last_user is None:
        return False
    WATCHERS.writers.refresh()
    if not watcher.unwalked and time.monotonic() - watcher.walked_at > _WALK_EVERY_SECONDS:
        watcher.start_walk()
    if not watcher.late and not watcher.unwalked:
        return False
    # Callers differ in their settings, and so in what a snapshot may hold.
    context = context._replace(settings=watcher.last_user[0], env=watcher.last_user[1])
    deadline = time.monotonic() + _SECONDS_PER_SLICE
    with context.store.in_use(), _scanning(context, root, watcher, deadline, "background") as (_, scan, dirty):
        scan.visit(dirty)
        if watcher.late:
            scan.catch_up(watcher, _FILES_PER_SLICE)
        else:
            scan.relist(watcher.unwalked[-_FOLDERS_PER_SLICE:])
            del watcher.unwalked[-_FOLDERS_PER_SLICE:]
    return True


@contextmanager
def _scanning(
    context: Context, root: str, watcher: Watcher | None, deadline: float, occasion: Occasion
) -> Iterator[tuple[Tree, Scan, dict[bytes, bool]]]:
    store, wait_until = context.store, {"before": deadline, "after": None, "background": 0.0}[occasion]
    with store.lock(root_lock(root), deadline=wait_until), Batch(store.objects, may_stage=True) as batch:
        tree = Tree(store.journal, root)
        if wait_until is not None and tree.distrust_missing(store.objects.has):
            leave_notice(store.home, "saved copies are missing from the store; run: shellguard check")
        scan = Scan(context, tree, batch, watcher, deadline, occasion)
        if watcher is None:
            yield tree, scan, _WHOLE_TREE
            return
        dirty, root_inode = watcher.drain(), _inode(root)
        if dirty is None or watcher.synced != (store.identity, tree.snapshot, scan.rows.limits, root_inode):
            watcher.restart()
            dirty = _WHOLE_TREE
        # If the scan fails, the events that it took are gone, and the next one has to start afresh.
        watcher.synced, watcher.last_user = None, (context.settings, context.env)
        yield tree, scan, dirty
        watcher.worth = scan.worth if watcher.late else None
        watcher.synced = (store.identity, tree.snapshot, scan.rows.limits, root_inode)


def root_lock(root: str) -> str:
    return "root-" + hashlib.sha1(os.fsencode(root)).hexdigest()[:16]


def _inode(path: str) -> int | None:
    try:
        return os.lstat(path).st_ino
    except OSError:
        return None
