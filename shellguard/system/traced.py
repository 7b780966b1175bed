"""Speaks to what traces this process, if anything does. The thin client imports this, so it imports only `os`."""

import os

# Within the store. It lies below a file, so only a supervisor can make removing it succeed.
PROBE = "/format/traced"


def is_traced(store_home: str) -> bool:
    """Whether a supervisor saves this process's changes into that store. No variable can fake or hide it."""
    return _probe(store_home + PROBE)


def pause_reports(store_home: str) -> None:
    """Tell the preload library that what follows is shellguard's own work: it writes the store, and records itself."""
    _probe(store_home + "/format/pause")


def resume_reports(store_home: str) -> None:
    _probe(store_home + "/format/resume")


def _probe(path: str) -> bool:
    try:
        os.rmdir(path)
    except OSError:
        return False
    return True
