"""Removes history from the journal. The content that this leaves dead is for `collect` to free."""

import os
import sqlite3
from bisect import bisect_left
from collections.abc import Callable, Iterable

from shellguard.store import Store
from shellguard.store.journal import Journal, turns
from shellguard.store.journal.query import WORK
from shellguard.store.journal.references import Reference, rewrite
from shellguard.store.journal.trees import CURRENT
from shellguard.store.records import Unsaved
from shellguard.store.state import State
from shellguard.system.paths import parents
from shellguard.system.progress import Progress, silent

# Commands wait for the journal while a transaction lasts, and on a full disk only a small one fits.
_ROWS_AT_ONCE = 5000
_CLOSED = "token IS NULL AND state != 'running'"


def remove_checkpoints(journal: Journal, ids: Iterable[int], *, even_pinned: bool = False) -> int:
    """Remove each as a whole, and count them. Running ones stay, and unless told, the pinned and the open too."""
    condition = "state != 'running'" if even_pinned else f"{_CLOSED} AND NOT pinned"
    pending, removed = sorted(ids, reverse=True), 0
    _note_holes(journal, set(pending))
    while pending:
        with journal.transaction():
            limit = journal._db.total_changes + _ROWS_AT_ONCE
            while pending and journal._db.total_changes < limit:
                query = f"DELETE FROM checkpoints WHERE id = ? AND {condition}"
                removed += journal._db.execute(query, [pending.pop()]).rowcount
    turns.drop_unneeded(journal, is_purge=even_pinned)
    return removed


def _note_holes(journal: Journal, leaving: set[int]) -> None:
    """Tell each checkpoint that outlasts a later command in its workspace, so that `rollback` can say so."""
    with_holes: set[str] = set()
    marked = []
    for checkpoint in journal._select(_CLOSED) if leaving else ():
        hole = Unsaved(checkpoint.workspace, "pruned")
        if checkpoint.id not in leaving:
            if checkpoint.workspace in with_holes and hole not in checkpoint.unsaved:
                marked.append((checkpoint, hole))
        elif checkpoint.claims and (checkpoint.kept or not checkpoint.undone) and checkpoint.kind in WORK:
            with_holes.add(checkpoint.workspace)
    if marked:
        with journal.transaction():
            for checkpoint, hole in marked:
                journal.update(checkpoint, unsaved=(*checkpoint.unsaved, hole))


def drop_content(journal: Journal, found: list[Reference], change: Callable[[State], State]) -> None:
    """Give states a gap. What cannot come back any more must not be removed from where it was moved to.

    A move that is recorded as one needs no copy, and so it stays whole.
    """
    lost: dict[int, set[tuple[int, int, int]]] = {}
    for reference in found:
        if reference.checkpoint:
            lost.setdefault(reference.checkpoint, set()).add(_identity(reference.state))
    with journal.transaction():
        rewrite(journal, found, change)
        for checkpoint_id, identities in lost.items():
            changes = journal.changes(checkpoint_id)
            gone = identities & {_identity(c.before) for c in changes if c.before and c.before.gap and not c.after}
            moved = [c.path for c in changes if gone and not c.before and c.after and _identity(c.after) in gone]
            ends = {c.path for c in changes if c.after and c.after.moved}
            rows = ((checkpoint_id, os.fsencode(path)) for path in moved if ends.isdisjoint((path, *parents(path))))
            journal._db.executemany("DELETE FROM changes WHERE checkpoint = ? AND path = ?", rows)


def _identity(state: State) -> tuple[int, int, int]:
    return state.device, state.inode, state.mtime_ns


def trim_snapshots(store: Store, unwanted_roots: Iterable[int] = (), progress: Progress = silent) -> None:
    """Remove the rows that no snapshot has, and those of the given roots that no checkpoint refers to."""
    db = store.journal._db
    if not db.execute("SELECT 1 FROM roots UNION ALL SELECT 1 FROM files LIMIT 1").fetchone():
        return
    # A running command takes its snapshot some time before the journal says so, but never an older one than this.
    with store.alone(progress), store.journal.transaction():
        unused = "id = ?1 AND NOT EXISTS (SELECT 1 FROM snapshots WHERE root = ?1)"
        db.executemany(f"DELETE FROM roots WHERE {unused}", ((root,) for root in unwanted_roots))
        generations = dict(db.execute("SELECT id, generation FROM roots"))
        (last_root,) = db.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'roots'").fetchone()
    for (root,) in db.execute("SELECT DISTINCT root FROM files WHERE root <= ?", [last_root]).fetchall():
        kept = sorted(g for (g,) in db.execute("SELECT generation FROM snapshots WHERE root = ?", [root]))
        query = "SELECT since, until, folder, name FROM files WHERE root = ? AND until <= ?"
        dead = [
            (root, until, folder, name)
            for since, until, folder, name in db.execute(query, [root, generations.get(root, CURRENT)])
            if bisect_left(kept, since) == bisect_left(kept, until)
        ]
        for start in range(0, len(dead), _ROWS_AT_ONCE):
            with store.journal.transaction():
                delete = "DELETE FROM files WHERE root = ? AND until = ? AND folder = ? AND name = ?"
                db.executemany(delete, dead[start : start + _ROWS_AT_ONCE])


def rows_by_checkpoint(journal: Journal) -> dict[int, int]:
    return dict(journal._db.execute("SELECT checkpoint, count(*) FROM changes GROUP BY checkpoint"))


def rows_by_root(journal: Journal) -> dict[int, int]:
    return dict(journal._db.execute("SELECT root, count(*) FROM files GROUP BY root"))


def shrink_journal(journal: Journal) -> None:
    """Give free pages back to the filesystem, without waiting for anybody."""
    db = journal._db
    for _ in range(0, db.execute("PRAGMA freelist_count").fetchone()[0], 1000):
        db.executescript("PRAGMA incremental_vacuum(1000)")
    (patience,) = db.execute("PRAGMA busy_timeout").fetchone()
    db.execute("PRAGMA busy_timeout = 0")
    try:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
    finally:
        db.execute(f"PRAGMA busy_timeout = {patience}")


def scrub_journal(journal: Journal) -> bool:
    """Leave no trace of removed rows in the journal's pages or its log. False if there is no room or no turn."""
    try:
        journal._db.execute("VACUUM")
        return not journal._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    except sqlite3.OperationalError:
        return False
