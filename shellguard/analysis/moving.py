"""Follows what a line moves, so that what it then does under the new name counts for the old name too."""

from collections import defaultdict
from collections.abc import Iterator

from shellguard.model.plan import Target
from shellguard.system.paths import parents

_MOST_NAMES, _MOST_ARRIVALS = 1000, 8
# The worst comes last.
_ACTIONS, _THREATS = ("metadata", "write", "delete"), ("none", "replace", "any")


def merged(one: Target, other: Target) -> Target:
    """One target that stands for two of the same path."""
    # A new mode or owner for the path itself is no threat to any bytes.
    threats = [each.threat for each in (one, other) if each.action != "metadata" or each.recursive]
    return one._replace(
        action=max(one.action, other.action, key=_ACTIONS.index),
        recursive=one.recursive or other.recursive,
        unlinks=one.unlinks and other.unlinks,
        threat=max(threats, key=_THREATS.index, default="any"),
        moves_to=tuple(dict.fromkeys((*one.moves_to, *other.moves_to))),
        is_dated=one.is_dated or other.is_dated,
    )


class Movements:
    """Any move may fail, so a thing may be at any of the places that it has been sent to."""

    def __init__(self) -> None:
        self._count = 0
        # The moves to each path, and to the paths below each folder: when each last came, by source and landing.
        self._to: dict[str, dict[tuple[str, str], int]] = defaultdict(dict)
        self._into: dict[str, dict[tuple[str, str], int]] = defaultdict(dict)

    def add(self, source: str, landing: str) -> None:
        self._count += 1
        self._to[landing][source, landing] = self._count
        for folder in parents(landing):
            self._into[folder][source, landing] = self._count

    def is_crowded(self, landing: str) -> bool:
        """So much may have gone there that following more would take too long."""
        return len(self._to.get(landing, ())) >= _MOST_ARRIVALS

    def earlier_names(self, target: Target, repeated: tuple[str, str] | None = None) -> Iterator[Target]:
        """The same target, under each name that its files may have had. A `repeated` move cannot replace itself."""
        pending, latest = [(target, self._count + 1)], dict[Target, int]()
        while pending and self._count:
            for earlier, time in self._one_move_back(*pending.pop(), repeated):
                if latest.get(earlier, 0) < time:
                    latest[earlier] = time
                    pending.append((earlier, time))
                    yield earlier
            if len(latest) > _MOST_NAMES + self._count:
                yield from (Target(source, "delete", True) for moves in self._to.values() for source, _ in moves)
                return

    def _one_move_back(
        self, target: Target, before: int, repeated: tuple[str, str] | None
    ) -> Iterator[tuple[Target, int]]:
        path = target.path
        for step in (path, *parents(path)):
            for move, time in self._to.get(step, {}).items():
                if time < before and move != repeated:
                    yield target._replace(path=move[0] + path[len(step) :], moves_to=()), time
        if target.recursive and target.threat == "any":
            for (source, _), time in self._into.get(path, {}).items():
                if time < before:
                    yield target._replace(path=source, moves_to=()), time
