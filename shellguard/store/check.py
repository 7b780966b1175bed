"""Verifies the store's structure and content. It changes nothing. The caller holds the store `in_use`."""

import hashlib
import os
from typing import NamedTuple

from shellguard.store import Store
from shellguard.store.content.held import is_overwritten
from shellguard.store.content.inventory import Inventory, PackFile, take_inventory
from shellguard.store.content.objects import is_blob, is_held, read_chunks
from shellguard.store.content.packs import Pack
from shellguard.store.content.repack import read_loose, read_verified
from shellguard.store.journal.recovery import journal_faults
from shellguard.store.journal.references import Reference, mark, references
from shellguard.system.progress import Progress, Ticker, silent

# What stock git needs to take `store/` for a repository.
SKELETON = ("HEAD", "config", "objects", "refs")


class Damage(NamedTuple):
    path: str
    what: str


class Examined(NamedTuple):
    journal: list[str]
    damaged: list[Damage]
    # The references whose content has no sound copy.
    lost: list[Reference]
    verified: int = 0
    # Harmless: content that nothing refers to, and files that a crash left behind.
    leftover_bytes: int = 0

    @property
    def is_sound(self) -> bool:
        return not (self.journal or self.damaged or self.lost)


def examine(store: Store, progress: Progress = silent, *, content: bool = True) -> Examined:
    """Without `content`, only see that every copy is there, which is quick."""
    progress("checking the journal")
    if faults := journal_faults(store.journal, deep=content):
        return Examined(faults, [], [])
    # In this order: whatever the journal refers to was staged or on disk first.
    live = mark(store.journal).keys
    staged = set(filter(store.objects.is_intact, store.staged.keys()))
    inventory = take_inventory(store.objects)
    sizes = inventory.sizes()
    sound, damaged = _verify(store, inventory, progress) if content else (set(sizes), [])
    sound |= staged
    suspects = (live - sound) | set(filter(is_held, live))
    lost = [r for r in references(store.journal, suspects) if r.key not in sound or _is_spoilt(store, r)]
    for path in inventory.broken:
        # A crash can leave a pack without its index, but nothing refers to that one's content.
        if path.endswith(".idx") or (lost and not os.path.exists(path[:-4] + "idx")):
            damaged.append(Damage(path, "a pack that cannot be opened"))
    damaged += [Damage(path, "missing or damaged") for path in broken_skeleton(store.home)]
    leftovers = sum(size for key, size in sizes.items() if key not in live)
    return Examined([], damaged, lost, len(live & sound), leftovers)


def broken_skeleton(home: str) -> list[str]:
    def is_sound(path: str) -> bool:
        if not path.endswith(("HEAD", "config")):
            return os.path.isdir(path)
        try:
            with open(path, "rb") as file:
                return file.read(16).startswith((b"ref: refs/", b"[core]"))
        except OSError:
            return False

    return [path for name in SKELETON if not is_sound(path := f"{home}/store/{name}")]


def _verify(store: Store, inventory: Inventory, progress: Progress) -> tuple[set[str], list[Damage]]:
    objects, sound, damaged = store.objects, set(), []
    tick = Ticker(progress, "checking", len(inventory.files) + sum(len(pack.sizes) for pack in inventory.packs))
    for listed in inventory.packs:
        pack, good = Pack(listed.stem), 0
        for key in listed.sizes:
            tick()
            if read_verified(pack, key) is not None:
                sound.add(key)
                good += 1
        if good < len(listed.sizes) or not _has_its_checksums(listed):
            damaged.append(Damage(listed.stem + ".pack", "a damaged pack"))
    for key in inventory.files:
        tick()
        if read_loose(objects, key) is not None if is_blob(key) else is_held(key) or objects.is_intact(key):
            sound.add(key)
        # A crash can spoil the file of a blob that was only exposed.
        elif not (is_blob(key) and objects.is_intact(key)):
            damaged.append(Damage(objects.path(key), "its content does not match its name"))
    return sound, damaged


def _has_its_checksums(pack: PackFile) -> bool:
    for path in pack.paths:
        try:
            with open(path, "rb") as file:
                size, digest = max(os.fstat(file.fileno()).st_size - 20, 0), hashlib.sha1()
                for chunk in read_chunks(file.fileno(), size):
                    digest.update(chunk)
                if digest.digest() != os.pread(file.fileno(), 20, size):
                    return False
        except OSError:
            return False
    return True


def _is_spoilt(store: Store, reference: Reference) -> bool:
    if not is_held(reference.key):
        return False
    try:
        info = os.lstat(store.objects.path(reference.key))
    except FileNotFoundError:
        # A command that has just finished lets go of the links that it did not need.
        return False
    # An open command may be writing to it through its other name, and will notice that itself.
    return is_overwritten(info, reference) and all(
        c.id != reference.checkpoint for c in store.journal.open_checkpoints()
    )
