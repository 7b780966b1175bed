"""The detached process that `store.upkeep` starts: `python -m shellguard.operations.background HOME [LIMIT...]`."""

import os
import sys
from contextlib import suppress

from shellguard.errors import JournalDamaged, ShellguardError
from shellguard.operations.maintenance import prune
from shellguard.resources.context import Context
from shellguard.settings import Settings
from shellguard.store import disk, open_store
from shellguard.store.activity import leave_notice
from shellguard.store.journal.recovery import recover_journal
from shellguard.store.upkeep import LIMITS, make_room
from shellguard.system.bugs import record_bug

# Not the lowest priority: commands wait while this holds the journal or the content lock.
_NICENESS = 10


def main(home: str, *limits: str) -> None:
    os.nice(_NICENESS)
    settings = Settings(doubted=frozenset(LIMITS))
    if limits:
        cap, snapshots, days, floor = map(float, limits)
        settings = Settings(max_total_size_mb=cap, max_snapshots=int(snapshots), retention_days=days, min_free_mb=floor)
    try:
        with suppress(ShellguardError, OSError):
            _work(home, settings)
    except Exception as error:
        leave_notice(home, record_bug(error, {"SHELLGUARD_HOME": home}))


def _work(home: str, settings: Settings) -> None:
    # One may wait behind the one at work, so that the last of a burst of commands is dealt with too.
    with disk.locked(f"{home}/locks/queue", deadline=0), disk.locked(f"{home}/locks/upkeep"):
        pass
    make_room(home)
    try:
        with open_store(home, may_create=False) as store:
            pruned = prune(Context(store, settings, {}), in_background=True)
    except JournalDamaged:
        recover_journal(home)
        return
    for warning in pruned.warnings:
        leave_notice(home, warning)


if __name__ == "__main__":
    main(*sys.argv[1:])
