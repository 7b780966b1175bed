"""Lists an archive's members within limits. A folder's name ends in a slash; None means that it could not be done."""

import importlib
import io
import os
from typing import IO, cast

from shellguard.analysis import places
from shellguard.analysis.call import Call

# Listing a compressed tar means inflating all of it.
MAX_INFLATED_BYTES = 200 << 20
MAX_HEADER_BYTES = 32 << 20
_USUAL_HEADER_BYTES = 1536
_PACKERS = {
    b"\x1f\x8b": "gzip",
    b"BZh": "bz2",
    b"\xfd7zXZ": "lzma",
    b"]\0\0": "lzma",
    b"(\xb5/\xfd": "compression.zstd",
}


class _Rationed:
    """The stream of a tar. Contents are skipped, so only headers are read, and tarfile holds each in memory whole."""

    def __init__(self, stream: io.BufferedIOBase) -> None:
        self._stream = stream
        self.seek, self.tell = stream.seek, stream.tell
        self.bytes_left = MAX_HEADER_BYTES

    def read(self, size: int) -> bytes:
        self.bytes_left -= size
        if size < 0 or self.bytes_left < 0:
            raise ValueError("oversized headers")
        return self._stream.read(size)


def tar_members(call: Call, word: str) -> list[str] | None:
    path = _unchanged_file(call, word)
    if path is None:
        return None
    try:
        with open(path, "rb") as file:
            module = next((name for magic, name in _PACKERS.items() if file.peek().startswith(magic)), None)
            if module is None:
                return _listed(call, _Rationed(file), max(MAX_INFLATED_BYTES, os.path.getsize(path)))
            with importlib.import_module(module).open(file) as inflated:
                return _listed(call, _Rationed(inflated), MAX_INFLATED_BYTES)
    except Exception:  # Each decompressor has errors of its own.
        return None


def _listed(call: Call, stream: _Rationed, limit: int) -> list[str] | None:
    import tarfile

    names = []
    with tarfile.open(fileobj=cast("IO[bytes]", stream), mode="r:") as archive:
        for member in archive:
            if not places.look(call, 5) or member.offset_data + member.size > limit:
                return None
            names.append(member.name + "/" * member.isdir())
            stream.bytes_left += _USUAL_HEADER_BYTES
        # tarfile stops at a damaged header without a word, where tar reads on.
        stream.seek(archive.offset)
        return None if stream.read(1024).strip(b"\0") else names


def zip_members(call: Call, word: str) -> list[str] | None:
    import zipfile

    path = _unchanged_file(call, word)
    if path is None:
        return None
    try:
        with open(path, "rb") as file:
            file.seek(max(0, os.path.getsize(path) - 66_000))
            end = file.read().rpartition(b"PK\5\6")[2]
            if int.from_bytes(end[8:12], "little") > MAX_HEADER_BYTES:
                return None
            members = zipfile.ZipFile(file).infolist()
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return None
    names = [member.filename for member in members]
    # How unzip spells such names depends on its build and the locale.
    if any(not name.isascii() or not name.isprintable() or "\\" in name for name in names):
        call.doubt("the archive has names that unzip may respell")
    return names if places.look(call, len(names)) else None


def _unchanged_file(call: Call, word: str) -> str | None:
    path = call.path(word)
    return path if path and places.is_file(call, word) and not call.findings.may_have_changed(path) else None
