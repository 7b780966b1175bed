"""On a disk that ignores case, `rm readme.md` removes README.md, and it is under that name that it must return."""

import os
from contextlib import suppress

from shellguard.analysis.moving import merged
from shellguard.model.plan import Target
from shellguard.system.paths import parents
from shellguard.system.text import to_bytes


def as_on_disk(targets: dict[str, Target]) -> dict[str, Target]:
    """The targets by the names that their files have. One that the line gives a new spelling is listed under both."""
    speller = Speller()
    true = {path: spelt for path in targets if (spelt := speller.path(path)) != path}
    if not true:
        return targets
    going = {true.get(path, path) for path, target in targets.items() if target.action == "delete"}
    renamed = {path for path in true if targets[path].action == "write" and true[path] in going}

    def respelt(path: str) -> str:
        names = speller.path(path).split("/")
        for step in renamed.intersection((path, *parents(path))):
            names[step.count("/")] = os.path.basename(step)
        return "/".join(names)

    found: dict[str, Target] = {}
    for target in targets.values():
        target = target._replace(path=respelt(target.path), moves_to=tuple(map(respelt, target.moves_to)))
        found[target.path] = merged(found[target.path], target) if target.path in found else target
    for path in sorted(renamed):
        if (old := found.get(true[path])) and (new := respelt(path)) not in (old.path, *old.moves_to):
            # It may also be written under the new spelling before it goes.
            found[old.path] = merged(old, Target(old.path, "write", targets[path].recursive, moves_to=(new,)))
    return found


class Speller:
    """Spells absolute paths as their folders list them."""

    def __init__(self) -> None:
        self._paths = {"": ""}
        self._listings: dict[str, tuple[set[str], dict[str, str]]] = {}

    def path(self, path: str) -> str:
        unknown = [path]
        while unknown[-1] not in self._paths:
            unknown.append(unknown[-1].rpartition("/")[0])
        for each in reversed(unknown[:-1]):
            folder, _, name = each.rpartition("/")
            self._paths[each] = f"{self._paths[folder]}/{self._name(self._paths[folder], name)}"
        return self._paths[path]

    def _name(self, folder: str, name: str) -> str:
        """A folder is listed only if it answers to the name in the other case."""
        other = name.swapcase()
        if other == name or not os.access(to_bytes(f"{folder}/{other}"), os.F_OK, follow_symlinks=False):
            return name
        if folder not in self._listings:
            listed: list[str] = []
            with suppress(OSError):
                listed = os.listdir(folder or "/")
            self._listings[folder] = set(listed), {each.casefold(): each for each in listed}
        names, folded = self._listings[folder]
        is_alias = name not in names and os.path.lexists(f"{folder}/{name}")
        return folded.get(name.casefold(), name) if is_alias else name
