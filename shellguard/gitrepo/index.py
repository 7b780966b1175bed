"""Reads what a git index means. The reader is our own because it is on the path of every snapshot."""

import os
import struct
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from shellguard.gitrepo.locate import id_bytes
from shellguard.gitrepo.refs import read_git_file

_STAT_BYTES = 40
_EXTENDED, _ASSUME_VALID_AND_STAGE, _STAGE, _NAME_LENGTH = 0x4000, 0xB000, 0x3000, 0x0FFF
_SUBMODULE, _SPARSE_FOLDER, _INTENT_TO_ADD = 0o160000, 0o040000, 0x2000 << 16
SHARED_INDEX = "sharedindex."


class Entry(NamedTuple):
    path: bytes
    # What git reports: mode, object id, stage and flags, but none of the cached stat data.
    meaning: tuple[int, bytes, int]
    mtime: int
    size: int
    # All that git has cached of the file's stat data, as it is stored.
    stat: bytes


class IndexReader:
    """Reads any version of the index of one git directory. What is no sound index raises ValueError."""

    def __init__(self, git_dir: str) -> None:
        self._git_dir, self._id_bytes = git_dir, id_bytes(git_dir)
        self._head = struct.Struct(f">8xI12xI8xI{self._id_bytes}sH")

    def entries(self, data: bytes) -> Iterator[Entry]:
        # Only where git splits the index must all of it be read before any of it is known.
        if not any(name.startswith(SHARED_INDEX) for name in os.listdir(self._git_dir)):
            return self._own(data)
        link: list[bytes] = []
        own = list(self._own(data, link))
        return iter(self._joined(own, link[0]) if link else own)

    def shared_file(self, data: bytes) -> str | None:
        """The name of the file that holds most entries of a split index."""
        link: list[bytes] = []
        for _ in self._own(data, link) if b"link" in data else ():
            pass
        return SHARED_INDEX + link[0][: self._id_bytes].hex() if link else None

    def _own(self, data: bytes, link: list[bytes] | None = None) -> Iterator[Entry]:
        """The entries in this very file. At their end, `link` gets the extension that leads to any others."""
        head = self._head
        try:
            magic, version, count = struct.unpack_from(">4sII", data)
            if magic != b"DIRC" or version not in (2, 3, 4):
                raise ValueError("not a git index")
            position, path = 12, b""
            for _ in range(count):
                start = position
                mtime, mode, size, object_id, flags = head.unpack_from(data, position)
                position += head.size
                kept_flags = flags & _ASSUME_VALID_AND_STAGE
                if flags & _EXTENDED:
                    kept_flags |= int.from_bytes(data[position : position + 2]) << 16
                    position += 2
                shared = b""
                if version == 4:
                    dropped, position = offset_number(data, position)
                    shared = path[: len(path) - dropped]
                end = data.index(b"\0", position)
                path = shared + data[position:end]
                if min(len(path), _NAME_LENGTH) != flags & _NAME_LENGTH:
                    raise ValueError("an entry's name has the wrong length")
                position = end + 1 if version == 4 else start + (end - start + 8) // 8 * 8
                yield Entry(path, (mode, object_id, kept_flags), mtime, size, data[start : start + _STAT_BYTES])
        except (struct.error, IndexError) as error:
            raise ValueError("the index is cut short") from error
        while position + 8 <= len(data) - self._id_bytes:
            end = position + 8 + int.from_bytes(data[position + 4 : position + 8])
            if data.startswith(b"link", position) and data[position + 8 : position + 8 + self._id_bytes].strip(b"\0"):
                if link is None:
                    raise ValueError("the shared part of a split index is missing")
                link.append(data[position + 8 : end])
            position = end

    def _joined(self, own: list[Entry], link: bytes) -> list[Entry]:
        """A split index lists the shared entries that are deleted, and those that its own first ones replace."""
        base = list(self._own(read_git_file(self._git_dir, SHARED_INDEX + link[: self._id_bytes].hex()) or b""))
        deleted, rest = _set_bits(link[self._id_bytes :], len(base))
        replaced = _set_bits(rest, len(base))[0]
        for place, entry in zip(replaced, own, strict=False):
            base[place] = entry._replace(path=base[place].path)
        gone = set(deleted)
        entries = chain((entry for place, entry in enumerate(base) if place not in gone), own[len(replaced) :])
        by_place = {(entry.path, entry.meaning[2] & _STAGE): entry for entry in entries}
        return [by_place[place] for place in sorted(by_place)]

    def same_entries(self, one: bytes, other: bytes) -> bool:
        try:
            return one == other or all(
                a[:2] == b[:2] for a, b in zip(self.entries(one), self.entries(other), strict=True)
            )
        except (ValueError, OSError):
            return False

    def blob_ids(self, data: bytes) -> set[bytes]:
        """The objects that an index needs, in hex. A submodule's commit is not one of them."""
        try:
            meanings = [entry.meaning for entry in self.entries(data)]
        except (ValueError, OSError):
            return set()
        return {
            blob.hex().encode() for mode, blob, flags in meanings if mode != _SUBMODULE and not flags & _INTENT_TO_ADD
        }

    def merge(self, base: bytes, wanted: bytes, current: bytes) -> bytes | None:
        """Apply the entry changes from `base` to `wanted` onto `current`. None if they conflict."""
        try:
            versions = [list(self.entries(data)) for data in (base, wanted, current)]
        except (ValueError, OSError):
            return None
        old, new, now = ({entry[:2] for entry in entries} for entries in versions)
        changed, edited = {path for path, _ in old ^ new}, {path for path, _ in old ^ now}
        if changed & edited & {path for path, _ in new ^ now}:
            return None
        merged = [*(e for e in versions[2] if e.path not in changed), *(e for e in versions[1] if e.path in changed)]
        return self._written(sorted(merged, key=lambda entry: (entry.path, entry.meaning[2] & _STAGE)))

    def _written(self, entries: list[Entry]) -> bytes:
        import hashlib

        parts = [struct.pack(">4sII", b"DIRC", 3, len(entries))]
        for path, (_, object_id, flags), _, _, stat in entries:
            more = (flags >> 16).to_bytes(2) if flags >> 16 else b""
            short = flags & 0xFFFF | min(len(path), _NAME_LENGTH) | (_EXTENDED if more else 0)
            record = stat + object_id + short.to_bytes(2) + more + path
            parts.append(record + bytes(8 - len(record) % 8))
        if any(entry.meaning[0] == _SPARSE_FOLDER for entry in entries):
            parts.append(b"sdir\0\0\0\0")
        data = b"".join(parts)
        return data + hashlib.new("sha1" if self._id_bytes == 20 else "sha256", data).digest()


