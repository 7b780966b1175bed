"""Runs a service's own programs: never through a shim, never with a prompt, and never past a visit's limits."""

import os
import signal
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import IO

from shellguard.resources.service import Unreachable, Visit
from shellguard.store.content.objects import LARGE_BYTES
from shellguard.store.state import State
from shellguard.system.text import shorten
from shellguard.system.variables import LIBRARY_NAME, SHIMS_MARKER

_LOOK_SECONDS = 0.1


class ToolFailed(Unreachable):
    """It ran, and its exit status was not zero."""

    def __init__(self, program: str, status: int, complaint: str, output: bytes) -> None:
        lines = [line.strip() for line in complaint.splitlines() if line.strip()]
        super().__init__(shorten("; ".join(lines[:2]), 200) or f"{program} exited with status {status}")
        self.status, self.complaint, self.output = status, complaint, output


def find_tool(name: str, env: Mapping[str, str]) -> str | None:
    paths = (f"{folder}/{name}" for folder in _real_folders(env))
    return next((path for path in paths if os.access(path, os.X_OK) and os.path.isfile(path)), None)


def _real_folders(env: Mapping[str, str]) -> list[str]:
    folders = env.get("PATH", "/usr/bin:/bin").split(":")
    return [folder for folder in folders if folder.startswith("/") and not os.path.exists(f"{folder}/{SHIMS_MARKER}")]


def scratch_file(visit: Visit) -> IO[bytes]:
    """It has no name, and lies on the store's disk."""
    import tempfile

    return tempfile.TemporaryFile(dir=visit.context.store.objects.scratch_folder)


def keep(visit: Visit, file: IO[bytes]) -> State:
    """A scratch file's content, as a part."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    key = visit.batch.add_large(file.fileno(), size) if size > LARGE_BYTES else visit.batch.add(file.read())
    return State("file", size=size, content=key)


def run_tool(
    visit: Visit,
    words: Sequence[str],
    *,
    env: Mapping[str, str] | None = None,
    feed: bytes | Iterable[bytes] = b"",
    into: IO[bytes] | None = None,
) -> bytes:
    """What it prints, unless that goes `into` a file. `env` is added to the caller's. Raises Unreachable."""
    visit.check()
    variables = {**visit.context.env, **(env or {})}
    program = words[0] if words[0].startswith("/") else find_tool(words[0], variables)
    if program is None:
        raise Unreachable(f"{words[0]} is not installed")
    # What it does is shellguard's own work, and no part of any command.
    variables = {name: value for name, value in variables.items() if not name.startswith("SHELLGUARD_")}
    preloaded = variables.pop("LD_PRELOAD", "").replace(":", " ").split()
    if others := [library for library in preloaded if f"/{LIBRARY_NAME}" not in library]:
        variables["LD_PRELOAD"] = ":".join(others)
    variables |= {"PATH": ":".join(_real_folders(variables)), "LC_MESSAGES": "C", "LANGUAGE": "C"}
    with ExitStack() as stack:
        given, printed, errors = (stack.enter_context(scratch_file(visit)) for _ in range(3))
        given.writelines([feed] if isinstance(feed, bytes) else feed)
        given.seek(0)
        status = _run(visit, [program, *words[1:]], variables, given, into or printed, errors)
        printed.seek(0)
        if status:
            errors.seek(0)
            raise ToolFailed(words[0], status, errors.read(1 << 16).decode(errors="replace"), printed.read())
        return printed.read()


def _run(
    visit: Visit, argv: list[str], env: dict[str, str], given: IO[bytes], output: IO[bytes], errors: IO[bytes]
) -> int:
    import subprocess
    import threading

    output.flush()
    folder = visit.cwd if os.path.isdir(visit.cwd) else "/"
    try:
        # In a session of its own it has no terminal on which to ask for a password.
        process = subprocess.Popen(
            argv, stdin=given, stdout=output, stderr=errors, cwd=folder, env=env, start_new_session=True
        )
    except OSError as error:
        raise Unreachable(f"{argv[0]} cannot be run: {error.strerror}") from None
    # `wait` with a timeout polls, which would add up to 50 ms to every call.
    (waiter := threading.Thread(target=process.wait, daemon=True)).start()
    try:
        waiter.join(_LOOK_SECONDS)
        while waiter.is_alive():
            visit.check(os.fstat(output.fileno()).st_size)
            waiter.join(_LOOK_SECONDS)
    except BaseException:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        raise
    if size := os.fstat(output.fileno()).st_size:
        visit._replace(deadline=float("inf")).check(size)
    return process.returncode
