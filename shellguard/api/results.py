"""What the API returns: the command line's JSON as frozen values. A path is exact, as `os.fsdecode` gives it."""

import base64
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, Literal, TypeVar

from shellguard.model.plan import Action, EffectKind, Verdict

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Effect:
    """A change that files cannot take back."""

    kind: EffectKind
    reason: str
    # Seen while the command ran, not read from its text.
    observed: bool
    # It may lose data.
    destructive: bool = False
    # What it changes was saved first.
    saved: bool = False


@dataclass(frozen=True, kw_only=True)
class Target:
    path: str
    action: Action
    recursive: bool


@dataclass(frozen=True, kw_only=True)
class Stake:
    """The files that a command names and would delete or change."""

    files: int
    bytes: int
    files_not_in_git: int
    bytes_not_in_git: int
    # False if there was too much to count in time.
    complete: bool


@dataclass(frozen=True, kw_only=True)
class Explanation:
    parsed: bool
    verdict: Verdict
    targets: tuple[Target, ...]
    effects: tuple[Effect, ...]
    doubts: tuple[str, ...]
    at_stake: Stake | None = None


@dataclass(frozen=True, kw_only=True)
class Change:
    path: str
    change: Literal["added", "modified", "deleted"]
    # Lines. None for a binary file, and for content that was not saved.
    added: int | None
    removed: int | None
    # "file", "folder", "symlink", "fifo", or for a whole unit its kind, such as "git".
    type: str


@dataclass(frozen=True, kw_only=True)
class Unsaved:
    path: str
    reason: str
    changed: bool


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    id: int
    kind: Literal["command", "edit", "snapshot", "undo", "redo"]
    time: datetime
    command: str
    cwd: str
    workspace: str
    agent: str | None
    session: str | None
    turn: str | None
    exit: int | None
    state: Literal["running", "done", "interrupted", "rolled-back"]
    undone: bool
    # The paths and effects that are still in force. If an undo has left any, it is `partly_undone`.
    remaining: tuple[str | Effect, ...] = ()
    partly_undone: bool = False
    pinned: bool
    undid: tuple[int, ...]
    coverage: Literal["complete", "traced", "workspace", "partial", "none"]
    changes: tuple[Change, ...]
    unsaved: tuple[Unsaved, ...]
    effects: tuple[Effect, ...]


@dataclass(frozen=True, kw_only=True)
class PathResult:
    path: str
    result: Literal["restored", "merged", "removed", "unchanged", "kept", "unsaved"]
    reason: str | None


@dataclass(frozen=True, kw_only=True)
class Restore:
    """What an undo, a rollback, a redo or a restore did."""

    # Its own checkpoint. None for a dry run, and where nothing could be taken back.
    id: int | None
    # The checkpoints of which it took anything back.
    undid: tuple[int, ...]
    paths: tuple[PathResult, ...]
    # What stays done.
    effects: tuple[Effect, ...]
    notes: tuple[str, ...]
    # The same in words, for a person or a model.
    text: str

    @property
    def complete(self) -> bool:
        """False if something was kept, was never saved, or is an effect: the command line's exit status 3."""
        return not self.effects and not any(entry.result in ("kept", "unsaved") for entry in self.paths)


@dataclass(frozen=True, kw_only=True)
class Notice:
    """Tells a session that files were restored behind its back."""

    id: int
    kind: Literal["undo", "redo"]
    session: str
    time: datetime
    commands: tuple[str, ...]
    paths: tuple[str, ...]
    effects: tuple[Effect, ...]
    # The paths that it did not take back, though the commands changed them.
    remaining: tuple[str, ...] = ()
    # Ready to put before a model.
    text: str


@dataclass(frozen=True, kw_only=True)
class Event:
    """A checkpoint has ended."""

    checkpoint: Checkpoint
    # For a restore, the commands that it took back or put in force again. Their `undone` tells which.
    commands: tuple[Checkpoint, ...]

    @property
    def kind(self) -> Literal["checkpoint", "restore"]:
        return "restore" if self.checkpoint.kind in ("undo", "redo") else "checkpoint"


@dataclass(frozen=True, kw_only=True)
class Version:
    """One saved content of a file."""

    path: str
    # The last checkpoint that saw it. None if only a snapshot between checkpoints did.
    checkpoint: int | None
    time: datetime
    size: int
    # Something is at the path now.
    exists: bool
    # What `cat` and `restore` take for this version.
    at: str


@dataclass(frozen=True, kw_only=True)
class NetChange:
    path: str
    change: Literal["added", "modified", "deleted"]
    type: str


@dataclass(frozen=True, kw_only=True)
class Loss:
    """What one command lost in one way."""

    kind: Literal["unsaved", "effect", "discarded", "deleted", "replaced", "emptied"]
    checkpoint: int
    command: str
    # A folder that went whole stands for its contents, and ends in a slash.
    paths: tuple[str, ...]
    files: int
    reason: str | None
    # The command line that takes it back. None if nothing can.
    undo: str | None


@dataclass(frozen=True, kw_only=True)
class Summary:
    """The net result of some commands, less what has been undone."""

    commands: int
    # Their ids, newest first.
    checkpoints: tuple[int, ...]
    # That of the newest turn, where an agent's hooks told it.
    prompt: str | None
    changes: tuple[NetChange, ...]
    losses: tuple[Loss, ...]
    unsaved: tuple[Unsaved, ...]
    effects: tuple[Effect, ...]
    # The same in words, for a person or a model.
    text: str


def from_json(kind: type[T], data: Mapping[str, Any]) -> T:
    """Keys that `kind` lacks are passed over, because the JSON may grow."""
    data = {**data, "path": _path(data)} if "path" in data else data
    readers = _READERS.get(kind, {})
    names = (field.name for field in fields(kind))  # type: ignore[arg-type]
    return kind(**{name: readers.get(name, _plain)(data[name]) for name in names})


def _plain(value: object) -> object:
    return tuple(value) if isinstance(value, list) else value


def _path(data: Mapping[str, str]) -> str:
    return os.fsdecode(base64.b64decode(data["path_b64"])) if "path_b64" in data else data["path"]


def _each(kind: type[T]) -> Callable[[Any], tuple[T, ...]]:
    return lambda items: tuple(from_json(kind, item) for item in items)


def _remaining(items: Any) -> tuple[str | Effect, ...]:
    return tuple(_path(item) if "path" in item else from_json(Effect, item) for item in items)


_COMMON: dict[str, Callable[[Any], object]] = {
    "time": datetime.fromisoformat,
    "effects": _each(Effect),
    "remaining": _remaining,
}
_READERS: dict[type, dict[str, Callable[[Any], object]]] = {
    Explanation: {**_COMMON, "targets": _each(Target), "at_stake": lambda item: item and from_json(Stake, item)},
    Checkpoint: {**_COMMON, "changes": _each(Change), "unsaved": _each(Unsaved)},
    Restore: {**_COMMON, "paths": _each(PathResult)},
    Notice: {**_COMMON, "paths": lambda items: tuple(map(_path, items))},
    Version: _COMMON,
    Loss: {"paths": lambda items: tuple(map(_path, items))},
    Summary: {**_COMMON, "changes": _each(NetChange), "losses": _each(Loss), "unsaved": _each(Unsaved)},
    Event: {"checkpoint": lambda item: from_json(Checkpoint, item), "commands": _each(Checkpoint)},
}
