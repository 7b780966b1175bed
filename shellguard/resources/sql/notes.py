"""Small files in the store that say something about one database. Losing one loses no data."""

import hashlib
import json
from contextlib import suppress
from typing import Any

from shellguard.resources.service import Visit
from shellguard.store import disk

# What the last reading found; and what an undo has dropped, and has yet to make again.
LAST_READING, UNFINISHED = "read", "unfinished"


def _path(visit: Visit, subject: str) -> str:
    name = hashlib.sha256(visit.address.encode(errors="surrogateescape")).hexdigest()[:32]
    return f"{visit.context.store.home}/databases/{name}.{subject}"


def read_note(visit: Visit, subject: str) -> dict[str, Any]:
    with suppress(OSError, ValueError), open(_path(visit, subject), "rb") as file:
        return dict(json.load(file))
    return {}


def write_note(visit: Visit, subject: str, note: dict[str, Any]) -> None:
    disk.make_folder(folder := _path(visit, subject).rpartition("/")[0], below=visit.context.store.home)
    disk.publish(json.dumps(note).encode(), _path(visit, subject), visit.context.store.objects.scratch_folder)
    disk.sync_path(folder)


def drop_note(visit: Visit, subject: str) -> None:
    disk.remove(_path(visit, subject))
