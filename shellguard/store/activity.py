"""Two small files by which commands and background upkeep tell each other things. Both are hints: never synced,
and a failure to write one is ignored. This is on the start-up path."""

import struct
import time
from contextlib import suppress
from typing import NamedTuple

from shellguard.store import disk
from shellguard.system.paths import read_bytes

_LAYOUT = struct.Struct("<2d4q")


class Activity(NamedTuple):
    created: float
    # When upkeep last started, how big it left the store, and the newest id then.
    upkept: float
    size: int = 0
    upkept_id: int = 0
    # Bytes saved since.
    grown: int = 0
    # Lets a journal that replaces a damaged one go on counting.
    last_id: int = 0


def read_activity(home: str) -> Activity:
    try:
        return Activity._make(_LAYOUT.unpack(read_bytes(f"{home}/activity", _LAYOUT.size)))
    except (OSError, struct.error):
        return Activity(time.time(), time.time())


def write_activity(home: str, activity: Activity) -> None:
    with suppress(OSError, struct.error):
        disk.overwrite(_LAYOUT.pack(*activity), f"{home}/activity")


def note_growth(home: str, byte_count: int) -> None:
    activity = read_activity(home)
    write_activity(home, activity._replace(grown=activity.grown + byte_count))


def leave_notice(home: str, message: str) -> None:
    """The next command to finish shows it as a warning."""
    with suppress(OSError):
        disk.append(message.encode(errors="backslashreplace") + b"\n", f"{home}/notices")


def take_notices(home: str) -> tuple[str, ...]:
    try:
        with open(f"{home}/notices", "rb") as file:
            lines = file.read().decode(errors="replace").splitlines()
        disk.remove(f"{home}/notices")
    except OSError:
        return ()
    return tuple(dict.fromkeys(lines))
