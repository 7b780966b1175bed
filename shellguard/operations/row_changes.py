"""What a checkpoint changed in SQL databases, as tables and rows."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from shellguard.errors import MissingCopy
from shellguard.resources.base import ContentReader
from shellguard.resources.context import Context
from shellguard.resources.sql.engines import SqlServer
from shellguard.resources.sqlite import Sqlite, is_database
from shellguard.resources.table import service_of
from shellguard.resources.units import by_unit
from shellguard.store.journal.parts import parts
from shellguard.store.records import Change, Checkpoint
from shellguard.system.text import count, printable, shorten

if TYPE_CHECKING:
    from shellguard.resources.sql.items import Edition, Revision

# Larger tables and SQLite files are not compared just to be looked at.
MAX_SHOWN_BYTES = 32 << 20
_SHOWN_ROWS, _CELL_WIDTH = 10, 40


class TableChange(NamedTuple):
    # Such as "table users" or "view public.big".
    name: str
    # Words for what became of its definition, such as "dropped" or "column note dropped". Empty if it is the same.
    definition: str = ""
    added: int = 0
    deleted: int = 0
    changed: int = 0
    # The first few, safe to print: "- id=1, name=a" for a row as it was, and "+ ..." for one as it became.
    rows: tuple[str, ...] = ()

    def __str__(self) -> str:
        numbers = {"deleted": self.deleted, "changed": self.changed, "added": self.added}
        rows = (f"{count(number, 'row')} {verb}" for verb, number in numbers.items() if number)
        return f"{self.name}: {', '.join(filter(None, (self.definition, *rows)))}"


class DatabaseChange(NamedTuple):
    # A SQLite file's path, or a server's `Ref`.
    path: str
    # For people.
    name: str
    tables: tuple[TableChange, ...]


def in_servers(context: Context, checkpoint: Checkpoint) -> Iterator[DatabaseChange]:
    for ref, changes in parts(context.store.journal, checkpoint.id).items():
        if isinstance(service := service_of(ref), SqlServer):
            yield DatabaseChange(str(ref), service.name(ref.address), tuple(_of_parts(context, checkpoint, changes)))


def _of_parts(context: Context, checkpoint: Checkpoint, changes: Sequence[Change]) -> Iterator[TableChange]:
    from shellguard.resources.sql.items import revisions

    if checkpoint.state == "running" or not any(change.after or change.author != "late" for change in changes):
        yield TableChange("saved", "what the command has changed in it is not known")
        return
    for name, revision in revisions(context.store.objects, changes).items():
        try:
            if any(edition and edition.state and edition.state.size > MAX_SHOWN_BYTES for edition in revision):
                yield TableChange(name, f"{_fate(revision) or 'changed'} (too large to compare here)")
            else:
                yield from _table_change(name, revision)
        except MissingCopy as error:
            yield TableChange(name, f"cannot be shown: {error.message}")


def in_sqlite_files(changes: Sequence[Change], read: ContentReader) -> Iterator[DatabaseChange]:
    """Those that can be read, and whose tables have changed."""
    for unit, members in by_unit(c for c in changes if c.unit and c.unit.kind == Sqlite.kind).items():
        main = members.get(unit.address) if unit else None
        states = [state for change in members.values() for state in (change.before, change.after) if state]
        is_small = all(state.kind == "file" and state.size <= MAX_SHOWN_BYTES for state in states)
        if main and is_small and is_database(main.before or main.after) and (own := _of_file(main, members, read)):
            yield DatabaseChange(main.path, main.path, own)


def _of_file(main: Change, members: Mapping[str, Change], read: ContentReader) -> tuple[TableChange, ...]:
    from shellguard.resources.sql.sqlite_file import FAILURES
    from shellguard.resources.sql.sqlite_merging import files_at, revisions_between

    with suppress(MissingCopy, *FAILURES):
        before = files_at(main.path, {path: change.before for path, change in members.items()}, read)
        after = files_at(main.path, {path: change.after for path, change in members.items()}, read)
        whole = [] if main.before and main.after else [TableChange("file", "deleted" if main.before else "made")]
        return (*whole, *(each for pair in revisions_between(before, after).items() for each in _table_change(*pair)))
    return ()


def _table_change(name: str, revision: "Revision") -> Iterator[TableChange]:
    """Nothing for a counter, or for rows that only lie in another order."""
    from shellguard.resources.sql.items import COUNTER, difference, picker

    before, after = revision
    if (edition := after or before) is None or edition.item.kind == COUNTER:
        return
    # Rows are compared in the columns that they had both before and after.
    columns = tuple(column for column in edition.item.columns if not before or column in before.item.columns)
    gone, came = difference(*(each.projected(columns) if each and columns else () for each in revision))
    item, changed = edition.item._replace(columns=columns), 0
    if item.key and set(item.key) <= set(columns):
        key_of = picker(item, item.key)
        changed = len(set(map(key_of, gone)) & set(map(key_of, came)))
    rows = [_row(sign, columns, row) for sign, own in (("-", gone), ("+", came)) for row in own[:_SHOWN_ROWS]]
    if rows or _fate(revision):
        yield TableChange(name, _fate(revision), len(came) - changed, len(gone) - changed, changed, tuple(rows))


def _fate(revision: "Revision") -> str:
    before, after = revision
    if before is None or after is None:
        return "dropped" if before else "made"
    if before.item.definition == after.item.definition:
        return ""
    return ", ".join([*_only_in(before, after, "dropped"), *_only_in(after, before, "added")]) or "redefined"


def _only_in(one: "Edition", other: "Edition", verb: str) -> list[str]:
    return [f"column {column} {verb}" for column in one.item.columns if column not in other.item.columns]


def _row(sign: str, columns: Sequence[str], row: bytes) -> str:
    cells = (
        "null" if cell == b"\\N" else cell[: 4 * _CELL_WIDTH].decode(errors="replace") for cell in row.split(b"\t")
    )
    pairs = (f"{column}={shorten(cell, _CELL_WIDTH)}" for column, cell in zip(columns, cells, strict=True))
    return printable(f"{sign} {', '.join(pairs)}")
