"""Frees the content that nothing refers to, and compresses the rest. The caller holds the `upkeep` lock.

The slow work is done beside running commands. Only the last step is taken `alone`: asking what became live
meanwhile, and moving the rest out of sight. A file goes only once all that is live in it has a verified copy.
"""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from shellguard.store import Store, disk
from shellguard.store.content.inventory import Inventory, PackFile, take_inventory
from shellguard.store.content.objects import is_blob
from shellguard.store.content.packs import Pack
from shellguard.store.content.repack import read_loose, read_verified, write_pack
from shellguard.store.failures import is_full
from shellguard.store.journal.references import keys_since, mark, references
from shellguard.store.quarantine import kept_keys
from shellguard.system.progress import Progress, Ticker, silent

# One round reads this much, which bounds the room that it needs and what a later removal has to rewrite.
_ROUND_BYTES, _ROUND_PACKS = 128 << 20, 100
_SMALL_PACK_BYTES, _FEW_PACKS = 4 << 20, 8
_WORTH_REWRITING = 0.25
_RESCUE_BYTES = 4 << 20


class Collected(NamedTuple):
    # Live keys that have no sound copy.
    lost: set[str]
    # Dead content is still there, for lack of room, or because its pack is damaged or was needed meanwhile.
    is_partial: bool


class _Round(NamedTuple):
    packs: list[PackFile]
    # Those that have a file of their own.
    keys: list[str]

    @property
    def all_keys(self) -> set[str]:
        return set(self.keys).union(*(pack.sizes for pack in self.packs))


def collect(store: Store, progress: Progress = silent, *, thorough: bool = True) -> Collected:
    """Unless `thorough`, a compressed pack with little dead in it stays. Damaged files always do."""
    return _Collection(store, progress).run(thorough)


def _unstage(store: Store) -> bool:
    """False if there is no room for it."""
    try:
        store.unstage()
    except (OSError, sqlite3.Error) as error:
        if not is_full(store.home, error):
            raise
        return False
    return True


