"""What a command changed in databases and other services, in the form of a diff."""

from collections.abc import Iterator, Sequence

from shellguard.model.plan import Ref
from shellguard.operations.history import change_kind
from shellguard.resources.context import Context
from shellguard.resources.table import service_of
from shellguard.store.journal.parts import parts
from shellguard.store.records import Change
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
    lines = [
        line for ref, changes in parts(context.store.journal, checkpoint.id).items() for line in _parts(ref, changes)
    ]
    return _as_diff(lines, question)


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
    return {"remarks": [] if rows else ["It left everything as it found it."], "rows": rows, "total": len(rows)}
