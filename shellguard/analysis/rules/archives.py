"""Lists an archive's members within limits. A folder's name ends in a slash; None means that it could not be done."""

import os

from shellguard.analysis import places
from shellguard.analysis.call import Call

# Listing a compressed tar means inflating all of it.
MAX_INFLATED_BYTES = 200 << 20
MAX_HEADER_BYTES = 32 << 20


def tar_members(call: Call, word: str) -> list[str] | None:
    import tarfile

    class Member(tarfile.TarInfo):
        @classmethod
        def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> "Member":
            member = super().frombuf(buf, encoding, errors)
            # tarfile reads long names and extended headers into memory whole.
            if member.type in b"LKxXg" and member.size > MAX_HEADER_BYTES:
                raise ValueError("oversized header")
            return member

    path = _unchanged_file(call, word)
    if path is None:
        return None
    names = []
    try:
        with tarfile.open(path, tarinfo=Member) as archive:
            limit = max(MAX_INFLATED_BYTES, os.path.getsize(path) if hasattr(archive.fileobj, "raw") else 0)
            for member in archive:
                if not places.look(call, 5) or member.offset_data + member.size > limit:
                    return None
                names.append(member.name + "/" * member.isdir())
            # tarfile stops at a damaged header without a word, where tar reads on.
            assert archive.fileobj is not None
            archive.fileobj.seek(archive.offset)
            return None if archive.fileobj.read(1024).strip(b"\0") else names
    except Exception:  # Each decompressor has errors of its own.
        return None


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
