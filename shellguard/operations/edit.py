"""Changes one file: by exact replacements, or to whole new content. `runner.editing` guards it."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress

from shellguard import guard
from shellguard.errors import EditFailed, ShellguardError
from shellguard.model.labels import labels_of
from shellguard.model.request import Caller
from shellguard.operations.replacing import Replacement, is_blank, replaced
from shellguard.operations.undo import new_record
from shellguard.resources.files.attributes import set_attributes
from shellguard.resources.files.reader import describe, look, stamp_of
from shellguard.resources.files.scope import workspace_of
from shellguard.store import disk
from shellguard.system.paths import parents
from shellguard.system.text import printable, quoted


def edit(caller: Caller, path: str, replacements: Sequence[Replacement], umask: int | None = None) -> None:
    """Apply every replacement or none, in one write. A caller in another process gives its `umask`."""

    def new_content(real_path: str) -> bytes:
        with open(real_path, "rb") as file:
            return replaced(file.read(), replacements)

    _change(caller, "edit", path, new_content, umask)


def write(caller: Caller, path: str, content: bytes, umask: int | None = None, *, allow_empty: bool = False) -> None:
    """Replace or create a file atomically."""

    def new_content(_: str) -> bytes:
        if not allow_empty and is_blank(content):
            raise EditFailed("the new content is empty, blank or invisible", "if that is meant, add --allow-empty")
        return content

    _change(caller, "write", path, new_content, umask)


def _change(caller: Caller, verb: str, path: str, new_content: Callable[[str], bytes], umask: int | None) -> None:
    real_path = os.path.realpath(os.path.join(caller.cwd, path))
    missing = [folder for folder in parents(real_path) if not os.path.lexists(folder)]
    try:
        if os.path.exists(real_path) and not os.path.isfile(real_path):
            raise EditFailed(f"{printable(path)} is not a regular file")
        seen = look(real_path)
        _put(real_path, missing, new_content(real_path), seen, umask)
    except (EditFailed, OSError) as error:
        raise _logged_failure(caller, f"{verb} {quoted(path)}", path, error) from error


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


def _logged_failure(caller: Caller, title: str, path: str, error: EditFailed | OSError) -> EditFailed:
    """A failed edit stays in the log, so that the user can see what an agent tried."""
    failure = error if isinstance(error, EditFailed) else EditFailed(f"{printable(path)}: {error.strerror}")
    with suppress(ShellguardError), guard.open_context(caller.env, caller.cwd) as context:
        workspace = caller.workspace or workspace_of(caller.cwd, caller.env)
        record = new_record(context, "edit", title, caller.cwd, workspace, labels_of(caller))
        # What follows the colon may quote the file, and `forget` could not purge that.
        cause = error.message.partition(": ")[0] if isinstance(error, EditFailed) else error.strerror or ""
        record = record._replace(state="rolled-back", exit=1, ended=record.started, undone=True, failure=cause)
        context.store.journal.add(record)
    return failure
