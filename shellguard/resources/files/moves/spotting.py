"""Finds the moves among what a command changed: by inode, and where that has changed, by what the command named."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from shellguard.model.plan import Target
from shellguard.resources.files.moves.whereabouts import (
    Whereabouts,
    beside,
    essential,
    followed,
    nearest,
    regrouped,
    scratch_names,
    with_moves,
)
from shellguard.store.records import Change
from shellguard.store.state import RENAMED, State, file_id, is_folder, same, same_content, same_inode
from shellguard.system.paths import parents


def find_moves(seen: Mapping[str, Change], targets: Sequence[Target]) -> dict[str, str]:
    """`seen` has every difference, even of an inode alone."""
    gone = {path: c.before for path, c in seen.items() if c.before and not same_inode(c.before, c.after)}
    come = {path: c.after for path, c in seen.items() if gone and c.after and not same_inode(c.before, c.after)}
    if not come:
        return {}
    named: dict[str, list[str]] = defaultdict(list)
    for target in targets:
        named[target.path] += target.moves_to
    moves = _by_inode(gone, come, named)
    _add_by_name(moves, gone, come, named)
    moves = {old: new for old, new in moves.items() if not any(_kept_unseen(seen[end], seen) for end in (old, new))}
    # What is back in its place has not gone along with its folder.
    stayed = {path: path for path, c in seen.items() if moves and same_inode(c.before, c.after)}
    return essential(moves | stayed)


def _kept_unseen(change: Change, seen: Mapping[str, Change]) -> bool:
    """Whether another folder has taken this one's name and some of its files, which therefore show no difference."""
    if not all(state and is_folder(state) and not state.gap for state in (change.before, change.after)):
        return False
    with suppress(OSError):
        return any(f"{change.path}/{name}" not in seen for name in os.listdir(change.path))
    return False


def _by_inode(gone: dict[str, State], come: dict[str, State], named: Mapping[str, list[str]]) -> dict[str, str]:
    """Numbers are reused at once, so the time must agree too, of the thing or of something in it."""
    places: dict[tuple[int, int], list[str]] = defaultdict(list)
    for path, state in come.items():
        places[file_id(state)].append(path)
    matches = {path: places[file_id(state)] for path, state in gone.items() if file_id(state) in places}
    sure = {(old, new) for old, found in matches.items() for new in found[:8] if _is_unchanged(gone[old], come[new])}
    sure |= {pair for old, new in sure for pair in zip(parents(old), parents(new), strict=False)}
    moves: dict[str, str] = {}
    for old in sorted(matches):
        found = matches[old]
        expected = [beside(old, lambda folder: followed(folder, moves)), *named.get(old, ())]
        likely = (new for new in found if gone[old].gap == RENAMED or (old, new) in sure)
        new = next((new for new in expected if new in found), None) or next(likely, None)
        if new and gone[old].kind == come[new].kind:
            moves[old] = new
            found.remove(new)
    return moves


def _is_unchanged(before: State, after: State) -> bool:
    return before.mtime_ns == after.mtime_ns and same_content(before, after)


def _add_by_name(
    moves: dict[str, str], gone: dict[str, State], come: dict[str, State], named: Mapping[str, list[str]]
) -> None:
    """A file that was moved and then rewritten, or moved to another filesystem, has a new inode."""
    free = come.keys() - moves.values()
    # On a disk that ignores case, two spellings cannot be restored and removed one by one.
    respelt = {path.casefold(): path for path in free if path not in gone}
    for old in sorted(gone.keys() - moves.keys()):
        likely = [*_onward(old, named), respelt.get(old.casefold(), "")]
        if new := next((new for new in likely if new in free and come[new].kind == gone[old].kind), None):
            moves[old] = new
            free.remove(new)


def _onward(path: str, named: Mapping[str, list[str]]) -> Iterator[str]:
    pending, known = [path], {path}
    while pending:
        for place in named.get(pending.pop(), ()):
            if place not in known:
                known.add(place)
                pending.append(place)
                yield place


class Moved:
    """What a command did, with the moves taken out: each change is at the place where its thing is now."""

    def __init__(self, seen: dict[str, Change], moves: Mapping[str, str], targets: Sequence[Target]) -> None:
        self._moves, self._where = moves, Whereabouts().before(moves, scratch_names("replaced"))
        self.seen = regrouped(seen.values(), self._where.place, str) if moves else seen
        self._places = set(moves.values())
        self._roots = {place: self.seen[place] for place in self._places}
        if moves:
            self._even_out({target.path: target for target in targets})

    def _even_out(self, targets: Mapping[str, Target]) -> None:
        """What only one side saw, because the other did not enter its folder, has neither come nor gone."""
        carried = {path: change for path, change in self.seen.items() if nearest(path, self._places)}
        unseen_before = {path for path, c in carried.items() if c.before and is_folder(c.before) and c.before.gap}
        unseen_after = {path for path, c in carried.items() if c.after and is_folder(c.after) and c.after.gap}
        for path, change in carried.items():
            if not change.before and (folder := nearest(path, unseen_before)):
                if not _is_named(self.name(path), self.name(folder), targets):
                    del self.seen[path]
            elif not change.after and nearest(path, unseen_after) and os.path.lexists(path):
                self.seen[path] = change._replace(after=change.before)

    def name(self, place: str) -> str:
        return self._where.name_or_place(place)

    def with_roots(self, changes: dict[str, Change]) -> dict[str, Change]:
        """The things that moved need an author too, even if nothing else about them changed."""
        return self._roots | changes if self._roots else changes

    def whole_units(self, changes: Mapping[str, Change]) -> dict[str, Change]:
        """The units that moved as a whole. That counts, even where their kind sees no change or only a server's."""
        roots = (changes[place] for place in self._places if place in changes)
        return {change.path: change for change in roots if change.unit and change.unit.address == change.path}

    def by_path(self, changes: dict[str, Change]) -> dict[str, Change]:
        """As the journal keeps them. A move whose thing is not among the changes was somebody else's."""
        if not self._moves:
            return changes
        own = {source: place for source, place in self._moves.items() if place in changes}
        carried = {
            path: change._replace(author=changes[root].author)
            for path, change in self.seen.items()
            if (root := nearest(path, self._places)) in changes and root and same(change.before, change.after)
        }
        rows = regrouped((carried | changes).values(), self.name, str)
        return {change.path: change for change in with_moves(rows.values(), own)}


def _is_named(path: str, folder: str, targets: Mapping[str, Target]) -> bool:
    """Whether a path in a folder that was not entered has been looked at in its own right."""
    between = (targets.get(above) for above in parents(path) if len(above) > len(folder))
    return path in targets or any(target and target.recursive for target in between)
