"""Keeps variables that were set for another Python from breaking ours. The thin client imports this."""

import os
import sys

from shellguard.system.paths import PACKAGE
from shellguard.system.variables import PYTHON_HOME_VARIABLE


def prefer_own_modules() -> None:
    """First thing in a process of ours. A project's `queue.py`, or its build of a library, must not hide our own."""
    if (home := os.environ.pop(PYTHON_HOME_VARIABLE, None)) is not None:
        os.environ["PYTHONHOME"] = home
    if not (given := os.environ.get("PYTHONPATH")):
        return
    theirs = set(given.split(":"))
    try:
        theirs = set(map(os.path.abspath, theirs))
    except OSError:
        # The working folder is gone, so Python has left relative entries as they were.
        theirs |= set(map(os.path.normpath, theirs))
    theirs.discard(os.path.dirname(PACKAGE))
    sys.path.sort(key=theirs.__contains__)


if __name__ == "__main__":
    # `MODULE ARG...`
    import runpy

    prefer_own_modules()
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
