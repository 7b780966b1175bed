"""Finds the units among what a command changed. A unit is some files that come back whole or not at all."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property

from shellguard.model.plan import Ref
from shellguard.model.remark import Remark
from shellguard.resources.base import ON_ITS_OWN
from shellguard.resources.scene import Scene
from shellguard.resources.table import ON_DISK, kind_of
from shellguard.resources.whole import only_deletes
from shellguard.store.content.objects import Batch, Objects
from shellguard.store.records import Change
from shellguard.system.folder_users import folders_in_use
from shellguard.system.paths import is_within, parents


def with_units(scene: Scene, changes: Mapping[str, Change]) -> dict[str, Change]:
    """The changes, each with the unit that it belongs to."""
    owners: dict[str, Ref | None] = {"": None}
    result = dict(changes)
    loose = []
    for path, change in changes.items():
        before, after = change.before, change.after
        is_folder = (before and before.kind == "folder") or (after and after.kind == "folder")
        folder = path if is_folder else path.rpartition("/")[0]
        if unit := owners[folder] if folder in owners else _owner(scene, folder, owners):
            result[path] = change._replace(unit=unit)
        elif not is_folder:
            loose.append(change)
    for kind in ON_DISK.values():
        for path, main in kind.among(scene, loose):
            result[path] = changes[path]._replace(unit=Ref(kind.kind, main))
    return result


def _owner(scene: Scene, folder: str, owners: dict[str, Ref | None]) -> Ref | None:
    unknown = [folder]
    while (above := unknown[-1].rpartition("/")[0]) not in owners:
        unknown.append(above)
    owner = owners[above]
    for path in reversed(unknown):
        if owner is None or kind_of(owner).ends_at(scene, path):
            owner = next((Ref(kind, path) for kind, resource in ON_DISK.items() if resource.is_at(scene, path)), None)
        owners[path] = owner
    return owner


class UnitFinder:
    """Finds units on the disk as it is now."""

    def __init__(self, objects: Objects) -> None:
        self._scene = Scene(Batch(objects), {})
        self._owners: dict[str, Ref | None] = {"": None, "/": None}

    def around(self, folder: str) -> Ref | None:
        return self._owners[folder] if folder in self._owners else _owner(self._scene, folder, self._owners)


def by_unit(changes: Iterable[Change]) -> dict[Ref | None, dict[str, Change]]:
    groups: dict[Ref | None, dict[str, Change]] = defaultdict(dict)
    for change in changes:
        groups[change.unit][change.path] = change
    return groups


def by_meaning(scene: Scene, changes: Mapping[str, Change]) -> dict[str, Change]:
    """The changes as each unit's kind reads them."""
    groups = by_unit(changes.values())
    result = groups.pop(None, {})
    for unit, members in groups.items():
        assert unit is not None
        for change in kind_of(unit).compare(scene, unit.address, members):
            result[change.path] = change._replace(unit=None if change.unit == ON_ITS_OWN else unit)
    return result


def perhaps_served(changes: Iterable[Change]) -> set[str]:
    """The changes that a server may have made for its clients. To do nothing but delete is not like one."""
    groups = by_unit(change for change in changes if change.unit and kind_of(change.unit).has_server)
    return {path for members in groups.values() if not only_deletes(members.values()) for path in members}


class Occupancy:
    """Which paths a live server is using now, whatever they were when the command ran."""

    def __init__(self, objects: Objects) -> None:
        self._scene = Scene(Batch(objects), {})
        self._kinds = [kind for kind in ON_DISK.values() if kind.has_server]
        self._users: dict[Ref, Remark | None] = {}
        self._folders: dict[str, Remark | None] = {"": None}

    def of_unit(self, unit: Ref) -> Remark | None:
        if unit not in self._users:
            self._users[unit] = kind_of(unit).user(unit.address)
        return self._users[unit]

    def of_folder(self, folder: str) -> Remark | None:
        """Who is using this folder, or one above it."""
        for path in reversed([folder, *parents(folder)]) if folder not in self._folders else ():
            if path not in self._folders:
                users = (self.of_unit(Ref(kind.kind, path)) for kind in self._kinds if kind.is_at(self._scene, path))
                self._folders[path] = self._folders[path.rpartition("/")[0]] or next(filter(None, users), None)
        return self._folders[folder]

    def below(self, top: str) -> Remark | None:
        """Who is using a folder inside this one, and would lose it if this one moved."""
        inside = (folder for folder in self._in_use if is_within(folder, top))
        return next(filter(None, map(self.of_folder, inside)), None)

    @cached_property
    def _in_use(self) -> list[str]:
        """A tree may be huge, so the processes say where to look."""
        return sorted(folders_in_use({program for kind in self._kinds for program in kind.programs}))
