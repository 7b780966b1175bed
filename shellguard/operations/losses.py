"""What some work destroyed that has not come back, and the command that brings each part back."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from shellguard.analysis.policy import describe_effect
from shellguard.gitrepo.locate import Repository, find_repository
from shellguard.operations.jsonform import path_json, readable
from shellguard.operations.meant import as_typed
from shellguard.resources.files.reader import read_file, stamp_of
from shellguard.resources.table import entry_of
from shellguard.restore.standing import entry_at
from shellguard.store.content.objects import is_blob
from shellguard.store.journal import Journal, searching
from shellguard.store.journal.searching import Ends
from shellguard.store.records import Change, Checkpoint
from shellguard.store.state import State, is_emptied, is_folder, same_content
from shellguard.system.text import quoted

LossKind = Literal["unsaved", "effect", "discarded", "deleted", "replaced", "emptied"]
_WORST_FIRST: tuple[LossKind, ...] = ("unsaved", "effect", "discarded", "deleted", "replaced", "emptied")
_RESETS_FILES = re.compile(r"\bgit\b.*\b(?:checkout|restore|reset|switch|read-tree)\b", re.DOTALL)
_DROPS_COMMITS = re.compile(r"\bgit\b.*\b(?:stash\s+(?:drop|clear)|branch\s+-\w*D)\b", re.DOTALL)
_NAMED_PATHS = 3


class Loss(NamedTuple):
    """What one command lost in one way."""

    kind: LossKind
    checkpoint: Checkpoint
    # A folder that went whole stands for its contents, and ends in a slash. An effect has none.
    paths: tuple[str, ...] = ()
    files: int = 0
    # Why it was not saved, or what the effect was.
    reason: str = ""
    is_saved: bool = True

    def way_back(self, cwd: str) -> str | None:
        """A line to paste. It names the paths where there are few, so that the rest of the command's work stays."""
        if not self.is_saved:
            return None
        names = [quoted(as_typed(path.rstrip("/"), cwd)) for path in self.paths if not self.paths[_NAMED_PATHS:]]
        return " ".join(["shellguard undo", str(self.checkpoint.id), *names, *["--effects"] * (self.kind == "effect")])

    def json(self, cwd: str) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "checkpoint": self.checkpoint.id,
            "command": readable(self.checkpoint.command),
            "paths": [path_json(path) for path in self.paths],
            "files": self.files,
            "reason": readable(self.reason) or None,
            "undo": self.way_back(cwd),
        }


def losses(journal: Journal, commands: Sequence[Checkpoint], net: Sequence[Ends]) -> list[Loss]:
    """The worst kind first, and then the newest. `commands` are newest first, and `net` is what they changed."""
    by_id = {command.id: command for command in commands}
    found = [loss for command in commands for loss in _beyond_files(command)]
    found += [loss for command in commands for loss in _discarded(journal, command, commands)]
    told = {path for loss in found for path in loss.paths}
    groups: dict[tuple[LossKind, int], list[Change]] = defaultdict(list)
    for kind, number, change in _destroyed(net, by_id):
        if change.path not in told:
            groups[kind, number].append(change)
    for (kind, number), changes in groups.items():
        files = sum(not is_folder(change.before) and not entry_of(change.unit) for change in changes)
        if files or any(change.unit for change in changes):
            found.append(Loss(kind, by_id[number], _outermost(changes), files))
    return sorted(found, key=lambda loss: (_WORST_FIRST.index(loss.kind), -loss.checkpoint.id))


def _beyond_files(command: Checkpoint) -> Iterator[Loss]:
    by_reason = defaultdict(list)
    for gap in command.losses:
        if gap.gap != "moved":
            by_reason[gap.reason].append(gap.path)
    for reason, paths in by_reason.items():
        yield Loss("unsaved", command, tuple(paths), len(paths), reason, is_saved=False)
    for effect in command.effects_in_force:
        if effect.destructive:
            yield Loss("effect", command, reason=describe_effect(effect), is_saved=effect.saved)


