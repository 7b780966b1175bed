"""The turns and sessions that have been seen. One that changed nothing has no checkpoint, yet it can be the last."""

import os
import time
from collections.abc import Iterator
from typing import NamedTuple

from shellguard.model.labels import Labels
from shellguard.store.journal import Journal

_PROMPT_SECONDS = 24 * 3600


class TurnSeen(NamedTuple):
    labels: Labels
    cwd: str
    # The highest checkpoint id at the time.
    after: int


def note(journal: Journal, labels: Labels, cwd: str) -> None:
    """Only the first sighting in a folder is written, so the other commands of a turn wait for no lock or disk."""
    if not labels.session and not labels.turn:
        return
    key = [*(label or "" for label in labels), os.fsencode(cwd)]
    known = "SELECT 1 FROM turns WHERE agent = ? AND session = ? AND turn = ? AND cwd = ?"
    if not journal._db.execute(known, key).fetchone():
        insert = "INSERT OR IGNORE INTO turns (agent, session, turn, cwd, after) VALUES (?, ?, ?, ?, ?)"
        journal._db.execute(insert, [*key, journal.last_id()])


def sightings(journal: Journal, agent: str | None, session: str | None) -> Iterator[TurnSeen]:
    """Newest first. None is any agent, or any session."""
    query = """SELECT agent, session, turn, cwd, after FROM turns
        WHERE (?1 IS NULL OR agent = ?1) AND (?2 IS NULL OR session = ?2) ORDER BY rowid DESC"""
    return (
        TurnSeen(Labels(*(label or None for label in labels)), os.fsdecode(cwd), after)
        for *labels, cwd, after in journal._db.execute(query, [agent, session]).fetchall()
    )


def name(journal: Journal, labels: Labels, prompt: str) -> None:
    """The first prompt counts, where an agent sends more within a turn."""
    row = [labels.session or "", labels.turn or "", prompt, time.time()]
    with journal.transaction():
        journal._db.execute("INSERT OR IGNORE INTO prompts VALUES (?, ?, ?, ?)", row)


def prompt_of(journal: Journal, session: str | None, turn: str | None) -> str | None:
    row = journal._db.execute("SELECT prompt FROM prompts WHERE session = ? AND turn = ?", [session, turn]).fetchone()
    return str(row[0]) if row else None


def drop_unneeded(journal: Journal, *, is_purge: bool = False) -> None:
    """A sighting from before the oldest checkpoint has no earlier work to stand in front of."""
    journal._db.execute("DELETE FROM turns WHERE NOT EXISTS (SELECT 1 FROM checkpoints WHERE id <= after)")
    # A recent prompt may still get its first checkpoint.
    own = "SELECT 1 FROM checkpoints WHERE session = prompts.session AND turn = prompts.turn"
    cutoff = float("inf") if is_purge else time.time() - _PROMPT_SECONDS
    journal._db.execute(f"DELETE FROM prompts WHERE time < ? AND NOT EXISTS ({own})", [cutoff])
