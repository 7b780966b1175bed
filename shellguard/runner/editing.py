"""`edit` and `write` as guarded runs, for the command line and the Python API alike."""

import os
from collections.abc import Callable

from shellguard.errors import EditFailed
from shellguard.model.reply import warnings_of
from shellguard.model.request import MAX_EDIT_BYTES, Line, Paths, shell_status
from shellguard.runner.guarded_run import GuardedRun
from shellguard.runner.launchers import Launcher
from shellguard.system.paths import from_folder, is_within
from shellguard.system.text import printable, quoted

_LIMIT = f"{MAX_EDIT_BYTES >> 20} MB"


def change_file(
    guarded: GuardedRun, verb: str, path: str, act: Callable[[], object], launcher: Launcher, verify: str | None
) -> int:
    """The exit code of the check, or 0."""
    cwd = guarded.client.caller.cwd
    target = from_folder(cwd, path)
    if not os.path.isabs(path) and is_within(os.path.normpath(target), cwd) and not os.path.lexists(cwd):
        raise EditFailed(f"the working folder {printable(cwd)} no longer exists", "cd to another, or give a full path")
    # Said before the file is saved, which would take long and serve nothing.
    if verb == "edit" and os.path.isfile(target) and os.path.getsize(target) > MAX_EDIT_BYTES:
        raise EditFailed(f"{printable(path)} is over {_LIMIT}", "use shellguard run -- sed -i instead")
    paths = Paths(f"{verb} {quoted(path)}", (target,), is_edit=True)
    return guarded.change(paths, act, launcher, None if verify is None else Line(verify))


def within_limit(content: bytes, instead: str) -> bytes:
    if len(content) > MAX_EDIT_BYTES:
        raise EditFailed(f"the content is over {_LIMIT}", instead)
    return content


def failed_check(guarded: GuardedRun, code: int, problem: str = "", *hints: str) -> EditFailed:
    outcome = "no change was recorded, so nothing was rolled back"
    outcome = outcome if guarded.shortfalls is None else "the edit was rolled back"
    problem = problem or f"exited with status {shell_status(code)}"
    failure = EditFailed(f"the check {problem}; {outcome}", *warnings_of(guarded.shortfalls or ()), *hints)
    failure.exit_status = shell_status(code)
    return failure
