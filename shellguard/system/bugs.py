"""Keeps the traceback of an unexpected failure away from the user, in a log."""

import os
import time
from collections.abc import Mapping

from shellguard.system.paths import store_home

_MAX_LOG_BYTES = 1 << 20


def record_bug(error: BaseException, env: Mapping[str, str]) -> str:
    """Log the traceback, and return the line to show."""
    import traceback

    summary = f"shellguard hit a bug ({type(error).__name__}: {error})"
    path = os.path.join(store_home(env), "bugs.log")
    try:
        is_full = os.path.exists(path) and os.path.getsize(path) > _MAX_LOG_BYTES
        with open(path, "w" if is_full else "a", errors="backslashreplace") as log:
            log.write(f"{time.ctime()}\n{''.join(traceback.format_exception(error))}\n")
    except OSError:
        return summary
    return f"{summary}; the details are in {path}"
