"""Starts the resident process on demand."""

import os
import resource
import threading
import time
from collections.abc import Mapping
from contextlib import suppress

from shellguard.errors import StoreError
from shellguard.settings import load_settings
from shellguard.store.hosts import claim
from shellguard.store.version import check_format
from shellguard.system.paths import store_home
from shellguard.system.variables import CHECKPOINT_VARIABLE
from shellguard.wire.transport import is_reachable, resident_status, run_folder

# Left in place by a start that fails, so that a sandbox that forbids sockets is not tried on every command.
ATTEMPT_MARKER = "starting"
_RETRY_SECONDS, _START_SECONDS, _POLL_SECONDS = 60, 15, 0.02
# What a process that serves everybody for hours needs. It can raise a soft limit, but never a hard one.
_ROOM = {
    "-f": (resource.RLIMIT_FSIZE, float("inf")),
    "-t": (resource.RLIMIT_CPU, float("inf")),
    "-v": (resource.RLIMIT_AS, 16 << 30),
    "-d": (resource.RLIMIT_DATA, 4 << 30),
    "-n": (resource.RLIMIT_NOFILE, 1024),
    "-u": (resource.RLIMIT_NPROC, 512),
}

_starting = threading.Lock()
# Stores whose resident process did not come. They are waited for once.
_given_up: set[str] = set()


def launch(home: str, env: Mapping[str, str], *, wait: bool = False) -> bool:
    """With `wait`, whether one now answers."""
    settings = load_settings(env)
    if not settings.resident:
        return False
    marker = os.path.join(run_folder(home), ATTEMPT_MARKER)
    with _starting:
        if wait and resident_status(home):
            return True
        if settings.enabled and confinement(env) is None:
            _start(home, marker)
        return wait and _await(home, marker)


def confinement(env: Mapping[str, str]) -> str | None:
    """What this process would pass on to a resident one, and so to every later caller."""
    if not is_reachable(store_home(env)):
        return "a store whose path is too long for a socket"
    if CHECKPOINT_VARIABLE in env:
        return "inside a guarded command"
    for flag, (limit, needed) in _ROOM.items():
        if (hard := resource.getrlimit(limit)[1]) != resource.RLIM_INFINITY and hard < needed:
            return f"under so tight a `ulimit {flag}`"
    return None


def _start(home: str, marker: str) -> None:
    with suppress(OSError):
        if 0 <= time.time() - os.stat(marker).st_mtime < _RETRY_SECONDS:
            return
    with suppress(OSError, StoreError):
        check_format(home)
        os.makedirs(home, 0o700, exist_ok=True)
        claim(home)
        os.makedirs(run_folder(home), 0o700, exist_ok=True)
        open(marker, "w").close()
        from shellguard.system.detach import start_detached

        # It outlives the caller's temporary folder, and a sandbox may leave it no other place to write.
        start_detached("shellguard.resident.server", home, temporary=os.path.join(home, "tmp"))


def _await(home: str, marker: str) -> bool:
    deadline = time.monotonic() + _START_SECONDS
    while home not in _given_up and os.path.exists(marker) and not resident_status(home):
        if time.monotonic() > deadline:
            _given_up.add(home)
        time.sleep(_POLL_SECONDS)
    if is_up := resident_status(home) is not None:
        _given_up.discard(home)
    return is_up
