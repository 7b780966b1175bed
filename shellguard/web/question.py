"""What the page asks, checked field by field."""

import json
import os
from typing import Any, TypeVar

from shellguard.errors import NothingToDo, UsageError
from shellguard.model.labels import Labels
from shellguard.operations import selection, timeline
from shellguard.resources.context import Context
from shellguard.resources.files.scope import workspace_of
from shellguard.store.records import Checkpoint
from shellguard.system.paths import user_home

MAX_ID = 2**63 - 1
Json = dict[str, Any]
T = TypeVar("T")


def key_of(path: str) -> str:
    """How the page refers to a path, which need not be UTF-8."""
    return os.fsencode(path).hex()


class Question:
    def __init__(self, body: bytes) -> None:
        try:
            self._fields = json.loads(body)
        except (ValueError, RecursionError) as error:
            raise _malformed("body") from error
        if not isinstance(self._fields, dict):
            raise _malformed("body")

    def get(self, name: str, kind: type[T]) -> T | None:
        value = self._fields.get(name)
        return None if value is None else _checked(name, value, kind)

    def flag(self, name: str) -> bool:
        return bool(self.get(name, bool))

    def each(self, name: str, kind: type[T]) -> list[T]:
        return [_checked(name, value, kind) for value in self.get(name, list) or ()]

    def path(self, name: str) -> str | None:
        key = self.get(name, str)
        return _path(name, key) if key else None

    def paths(self, name: str) -> list[str]:
        return [_path(name, key) for key in self.each(name, str)]

    def workspace(self, context: Context, cwd: str) -> str | None:
        """The one that the page shows. None is all of them."""
        return None if self.flag("everywhere") else self.path("workspace") or workspace_of(cwd, context.env)

    def labels(self) -> Labels:
        return Labels(*(self.get(name, str) or None for name in Labels._fields))

    def path_text(self, context: Context, cwd: str) -> str:
        """The search's `text`, as changed paths hold it."""
        text = self.get("text", str) or ""
        first, slash, rest = text.partition("/")
        starts = {".": "", "..": os.path.dirname(cwd), "~": os.path.realpath(user_home(context.env))}
        return os.path.normpath(f"{starts[first].rstrip('/')}/{rest}") if slash and first in starts else text

    def checkpoints(self, context: Context) -> list[Checkpoint]:
        """Those named by `ids`, or else by `agent`, `session` and `turn`. Newest first, and never none."""
        if ids := self.each("ids", int):
            return [selection.by_id(context, number) for number in sorted(set(ids), reverse=True)]
        if not any(labels := self.labels()):
            raise _malformed("ids")
        if found := timeline.commands_of(context, labels, self.path("workspace")):
            return found
        raise NothingToDo("no finished command here has left a change")


def _checked(name: str, value: object, kind: type[T]) -> T:
    if not isinstance(value, kind) or type(value) is not kind:
        raise _malformed(name)
    if isinstance(value, int) and not 0 <= value <= MAX_ID:
        raise _malformed(name)
    if isinstance(value, str) and value.encode(errors="replace").decode() != value:
        raise _malformed(name)
    return value


def _path(name: str, key: str) -> str:
    try:
        path = os.fsdecode(bytes.fromhex(key))
    except ValueError as error:
        raise _malformed(name) from error
    if not path.startswith("/") or "\0" in path:
        raise _malformed(name)
    return path


def _malformed(name: str) -> UsageError:
    return UsageError(f"the request has no valid {name}", "reload the page")