def _destroyed(net: Sequence[Ends], commands: Mapping[int, Checkpoint]) -> Iterator[tuple[LossKind, int, Change]]:
    """A file that was only moved is not lost, nor one that is back."""
    arrived = {mark for a, b, *_ in net if not same_content(a.before, b.after) for mark in _marks(b.after)}
    origins = {_stamp(first.before): first.path for first, *_ in net if first.before}
    for first, last, number, first_number in net:
        # It came from another path, where it was before all of the work.
        is_arrival = first.after is not None and origins.get(_stamp(first.after), first.path) != first.path
        is_new_work = first.before is None and not _are_one_turn(commands[first_number], commands[number])
        before = last.before if (is_arrival or is_new_work) and last is not first else first.before
        if before is None or before.gap or before.moved or last.author == "shared":
            continue
        if kind := _kind_of_loss(before, last, is_arrival and last is first, arrived):
            yield kind, number, last if before is last.before else last._replace(before=before)


def _are_one_turn(one: Checkpoint, other: Checkpoint) -> bool:
    """What an agent makes and removes for one prompt is scratch. What a person or an earlier turn made is not."""
    return bool(one.session or one.turn) and (one.session, one.turn) == (other.session, other.turn)


def _stamp(state: State) -> tuple[int, ...]:
    return state.device, state.inode, state.mtime_ns


def _kind_of_loss(before: State, last: Change, is_moved_over: bool, arrived: set[object]) -> LossKind | None:
    if (last.before and last.before.moved) or (arrived and not arrived.isdisjoint(_marks(last.before))):
        return None
    if last.after is None:
        # One file of a repository comes and goes with its daily work.
        return None if os.path.lexists(entry_at(last.path, last.unit)) else "deleted"
    if entry_of(last.unit):
        return None
    if is_moved_over and not same_content(before, last.after):
        return "replaced"
    return "emptied" if not last.unit and is_emptied(before, last.after) and _is_empty(last.path) else None


def _marks(state: State | None) -> list[object]:
    """What a file can be known by in another place."""
    if state is None or state.kind != "file":
        return []
    return [
        _stamp(state),
        *[state.content] * bool(state.size and state.content),
    ]


def _is_empty(path: str) -> bool:
    return not os.path.isfile(path) or not os.path.getsize(path)


def _outermost(changes: Sequence[Change]) -> tuple[str, ...]:
    folders = {change.path for change in changes if is_folder(change.before)}
    tops = (change.path for change in changes if change.path.rpartition("/")[0] not in folders)
    return tuple(path + "/" * (path in folders) for path in tops)


def _discarded(journal: Journal, command: Checkpoint, commands: Sequence[Checkpoint]) -> Iterator[Loss]:
    """Work that git was told to throw away. What a turn tried and took back itself is no loss."""
    if command.undone or not (_RESETS_FILES.search(command.command) or _DROPS_COMMITS.search(command.command)):
        return
    labels = command.session, command.turn
    turn = [c.id for c in commands if c.id < command.id and command.turn and (c.session, c.turn) == labels]
    net = [ends for ends in searching.ends_of_changes(journal, [*turn, command.id]) if ends.checkpoint == command.id]
    net = [ends for ends in net if entry_at(ends.last.path, ends.last.unit) not in command.taken_back]
    paths = _uncommitted(command, net) if _RESETS_FILES.search(command.command) else []
    if paths:
        yield Loss("discarded", command, tuple(paths), len(paths), "uncommitted work")
    repositories = {unit.address for ends in net if (unit := entry_of(ends.last.unit))}
    if repositories and _DROPS_COMMITS.search(command.command):
        yield Loss("discarded", command, tuple(sorted(repositories)), reason="a branch or a stash")


def _uncommitted(command: Checkpoint, net: Sequence[Ends]) -> list[str]:
    from shellguard.gitrepo.committed import discarded

    by_repository: dict[Repository | None, dict[str, tuple[str, str]]] = defaultdict(dict)
    for (path, before, *_), (_, _, after, _, unit, *_), *_ in net:
        is_rewritten = before and after and not unit and before.content != after.content
        if before and after and is_rewritten and is_blob(before.content) and is_blob(after.content):
            by_repository[find_repository(os.path.dirname(path))][path] = before.content, after.content
    span = command.started, command.ended or command.started
    return [
        path
        for repository, blobs in by_repository.items()
        for path in (discarded(repository, blobs, *span) if repository else ())
        if not _holds(path, blobs[path][0])
    ]


def _holds(path: str, key: str) -> bool:
    with suppress(OSError):
        state = read_file(path, stamp_of(os.lstat(path)), None)[0] if os.path.isfile(path) else None
        return state is not None and state.content == key
    return False
