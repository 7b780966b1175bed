"""Guarded edits of one file: exact replacements, or whole new content."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from shellguard import guard
from shellguard.errors import EditFailed, ShellguardError
from shellguard.model.labels import Labels
from shellguard.model.plan import Target
from shellguard.model.request import Outcome, Request
from shellguard.operations.replacing import Replacement, is_blank, replaced
from shellguard.operations.undo import new_record, roll_back_failure
from shellguard.operations.wording import shortfalls
from shellguard.resources.files.apply import set_attributes
from shellguard.resources.files.reader import describe, look, stamp_of
from shellguard.resources.files.scope import workspace_of
from shellguard.store import disk
from shellguard.system.paths import parents
from shellguard.system.text import printable, quoted

MAX_BYTES = 256 << 20


class Caller(NamedTuple):
    cwd: str
    env: Mapping[str, str]
    labels: Labels = Labels()
    workspace: str | None = None
    # For a caller in another process. It finishes the checkpoint of this token itself, after any check of its own.
    pid: int | None = None
    umask: int | None = None
    token: str | None = None


def edit(caller: Caller, path: str, replacements: Sequence[Replacement], verify: str | None = None) -> int | None:
    """Apply every replacement or none, in one write. Returns the checkpoint's id, if anything changed."""

    def new_content(real_path: str) -> bytes:
        if os.path.getsize(real_path) > MAX_BYTES:
            raise EditFailed(f"{printable(path)} is over {MAX_BYTES >> 20} MB", "use shellguard run -- sed -i instead")
        with open(real_path, "rb") as file:
            return replaced(file.read(), replacements)

    return _change(caller, "edit", path, new_content, verify)


def write(
    caller: Caller, path: str, content: bytes, *, allow_empty: bool = False, verify: str | None = None
) -> int | None:
    """Replace or create a file atomically. Returns the checkpoint's id, if anything changed."""

    def new_content(_: str) -> bytes:
        if len(content) > MAX_BYTES:
            raise EditFailed(f"the content is over {MAX_BYTES >> 20} MB", "use shellguard run -c 'cat > FILE' instead")
        if not allow_empty and is_blank(content):
            raise EditFailed("the new content is empty, blank or invisible", "if that is meant, add --allow-empty")
        return content

    return _change(caller, "write", path, new_content, verify)


def _change(
    caller: Caller, verb: str, path: str, new_content: Callable[[str], bytes], verify: str | None
) -> int | None:
    real_path, token = os.path.realpath(os.path.join(caller.cwd, path)), caller.token or os.urandom(12).hex()
    title = f"{verb} {quoted(path)}"
    missing = [folder for folder in parents(real_path) if not os.path.lexists(folder)]
    targets = tuple(Target(name, "write") for name in (real_path, *missing))
    owner = caller.pid or os.getpid()
    request = Request(title, caller.cwd, caller.env, token, owner, caller.labels, workspace=caller.workspace)
    try:
        if os.path.exists(real_path) and not os.path.isfile(real_path):
            raise EditFailed(f"{printable(path)} is not a regular file")
        seen = look(real_path)
        content = new_content(real_path)
    except (EditFailed, OSError) as error:
        raise _logged_failure(caller, title, path, error) from error
    begun = guard.begin(request._replace(targets=targets, is_edit=True))
    status = 1
    try:
        check = guard.begin(request._replace(command=verify)) if verify is not None else begun
        _put(real_path, missing, content, seen, caller.umask)
        status = _run_check(verify, caller, check.token) if verify is not None else 0
    except (EditFailed, OSError) as error:
        raise _logged_failure(caller, title, path, error) from error
    finally:
        is_ours = begun.token and not caller.token
        checkpoint_id = guard.finish(Outcome(token, caller.env, caller.cwd, status)).id if is_ours else None
    if status == 0:
        return checkpoint_id
    outcome, hints = "nothing was saved, so the edit stays" if not begun.token else "the edit was rolled back", []
    if checkpoint_id is not None:
        with guard.open_context(caller.env, caller.cwd) as context:
            hints = shortfalls(roll_back_failure(context, checkpoint_id, caller.cwd), caller.cwd)
    failure = EditFailed(f"the check exited with status {status}; {outcome}", *hints)
    failure.exit_status = status
    raise failure


def _put(path: str, missing: list[str], content: bytes, seen: os.stat_result | None, umask: int | None) -> None:
    """Atomic, with the mode, owner and attributes kept. A file with several names is rewritten, to keep them."""
    for folder in reversed(missing):
        os.mkdir(folder)
        if umask is not None:
            os.chmod(folder, os.stat(folder).st_mode & 0o7000 | 0o777 & ~umask)
    now = look(path)
    if (now and (now.st_ino, now.st_size, now.st_mtime_ns)) != (seen and (seen.st_ino, seen.st_size, seen.st_mtime_ns)):
        raise EditFailed(f"{printable(path)} changed meanwhile", "read it again")
    if seen and not os.access(path, os.W_OK):
        raise EditFailed(f"{printable(path)} is read-only", f"chmod u+w {quoted(path)}")
    in_place = seen and seen.st_nlink > 1
    scratch = path if in_place else f"{os.path.dirname(path)}/.shellguard-{os.urandom(6).hex()}.tmp"
    descriptor = os.open(
        scratch, os.O_WRONLY | (os.O_TRUNC if in_place else os.O_CREAT | os.O_EXCL), 0o600 if seen else 0o666
    )
    try:
        disk.write(descriptor, content)
        if seen and not in_place:
            set_attributes(descriptor, describe(path, stamp_of(seen)))
        elif not seen and umask is not None:
            os.fchmod(descriptor, 0o666 & ~umask)
        disk.sync(descriptor)
        disk.rename(scratch, path)
    finally:
        os.close(descriptor)
        if not in_place:
            disk.remove(scratch)


def _run_check(line: str, caller: Caller, token: str | None) -> int:
    import subprocess

    env = {**caller.env, "SHELLGUARD_CHECKPOINT": token} if token else caller.env
    # Its output goes to stderr, because stdout may be carrying a protocol.
    code = subprocess.call(["bash", "-c", line], cwd=caller.cwd, env=env, stdin=subprocess.DEVNULL, stdout=2)
    return 128 - code if code < 0 else code


def _logged_failure(caller: Caller, title: str, path: str, error: EditFailed | OSError) -> EditFailed:
    """A failed edit stays in the log, so that the user can see what an agent tried."""
    failure = error if isinstance(error, EditFailed) else EditFailed(f"{printable(path)}: {error.strerror}")
    with suppress(ShellguardError), guard.open_context(caller.env, caller.cwd) as context:
        workspace = caller.workspace or workspace_of(caller.cwd, caller.env)
        record = new_record(context, "edit", title, caller.cwd, workspace, caller.labels)
        context.store.journal.add(record._replace(state="rolled-back", exit=1, ended=record.started, undone=True))
    return failure
