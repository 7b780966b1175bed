"""Saved content, by key. The key tells where the bytes are:

- a git blob id: in `store/`, loose or packed, or staged in the journal on its way there;
- `L` and a blob id: `large/KEY`, a plain copy of a file too big to hold in memory;
- `H` and any hex: `held/KEY`, a hard link or a reflink, which was never read and so has no hash.
"""

import hashlib
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Protocol

from shellguard.errors import MissingCopy
from shellguard.store import disk
from shellguard.store.activity import note_growth
from shellguard.store.content.packs import Pack, PackWriter
from shellguard.system.paths import read_bytes

LARGE_BYTES = 16 << 20
# Up to this many small blobs are written loose. More go into one pack, which needs fewer syncs.
_FEW = 4
_BLOCK = 4096


def blob_key(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest()


def _loose_object(data: bytes) -> bytes:
    return zlib.compress(b"blob %d\0%b" % (len(data), data), 1)


def large_key(size: int, chunks: Iterable[bytes]) -> str:
    digest = hashlib.sha1(b"blob %d\0" % size)
    for chunk in chunks:
        digest.update(chunk)
    return "L" + digest.hexdigest()


def read_chunks(descriptor: int, size: int) -> Iterator[bytes]:
    return (os.pread(descriptor, min(disk.CHUNK, size - start), start) for start in range(0, size, disk.CHUNK))


def is_held(key: str) -> bool:
    return key.startswith("H")


def is_blob(key: str) -> bool:
    return len(key) == 40 and not key.strip("0123456789abcdef")


class Stage(Protocol):
    def offer(self, blobs: Mapping[str, bytes]) -> bool: ...

    def keys(self) -> set[str]: ...

    def read(self, key: str) -> bytes | None: ...


class Objects:
    def __init__(self, home: str, stage: Stage | None = None) -> None:
        self.home, self.stage = home, stage
        self.scratch_folder = os.path.join(home, "tmp")
        self.folder = os.path.join(home, "store", "objects")
        self.pack_folder = os.path.join(self.folder, "pack")
        self._packs: list[Pack] = []

    def path(self, key: str) -> str:
        """Where the content is when it has a file of its own."""
        if is_blob(key):
            return f"{self.folder}/{key[:2]}/{key[2:]}"
        return f"{self.home}/{'held' if is_held(key) else 'large'}/{key}"

    def packs(self) -> list[Pack]:
        """The sound packs that are on disk now."""
        known, packs = {pack.stem: pack for pack in self._packs}, []
        names = set(os.listdir(self.pack_folder)) if os.path.isdir(self.pack_folder) else set()
        for index in (name for name in names if name.endswith(".idx") and name[:-4] + ".pack" in names):
            stem = os.path.join(self.pack_folder, index[:-4])
            with suppress(OSError, ValueError):
                packs.append(known.get(stem) or Pack(stem))
        self._packs = packs
        return packs.copy()

    def close(self) -> None:
        """Let go of the packs, so that the space of one that is collected later is really freed."""
        self._packs = []

    def read(self, key: str) -> bytes:
        """The whole content, verified where it has a hash. Raises MissingCopy."""
        if not is_blob(key):
            return b"".join(self.chunks(key))
        for data in self._copies(key):
            if blob_key(data) == key:
                return data
        raise MissingCopy("the saved copy is missing or damaged", "shellguard check")

    def _copies(self, key: str) -> Iterator[bytes]:
        """What a blob's places hold, in the order in which it moves through them."""
        object_id = bytes.fromhex(key)
        yield from _packed_copies(self._packs, object_id)
        if (data := self._staged(key)) is not None:
            yield data
        if (data := self.loose(key)) is not None:
            yield data
        yield from _packed_copies(self.packs(), object_id)

    def loose(self, key: str) -> bytes | None:
        """What a blob's own file holds. Not verified."""
        with suppress(OSError, zlib.error):
            return zlib.decompress(read_bytes(self.path(key))).partition(b"\0")[2]
        return None

    def expose(self, key: str) -> None:
        """Let stock git see a staged blob, with no wait for the disk. The stage stays the copy that counts."""
        if not os.path.lexists(path := self.path(key)) and (data := self._staged(key)) is not None:
            disk.write_unsynced(content := _loose_object(data), path)
            note_growth(self.home, len(content) + _BLOCK)

    def _staged(self, key: str) -> bytes | None:
        return self.stage.read(key) if self.stage else None

    def chunks(self, key: str) -> Iterator[bytes]:
        """The content in pieces. Damage raises MissingCopy, at the latest after the last piece."""
        if is_blob(key):
            yield self.read(key)
            return
        try:
            with open(self.path(key), "rb") as file:
                size = os.fstat(file.fileno()).st_size
                digest = hashlib.sha1(b"blob %d\0" % size)
                for chunk in read_chunks(file.fileno(), size):
                    if not is_held(key):
                        digest.update(chunk)
                    yield chunk
        except OSError as error:
            raise MissingCopy("the saved copy is missing or damaged", "shellguard check") from error
        if not is_held(key) and digest.hexdigest() != key[1:]:
            raise MissingCopy("the saved copy is missing or damaged", "shellguard check")

    def has(self, key: str) -> bool:
        """Whether a copy is there, sound or not."""

        def is_in(packs: Callable[[], list[Pack]]) -> bool:
            if os.path.lexists(self.path(key)):
                return True
            return is_blob(key) and any(pack.position(bytes.fromhex(key)) is not None for pack in packs())

        # In this order, since a blob moves from the stage to a file or a new pack.
        return is_in(lambda: self._packs) or self._staged(key) is not None or is_in(self.packs)

    def is_intact(self, key: str) -> bool:
        try:
            for _ in self.chunks(key):
                pass
        except MissingCopy:
            return False
        return True


def _packed_copies(packs: list[Pack], object_id: bytes) -> Iterator[bytes]:
    """A pack that has the object moves to the front: files that were saved together are read together."""
    for place, pack in enumerate(packs):
        try:
            data = pack.read(object_id)
        except (OSError, ValueError):
            continue
        if data is not None:
            packs.insert(0, packs.pop(place))
            yield data


class Batch:
    """New content. Nothing may refer to it until `commit` has returned, and leaving the block drops the rest."""

    def __init__(self, objects: Objects, *, may_stage: bool = False) -> None:
        self.objects, self._stage = objects, objects.stage if may_stage else None
        self._seen: set[str] = set()
        self._loose: dict[str, bytes] = {}
        self._writer: PackWriter | None = None
        self._packs: list[Pack] = []
        self._unsynced: set[str] = set()
        self._uncommitted: list[str] = []
        self._grown = 0

    def __enter__(self) -> "Batch":
        return self

    def __exit__(self, *_: object) -> None:
        if self._writer:
            self._writer.close()
        for path in self._uncommitted:
            disk.remove(path)
        if self._grown:
            note_growth(self.objects.home, self._grown)

    def add(self, data: bytes) -> str:
        key = blob_key(data)
        if key not in self._seen:
            self._seen.add(key)
            if self._writer:
                self._pack(self._writer, key, data)
            else:
                self._loose[key] = data
                if len(self._loose) > _FEW or len(data) > disk.CHUNK // 4:
                    self._start_pack()
        return key

    def add_loose(self, data: bytes) -> None:
        """However many there are, each gets a file of its own."""
        self._loose[blob_key(data)] = data

    def _start_pack(self) -> None:
        self._packs = self.objects.packs()
        self._writer = PackWriter(self.objects.scratch_folder)
        for key, data in self._loose.items():
            self._pack(self._writer, key, data)
        self._loose.clear()

    def _pack(self, writer: PackWriter, key: str, data: bytes) -> None:
        # A copy counts only if it reads back, so old damage never spreads to new checkpoints.
        object_id = bytes.fromhex(key)
        if not self._packs or data not in _packed_copies(self._packs, object_id):
            writer.add(object_id, data)
            self._grown += len(data)
        self._unsynced.add(self.objects.pack_folder)

    def add_large(self, source: int, size: int, held: str = "") -> str:
        """Clone or copy the first `size` bytes of an open file, to a new key or to one that is `held`."""
        descriptor, temporary = disk.create(self.objects.scratch_folder)
        try:
            if disk.clone(source, descriptor):
                os.ftruncate(descriptor, size)
                key = "H" + os.urandom(20).hex()
            else:
                key = large_key(size, _copying(read_chunks(source, size), descriptor))
            key = held or key
            disk.sync(descriptor)
            disk.rename(temporary, self._place(key))
            self._grown += size
        finally:
            os.close(descriptor)
            disk.remove(temporary)
        return key

    def adopt(self, descriptor: int, temporary: str, size: int) -> str:
        """Take over a large file that was written in the scratch folder, which spares copying it."""
        key = large_key(size, read_chunks(descriptor, size))
        disk.sync(descriptor)
        disk.rename(temporary, self._place(key))
        self._grown += size
        return key

    def hold(self, path: str | bytes, key: str | None = None) -> str | None:
        """Keep a file by a hard link, under a lasting key if its content can never change. None if it cannot be."""
        chosen = key or "H" + os.urandom(20).hex()
        place = self._place(chosen)
        try:
            disk.link(path, place)
        except FileExistsError:
            return chosen
        except OSError:
            return None
        if not key:
            self._uncommitted.append(place)
        return chosen

    def unshare(self, key: str) -> None:
        """Put a copy in the place of a hard link, so that the file's other name can be written to."""
        with open(self.objects.path(key), "rb") as file:
            self.add_large(file.fileno(), os.fstat(file.fileno()).st_size, key)

    def _place(self, key: str) -> str:
        path = self.objects.path(key)
        if (folder := path.rpartition("/")[0]) not in self._unsynced:
            disk.make_folder(folder, below=self.objects.home)
            self._unsynced.add(folder)
        return path

    def commit(self) -> None:
        if self._loose and self._stage and self._stage.offer(self._loose):
            self._loose = {}
        if self._loose:
            self._write_loose()
        if self._writer:
            disk.make_folder(self.objects.pack_folder, below=self.objects.home)
            if self._writer.entries:
                self._writer.finish(self.objects.pack_folder)
            self._writer.close()
            self._writer = None
        for path in self._unsynced:
            disk.sync_path(path)
        self._seen, self._loose, self._unsynced, self._uncommitted = set(), {}, set(), []

    def _write_loose(self) -> None:
        objects, found = self.objects, []
        for key, data in self._loose.items():
            # The folder is synced even for a copy that is there: its writer may have died before doing so.
            if objects.loose(key) == data:
                found.append(self._place(key))
            elif not os.path.lexists(objects.path(key)) and data in _packed_copies(objects.packs(), bytes.fromhex(key)):
                self._unsynced.add(objects.pack_folder)
            else:
                disk.publish(content := _loose_object(data), self._place(key), objects.scratch_folder)
                self._grown += len(content) + _BLOCK
        # Asked last: until its blob has left the stage, neither an exposed file nor its folder's name need be durable.
        if objects.stage and objects.stage.keys():
            self._unsynced.update([*found, objects.folder])


def _copying(chunks: Iterable[bytes], descriptor: int) -> Iterator[bytes]:
    for chunk in chunks:
        disk.write_sparse(descriptor, chunk)
        yield chunk
