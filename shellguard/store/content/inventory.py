"""What is on disk in the store, and how much room it takes."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from shellguard.store.content.objects import Objects, is_held
from shellguard.store.content.packs import Pack
from shellguard.system.paths import OTHER_HOSTS

# Ends the name of a pack that collection has compressed.
COMPRESSED = "-z"
_HEX = frozenset("0123456789abcdef")


class PackFile(NamedTuple):
    stem: str
    # The room that each key's entry takes.
    sizes: dict[str, int]
    size: int

    @property
    def is_compressed(self) -> bool:
        return self.stem.endswith(COMPRESSED)

    @property
    def paths(self) -> list[str]:
        """The index comes first: without it, nobody looks for the pack."""
        return [self.stem + ".idx", self.stem + ".pack"]


class Inventory(NamedTuple):
    # Oldest first.
    packs: list[PackFile]
    # The room taken by each key that has a file of its own: loose, large or held.
    files: dict[str, int]
    # Files of packs that cannot be opened: being written, left by a crash, or damaged.
    broken: list[str]
    temporary: list[str]

    def sizes(self) -> dict[str, int]:
        sizes = dict(self.files)
        for pack in self.packs:
            sizes.update(pack.sizes)
        return sizes


class Usage(NamedTuple):
    """Bytes of disk."""

    objects: int
    large: int
    held: int
    journal: int
    temporary: int
    set_aside: int
    other: int

    @property
    def total(self) -> int:
        return sum(self)


def take_inventory(objects: Objects) -> Inventory:
    packs, broken = [], []
    by_age = sorted(entries(objects.pack_folder), key=lambda entry: entry[1].st_mtime_ns)
    sizes = {path: info.st_size for path, info in by_age if path.endswith((".pack", ".idx"))}
    for stem in dict.fromkeys(path.rpartition(".")[0] for path in sizes):
        try:
            packs.append(PackFile(stem, Pack(stem).entry_sizes(), sizes[stem + ".pack"]))
        except (FileNotFoundError, ValueError, KeyError):
            broken += [path for path in (stem + ".idx", stem + ".pack") if path in sizes]
    files = {}
    for folder, _ in entries(objects.folder):
        if len(prefix := os.path.basename(folder)) == 2:
            for path, info in entries(folder):
                if len(key := prefix + os.path.basename(path)) == 40 and _HEX.issuperset(key):
                    files[key] = _room(info)
    for path, info in (*entries(objects.home + "/large"), *entries(objects.home + "/held")):
        if objects.path(key := os.path.basename(path)) == path:
            files[key] = _held_room(info) if is_held(key) else _room(info)
    return Inventory(packs, files, broken, [path for path, _ in entries(objects.scratch_folder)])


def measure(home: str) -> Usage:
    parts = dict.fromkeys(Usage._fields, 0)
    names = {"store": "objects", "large": "large", "tmp": "temporary", "damaged": "set_aside"}
    for path, info in entries(home):
        if (name := os.path.basename(path)) == "held":
            parts["held"] = sum(_held_room(held) for _, held in entries(path))
        elif name != OTHER_HOSTS:
            parts["journal" if name.startswith("journal.db") else names.get(name, "other")] += _tree_room(path, info)
    return Usage(**parts)


def entries(folder: str) -> Iterator[tuple[str, os.stat_result]]:
    """What a folder holds, if it exists. Others may be removing entries meanwhile."""
    with suppress(FileNotFoundError, NotADirectoryError):
        for name in os.listdir(folder):
            with suppress(FileNotFoundError):
                yield f"{folder}/{name}", os.lstat(f"{folder}/{name}")


def _room(info: os.stat_result) -> int:
    return info.st_blocks * 512


def _held_room(info: os.stat_result) -> int:
    """A link costs nothing until it is the file's last name."""
    return _room(info) if info.st_nlink == 1 else 0


def _tree_room(path: str, info: os.stat_result) -> int:
    below = entries(path) if info.st_mode & 0o170000 == 0o040000 else ()
    return _room(info) + sum(_tree_room(*entry) for entry in below)
