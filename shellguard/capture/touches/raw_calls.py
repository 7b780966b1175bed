"""Recognises programs that load the library and then pass it by, because they call the kernel themselves."""

import hashlib
import mmap
import os
import re
from contextlib import suppress

from shellguard.settings import MEGABYTE
from shellguard.store import disk

_GO = b"\xff Go buildinf:"
# A register is loaded with the number of unlink, rename, openat, unlinkat, renameat or renameat2. A few moves later,
# the kernel is called.
_FILE_CALLS = {
    "x86_64": rb"\xb8(?:[\x52\x57]\x00|[\x01\x07\x08\x3c]\x01)\x00\x00(?:[\x40-\x4f]?"
    rb"(?:[\x31\x63\x89][\xc0-\xff]|[\x8b\x8d]..{0,5}?|\xc7[\xc0-\xc7]....|[\xb9-\xbf]....)){0,6}\x0f\x05",
    "aarch64": rb"(?:\x68\x04|\xc8\x04|\x08\x07|\x88\x22)\x80[\x52\xd2](?:....){0,6}\x01\x00\x00\xd4",
}
_WORTH_REMEMBERING, _TOO_LARGE_TO_READ = 2 * MEGABYTE, 300 * MEGABYTE
_MOST_IN_MEMORY = 1000
_verdicts: dict[tuple[str, str], bool] = {}


def makes_raw_calls(program: str, home: str) -> bool:
    """False for a file that is gone, as the programs of a configure script are."""
    try:
        info = os.stat(program)
        if (key := (program, f"{info.st_ino}-{info.st_ctime_ns}")) not in _verdicts:
            if len(_verdicts) > _MOST_IN_MEMORY:
                _verdicts.clear()
            _verdicts[key] = _scan(program) if info.st_size < _WORTH_REMEMBERING else _remembered(*key, home)
        return _verdicts[key]
    except (OSError, ValueError):
        return False


def _remembered(program: str, version: str, home: str) -> bool:
    """Reading node takes longer than most commands, so the verdict is kept in the store."""
    note = f"{home}/native/programs/{hashlib.sha1(os.fsencode(program)).hexdigest()}"
    with suppress(OSError), open(note) as file:
        if (verdict := file.read()) in (f"{version} 0\n", f"{version} 1\n"):
            return verdict.endswith("1\n")
    is_raw = os.path.getsize(program) > _TOO_LARGE_TO_READ or _scan(program)
    with suppress(OSError):
        disk.make_folder(os.path.dirname(note), below=home)
        disk.remove(note)
        disk.append(f"{version} {is_raw:d}\n".encode(), note)
    return is_raw


def _scan(program: str) -> bool:
    with open(program, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return data.find(_GO) >= 0 or re.search(_FILE_CALLS[os.uname().machine], data, re.DOTALL) is not None
