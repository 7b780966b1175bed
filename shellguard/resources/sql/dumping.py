"""Reads a database into the store, one item after another. One that has not changed is not read again."""

import io
import os
from typing import Any

from shellguard.resources.service import Parts, Visit
from shellguard.resources.sql import TRAFFIC
from shellguard.resources.sql.company import sign_of
from shellguard.resources.sql.items import COUNTER, TABLE, Edition, Item, difference
from shellguard.resources.sql.link import Link
from shellguard.resources.sql.notes import LAST_READING, read_note, write_note
from shellguard.resources.sql.reaching import linked
from shellguard.store import disk
from shellguard.store.content.objects import LARGE_BYTES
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
    for name, item in link.items().items():
        if item.kind == TABLE:
            parts[name] = _read_table(visit, link, item, total)
            total += parts[name].size
        else:
            parts[name] = State("file", size=len(item.heading), content=visit.batch.add(item.heading))
    return parts


def _read_table(visit: Visit, link: Link, item: Item, earlier_bytes: int) -> State:
    descriptor, path = disk.create(visit.context.store.objects.scratch_folder)
    try:
        with io.BufferedWriter(_Metered(descriptor, visit, earlier_bytes), disk.CHUNK) as file:
            file.write(item.heading)
            link.save_rows(item, file)
        visit.check(earlier_bytes + (size := os.fstat(descriptor).st_size))
        if size > LARGE_BYTES:
            return State("file", size=size, content=visit.batch.adopt(descriptor, path, size))
        return State("file", size=size, content=visit.batch.add(os.pread(descriptor, size, 0)))
    finally:
        os.close(descriptor)
        disk.remove(path)


class _Metered(io.RawIOBase):
    """Stops a driver in the middle of a table that is too large or too slow."""

    def __init__(self, descriptor: int, visit: Visit, earlier_bytes: int) -> None:
        self._descriptor, self._visit, self._earlier, self._size = descriptor, visit, earlier_bytes, 0

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor

    def write(self, data: Any) -> int:
        self._visit.check(self._earlier + self._size + len(data))
        disk.write(self._descriptor, data)
        if self._size > LARGE_BYTES:
            disk.start_writing_back(self._descriptor, self._size)
        self._size += len(data)
        return len(data)


def loses(visit: Visit, change: Change) -> bool:
    if change.before is None:
        return False
    if change.after is None or max(change.before.size, change.after.size) > _MAX_COMPARED_BYTES:
        return True
    before, after = (Edition.stored(visit.context.store.objects, state) for state in (change.before, change.after))
    if before.item.kind != TABLE:
        return before.item.kind != COUNTER and before.item.definition != after.item.definition
    return bool(difference(before.rows, after.projected(before.item.columns))[0])
