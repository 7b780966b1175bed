"""Where things are after some moves, by the names that they had before.

The journal keeps one change for each path, so a thing that moved has its before-state under one path and its
after-state under another. `regrouped` brings the two together, as one change at the place where the thing is now.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import count

from shellguard.model.plan import Ref
from shellguard.store.records import Change
from shellguard.system.paths import parents

# From each source to its destination. They all happen at once, and a folder takes along what has no move of its own.
Moves = Mapping[str, str]


def moves_in(changes: Iterable[Change]) -> dict[str, str]:
    """The moves of which both ends are among the changes."""
    marked = [c for c in changes if (c.before and c.before.moved) or (c.after and c.after.moved)]
    sources = {c.path: c.after.moved for c in marked if c.after}
    return {c.path: c.before.moved for c in marked if c.before and sources.get(c.before.moved) == c.path}


def with_moves(changes: Iterable[Change], moves: Moves) -> list[Change]:
    """The reverse of `moves_in`."""
    by_path = {change.path: change for change in changes}
    for source, destination in moves.items():
        if (start := by_path[source]).before:
            by_path[source] = start._replace(before=start.before._replace(moved=destination))
        if (end := by_path[destination]).after:
            by_path[destination] = end._replace(after=end.after._replace(moved=source))
    return [by_path[path] for path in sorted(by_path)]


def nearest(path: str, roots: Mapping[str, object] | set[str]) -> str | None:
    """The path itself or the nearest folder above it, if that is among the roots."""
    return (path if path in roots else next((p for p in parents(path) if p in roots), None)) if roots else None


def followed(path: str, moves: Moves) -> str:
    root = nearest(path, moves)
    return path if root is None else moves[root] + path[len(root) :]


def beside(path: str, parent_is_at: Callable[[str], str]) -> str:
    """Where a path would be if it had simply stayed in its folder."""
    folder, _, name = path.rpartition("/")
    return f"{parent_is_at(folder)}/{name}"


def essential(moves: Moves) -> dict[str, str]:
    """Without those that follow from a folder's move, or from standing still."""
    back = {destination: source for source, destination in moves.items()}
    return {
        source: destination
        for source, destination in moves.items()
        if beside(source, lambda folder: followed(folder, moves)) != destination
        or beside(destination, lambda folder: followed(folder, back)) != source
    }


def scratch_names(tag: object) -> Iterator[str]:
    return (f".shellguard-{tag}-{number}.tmp" for number in count())


class Whereabouts:
    """Gives each old name a place. What a move replaced is nowhere, so its place is a scratch name beside its heir."""

    def __init__(self, places: Moves | None = None) -> None:
        self.places = dict(places or {})
        self._names = {place: name for name, place in self.places.items()}

    def place(self, name: str) -> str:
        return followed(name, self.places)

    def name(self, place: str) -> str | None:
        """None for a place that no old name leads to, as where a new file has taken the name of one that moved."""
        name = followed(place, self._names)
        return name if self.place(name) == place else None

    def name_or_place(self, place: str) -> str:
        return self.name(place) or place

    def before(self, moves: Moves, scratch: Iterator[str]) -> "Whereabouts":
        """The same, by the names of a still earlier time: before `moves`."""
        step = Whereabouts(moves)
        places = {name: place for later, place in self.places.items() if (name := step.name(later))}
        for source, destination in moves.items():
            places[source] = self.place(destination)
            folder, _, base = destination.rpartition("/")
            if (old_folder := step.name(folder)) is not None and (replaced := f"{old_folder}/{base}") not in moves:
                places[replaced] = f"{self.place(folder)}/{next(scratch)}"
        return Whereabouts(places)


def regrouped(
    changes: Iterable[Change], before_at: Callable[[str], str], after_at: Callable[[str], str | None]
) -> dict[str, Change]:
    """The changes with their two halves put under other paths. An after-state that is given no path is dropped."""
    result: dict[str, Change] = {}

    def put(change: Change, at: Callable[[str], str | None], side: str) -> None:
        if (path := at(change.path)) is None:
            return
        known = result.get(path) or Change(path, None, None, change.author)
        if state := getattr(change, side):
            known = known._replace(**{side: state._replace(moved="") if state.moved else state})
        unit = change.unit and Ref(change.unit.kind, at(change.unit.address) or change.unit.address)
        author = known.author if change.author == "witness" else change.author
        result[path] = known._replace(author=author, unit=known.unit or unit)

    for change in changes:
        if change.before:
            put(change, before_at, "before")
        if change.after or not change.before:
            put(change, after_at, "after")
    return result


def with_both_ends(changes: Sequence[Change], paths: Sequence[str]) -> list[str]:
    """The paths, and the ends of every move that any of them touches."""
    groups = tangles(moves_in(changes))
    exact = set(paths)
    above = {folder for path in paths for folder in parents(path)}
    touched = (ends for ends in map(ends_of, groups) if any(end in above or nearest(end, exact) for end in ends))
    return [*paths, *sorted(end for ends in touched for end in ends - exact)]


def ends_of(moves: Moves) -> set[str]:
    return {*moves, *moves.values()}


def tangles(moves: Moves) -> list[dict[str, str]]:
    """The moves in groups. Those that have an end at or below another's belong together, as in a swap."""
    ends = ends_of(moves)
    leaders: dict[str, str] = {}

    def leader(end: str) -> str:
        top = next((folder for folder in reversed(list(parents(end))) if folder in ends), end)
        while (above := leaders.get(top, top)) != top:
            leaders[top] = top = leaders.get(above, above)
        return top

    for source, destination in moves.items():
        leaders[leader(source)] = leader(destination)
    groups: dict[str, dict[str, str]] = {}
    for source, destination in moves.items():
        groups.setdefault(leader(source), {})[source] = destination
    return list(groups.values())
