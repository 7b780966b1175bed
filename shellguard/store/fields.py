"""Records as JSON, by field name. A field at its default is left out, so a record can grow without a migration."""

import json
from collections.abc import Collection
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

from shellguard.store.old_effects import was_destructive

# Format 1 kept these as lists. A process of that format may still add one just after the upgrade.
_ONCE_BY_POSITION = {"Effect": ("kind", "reason", "observed", "command"), "Unsaved": ("path", "gap", "changed")}


def to_json(value: Any) -> str:
    return json.dumps(plain(value), separators=(",", ":"))


def plain(value: Any) -> Any:
    """A value made of records, tuples, bytes and scalars, in the types that JSON has."""
    if hasattr(value, "_fields"):
        defaults = value._field_defaults
        return {k: plain(v) for k, v in value._asdict().items() if k not in defaults or v != defaults[k]}
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    return value.hex() if isinstance(value, bytes) else value


def typed(annotation: Any, value: Any) -> Any:
    """The reverse of `plain`. Raises ValueError or TypeError if the value has another shape."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return None if value is None else typed(next(a for a in arguments if a is not NoneType), value)
    if origin is tuple:
        kinds = arguments[:1] * len(value) if arguments[-1] is ... else arguments
        return tuple(typed(kind, item) for kind, item in zip(kinds, value, strict=True))
    if hasattr(annotation, "_fields"):
        if isinstance(value, list):
            value = dict(zip(_ONCE_BY_POSITION.get(annotation.__name__, ()), value, strict=True))
            if annotation.__name__ == "Effect":
                value["destructive"] = was_destructive(value["kind"], value["reason"])
        return annotation(**named(annotation, value))
    if annotation is bytes:
        return bytes.fromhex(value)
    return annotation(value) if annotation in (bool, int, float) else value


def named(record: Any, values: Any) -> dict[str, Any]:
    """Some fields of a record. One that the record does not have is passed over."""
    if not isinstance(values, dict):
        raise TypeError("not an object")
    return {name: typed(kind, values[name]) for name, kind in record.__annotations__.items() if name in values}


class Rest:
    """The fields of a record that have no place of their own in its row, kept together as one JSON object."""

    def __init__(self, record: Any, placed: Collection[str]) -> None:
        self._record = record
        self.defaults = {name: record._field_defaults[name] for name in record._fields if name not in placed}

    def write(self, value: Any) -> str | None:
        if not self.defaults:
            return None
        rest = {k: plain(found) for k, default in self.defaults.items() if (found := getattr(value, k)) != default}
        return to_json(rest) if rest else None

    def read(self, text: str | None) -> dict[str, Any]:
        return named(self._record, json.loads(text)) if text else {}
