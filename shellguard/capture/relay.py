"""Passes on what was said inside a command to whoever finishes it, since a script may hide its programs' stderr."""

import os
from contextlib import suppress

from shellguard.model.reply import Finished, Worded
from shellguard.store import spool
from shellguard.store.records import Checkpoint

_MAX_BYTES, _MAX_TOLD = 1 << 16, 5


def relay(home: str, host: Checkpoint, speaker: int | None, remarks: tuple[Worded, ...]) -> None:
    """`speaker` is the process that prints them now, if any does."""
    path = _path(home, host)
    with suppress(OSError):
        if remarks and not _shares_stderr(speaker, host) and _size(path) < _MAX_BYTES:
            spool.leave(path, Finished(remarks=remarks))


def take_relayed(home: str, host: Checkpoint) -> tuple[Worded, ...]:
    remarks = (remark for each in spool.take_all(_path(home, host), Finished) for remark in each.remarks)
    return tuple({remark.text: remark for remark in remarks}.values())[:_MAX_TOLD]


def _path(home: str, host: Checkpoint) -> str:
    return f"{home}/tmp/relayed-{host.id}"


def _size(path: str) -> int:
    return os.path.getsize(path) if os.path.exists(path) else 0


def _shares_stderr(speaker: int | None, host: Checkpoint) -> bool:
    with suppress(OSError, IndexError):
        return os.path.samefile(f"/proc/{speaker}/fd/2", f"/proc/{host.processes[0].partition(':')[0]}/fd/2")
    return False
