"""Decides, as a command finishes, whether retention is due, and starts it in the background. On the start-up path."""

import os
import time
from contextlib import suppress

from shellguard.settings import MEGABYTE, Settings
from shellguard.store import disk
from shellguard.store.activity import Activity, read_activity, write_activity

LIMITS = ("max_total_size_mb", "max_snapshots", "retention_days", "min_free_mb")
# Small files stay held by links for this long, since an undo mostly comes at once and is quicker that way.
LINKED_SECONDS = 300
_EVERY_SECONDS, _SHORT_OF_ROOM_SECONDS = 6 * 3600, 600
_EVERY_BYTES, _EVERY_COMMANDS = 256 * MEGABYTE, 500
_MANY_PACKS = 100
_RESERVE_BYTES = MEGABYTE // 2
_YOUNG_SECONDS, _SMALL_BYTES = 600, 8 * MEGABYTE


def limits_in_doubt(settings: Settings) -> bool:
    """Whether a mistake in the settings may have lowered a limit. Only a bad value of another key cannot have."""
    return not settings.doubted.isdisjoint(("", *LIMITS))


def start_if_due(home: str, settings: Settings, checkpoint_id: int) -> None:
    activity = read_activity(home)
    activity = activity._replace(last_id=max(activity.last_id, checkpoint_id))
    with suppress(OSError):
        _keep_reserve(home, settings, activity)
    with suppress(OSError):
        if not is_due(home, settings, activity):
            write_activity(home, activity)
            return
        from shellguard.system.detach import start_detached

        size = activity.size + activity.grown
        write_activity(home, activity._replace(upkept=time.time(), size=size, upkept_id=activity.last_id, grown=0))
        limits = [] if limits_in_doubt(settings) else [str(getattr(settings, key)) for key in LIMITS]
        start_detached("shellguard.operations.background", home, *limits)


def pack_soon(home: str, byte_count: int) -> None:
    """Small files have been held by links. The first command to end after a while sets off their packing."""
    activity = read_activity(home)
    upkept = min(activity.upkept, time.time() - _EVERY_SECONDS + 2 * LINKED_SECONDS)
    write_activity(home, activity._replace(upkept=upkept, grown=activity.grown + byte_count))


def _keep_reserve(home: str, settings: Settings, activity: Activity) -> None:
    """Even removing history writes to the journal, so room for that is set aside before the disk fills."""
    if os.path.exists(f"{home}/reserve") or (free := disk.free_bytes(home)) < 2 * _RESERVE_BYTES:
        return
    is_worth_it = activity.size + activity.grown > _SMALL_BYTES or os.path.exists(f"{home}/held")
    if is_worth_it or free < settings.min_free_mb * MEGABYTE:
        disk.overwrite(os.urandom(_RESERVE_BYTES), f"{home}/reserve")


def make_room(home: str) -> None:
    """On a full disk, give up the reserve. Call it before opening the store."""
    with suppress(OSError):
        if disk.free_bytes(home) < _RESERVE_BYTES:
            disk.remove(f"{home}/reserve")


def is_due(home: str, settings: Settings, activity: Activity) -> bool:
    cap, waited = settings.max_total_size_mb * MEGABYTE, abs(time.time() - activity.upkept)
    commands = activity.last_id - activity.upkept_id
    if abs(time.time() - activity.created) < _YOUNG_SECONDS and activity.size + activity.grown < _SMALL_BYTES:
        return False
    if waited > _EVERY_SECONDS or activity.grown > _EVERY_BYTES or commands >= _EVERY_COMMANDS:
        return True
    if activity.size + activity.grown > cap and activity.grown > cap / 16:
        return True
    # Every look-up in the store asks each pack. Counting them is not free, so it is done only now and then.
    packs = f"{home}/store/objects/pack"
    if commands % 32 == 31 and os.path.isdir(packs) and len(os.listdir(packs)) > 2 * _MANY_PACKS:
        return True
    is_short = commands > settings.max_snapshots or disk.free_bytes(home) < settings.min_free_mb * MEGABYTE
    return is_short and waited > _SHORT_OF_ROOM_SECONDS
