"""Tells whether this process runs under `--deep`. The thin client imports this, so it imports nothing but `os`."""

import os

# Within the store. It lies below a file, so only a supervisor can make removing it succeed.
PROBE = "/format/traced"


def is_traced(store_home: str) -> bool:
    """Whether a supervisor saves this process's changes into that store. No variable can fake or hide it."""
    try:
        os.rmdir(store_home + PROBE)
    except OSError:
        return False
    return True
