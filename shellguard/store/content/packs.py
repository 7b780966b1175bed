"""Streams git packs in and out. dulwich holds a whole blob in memory and is slow to import, so what a command waits
for is handled here, and only deltas by dulwich."""

import hashlib
import mmap
import os
import struct
import zlib
from bisect import bisect
from collections.abc import Iterator
from functools import cached_property
from itertools import count

from shellguard.store import disk

_BLOB, _OFFSET_DELTA, _ID_DELTA = 3, 6, 7
_INDEX_START = b"\xfftOc\0\0\0\2"
_IDS_START = 8 + 256 * 4
_LARGE_OFFSET = 1 << 31
_WORTH_MAPPING = 1 << 15
_BLOCK_LIMIT = 1 << 16


class Pack:
    """A finished pack, named by its path without `.pack` or `.idx`. Damage raises ValueError or OSError."""

    def __init__(self, stem: str) -> None:
        self.stem = stem
        self._index = _map(stem + ".idx")
        if self._index[:8] != _INDEX_START or len(self._index) < _IDS_START:
            raise ValueError("not a pack index")
        self._fanout: tuple[int, ...] = (0, *struct.unpack_from(">256I", self._index, 8))
        if len(self._index) < _IDS_START + 28 * len(self):
            raise ValueError("cut-off pack index")

    @cached_property
    def _data(self) -> bytes | mmap.mmap:
        return _map(self.stem + ".pack")

    def __len__(self) -> int:
        return self._fanout[256]

    def __iter__(self) -> Iterator[bytes]:
        return (self._index[start : start + 20] for start in range(_IDS_START, _IDS_START + 20 * len(self), 20))

    def position(self, object_id: bytes) -> int | None:
        first = object_id[0]
        end = _IDS_START + 20 * self._fanout[first + 1]
        found = self._index.find(object_id, _IDS_START + 20 * self._fanout[first], end)
        return None if found < 0 else (found - _IDS_START) // 20

    def read(self, object_id: bytes) -> bytes | None:
        try:
            offset = self._offset(object_id)
            return None if offset is None else self._read_at(offset)
        except (zlib.error, struct.error, IndexError, RecursionError, OverflowError) as error:
            raise ValueError("damaged pack") from error

    def entry_sizes(self) -> dict[str, int]:
        """The room that each object takes, by its key."""
        try:
            starts = sorted((self._offset_at(position), found.hex()) for position, found in enumerate(self))
        except struct.error as error:
            raise ValueError("damaged pack index") from error
        ends = [*(start for start, _ in starts[1:]), os.stat(self.stem + ".pack").st_size - 20]
        return {key: max(end - start, 0) for (start, key), end in zip(starts, ends, strict=False)}

    def _offset(self, object_id: bytes) -> int | None:
        position = self.position(object_id)
        return None if position is None else self._offset_at(position)

    def _offset_at(self, position: int) -> int:
        offset: int = struct.unpack_from(">I", self._index, _IDS_START + 24 * len(self) + 4 * position)[0]
        if offset & _LARGE_OFFSET:
            table = _IDS_START + 28 * len(self)
            offset = struct.unpack_from(">Q", self._index, table + 8 * (offset - _LARGE_OFFSET))[0]
        return offset

    def _read_at(self, start: int) -> bytes:
        data, position = self._data, start
        kind, size, shift = data[position] >> 4 & 7, data[position] & 15, 4
        while data[position] & 0x80:
            position += 1
            size |= (data[position] & 0x7F) << shift
            shift += 7
        position += 1
        base: int | None = None
        if kind == _OFFSET_DELTA:
            distance = data[position] & 0x7F
            while data[position] & 0x80:
                position += 1
                distance = (distance + 1) << 7 | data[position] & 0x7F
            base, position = start - distance, position + 1
        elif kind == _ID_DELTA:
            base, position = self._offset(data[position : position + 20]), position + 20
        if size < _BLOCK_LIMIT and data[position : position + 7] == _stored_block(size):
            body = data[position + 7 : position + 7 + size]
        else:
            # No deflate stream is much longer than what it holds.
            body = zlib.decompressobj().decompress(data[position : position + size + size // 8 + 128], size + 1)
        self._release(position, size)
        if base is None:
            return body
        from dulwich.errors import ApplyDeltaError
        from dulwich.pack import apply_delta

        try:
            return b"".join(apply_delta(self._read_at(base), body))
        except ApplyDeltaError as error:
            raise ValueError("damaged delta") from error

    def _release(self, position: int, size: int) -> None:
        """Unmap pages that were read, now and then, or a long restore would count the whole pack as memory."""
        if position // disk.CHUNK != (position + size) // disk.CHUNK and isinstance(self._data, mmap.mmap):
            self._data.madvise(mmap.MADV_DONTNEED)


def _stored_block(size: int) -> bytes:
    """The start of a zlib stream of one uncompressed block. Setting up zlib costs more than saving a small file."""
    return struct.pack("<3sHH", b"\x78\x01\x01", size, size ^ 0xFFFF)


def _map(path: str) -> bytes | mmap.mmap:
    with open(path, "rb") as file:
        # A map keeps a descriptor, and there may be more small packs than a process has descriptors.
        if os.fstat(file.fileno()).st_size < _WORTH_MAPPING:
            return file.read()
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


class PackWriter:
    """Writes blobs as they come, uncompressed: the collector compresses them later."""

    def __init__(self, scratch_folder: str) -> None:
        self._scratch_folder = scratch_folder
        self._descriptor, self._path = disk.create(scratch_folder)
        self._buffer = bytearray(12)
        self._length = 12
        self.entries: list[tuple[bytes, int, int]] = []

    def add(self, object_id: bytes, data: bytes) -> None:
        size = len(data)
        if size < _BLOCK_LIMIT:
            self.add_deflated(object_id, size, b"".join((_stored_block(size), data, zlib.adler32(data).to_bytes(4))))
        else:
            self.add_deflated(object_id, size, zlib.compress(data, 0))

    def add_deflated(self, object_id: bytes, size: int, stream: bytes, base: bytes | None = None) -> None:
        """Add a blob of `size` bytes, or with `base` a delta of that size against another object of this pack."""
        header, rest = bytearray([(_ID_DELTA if base else _BLOB) << 4 | size & 15]), size >> 4
        while rest:
            header[-1] |= 0x80
            header.append(rest & 0x7F)
            rest >>= 7
        entry = b"".join((header, base or b"", stream))
        self.entries.append((object_id, self._length, zlib.crc32(entry)))
        self._length += len(entry)
        self._buffer += entry
        if len(self._buffer) >= disk.CHUNK:
            self._flush()

    def _flush(self) -> None:
        disk.write_sparse(self._descriptor, self._buffer)
        disk.start_writing_back(self._descriptor, self._length - len(self._buffer))
        self._buffer.clear()

    def finish(self, pack_folder: str, suffix: str = "") -> str:
        """Put the pack and then its index in place. They are durable once the caller has synced the folder."""
        self._flush()
        os.lseek(self._descriptor, 0, os.SEEK_SET)
        disk.write(self._descriptor, struct.pack(">4sII", b"PACK", 2, len(self.entries)))
        digest = hashlib.sha1()
        for offset in range(0, self._length, disk.CHUNK):
            digest.update(os.pread(self._descriptor, disk.CHUNK, offset))
        os.lseek(self._descriptor, 0, os.SEEK_END)
        disk.write(self._descriptor, digest.digest())
        disk.sync(self._descriptor)
        stem = os.path.join(pack_folder, f"pack-{digest.hexdigest()}{suffix}")
        disk.rename(self._path, stem + ".pack")
        disk.publish(_index(self.entries, digest.digest()), stem + ".idx", self._scratch_folder)
        return stem

    def close(self) -> None:
        os.close(self._descriptor)
        disk.remove(self._path)


def _index(entries: list[tuple[bytes, int, int]], checksum: bytes) -> bytes:
    """Version 2 of git's pack index, from each object's id, offset and CRC."""
    entries = sorted(entries)
    ids = [object_id for object_id, _, _ in entries]
    fanout = [bisect(ids, bytes([first]) + b"\xff" * 19) for first in range(256)]
    large = [offset for _, offset, _ in entries if offset >= _LARGE_OFFSET]
    references = count(_LARGE_OFFSET)
    offsets = [offset if offset < _LARGE_OFFSET else next(references) for _, offset, _ in entries]
    tables = struct.pack(f">{2 * len(ids)}I{len(large)}Q", *(crc for _, _, crc in entries), *offsets, *large)
    index = b"".join((_INDEX_START, struct.pack(">256I", *fanout), *ids, tables, checksum))
    return index + hashlib.sha1(index).digest()
