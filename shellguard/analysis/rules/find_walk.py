"""Walks a tree as find would, to see which files may reach each of its actions."""

import os
import stat
from collections.abc import Sequence
from functools import partial

from shellguard.analysis import places
from shellguard.analysis.call import Call, Unknown
from shellguard.analysis.findings import is_virtual
from shellguard.analysis.rules.find_expression import (
    RUNNING,
    WRITING,
    Node,
    Visited,
    evaluate,
    is_always_true,
    primaries,
)


class FindWalk:
    """One starting point. `reached` has, for each action, the files that may reach it, parents first."""

    def __init__(self, call: Call, expression: Node, follow: str) -> None:
        self.call = call
        self.expression = expression
        self.follow = follow
        self.steps = primaries(expression)
        self.names = {step.name for step in self.steps}
        self.min_depth = self._depth("-mindepth", 0)
        self.max_depth = self._depth("-maxdepth", 1 << 30)
        self.reached: dict[Node, list[Visited]] = {}
        # An earlier `touch` or `chmod` may change what the tests see, and has saved no content.
        touched = any(target.action == "metadata" for target in call.findings.targets.values())
        self.trust_status = not touched and "-daystart" not in self.names
        actions = [step for step in self.steps if step.name in ("-delete", *RUNNING, *WRITING)]
        self.trust_status &= len(actions) <= 1
        # Deleting changes a folder's times and may empty it, unless the folder is tested first.
        self.trust_folders = (
            not (call.findings.targets or call.findings.trees or call.findings.doubts)
            and self.names.isdisjoint(("-depth", "-d"))
            and follow == "-P"
            and all(step.name == "-exec" and _only_removes(step.args) for step in actions)
        )

    def _depth(self, name: str, default: int) -> int:
        values = [step.args[0] for step in self.steps if step.name == name]
        known = values and not isinstance(values[-1], Unknown) and values[-1].isdecimal() and len(values[-1]) < 10
        return int(values[-1]) if known else default

    def takes_everything(self) -> bool:
        untested = all(step.name == "-delete" or is_always_true(step) for step in self.steps)
        return untested and self.follow == "-P" and "-maxdepth" not in self.names

    def start(self, root: str, path: str) -> None:
        pending: list[tuple[str, str, int, int, tuple[tuple[int, int], ...]]] = [(root, path, 0, 0, ())]
        while pending:
            word, path, kind, depth, above = pending.pop()
            read_status = partial(
                _status, self.call, path, follow=self.follow == "-L" or (self.follow == "-H" and depth == 0)
            )
            if not kind or (kind == stat.S_IFDIR and self.follow == "-L"):
                status = read_status()
                if status is None or (identity := (status.st_dev, status.st_ino)) in above:
                    continue
                kind = stat.S_IFMT(status.st_mode)
                above = (*above, identity) if self.follow == "-L" else ()
            is_empty = partial(self._is_empty, path) if self.trust_folders and kind == stat.S_IFDIR else None
            pruned = depth >= self.min_depth and self._visit(Visited(word, kind, read_status, is_empty))
            if kind == stat.S_IFDIR and not pruned and depth < self.max_depth and not is_virtual(f"{path}/"):
                prefix = word if word.endswith("/") else f"{word}/"
                listing = places.entries(self.call, path)
                pending += [(prefix + entry.name, entry.path, _kind(entry), depth + 1, above) for entry in listing]

    def _is_empty(self, folder: str) -> bool:
        return not places.entries(self.call, folder)

    def _visit(self, found: Visited) -> bool:
        """True if find surely does not go below it."""
        pruned = False

        def reach(action: Node, surely: bool) -> None:
            nonlocal pruned
            if action.name == "-prune":
                pruned |= surely and self.names.isdisjoint(("-depth", "-d", "-delete"))
            else:
                self.reached.setdefault(action, []).append(found)

        # A long expression costs as much as many files.
        if places.look(self.call, len(self.steps) // 10):
            evaluate(self.expression, found, reach, trust_status=self.trust_status)
        return pruned


def _only_removes(command: Sequence[str]) -> bool:
    return command[0] == "rm" and [word for word in command[1:-1] if not word.startswith("-")] == ["{}"]


def _kind(entry: os.DirEntry[str]) -> int:
    """The common types, which the listing gives for free. 0 for the others."""
    if entry.is_file(follow_symlinks=False):
        return stat.S_IFREG
    return stat.S_IFDIR if entry.is_dir(follow_symlinks=False) else 0


def _status(call: Call, path: str, *, follow: bool) -> os.stat_result | None:
    """A dangling link stands for itself."""
    return (follow and call.status(path)) or call.status(path, follow=False)
