"""Records to rows and back, by name. A field with no column of its own is kept in the row's `more`."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from shellguard.model.plan import Ref, Target
from shellguard.store.fields import Rest, to_json, typed
from shellguard.store.journal.units_by_name import with_unit_by_name
from shellguard.store.records import Change, Checkpoint
from shellguard.store.state import MalformedRow, decode, encode
from shellguard.system.text import to_bytes

# Only a field that SQL filters or sorts by needs to be here, and in the schema. NULL reads as its default.
_OWN_COLUMNS = (
    *("id", "kind", "state", "command", "cwd", "workspace", "started", "ended", "agent", "session", "turn", "exit"),
    *("coverage", "undone", "pinned", "listed", "claims", "effects", "unsaved", "undid", "undid_whole"),
    *("token", "processes", "parent", "compares", "joined_roots", "git_dirs", "ended_after"),
)
_BLOBS = ("command", "cwd", "workspace")
_TYPES = Checkpoint.__annotations__
_LISTS = frozenset(name for name in _OWN_COLUMNS if getattr(_TYPES[name], "__origin__", None) is tuple)
_FLAGS = frozenset(name for name in _OWN_COLUMNS if _TYPES[name] is bool)
_CHANGE, _TARGET = ("path", "before", "after", "author", "unit"), ("path", "action", "recursive", "background")

_CHECKPOINT_REST, _CHANGE_REST = Rest(Checkpoint, _OWN_COLUMNS), Rest(Change, _CHANGE)
# `unlinks` says how to save a path, and means nothing once it is saved.
_TARGET_REST = Rest(Target, (*_TARGET, "unlinks"))

CHECKPOINT_COLUMNS = ", ".join((*_OWN_COLUMNS, "more"))
CHANGE_COLUMNS = ", ".join((*_CHANGE, "more"))
TARGET_COLUMNS = ", ".join((*_TARGET, "more"))


def checkpoint_row(checkpoint: Checkpoint) -> list[Any]:
    return [*(_to_column(name, getattr(checkpoint, name)) for name in _OWN_COLUMNS), _CHECKPOINT_REST.write(checkpoint)]


def assignments(fields: Mapping[str, Any]) -> tuple[str, list[Any]]:
    """The SET clause, and its values, that changes some fields of a checkpoint and no other."""
    own = {name: _to_column(name, value) for name, value in fields.items() if name in _OWN_COLUMNS}
    rest = {name: to_json(value) for name, value in fields.items() if name not in own}
    clauses = [f"{name} = ?" for name in own]
    if rest:
        pairs = ", ".join(f"'$.{name}', json(?)" for name in rest)
        clauses.append(f"more = json_set(coalesce(more, '{{}}'), {pairs})")
    return ", ".join(clauses), [*own.values(), *rest.values()]


def _to_column(name: str, value: Any) -> Any:
    if name in _LISTS:
        return to_json(value) if value else None
    return to_bytes(value) if name in _BLOBS else value


# An open checkpoint is looked up again and again.
@lru_cache(maxsize=8)
def read_checkpoint(row: tuple[Any, ...]) -> Checkpoint:
    try:
        fields = {name: value for name, value in zip(_OWN_COLUMNS, row, strict=False) if value is not None}
        fields.update({name: os.fsdecode(fields[name]) for name in _BLOBS if name in fields})
        fields.update({name: bool(fields[name]) for name in _FLAGS & fields.keys()})
        fields.update({name: typed(_TYPES[name], json.loads(fields[name])) for name in _LISTS & fields.keys()})
        return Checkpoint(**fields, **_CHECKPOINT_REST.read(row[-1]))
    except (ValueError, TypeError):
        raise MalformedRow("a malformed checkpoint") from None


def change_row(change: Change) -> tuple[Any, ...]:
    path, unit = os.fsencode(change.path), change.unit and os.fsencode(" ".join(change.unit))
    return path, encode(change.before), encode(change.after), change.author, unit, _CHANGE_REST.write(change)


def names_of(changes: Iterable[Change]) -> bytes:
    halves = {half for change in changes for half in change.path.rpartition("/")}
    return os.fsencode("/".join(set("/".join(halves).split("/")))).lower()


def read_change(row: Sequence[Any]) -> Change:
    path, before, after, author, unit, more = row
    change = Change(os.fsdecode(path), decode(before), decode(after), author, _read_unit(unit) if unit else None)
    if unit == 0:
        return with_unit_by_name(change)
    return change._replace(**_read_rest(_CHANGE_REST, more)) if more else change


@lru_cache(maxsize=64)
def _read_unit(text: bytes) -> Ref:
    kind, _, address = os.fsdecode(text).partition(" ")
    return Ref(kind, address)


def target_row(target: Target) -> tuple[Any, ...]:
    return os.fsencode(target.path), target.action, target.recursive, target.background, _TARGET_REST.write(target)


def read_target(row: Sequence[Any]) -> Target:
    path, action, recursive, background, more = row
    rest = _read_rest(_TARGET_REST, more)
    return Target(path=os.fsdecode(path), action=action, recursive=bool(recursive), background=bool(background), **rest)


def _read_rest(rest: Rest, text: str | None) -> dict[str, Any]:
    try:
        return rest.read(text)
    except (ValueError, TypeError):
        raise MalformedRow("a malformed row") from None
