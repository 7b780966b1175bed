"""The host's half of `edit` and `write`. The resident process changes the file, and the check runs here."""

import base64
import os
import subprocess
from collections.abc import Callable
from contextlib import suppress

from shellguard.errors import Refused
from shellguard.model.reply import Begun
from shellguard.model.request import Command
from shellguard.runner.audience import Audience
from shellguard.runner.client import Client
from shellguard.runner.editing import change_file, failed_check, within_limit
from shellguard.runner.guarded_run import GuardedRun
from shellguard.runner.launchers.child import Child

Warn = Callable[[str], object]

_SHOWN_OUTPUT, _TIMED_OUT = 4000, 124
_STREAMS = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}


class _Check(Child):
    """A check that takes too long has failed."""

    problem = ""

    def run(self, command: Command, begun: Begun) -> int:
        try:
            return super().run(command, begun)
        except subprocess.TimeoutExpired as late:
            self.stdout, self.problem = late.output, f"did not end within {late.timeout:g} seconds"
            return _TIMED_OUT


def encoded(content: str | bytes) -> str:
    data = content.encode(errors="surrogateescape") if isinstance(content, str) else content
    return base64.b64encode(within_limit(data, "write it inside protect(paths=...) instead")).decode()


def change(
    client: Client, verb: str, path: str, verify: str | None, timeout: float | None, warn: Warn | None, **more: object
) -> int | None:
    guarded = GuardedRun(client, Audience())
    check = _Check(guarded, _STREAMS, timeout=timeout)

    def act() -> None:
        client.operate(verb, once=True, path=path, umask=_umask(), **more)

    try:
        code = change_file(guarded, verb, path, act, check, verify)
    except Refused as refusal:
        if not guarded.parts:
            raise
        raise failed_check(guarded, refusal.exit_status, f"was refused ({refusal.message})") from None
    finally:
        for warning in guarded.audience.warnings:
            if warn:
                warn(warning)
    if code == 0:
        return guarded.checkpoint
    printed = (check.stdout or b"")[-_SHOWN_OUTPUT:].decode(errors="replace").strip()
    raise failed_check(guarded, code, check.problem, *([f"it printed: {printed}"] if printed else []))


def _umask() -> int:
    """Only Linux tells it without setting it, which other threads would feel."""
    with suppress(OSError, IndexError), open("/proc/self/status", "rb") as status:
        return int(status.read().partition(b"\nUmask:")[2].split()[0], 8)
    os.umask(umask := os.umask(0o077))
    return umask
