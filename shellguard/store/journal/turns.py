"""The turns and sessions that have been seen. One that changed nothing has no checkpoint, yet it can be the last."""

import os
from typing import NamedTuple

from shellguard.model.labels import Labels
from shellguard.store.journal import Journal


class Sighting(NamedTuple):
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


def sightings(journal: Journal, agent: str | None, session: str | None) -> list[Sighting]:
    """Newest first. None is any agent, or any session."""
    query = """SELECT agent, session, turn, cwd, after FROM turns
        WHERE (?1 IS NULL OR agent = ?1) AND (?2 IS NULL OR session = ?2) ORDER BY rowid DESC"""
    return [
        Sighting(Labels(*(label or None for label in labels)), os.fsdecode(cwd), after)
        for *labels, cwd, after in journal._db.execute(query, [agent, session])
    ]


def drop_unneeded(journal: Journal) -> None:
    """A sighting from before the oldest checkpoint has no earlier work to stand in front of."""
    journal._db.execute("DELETE FROM turns WHERE NOT EXISTS (SELECT 1 FROM checkpoints WHERE id <= after)")
