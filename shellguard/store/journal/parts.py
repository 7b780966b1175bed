"""What checkpoints hold of services. While a command runs, its rows have only a before-state."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping

from shellguard.model.plan import Ref
from shellguard.store.journal import Journal
from shellguard.store.journal.codec import CHANGE_COLUMNS, change_row, read_change
from shellguard.store.records import Change


def label(service: Ref, part: str) -> str:
    """What stands for a path in the journal and in reports."""
    return f"{service}#{part}"


def parts(journal: Journal, checkpoint_id: int) -> dict[Ref, list[Change]]:
    query = f"SELECT {CHANGE_COLUMNS} FROM parts WHERE checkpoint = ? ORDER BY path"
    found = defaultdict(list)
    for change in map(read_change, journal._db.execute(query, [checkpoint_id])):
        if change.unit:
            found[change.unit].append(change._replace(path=change.path.removeprefix(label(change.unit, ""))))
    return dict(found)


def set_parts(journal: Journal, checkpoint_id: int, changes: Mapping[Ref, Iterable[Change]]) -> None:
    """Replace the rows of these services, and of no other."""
    for service, own in changes.items():
        unit = os.fsencode(" ".join(service))
        journal._db.execute("DELETE FROM parts WHERE checkpoint = ? AND unit = ?", [checkpoint_id, unit])
        rows = [change_row(change._replace(path=label(service, change.path), unit=service)) for change in own]
        marks = ", ?" * len(CHANGE_COLUMNS.split())
        journal._db.executemany(
            f"INSERT INTO parts (checkpoint, {CHANGE_COLUMNS}) VALUES ({checkpoint_id:d}{marks})", rows
        )