def offset_number(data: bytes, position: int) -> tuple[int, int]:
    """A number in git's variable-length form, and the position after it."""
    number = data[position] & 0x7F
    while data[position] & 0x80:
        position += 1
        number = (number + 1) << 7 | data[position] & 0x7F
    return number, position + 1


def _set_bits(data: bytes, limit: int) -> tuple[list[int], bytes]:
    """The places below `limit` that an EWAH bitmap marks, and the bytes after it."""
    end = 8 + 8 * int.from_bytes(data[4:8])
    words = (int.from_bytes(data[start : start + 8]) for start in range(8, min(end, len(data)), 8))
    places, place = list[int](), 0
    for marker in words:
        # A run of words that are all ones or all zeros, and then some that are spelt out.
        run = 64 * (marker >> 1 & 0xFFFFFFFF)
        places += range(place, min(place + run, limit)) if marker & 1 else ()
        place += run
        for word in islice(words, marker >> 33):
            places += (place + bit for bit in range(64) if word >> bit & 1 and place + bit < limit)
            place += 64
    return places, data[end + 4 :]


def read_index(git_dir: str) -> Iterator[Entry]:
    """The entries that can be read: none when the index is missing or foreign."""
    try:
        with open(os.path.join(git_dir, "index"), "rb") as file:
            yield from IndexReader(git_dir).entries(file.read())
    except (OSError, ValueError):
        return


def tracked_paths(git_dir: str) -> set[str]:
    return {os.fsdecode(entry.path) for entry in read_index(git_dir)}
