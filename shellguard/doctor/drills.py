"""Deletes a scratch file with the real program and brings it back, in a scratch store that leaves no history."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence

from shellguard.capture.shims import MARKER

_PATIENCE_SECONDS = 60
_CONTENT, _MODE = b"If this comes back, undo works.\n", 0o640


class _Failed(Exception):
    pass


def drill(env: Mapping[str, str], arguments: Sequence[str], *, preload: bool = True) -> str | None:
    """Why the file did not come back, or None if it did.

    `arguments` are for `run`, and the file's path is added to them. It lies outside the workspace, where no snapshot
    can stand in for the part on trial. Without `preload`, the library cannot either.
    """
    try:
        with tempfile.TemporaryDirectory(prefix="shellguard-doctor-", ignore_cleanup_errors=True) as folder:
            folder = os.path.realpath(folder)
            _delete_and_restore(folder, {**_apart(env, folder), "SHELLGUARD_PRELOAD": str(preload)}, arguments)
    except _Failed as failure:
        return str(failure)
    except subprocess.TimeoutExpired:
        return f"it took over {_PATIENCE_SECONDS} seconds"
    except OSError as error:
        return f"the scratch folder cannot be used: {error.strerror}"
    return None


def _delete_and_restore(folder: str, env: Mapping[str, str], arguments: Sequence[str]) -> None:
    workspace, path = f"{folder}/workspace", f"{folder}/scratch.txt"
    os.makedirs(workspace)
    with open(path, "wb") as file:
        file.write(_CONTENT)
        os.fchmod(file.fileno(), _MODE)
    warnings = _shellguard(["run", *arguments, path], workspace, env)
    if os.path.lexists(path):
        raise _Failed("the scratch file was not deleted")
    try:
        _shellguard(["undo", path], workspace, env)
        with open(path, "rb") as file:
            if (file.read(), os.fstat(file.fileno()).st_mode & 0o777) != (_CONTENT, _MODE):
                raise _Failed("the scratch file came back changed")
    except (_Failed, FileNotFoundError) as error:
        raise _Failed(warnings or str(error)) from None


def _apart(env: Mapping[str, str], folder: str) -> dict[str, str]:
    """Default settings, and none of the user's shims, which would log the drill in the real store."""
    search = [place for place in env.get("PATH", os.defpath).split(":") if not os.path.exists(f"{place}/{MARKER}")]
    return {
        **{name: value for name, value in env.items() if not name.startswith("SHELLGUARD_")},
        "PATH": ":".join(search),
        "SHELLGUARD_HOME": f"{folder}/store",
        "SHELLGUARD_CONFIG": f"{folder}/config.toml",
        "SHELLGUARD_RESIDENT": "false",
    }


def _shellguard(arguments: Sequence[str], cwd: str, env: Mapping[str, str]) -> str:
    """The first thing that it had to say."""
    done = subprocess.run(
        [sys.executable, "-P", "-m", "shellguard", *arguments],
        cwd=cwd,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
        timeout=_PATIENCE_SECONDS,
    )
    said = done.stderr.partition("\n")[0].removeprefix("shellguard: ").removeprefix("warning: ")
    if done.returncode:
        raise _Failed(said or f"`{arguments[0]}` exited with status {done.returncode}")
    return said
