"""Which sessions have yet to be told of which restores."""

from collections.abc import Iterable

from shellguard.store.journal import Journal


def post(journal: Journal, restore_id: int, sessions: Iterable[str]) -> None:
    rows = ((restore_id, session) for session in sessions)
    journal._db.executemany("INSERT OR IGNORE INTO inbox (checkpoint, session) VALUES (?, ?)", rows)


def waiting(journal: Journal, session: str | None) -> list[tuple[int, str]]:
    """The restores and sessions, oldest first, for one session or for all."""
    query = "SELECT checkpoint, session FROM inbox WHERE ?1 IS NULL OR session = ?1 ORDER BY checkpoint, session"
    return journal._db.execute(query, [session]).fetchall()


def take(journal: Journal, restore_id: int, session: str) -> bool:
    """False if another process was first."""
    query = "DELETE FROM inbox WHERE checkpoint = ? AND session = ?"
    return bool(journal._db.execute(query, [restore_id, session]).rowcount)


def sessions_sharing_paths(journal: Journal, checkpoint_id: int, since: float) -> set[str]:
    """The sessions that have changed any of a checkpoint's paths since a time."""
    query = """
        SELECT DISTINCT session FROM checkpoints WHERE ended > ? AND session IS NOT NULL AND EXISTS (
            SELECT 1 FROM changes theirs CROSS JOIN changes ours ON ours.checkpoint = ? AND ours.path = theirs.path
            WHERE theirs.checkpoint = checkpoints.id)"""
    return {session for (session,) in journal._db.execute(query, [since, checkpoint_id])}
