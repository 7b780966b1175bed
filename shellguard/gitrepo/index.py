"""Reads what a git index means. The reader is our own because it is on the path of every snapshot."""

import os
import struct
from collections.abc import Iterator
from typing import NamedTuple

_HEAD = struct.Struct(">8xI12xI8xI20sH")
_EXTENDED, _ASSUME_VALID_AND_STAGE, _NAME_LENGTH = 0x4000, 0xB000, 0x0FFF
_SUBMODULE, _INTENT_TO_ADD = 0o160000, 0x2000 << 16


class Entry(NamedTuple):
    path: bytes
    # What git reports: mode, object id, stage and flags, but none of the cached stat data.
    meaning: tuple[int, bytes, int]
    mtime: int
    size: int


def entries(data: bytes) -> Iterator[Entry]:
    """Raises ValueError for anything but a sound SHA-1 index of version 2, 3 or 4."""
    try:
        magic, version, count = struct.unpack_from(">4sII", data)
        if magic != b"DIRC" or version not in (2, 3, 4):
            raise ValueError("not a git index")
        position, path = 12, b""
        for _ in range(count):
            start = position
            mtime, mode, size, object_id, flags = _HEAD.unpack_from(data, position)
            position += _HEAD.size
            kept_flags = flags & _ASSUME_VALID_AND_STAGE
            if flags & _EXTENDED:
                kept_flags |= int.from_bytes(data[position : position + 2]) << 16
                position += 2
            shared = b""
            if version == 4:
                dropped, position = _offset_number(data, position)
                shared = path[: len(path) - dropped]
            end = data.index(b"\0", position)
            path = shared + data[position:end]
            if min(len(path), _NAME_LENGTH) != flags & _NAME_LENGTH:
                raise ValueError("not a SHA-1 index")
            position = end + 1 if version == 4 else start + (end - start + 8) // 8 * 8
            yield Entry(path, (mode, object_id, kept_flags), mtime, size)
    except (struct.error, IndexError) as error:
        raise ValueError("the index is cut short") from error
    if data[position : position + 4] == b"link":
        raise ValueError("a split index keeps its entries elsewhere")


def _offset_number(data: bytes, position: int) -> tuple[int, int]:
    number = data[position] & 0x7F
    while data[position] & 0x80:
        position += 1
        number = (number + 1) << 7 | data[position] & 0x7F
    return number, position + 1


def same_entries(one: bytes, other: bytes) -> bool:
    try:
        return one == other or all(a[:2] == b[:2] for a, b in zip(entries(one), entries(other), strict=True))
    except ValueError:
        return False


def blob_ids(data: bytes) -> set[bytes]:
    """The objects that an index needs, in hex. A submodule's commit is not one of them."""
    try:
        meanings = [entry.meaning for entry in entries(data)]
    except ValueError:
        return set()
    return {blob.hex().encode() for mode, blob, flags in meanings if mode != _SUBMODULE and not flags & _INTENT_TO_ADD}


def read_index(git_dir: str) -> Iterator[Entry]:
    """The entries that can be read: none when the index is missing or foreign."""
    try:
        with open(os.path.join(git_dir, "index"), "rb") as file:
            yield from entries(file.read())
    except (OSError, ValueError):
        return


def tracked_paths(git_dir: str) -> set[str]:
    return {os.fsdecode(entry.path) for entry in read_index(git_dir)}


def merge_indexes(base: bytes, wanted: bytes, current: bytes) -> bytes | None:
    """Apply the entry changes from `base` to `wanted` onto `current`. None if they conflict."""
    import hashlib
    import io

    from dulwich.index import read_index_dict, write_index_dict

    try:
        old, new, now = ({(e.path, e.meaning) for e in entries(data)} for data in (base, wanted, current))
    except ValueError:
        return None
    changed = {path for path, _ in old ^ new}
    edited = {path for path, _ in old ^ now}
    if changed & edited & {path for path, _ in new ^ now}:
        return None
    merged, source = read_index_dict(io.BytesIO(current)), read_index_dict(io.BytesIO(wanted))
    for path in changed:
        merged.pop(path, None)
    merged.update({path: source[path] for path in changed if path in source})
    output = io.BytesIO()
    write_index_dict(output, merged, version=3)
    return output.getvalue() + hashlib.sha1(output.getvalue()).digest()
