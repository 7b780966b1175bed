"""Starts the resident process on demand."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress

from shellguard.errors import StoreError
from shellguard.settings import load_settings
from shellguard.store.version import check_format
from shellguard.system.processes import CHECKPOINT_VARIABLE
from shellguard.wire.protocol import run_folder

# Left in place by a start that fails, so that a sandbox that forbids sockets is not tried on every command.
ATTEMPT_MARKER = "starting"
_RETRY_SECONDS = 60


def launch(home: str, env: Mapping[str, str]) -> None:
    """Inside a guarded command nothing is started: it would inherit whatever confines that command."""
    settings = load_settings(env)
    if not settings.resident or not settings.enabled or CHECKPOINT_VARIABLE in env:
        return
    marker = os.path.join(run_folder(home), ATTEMPT_MARKER)
    with suppress(OSError):
        if 0 <= time.time() - os.stat(marker).st_mtime < _RETRY_SECONDS:
            return
    with suppress(OSError, StoreError):
        check_format(home)
        for folder in (home, run_folder(home)):
            os.makedirs(folder, 0o700, exist_ok=True)
        open(marker, "w").close()
        from shellguard.system.detach import start_detached

        start_detached("shellguard.resident.server", home)
