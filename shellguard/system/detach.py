"""Starts a process of our own that outlives the caller."""

import os
import subprocess
import sys

# All that Python needs. The rest is the caller's business, and may hold secrets or a checkpoint's token.
_KEPT = ("HOME", "LANG", "LC_", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPATH", "PYTHONUSERBASE", "PYTHONUTF8")
# The caller's soft limits were not meant for it.
_SCRIPT = '(for limit in f t v d n; do ulimit -S -$limit "$(ulimit -H -$limit)"; done; exec "$@") &'


def start_detached(module: str, *arguments: str, descriptors: tuple[int, ...] = ()) -> None:
    """Run a module in a session of its own, as nobody's child, with no descriptors but those given."""
    subprocess.call(
        ["/bin/sh", "-c", _SCRIPT, "sh", sys.executable, "-P", "-m", module, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        env={name: value for name, value in os.environ.items() if name.startswith(_KEPT)},
        pass_fds=descriptors,
        start_new_session=True,
    )
