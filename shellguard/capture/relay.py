"""Passes on what was said inside a command to whoever finishes it, since a script may hide its programs' stderr."""

import os
from contextlib import suppress

from shellguard.model.reply import Finished, Worded
from shellguard.store import disk
from shellguard.store.records import Checkpoint
from shellguard.wire.codec import from_message, to_message
from shellguard.wire.frames import END, decode, encode

_MAX_BYTES, _MAX_TOLD = 1 << 16, 5


def relay(home: str, host: Checkpoint, speaker: int | None, remarks: tuple[Worded, ...]) -> None:
    """`speaker` is the process that prints them now, if any does. Losing one is no reason to fail."""
    path = _path(home, host)
    with suppress(OSError):
        if remarks and not _shares_stderr(speaker, host) and _size(path) < _MAX_BYTES:
            disk.append(encode(to_message(Finished(remarks=remarks))), path)


def take_relayed(home: str, host: Checkpoint) -> tuple[Worded, ...]:
    try:
        with open(_path(home, host), "rb") as file:
            frames = file.read().split(END)[:-1]
    except OSError:
        return ()
    disk.remove(_path(home, host))
    remarks = (remark for frame in frames for remark in from_message(Finished, decode(frame)).remarks)
    return tuple({remark.text: remark for remark in remarks}.values())[:_MAX_TOLD]


def _path(home: str, host: Checkpoint) -> str:
    return f"{home}/tmp/relayed-{host.id}"


def _size(path: str) -> int:
    return os.path.getsize(path) if os.path.exists(path) else 0


def _shares_stderr(speaker: int | None, host: Checkpoint) -> bool:
    with suppress(OSError, IndexError):
        return os.path.samefile(f"/proc/{speaker}/fd/2", f"/proc/{host.processes[0].partition(':')[0]}/fd/2")
    return False
