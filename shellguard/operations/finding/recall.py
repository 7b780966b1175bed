"""Chooses the saved version that a path and `--at` mean. `cat` prints it, and `restore` brings it back."""

import os
from collections.abc import Iterator, Sequence
from itertools import dropwhile
from typing import NamedTuple

from shellguard.errors import MissingCopy, NothingToDo, UsageError
from shellguard.operations.finding.past import (
    NEWEST,
    Glimpse,
    Moment,
    Past,
    Phase,
    at_moment,
    is_on_disk,
    moment_of,
    saved_ones,
)
from shellguard.resources.context import Context
from shellguard.store.journal.query import RESTORES, Query
from shellguard.store.state import GAP_REASONS, RENAMED, RETURNED, State, is_folder
from shellguard.system.paths import parents, resolve
from shellguard.system.text import printable, quoted, relative

_MOST_LINKS = 8


class Recalled(NamedTuple):
    top: str
    # The chosen look at it, and at each path below it that was there.
    glimpses: dict[str, Glimpse]

    @property
    def state(self) -> State | None:
        """None for a folder of which only some contents were saved."""
        return self.glimpses[self.top].state if self.top in self.glimpses else None


def cat(context: Context, path: str, cwd: str, at: int | str | None = None) -> Iterator[bytes]:
    """The content, in pieces. A symlink is followed, as it then pointed."""
    past = Past(context.store.journal)
    moment = moment_of(past.journal, at)
    for _ in range(_MOST_LINKS):
        state = (found := recall(past, path, cwd, moment)).state
        if not state or state.kind != "symlink":
            break
        path = os.path.join(os.path.dirname(found.top), state.target)
    name = relative(found.top, cwd)
    if not state or state.kind != "file":
        kind = state.kind if state else "folder"
        raise NothingToDo(f"{printable(name)} was a {kind}, not a file", _others(found.top))
    if state.gap:
        reason = GAP_REASONS.get(state.gap, state.gap)
        raise MissingCopy(f"that version of {printable(name)} is not saved: {reason}", _others(found.top))
    return context.store.objects.chunks(state.content)


def recall(past: Past, typed: str, cwd: str, moment: Moment) -> Recalled:
    """Raises NothingToDo if nothing of the path is saved."""
    if not typed or "\0" in typed:
        raise UsageError("a path is empty, or holds a NUL")
    # As typed comes first: a folder that has become a symlink must not lead to some other file.
    spellings = [os.path.normpath(os.path.join(cwd, typed))] * (".." not in typed.split("/")) + [resolve(typed, cwd)]
    for top in dict.fromkeys(spellings):
        if seen := past.glimpses(top, moment):
            chosen = _newest(past, top, seen) if moment == NEWEST else _as_they_were(seen, moment)
            if not chosen:
                raise _none_saved(top, cwd, moment)
            _refuse_move(top, chosen, cwd)
            return Recalled(top, chosen)
    hint = f"to look for it by name: shellguard find {quoted(f'*{os.path.basename(top)}*')} --everywhere"
    raise NothingToDo(f"no version of {printable(relative(top, cwd))} is saved", hint)


def vanished(past: Past, path: str) -> Glimpse | None:
    """The last look at a path that is gone though no checkpoint removed it."""
    if os.path.lexists(path):
        return None
    own = [g for g in past.glimpses(path, NEWEST).get(path, ()) if g.state or not g.snapshot]
    return own[-1] if own and own[-1].state and not own[-1].state.gap else None


def _as_they_were(seen: dict[str, list[Glimpse]], moment: Moment) -> dict[str, Glimpse]:
    return {path: found for path, each in seen.items() if (found := at_moment(each, moment)) and found.state}


def _newest(past: Past, top: str, seen: dict[str, list[Glimpse]]) -> dict[str, Glimpse]:
    """Of a file on its own, what came before the last command's change. Of a folder, the last that was seen of each."""
    own = seen.get(top, [])
    last = next((glimpse for glimpse in reversed(own) if glimpse.state), None)
    if last and not is_folder(last.state):
        # Typed twice, it must not go back and forth.
        is_restored = last.phase == Phase.AFTER and past.journal.ids(Query(ids=[last.checkpoint], kinds=RESTORES))
        is_lost = last.state and last.state.gap == RETURNED and not is_on_disk(top, last.state)
        found = last if is_restored and not is_lost else next(saved_ones(top, own), None)
        return {top: found or last} if found or (last.state and last.state.gap != "metadata") else {}
    undos = past.journal.ids(Query(kinds=("undo",)))
    chosen: dict[str, Glimpse] = {}
    left_behind: set[str] = set()
    for path in sorted(seen):
        if found := _last_present(seen[path]):
            is_inside = path != top
            if is_inside and (path.rpartition("/")[0] in left_behind or _had_left(path, found, seen, undos)):
                left_behind.add(path)
            else:
                chosen[path] = found
    return chosen


def _last_present(glimpses: Sequence[Glimpse]) -> Glimpse | None:
    return next((g for g in reversed(glimpses) if g.state and g.state.gap != "metadata"), None)


def _had_left(path: str, last: Glimpse, seen: dict[str, list[Glimpse]], undos: set[int]) -> bool:
    """Whether a path was moved away, was taken away by an undo, or had gone on its own before its folder did."""
    gone = next((g for g in seen[path] if g.state is None and g.order > last.order), None)
    if gone is None:
        return False
    if gone.phase == Phase.AFTER and (gone.checkpoint in undos or (last.state and last.state.moved)):
        return True
    for folder in (folder for folder in parents(path) if folder in seen):
        later = [glimpse for glimpse in seen[folder] if glimpse.order > gone.order]
        # From the first look that still found the folder.
        later = list(dropwhile(lambda glimpse: glimpse.state is None, later))
        if later and (not os.path.isdir(folder) or any(glimpse.state is None for glimpse in later)):
            return True
    return False


def _none_saved(top: str, cwd: str, moment: Moment) -> NothingToDo:
    name = printable(relative(top, cwd))
    if moment == NEWEST:
        return NothingToDo(f"no version of {name} is saved", f"to see what changed it: shellguard log {quoted(top)}")
    when = f"before checkpoint {moment.checkpoint}" if isinstance(moment.checkpoint, int) else "that time"
    return NothingToDo(f"there is no version of {name} from {when}: it was not there, or was not seen", _others(top))


def _refuse_move(top: str, chosen: dict[str, Glimpse], cwd: str) -> None:
    last = chosen.get(top)
    if not last or not last.state:
        return
    members = chosen.values() if last.state.moved else [last]
    if any(glimpse.state and glimpse.state.gap == RENAMED for glimpse in members):
        way = "to" if last.phase == Phase.BEFORE else "from"
        move = f"moved {relative(top, cwd)} {way} {relative(last.state.moved, cwd) or 'another folder'}"
        raise NothingToDo(
            printable(f"checkpoint {last.checkpoint} {move}, and a move saves no copy"),
            f"to move it back: shellguard undo {last.checkpoint}",
        )


def _others(path: str) -> str:
    return f"to list its versions: shellguard find {quoted(''.join(f'[{c}]' if c in '*?[' else c for c in path))}"
