"""Reads a database into the store, one item after another. One that has not changed is not read again."""

import io
from collections.abc import Callable
from typing import IO, Any

from shellguard.resources.service import Parts, Visit
from shellguard.resources.sql import TRAFFIC
from shellguard.resources.sql.company import sign_of
from shellguard.resources.sql.items import COUNTER, TABLE, Edition, difference
from shellguard.resources.sql.link import Link
from shellguard.resources.sql.notes import LAST_READING, read_note, write_note
from shellguard.resources.sql.reaching import linked
from shellguard.resources.tools import keep, scratch_file
from shellguard.store import disk
from shellguard.store.records import Change
from shellguard.store.state import State

# The end of a command does not wait for larger tables to be compared.
_MAX_COMPARED_BYTES = 4 << 20


def read_database(kind: str, visit: Visit) -> Parts:
    with linked(kind, visit) as link:
        if not link.exists:
            return {}
        vitals = link.vitals()
        traffic = sign_of(vitals, link.counted_at)
        last = read_note(visit, LAST_READING)
        parts = {name: State("file", size=size, content=key) for name, (key, size) in last.get("parts", {}).items()}
        is_current = bool(vitals.stamp) and last.get("stamp") == vitals.stamp
        if is_current and all(visit.context.store.objects.has(part.content) for part in parts.values()):
            visit.check(sum(part.size for part in parts.values()))
        else:
            parts = _read_items(visit, link)
            known = {name: [part.content, part.size] for name, part in parts.items()}
            write_note(visit, LAST_READING, {"stamp": vitals.stamp, "parts": known})
        return {**parts, TRAFFIC: traffic}


def _read_items(visit: Visit, link: Link) -> dict[str, State]:
    visit.check(link.least_size())
    parts, total = {}, 0

    def check(size: int) -> None:
        visit.check(total + size)

    for name, item in link.items().items():
        if item.kind != TABLE:
            parts[name] = State("file", size=len(item.heading), content=visit.batch.add(item.heading))
            continue
        with scratch_file(visit) as file:
            with io.BufferedWriter(_Metered(file, check), disk.CHUNK) as buffer:
                buffer.write(item.heading)
                link.copy_rows(item, buffer)
            check(file.seek(0, io.SEEK_END))
            parts[name] = keep(visit, file)
        total += parts[name].size
    return parts


class _Metered(io.RawIOBase):
    """Stops a driver in the middle of a table that is too large or too slow."""

    def __init__(self, file: IO[bytes], check: Callable[[int], None]) -> None:
        self._file, self._check, self._size = file, check, 0

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._file.fileno()

    def write(self, data: Any) -> int:
        self._size += len(data)
        self._check(self._size)
        written = self._file.write(data)
        self._file.flush()
        return written


def loses(visit: Visit, change: Change) -> bool:
    if change.before is None:
        return False
    if change.after is None or max(change.before.size, change.after.size) > _MAX_COMPARED_BYTES:
        return True
    before, after = (Edition.stored(visit.context.store.objects, state) for state in (change.before, change.after))
    if before.item.kind != TABLE:
        return before.item.kind != COUNTER and before.item.definition != after.item.definition
    return bool(difference(before.rows, after.projected(before.item.columns))[0])
