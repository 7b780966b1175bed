"""The host's half of `edit` and `write`. The resident process changes the file, and the check runs here."""

import base64
import os
import subprocess
from contextlib import suppress

from shellguard.api.link import Link
from shellguard.api.running import Job
from shellguard.api.work import Span
from shellguard.errors import EditFailed, Refused
from shellguard.runner.process import shell_status
from shellguard.settings import load_settings

_SHOWN_OUTPUT = 4000
# The limit of `operations.edit`, which the host does not import. It is checked here before the content travels.
MAX_BYTES = 256 << 20


def encoded(content: str | bytes) -> str:
    data = content.encode(errors="surrogateescape") if isinstance(content, str) else content
    if len(data) > MAX_BYTES:
        raise EditFailed(f"the content is over {MAX_BYTES >> 20} MB", "write it inside protect(paths=...) instead")
    return base64.b64encode(data).decode()


def change(link: Link, operation: str, verify: str | None, timeout: float | None, **arguments: object) -> int | None:
    span = Span(link)
    span.is_open = load_settings(link.env).enabled
    caller = {"workspace": link.workspace, "umask": _umask(), "token": span.token}
    try:
        link.ask(operation, once=True, caller=caller, **arguments)
        failure = _check(span, verify, timeout) if verify is not None else None
    except BaseException:
        span.abandon(1)
        raise
    span.finish(failure.exit_status if failure else 0)
    if failure is None:
        return span.checkpoint
    if span.checkpoint is None:
        outcome, shortfalls = "no change was recorded, so nothing was rolled back", []
    else:
        outcome, shortfalls = "the edit was rolled back", link.ask("put_back", once=True, checkpoint=span.checkpoint)
    error = EditFailed(f"{failure.message}; {outcome}", *shortfalls, *failure.hints)
    error.exit_status = failure.exit_status
    raise error


def _check(span: Span, line: str, timeout: float | None) -> EditFailed | None:
    """The check is part of the checkpoint, so that whatever it leaves behind is put back too."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    job = Job(span, line, False, {"timeout": timeout, **streams})  # type: ignore[typeddict-item]
    try:
        span.begin(line)
        code, output, _ = job.execute()
        problem = f"exited with status {shell_status(code)}"
    except Refused as refusal:
        code, output, problem = refusal.exit_status, b"", f"was refused ({refusal.message})"
    except subprocess.TimeoutExpired as late:
        code, output, problem = 124, late.output or b"", f"did not end within {timeout:g} seconds"
    if code == 0:
        return None
    printed = output[-_SHOWN_OUTPUT:].decode(errors="replace").strip()
    failure = EditFailed(f"the check {problem}", *([f"it printed: {printed}"] if printed else []))
    failure.exit_status = shell_status(code)
    return failure


def _umask() -> int:
    """Only Linux tells it without setting it, which other threads would feel."""
    with suppress(OSError, IndexError), open("/proc/self/status", "rb") as status:
        return int(status.read().partition(b"\nUmask:")[2].split()[0], 8)
    os.umask(umask := os.umask(0o077))
    return umask
