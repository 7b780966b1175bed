"""Carries a request to the resident process. Unlike a command's thin client, a host waits for it to start."""

import json
import os
import threading
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from shellguard import errors
from shellguard.errors import ResidentError
from shellguard.resident.launch import ATTEMPT_MARKER, launch
from shellguard.runner.client import ask_resident
from shellguard.settings import load_settings
from shellguard.system.progress import silent
from shellguard.wire.protocol import Message, run_folder, to_message

_START_SECONDS, _POLL_SECONDS = 15, 0.02

_starting = threading.Lock()
# Stores whose resident process did not come, perhaps because a sandbox forbids sockets. They are waited for once.
_given_up: set[str] = set()


class Link(NamedTuple):
    """Who is asking, and from where."""

    cwd: str
    # It names the store, as an absolute SHELLGUARD_HOME.
    env: Mapping[str, str]
    labels: tuple[str | None, str | None, str | None]
    workspace: str | None
    fallback: bool

    def send(self, op: str, *, once: bool = False, **fields: object) -> Message:
        """With `once`, a request that the resident process may have carried out is never made again."""
        message = to_message(op=op, cwd=self.cwd, env=self.env, **fields)
        if (reply := self._through_resident(message, once)) is None:
            if not self.fallback:
                hints = "shellguard doctor", "to let this process do the work itself: Guard(fallback=True)"
                raise ResidentError("the resident process is switched off, or cannot be reached from here", *hints)
            from shellguard.resident.handlers import handle

            reply = handle(message, silent)
        if "error" in reply:
            kind = getattr(errors, reply["error"][0], errors.ShellguardError)
            raise kind(reply["message"][0], *reply.get("hints", ()))
        return reply

    def ask(self, operation: str, *, once: bool = False, **arguments: object) -> Any:
        """One of `resident.operations`."""
        request = json.dumps([operation, self.labels, os.getpid(), arguments])
        return json.loads(self.send("operation", once=once, json=request)["json"][0])

    def _through_resident(self, message: Message, once: bool) -> Message | None:
        if not load_settings(self.env).resident:
            return None
        home = self.env["SHELLGUARD_HOME"]
        for _ in range(2):
            if not _is_up(home) and not _start(home, self.env):
                break
            reply = ask_resident(home, message)
            if reply is None and once:
                raise ResidentError(
                    "the resident process stopped answering, and may or may not have done what was asked",
                    "look at the log before you ask again",
                )
            if reply is not None and "outdated" not in reply:
                return None if "declined" in reply else reply
        return None


def _is_up(home: str) -> bool:
    return "ok" in (ask_resident(home, {"op": ["status"]}) or ())


def _start(home: str, env: Mapping[str, str]) -> bool:
    with _starting:
        if _is_up(home):
            return True
        launch(home, env)
        marker, deadline = os.path.join(run_folder(home), ATTEMPT_MARKER), time.monotonic() + _START_SECONDS
        while home not in _given_up and os.path.exists(marker) and not _is_up(home):
            if time.monotonic() > deadline:
                _given_up.add(home)
            time.sleep(_POLL_SECONDS)
        if is_up := _is_up(home):
            _given_up.discard(home)
        return is_up
