"""What a database is made of, and how one item is kept: a line of JSON, and for a table one line for each row.

A row's cells are separated by tabs. What is in a cell is the engine's own text for the value, and is only compared.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from shellguard.resources.sql import TRAFFIC
from shellguard.store.content.objects import Objects
from shellguard.store.records import Change
from shellguard.store.state import State

NULL = b"\\N"
# The row was written while its table lacked this column, so the cell takes the column's default.
UNSET = b"\\D"
DATABASE, TABLE, COUNTER = "database", "table", "counter"

Columns = tuple[str, ...]


class Item(NamedTuple):
    # TABLE has rows and COUNTER a value. Any other kind, such as "index" or "view", is only a definition.
    kind: str
    # Its name as a statement has it, with quotes.
    identifier: str = ""
    # What makes it, what has to be run before that, and what takes it away where DROP does not.
    sql: str = ""
    setup: str = ""
    reset: str = ""
    # The names of the items that it cannot exist without.
    needs: tuple[str, ...] = ()
    # Generated columns are left out.
    columns: Columns = ()
    key: Columns = ()
    uniques: tuple[Columns, ...] = ()
    # Foreign keys: its own columns, the other table's name, and the columns there.
    references: tuple[tuple[Columns, str, Columns], ...] = ()
    # How far a counter has got, as the numbers that its engine sets it with. For a trigger, its place in line.
    value: tuple[int, ...] = ()

    @property
    def definition(self) -> tuple[str, Columns]:
        return self.sql, self.columns

    @property
    def heading(self) -> bytes:
        return json.dumps({name: value for name, value in self._asdict().items() if value}).encode() + b"\n"

    @classmethod
    def parse(cls, heading: bytes | str) -> "Item":
        return cls(**{name: _frozen(value) for name, value in json.loads(heading).items()})


class Edition:
    """One item as it was at one time. Nothing is read until it is needed."""

    def __init__(self, chunks: Callable[[], Iterable[bytes]], state: State | None = None) -> None:
        self._chunks, self.state = chunks, state

    @classmethod
    def stored(cls, objects: Objects, state: State) -> "Edition":
        return cls(lambda: objects.chunks(state.content), state)

    @classmethod
    def of(cls, item: Item, rows: Sequence[bytes] = ()) -> "Edition":
        edition = cls(tuple)
        edition.item, edition.rows = item, rows
        return edition

    @cached_property
    def item(self) -> Item:
        return Item.parse(next(_lines(self._chunks())))

    @cached_property
    def rows(self) -> Sequence[bytes]:
        return list(_lines(self._chunks()))[1:]

    def projected(self, columns: Columns) -> Sequence[bytes]:
        """Its rows as a table with these columns would hold them."""
        own = self.item.columns
        if own == columns:
            return self.rows
        places = [own.index(column) if column in own else -1 for column in columns]
        padded = ([*row.split(b"\t"), UNSET] for row in self.rows)
        return [b"\t".join([cells[place] for place in places]) for cells in padded]


class Revision(NamedTuple):
    """One item before and after something. None is an item that does not exist."""

    before: Edition | None
    after: Edition | None


def revisions(objects: Objects, changes: Sequence[Change]) -> dict[str, Revision]:
    return {
        change.path: Revision(*(state and Edition.stored(objects, state) for state in (change.before, change.after)))
        for change in changes
        if change.path != TRAFFIC
    }


def difference(old: Iterable[bytes], new: Iterable[bytes]) -> tuple[list[bytes], list[bytes]]:
    """The rows that went, and those that came. Order means nothing, and duplicates count."""
    counts, came = Counter(old), []
    for row in new:
        if counts.get(row):
            counts[row] -= 1
        else:
            came.append(row)
    return list(counts.elements()), came


def is_alike(one: Edition | None, other: Edition | None) -> bool:
    if one is None or other is None:
        return one is other
    if one.state and other.state and one.state.content == other.state.content:
        return True
    if (one.item.definition, one.item.value) != (other.item.definition, other.item.value):
        return False
    return len(one.rows) == len(other.rows) and not any(difference(one.rows, other.rows))


def picker(item: Item, columns: Columns) -> Callable[[bytes], bytes]:
    """A function that cuts these columns out of a row."""
    places = [item.columns.index(column) for column in columns]
    splits = max(places) + 1
    if len(places) == 1:
        return lambda row: row.split(b"\t", splits)[splits - 1]
    return lambda row: b"\t".join(map(row.split(b"\t", splits).__getitem__, places))


def by_given_columns(item: Item, rows: Iterable[bytes]) -> dict[Columns, list[bytes]]:
    """Rows to insert, without their unset cells, by the columns that they do have."""
    groups: dict[Columns, list[bytes]] = {}
    for row in rows:
        columns = item.columns
        if UNSET in row:
            given = {name: cell for name, cell in zip(columns, row.split(b"\t"), strict=True) if cell != UNSET}
            columns, row = tuple(given), b"\t".join(given.values())
        groups.setdefault(columns, []).append(row)
    return groups


def quoted(name: str, mark: str = '"') -> str:
    return mark + name.replace(mark, mark * 2) + mark


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    pending: list[bytes] = []
    for chunk in chunks:
        first, *others = chunk.split(b"\n")
        pending.append(first)
        if others:
            yield b"".join(pending)
            yield from others[:-1]
            pending = others[-1:]


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
