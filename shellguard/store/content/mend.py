"""Gets what it can out of damaged parts of the git store."""

import mmap
import os
import zlib
from collections.abc import Iterator
from contextlib import suppress

from shellguard.store import disk
from shellguard.store.check import broken_skeleton
from shellguard.store.content.objects import LARGE_BYTES, Objects, blob_key
from shellguard.store.content.packs import Pack
from shellguard.store.content.repack import read_verified, write_pack

_FILES = {
    "HEAD": b"ref: refs/heads/main\n",
    "config": b"[core]\n\trepositoryformatversion = 0\n\tbare = true\n[gc]\n\tauto = 0\n\tpruneExpire = never\n",
}
_BLOB, _ID_DELTA = 3, 7


def mend_skeleton(home: str) -> None:
    for path in broken_skeleton(home):
        disk.make_folder(os.path.dirname(path), below=home)
        if content := _FILES.get(os.path.basename(path)):
            disk.publish(content, path, f"{home}/tmp")
            disk.sync_path(os.path.dirname(path))
        else:
            disk.make_folder(path, below=home)


def salvage_pack(objects: Objects, stem: str, aside: str) -> str | None:
    """Write what can be read of a pack into a new one, and give that one's stem.

    If only the index was damaged, the new pack may take the old one's very name, so `aside` gets links first.
    """
    for path in (stem + ".idx", stem + ".pack"):
        with suppress(OSError):
            disk.link(path, f"{aside}/{os.path.basename(path)}.found")
    seen: set[str] = set()

    def unique() -> Iterator[tuple[str, bytes]]:
        for source in (_in_order, _by_index):
            for data in source(stem):
                if (key := blob_key(data)) not in seen:
                    seen.add(key)
                    yield key, data

    replacement = write_pack(objects, unique(), lambda: None)
    for path in (stem + ".idx", stem + ".pack") if replacement != stem else ():
        disk.remove(f"{aside}/{os.path.basename(path)}.found")
    return replacement


def _by_index(stem: str) -> Iterator[bytes]:
    with suppress(FileNotFoundError, ValueError):
        pack = Pack(stem)
        yield from (data for object_id in pack if (data := read_verified(pack, object_id.hex())) is not None)


def _in_order(stem: str) -> Iterator[bytes]:
    """The entries up to the first damaged one, without the index. Our deltas always follow their base."""
    from dulwich.errors import ApplyDeltaError
    from dulwich.pack import apply_delta

    try:
        with open(stem + ".pack", "rb") as file:
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except (FileNotFoundError, ValueError):
        return
    position, previous = 12, b""
    with data, suppress(zlib.error, IndexError, ApplyDeltaError):
        while (kind := data[position] >> 4 & 7) in (_BLOB, _ID_DELTA):
            while data[position] & 0x80:
                position += 1
            position += 21 if kind == _ID_DELTA else 1
            inflater, body = zlib.decompressobj(), bytearray()
            while not inflater.eof:
                chunk = data[position : position + 16384]
                if not chunk or len(body) > LARGE_BYTES:
                    return
                body += inflater.decompress(chunk)
                position += len(chunk) - len(inflater.unused_data)
            previous = b"".join(apply_delta(previous, bytes(body))) if kind == _ID_DELTA else bytes(body)
            yield previous
