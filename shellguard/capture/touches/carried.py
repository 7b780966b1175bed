"""Lets a program rename files without their being copied, as long as what it does to them next will be seen."""

import os
from collections.abc import Mapping

from shellguard.model.plan import Target
from shellguard.model.touch import Touch
from shellguard.resources.files.moves.spared import Spared
from shellguard.resources.units import UnitFinder
from shellguard.store.content.objects import Objects
from shellguard.store.journal import Stamped
from shellguard.store.state import RENAMED, file_id, is_folder


class Carried:
    def __init__(self, home: str, saved: Mapping[str, Stamped]) -> None:
        self._spared = Spared((path, state) for path, (state, _) in saved.items())
        self._units = UnitFinder(Objects(home))
        # Where something with no copy may be. A rename can fail, so that is at both of its ends.
        self.paths = set(self._spared.names.values())

    def follow(self, source: str, destination: str) -> None:
        """Not inside a unit, whose kind compares content, unless the unit itself is what moves."""
        folders = [os.path.dirname(end) for end in (source, destination)]
        if self.paths.issuperset(folders) or not any(map(self._units.around, folders)):
            self.paths.update((source, destination))

    def spares(self, touch: Touch) -> bool:
        return touch.path in self.paths and touch.destination in self.paths

    def lacks_copy(self, info: os.stat_result | None) -> bool:
        return info is not None and (info.st_dev, info.st_ino) in self._spared.names

    def recorded(self, targets: list[Target], saved: dict[str, Stamped]) -> tuple[list[Target], dict[str, Stamped]]:
        """What has just been saved, under the names that it had when the command began."""
        targets, saved = self._spared.by_first_names(targets, saved)
        for path, (state, _) in saved.items():
            self._spared.add(path, state)
            if state and state.gap != RENAMED and not is_folder(state):
                self._spared.names.pop(file_id(state), None)
        return targets, saved
