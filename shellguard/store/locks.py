"""The content lock: commands and restores share it, and whatever deletes content takes it alone.

flock favours sharers, so a stream of commands could keep a collector out for ever. One that has waited long
therefore closes a gate that newcomers pass first. It never keeps it closed long, and they never wait long for it.
"""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from shellguard.store import disk
from shellguard.store.stalls import give_up_on_suspended, holders, unsuspended
from shellguard.system.progress import Progress, silent

# Held by whoever writes to the user's files.
RESTORE_LOCK = "restore"
_SHORTEST_CLOSURE, _LONGEST_CLOSURE = 0.05, 2.0


@contextmanager
def shared(home: str) -> Iterator[None]:
    deadline = time.monotonic() + _LONGEST_CLOSURE
    with suppress(TimeoutError), disk.locked(f"{home}/locks/gate", shared=True, deadline=deadline):
        pass
    with disk.locked(f"{home}/locks/content", shared=True):
        yield


@contextmanager
def alone(home: str, progress: Progress = silent, patience: float = 120) -> Iterator[None]:
    """Raises TimeoutError if commands or restores are still at work after `patience` seconds, or suspended."""
    give_up, closure = time.monotonic() + patience, _SHORTEST_CLOSURE

    def content(seconds: float) -> None:
        held.enter_context(disk.locked(f"{home}/locks/content", deadline=min(time.monotonic() + seconds, give_up)))

    with ExitStack() as outer, ExitStack() as held:
        while True:
            with suppress(TimeoutError):
                # The gate is open most of the time, however long this takes.
                content(4 * closure)
                break
            progress("waiting for running commands")
            with suppress(TimeoutError), disk.locked(f"{home}/locks/gate", deadline=give_up):
                content(closure)
                break
            if time.monotonic() > give_up:
                raise TimeoutError("commands or restores are using the store")
            if closure > 4 * _SHORTEST_CLOSURE:
                give_up_on_suspended(holders(f"{home}/locks/content", readers_too=True))
            closure = min(2 * closure, _LONGEST_CLOSURE)
        outer.enter_context(unsuspended())
        yield
