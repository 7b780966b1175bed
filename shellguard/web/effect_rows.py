"""What a command changed in databases and other services, in the form of a diff."""

from collections.abc import Iterator, Sequence

from shellguard.model.plan import Ref
from shellguard.operations.history import change_kind
from shellguard.operations.patch import stored
from shellguard.operations.row_changes import DatabaseChange, in_servers, in_sqlite_files
from shellguard.resources.context import Context
from shellguard.resources.table import service_of
from shellguard.store.journal.parts import parts
from shellguard.store.records import Change, Checkpoint
from shellguard.system.text import count, printable
from shellguard.web.question import Json, Question
from shellguard.web.sensitive import looks_secret

_SHOWN_PARTS = 200
_MARKS = {"added": "+", "deleted": "-", "modified": " "}
# A mark as in a patch, and a text.
_Line = tuple[str, str]


def of_services(context: Context, _: str, question: Question) -> Json:
    checkpoint = question.checkpoints(context)[0]
    if checkpoint.state == "running":
        return {"remarks": ["That is known once the command has ended."], "rows": []}
    databases = {database.path: database for database in in_servers(context, checkpoint)}
    lines: list[_Line] = []
    for ref, changes in parts(context.store.journal, checkpoint.id).items():
        database = databases.get(str(ref))
        lines += [("\\", printable(f"In {database.name}:")), *_tables(database)] if database else _parts(ref, changes)
    return _as_diff(lines, question)


def of_sqlite_file(context: Context, chosen: Sequence[Checkpoint], unit: Ref, question: Question) -> Json | None:
    """None if its tables cannot be compared, or are the same."""
    members: dict[str, Change] = {}
    for change in (c for each in reversed(chosen) for c in context.store.journal.changes(each.id) if c.unit == unit):
        members[change.path] = change._replace(before=members.get(change.path, change).before)
    database = next(in_sqlite_files(list(members.values()), stored(context)), None)
    return database and _as_diff(list(_tables(database)), question)


def _tables(database: DatabaseChange) -> Iterator[_Line]:
    for table in database.tables:
        yield "@", printable(str(table))
        yield from ((row[0], row[2:]) for row in table.rows)
        if len(table.rows) < table.added + table.deleted + 2 * table.changed:
            yield "\\", "Only the first rows are shown."


def _parts(ref: Ref, changes: Sequence[Change]) -> Iterator[_Line]:
    service = service_of(ref)
    yield "@", printable(f"{service.name(ref.address)}: {count(len(changes), service.noun)}")
    for change in changes[:_SHOWN_PARTS]:
        kind = change_kind(change.before, change.after)
        yield _MARKS[kind], printable(f"{change.path} ({kind})")
    if rest := changes[_SHOWN_PARTS:]:
        yield "\\", f"and {len(rest):,} more"


def _as_diff(lines: Sequence[_Line], question: Question) -> Json:
    if not question.flag("reveal") and looks_secret("", "\n".join(text for _, text in lines)):
        return {"hidden": True}
    rows = [[mark, None, None, [["", text]]] for mark, text in lines]
    remarks = [] if rows else ["It left everything as it found it."]
    return {"remarks": remarks, "rows": rows, "total": len(rows), "hasNoPatch": True}
