"""When a deleted file does not come back, a copy or an archive that was made of it is all that is left."""

import os
from collections import defaultdict
from collections.abc import Mapping

from shellguard.model.phrases import restoring
from shellguard.resources.files.verdicts import Verdict, kept
from shellguard.store.content.objects import is_blob
from shellguard.store.records import Change
from shellguard.store.state import State


class Originals:
    """Deleted files, to be found by what looks like a copy or an archive of one."""

    def __init__(self) -> None:
        # By size and then by hash, which is empty where it is not known.
        self._by_size: dict[int, dict[str, str]] = defaultdict(dict)
        # By path, with and without the last ending.
        self._paths: set[str] = set()
        self._stems: dict[str, str] = {}

    def add(self, path: str, state: State) -> None:
        if state.kind == "file" and state.size and state.gap != "rebuildable":
            self._by_size[state.size][_hash(state)] = path
            self._paths.add(path)
            self._stems[os.path.splitext(path)[0]] = path

    def of(self, path: str, state: State) -> str | None:
        if not self._paths or state.kind != "file":
            return None
        if (stem := os.path.splitext(path)[0]) in self._paths:
            return stem
        alike = self._by_size.get(state.size, {})
        copied = (alike.get(key) or alike.get("")) if (key := _hash(state)) else next(iter(alike.values()), None)
        return copied or self._stems.get(path)


class Heirs:
    """Is shown checkpoints newest first, and so knows of a loss before it meets the copy that was made earlier."""

    def __init__(self) -> None:
        self._lost = Originals()

    def spare(self, changes: Mapping[str, Change], verdicts: Mapping[str, Verdict]) -> dict[str, Verdict]:
        """New verdicts for the files that were to be removed, and must stay."""
        for path, before, after, *_ in changes.values():
            if before and not after and verdicts[path].falls_short:
                self._lost.add(path, before)
        return {
            path: kept(restoring.ALL_THAT_IS_LEFT(path=lost))
            for path, change in changes.items()
            if verdicts[path].result == "removed" and change.after and (lost := self._lost.of(path, change.after))
            # A file that was made and then deleted is no copy of itself.
            if lost != path
        }


def _hash(state: State) -> str:
    return state.content if is_blob(state.content) else ""
