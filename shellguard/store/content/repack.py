"""Writes blobs into one compressed pack, each version of a path as a delta against the next newer one."""

import errno
import os
import zlib
from collections.abc import Callable, Iterable

from shellguard.errors import StoreError
from shellguard.store import disk
from shellguard.store.content.deltas import make_delta
from shellguard.store.content.inventory import COMPRESSED
from shellguard.store.content.objects import Objects, blob_key
from shellguard.store.content.packs import Pack, PackWriter

# Reading a version applies every delta down to it, so chains are bounded by length and by bytes.
_LONGEST_CHAIN, _CHAIN_BYTES = 50, 128 << 20
_SAMPLE = 1 << 16


def write_pack(objects: Objects, blobs: Iterable[tuple[str, bytes]], tick: Callable[[], None]) -> str | None:
    """Durably write the blobs, similar ones next to each other, and read them back. The pack's stem, if any."""
    writer = PackWriter(objects.scratch_folder)
    try:
        previous, depth = (b"", b""), 0
        for key, data in blobs:
            tick()
            may_chain = depth < _LONGEST_CHAIN and depth * len(data) < _CHAIN_BYTES
            delta = make_delta(previous[1], data) if may_chain and len(data) > 128 else None
            body, object_id = delta or data, bytes.fromhex(key)
            writer.add_deflated(object_id, len(body), _deflate(body), previous[0] if delta else None)
            previous, depth = (object_id, data), depth + 1 if delta else 0
        if not writer.entries:
            return None
        disk.make_folder(objects.pack_folder, below=objects.home)
        stem = writer.finish(objects.pack_folder, COMPRESSED)
    finally:
        writer.close()
    disk.sync_path(objects.pack_folder)
    pack = Pack(stem)
    if not all(read_verified(pack, object_id.hex()) is not None for object_id, _, _ in writer.entries):
        raise StoreError(f"{os.path.basename(stem)} does not read back as it was written", "shellguard check")
    return stem


def read_verified(pack: Pack, key: str) -> bytes | None:
    try:
        data = pack.read(bytes.fromhex(key))
    except ValueError:
        return None
    return data if data is not None and blob_key(data) == key else None


def read_loose(objects: Objects, key: str) -> bytes | None:
    try:
        with open(objects.path(key), "rb") as file:
            header, _, data = zlib.decompress(file.read()).partition(b"\0")
    except zlib.error:
        return None
    except OSError as error:
        # A lack of rights or of descriptors says nothing about the content.
        if error.errno not in (errno.ENOENT, errno.EIO):
            raise
        return None
    return data if header == b"blob %d" % len(data) and blob_key(data) == key else None


def _deflate(data: bytes) -> bytes:
    if len(data) > 4 * _SAMPLE:
        # Media and archives do not shrink, and trying is slow.
        sample = data[len(data) // 2 : len(data) // 2 + _SAMPLE]
        if len(zlib.compress(sample, 1)) > 0.97 * _SAMPLE:
            return zlib.compress(data, 0)
    return zlib.compress(data, 6)
