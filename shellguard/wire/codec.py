"""Values as messages, by their annotations. A field that has its default is left out, and unknown keys are ignored."""

from shellguard import errors
from shellguard.model.request import Begin, Enter, Finish, Operation, PutBack, ReadInbox
from shellguard.model.value import Value
from shellguard.system.one_request import OneRequest
from shellguard.wire.frames import Message

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    V = TypeVar("V", bound=Value)

# Raised when a key changes its meaning. A new key with a default needs no new version.
VERSION = "2"
OPS: dict[type[Value], str] = {
    Begin: "begin",
    Finish: "finish",
    PutBack: "put-back",
    ReadInbox: "inbox",
    Operation: "operation",
    Enter: "enter",
}
ERRORS = {
    "needs-approval": errors.NeedsApproval,
    "refused": errors.Refused,
    "usage": errors.UsageError,
    "nothing-to-do": errors.NothingToDo,
    "journal-damaged": errors.JournalDamaged,
    "store": errors.StoreError,
    "missing-copy": errors.MissingCopy,
    "edit-failed": errors.EditFailed,
    "failed": errors.ShellguardError,
}
_REQUIRED = object()


def request_message(request: Value) -> Message:
    return {"op": [OPS[type(request)]], "version": [VERSION], **to_message(request)}


def read_request(message: Message) -> "Any":
    """Raises ValueError."""
    kind = next((kind for kind, op in OPS.items() if [op] == message.get("op")), None)
    if kind is None:
        raise ValueError("op is missing or unknown")
    return from_message(kind, message)


def reply_message(reply: Value) -> Message:
    return {"ok": ["1"], **to_message(reply)}


def error_message(error: errors.ShellguardError) -> Message:
    code = next(code for code, kind in ERRORS.items() if isinstance(error, kind))
    return {"error": [code], "message": [error.message], "hints": list(error.hints)}


def read_reply(kind: "type[V]", message: Message) -> "V":
    if "error" in message:
        raise ERRORS.get(message["error"][0], errors.ShellguardError)(message["message"][0], *message.get("hints", ()))
    return from_message(kind, message)


def to_message(value: Value) -> Message:
    message: Message = {}
    for name, kind in value.kinds.items():
        item = getattr(value, name)
        if isinstance(item, Value):
            message |= {} if type(item) is kind else {name: [type(item).__name__.lower()]}
            message |= to_message(item)
        elif item == getattr(type(value), name, _REQUIRED):
            continue
        elif isinstance(item, dict):
            message[name] = [f"{key}={text}" for key, text in item.items()]
        elif isinstance(item, tuple) and _is_value(row := kind.__args__[0]):
            message |= {f"{name}.{column}": [_text(getattr(each, column)) for each in item] for column in row.kinds}
        else:
            message[name] = list(map(_text, item if isinstance(item, tuple) else [item]))
    return message


def from_message(kind: "type[V]", message: Message) -> "V":
    """Raises ValueError for a message that is not of that kind."""
    return kind(**{name: _field(kind, name, message) for name in kind.kinds})


def _field(owner: type[Value], name: str, message: Message) -> object:
    kind, texts = owner.kinds[name], message.get(name, [])
    if texts and kind in (str, int, bool):
        return _read(kind, texts[-1])
    container, parts = getattr(kind, "__origin__", None), getattr(kind, "__args__", (kind,))
    if container is dict:
        return OneRequest(mapping_of(texts)) if name == "env" else mapping_of(texts)
    if container is tuple:
        return _rows(parts[0], name, message) if _is_value(parts[0]) else tuple(_read(parts[0], t) for t in texts)
    if _is_value(parts[0]):
        named = (part for part in parts if len(parts) == 1 or [part.__name__.lower()] == texts)
        if chosen := next(named, None):
            return from_message(chosen, message)
    elif texts:
        return _read(parts[0], texts[-1])
    elif hasattr(owner, name):
        return getattr(owner, name)
    raise ValueError(f"{name} is missing or unknown")


def mapping_of(texts: list[str]) -> dict[str, str]:
    return {key: value for text in texts for key, _, value in [text.partition("=")]}


def _rows(row: type[Value], name: str, message: Message) -> tuple[Value, ...]:
    columns = {column: texts for column in row.kinds if (texts := message.get(f"{name}.{column}"))}
    if not columns:
        return ()
    rows = zip(*columns.values(), strict=True)
    return tuple(from_message(row, {c: [text] for c, text in zip(columns, texts, strict=True)}) for texts in rows)


def _is_value(kind: object) -> bool:
    return type(kind) is type and issubclass(kind, Value)


def _text(item: object) -> str:
    return str(int(item) if isinstance(item, bool) else item)


def _read(kind: "Any", text: str) -> object:
    return text == "1" if kind is bool else kind(text)
