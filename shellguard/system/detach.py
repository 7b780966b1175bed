"""Starts a process of our own that outlives the caller."""

import os
import subprocess
import sys

# All that Python needs. The rest is the caller's business, and may hold secrets or a checkpoint's token.
_KEPT = ("HOME", "LANG", "LC_", "LD_LIBRARY_PATH", "PYTHONPATH", "PYTHONUSERBASE", "PYTHONUTF8", "TMPDIR")
# The caller's soft limits were not meant for it.
_SCRIPT = '(for limit in f t v d n; do ulimit -S -$limit "$(ulimit -H -$limit)"; done; exec "$@") &'


def start_detached(module: str, *arguments: str, descriptors: tuple[int, ...] = (), temporary: str = "") -> None:
    """Run a module in a session of its own, as nobody's child, with no descriptors but those given.

    `temporary` replaces TMPDIR, which SQLite reads as soon as it is imported.
    """
    env = {name: value for name, value in os.environ.items() if name.startswith(_KEPT)}
    if temporary:
        env["TMPDIR"] = temporary
    # This process may have been started without it, and then it is meant for another Python.
    if os.environ.get("PYTHONHOME", "").partition(":")[0] == sys.base_prefix:
        env["PYTHONHOME"] = os.environ["PYTHONHOME"]
    modules = ["shellguard.system.own_modules", module] if "PYTHONPATH" in env else [module]
    subprocess.call(
        ["/bin/sh", "-c", _SCRIPT, "sh", sys.executable, "-P", "-m", *modules, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        env=env,
        pass_fds=descriptors,
        start_new_session=True,
    )