class _Collection:
    def __init__(self, store: Store, progress: Progress) -> None:
        self._store, self._objects, self._progress = store, store.objects, progress
        self._is_partial = not _unstage(store)
        # In this order: a file that appears after the inventory is never touched.
        self._inventory = take_inventory(store.objects)
        self._mark = mark(store.journal)
        self._live = self._mark.keys | kept_keys(store.home)
        self._sizes = self._inventory.sizes()
        self._lost: set[str] = set()
        # The keys that have a verified copy in a pack that stays, and the packs that this collection wrote.
        self._repacked: set[str] = set()
        self._written: set[str] = set()

    def run(self, thorough: bool) -> Collected:
        inventory, live = self._inventory, self._live
        absent = self._mark.keys - self._sizes.keys()
        if absent:
            # A running command may have saved it after the inventory, or let go of it after the mark.
            absent -= self._store.staged.keys()
            absent -= take_inventory(self._objects).sizes().keys()
            self._lost = {reference.key for reference in references(self._store.journal, absent)}
        dead_packs = [pack for pack in inventory.packs if live.isdisjoint(pack.sizes)]
        dead = _Round(dead_packs, [key for key in inventory.files if key not in live])
        # A pack without an index is a crash's leftover, unless something is missing: then it may be the only copy.
        strays = [] if self._lost or kept_keys(self._store.home) else inventory.broken
        self._is_partial |= strays != inventory.broken
        # Planned before the first sweep, which may find more to be live.
        rounds = list(_rounds(_worth_rewriting(inventory, live, thorough), inventory))
        if dead.packs or dead.keys or strays or inventory.temporary:
            self._sweep(dead, [*strays, *inventory.temporary])
        if rounds:
            keys = {key for planned in rounds for key in planned.all_keys} & live
            self._find_compressed(keys, {pack.stem for planned in (dead, *rounds) for pack in planned.packs})
            order = self._order(keys)
            for planned in rounds:
                self._repack(planned, order)
        return Collected(self._lost, self._is_partial)

    def _find_compressed(self, keys: set[str], leaving: set[str]) -> None:
        """A collection that was cut off has compressed some of the keys already."""
        for pack in self._inventory.packs:
            if pack.stem not in leaving and (present := keys.intersection(pack.sizes)):
                source = Pack(pack.stem)
                self._repacked.update(key for key in present if read_verified(source, key) is not None)

    def _order(self, keys: set[str]) -> dict[str, tuple[str, int]]:
        """Sorts the versions of a path together, newest first, so that dropping old ones rewrites little."""
        found = references(self._store.journal, keys)
        return {reference.key: (reference.path, -reference.state.mtime_ns) for reference in found}

    def _repack(self, planned: _Round, order: dict[str, tuple[str, int]]) -> None:
        sources: dict[str, Pack | None] = dict.fromkeys(planned.keys)
        for pack in planned.packs:
            sources.update(dict.fromkeys(pack.sizes, Pack(pack.stem)))
        wanted = sorted((sources.keys() & self._live) - self._repacked, key=lambda key: order.get(key, ("", 0)))
        unreadable: set[str] = set()

        def blobs() -> Iterator[tuple[str, bytes]]:
            for key in wanted:
                source = sources[key]
                data = read_loose(self._objects, key) if source is None else read_verified(source, key)
                if data is None and self._objects.is_intact(key):
                    data = self._objects.read(key)
                if data is None:
                    unreadable.add(key)
                else:
                    yield key, data

        try:
            stem = write_pack(self._objects, blobs(), Ticker(self._progress, "compressing", len(wanted)))
        except OSError as error:
            if not is_full(self._store.home, error):
                raise
            self._is_partial |= not self._live.issuperset(sources)
            return
        self._written.add(stem or "")
        self._repacked.update(set(wanted) - unreadable)
        self._lost |= unreadable & self._mark.keys
        self._sweep(planned, [])

    def _sweep(self, done: _Round, strays: list[str]) -> None:
        objects = self._objects
        with self._store.alone(self._progress), self._store.lock("create"):
            self._live |= keys_since(self._store.journal, self._mark)
            self._store.sync_journal()
            doomed = self._paths([key for key in done.keys if not self._is_needed(key)])
            for pack in done.packs:
                if pack.stem not in self._written and self._rescue(pack, set(filter(self._is_needed, pack.sizes))):
                    doomed += pack.paths
                elif not self._live.issuperset(pack.sizes):
                    self._is_partial = True
            doomed += [path for path in strays if not self._became_whole(path)]
            trash = [self._unname(path) for path in doomed]
        objects.close()
        for path in trash:
            disk.remove_tree(path)
        # What was purged must not come back after a power cut.
        for folder in {objects.folder, *map(os.path.dirname, (*doomed, *trash))}:
            with suppress(FileNotFoundError):
                disk.sync_path(folder)

    def _is_needed(self, key: str) -> bool:
        return key in self._live and key not in self._repacked

    def _paths(self, keys: list[str]) -> list[str]:
        """A folder of loose objects that all go stands for them, which takes fewer steps and leaves nothing empty."""
        paths = [self._objects.path(key) for key in keys if not is_blob(key)]
        loose: dict[str, set[str]] = defaultdict(set)
        for key in filter(is_blob, keys):
            loose[f"{self._objects.folder}/{key[:2]}"].add(key[2:])
        for folder, names in loose.items():
            is_whole = os.path.isdir(folder) and names.issuperset(os.listdir(folder))
            paths += [folder] if is_whole else [f"{folder}/{name}" for name in names]
        return paths

    def _unname(self, path: str) -> str:
        """Freeing a big file takes long, so while commands wait it is only moved to `tmp/`."""
        moved = f"{self._objects.scratch_folder}/{os.urandom(12).hex()}"
        try:
            disk.rename(path, moved)
        except OSError:
            disk.remove_tree(path)
        return moved

    def _became_whole(self, path: str) -> bool:
        """Whether a pack that could not be opened was merely being written."""
        if not path.startswith(self._objects.pack_folder):
            return False
        try:
            return bool(Pack(path.rpartition(".")[0]).entry_sizes())
        except (FileNotFoundError, ValueError):
            return False

    def _rescue(self, pack: PackFile, keys: set[str]) -> bool:
        """Copy out what a command has just come to need, if that is quick. Tells whether the pack can go."""
        if not keys:
            return True
        if len(keys) == len(pack.sizes) or sum(pack.sizes[key] for key in keys) > _RESCUE_BYTES:
            return False
        source = Pack(pack.stem)
        blobs = [(key, data) for key in sorted(keys) if (data := read_verified(source, key)) is not None]
        if len(blobs) < len(keys):
            return False
        self._written.add(write_pack(self._objects, blobs, lambda: None) or "")
        self._repacked |= keys
        return pack.stem not in self._written


def _worth_rewriting(inventory: Inventory, live: set[str], thorough: bool) -> _Round:
    def is_wasteful(pack: PackFile) -> bool:
        dead = sum(size for key, size in pack.sizes.items() if key not in live)
        return not pack.is_compressed or dead > (0 if thorough else _WORTH_REWRITING * pack.size)

    packs = [pack for pack in inventory.packs if not live.isdisjoint(pack.sizes)]
    loose = [key for key in inventory.files if is_blob(key) and key in live]
    chosen = {pack.stem for pack in packs if is_wasteful(pack)}
    small = {pack.stem for pack in packs if pack.is_compressed and pack.size < _SMALL_PACK_BYTES}
    if len(small) > _FEW_PACKS or (thorough and (chosen or loose or len(small) > 1)):
        chosen |= small
    return _Round([pack for pack in packs if pack.stem in chosen], loose)


def _rounds(work: _Round, inventory: Inventory) -> Iterator[_Round]:
    current, size = _Round([], work.keys), sum(inventory.files[key] for key in work.keys)
    for pack in work.packs:
        if size and (size + pack.size > _ROUND_BYTES or len(current.packs) == _ROUND_PACKS):
            yield current
            current, size = _Round([], []), 0
        current.packs.append(pack)
        size += pack.size
    if current.packs or current.keys:
        yield current
