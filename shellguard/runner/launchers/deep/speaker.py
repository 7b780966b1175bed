"""The supervisor's voice. It holds none of the caller's descriptors, so it speaks through `run`."""

import os
import signal
import threading
from contextlib import suppress

from shellguard.runner.launchers.deep import channel
from shellguard.system.processes import program_name
from shellguard.system.text import printable, to_bytes

_MAX_SAID = 5
_RED, _YELLOW = "31", "33"


class Speaker:
    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._lock = descriptor, threading.Lock()
        self._warned: set[str] = set()
        self._refused: set[str] = set()
        self._has_hinted = False
        self.run = os.getppid()
        self.is_run_listening = True

    def send(self, *message: object) -> bool:
        try:
            with self._lock:
                channel.send(self._descriptor, *message)
            # This is what `run` waits for, as it would for a child of its own.
            os.kill(self.run, signal.SIGCHLD)
        except OSError:
            return False
        return True

    def wait_until_closed(self) -> None:
        channel.receive(self._descriptor)

    def warn(self, text: str) -> None:
        if self.is_run_listening and text not in self._warned and len(self._warned) < _MAX_SAID:
            self._warned.add(text)
            self.send("say", f"warning: {text}", _YELLOW)

    def refuse(self, thread: int, path: str, reason: str, *, has_way_out: bool) -> None:
        if path in self._refused or len(self._refused) > _MAX_SAID:
            return
        self._refused.add(path)
        if len(self._refused) > _MAX_SAID:
            self._say(thread, "refused: more changes, which are not listed", _RED)
            return
        self._say(thread, f"refused: {program_name(thread)} may not change {path}: {reason}", _RED)
        if has_way_out and not self._has_hinted:
            from shellguard.errors import WAY_OUT

            self._has_hinted = True
            self._say(thread, f"hint: {WAY_OUT}")

    def _say(self, thread: int, text: str, colour: str = "") -> None:
        if self.is_run_listening and self.send("say", text, colour):
            return
        # After `run` has returned, the only place left is the refused process's own stderr.
        with suppress(OSError):
            descriptor = os.open(f"/proc/{thread}/fd/2", os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK | os.O_NOCTTY)
            try:
                os.write(descriptor, to_bytes(f"shellguard: {printable(text)}\n"))
            finally:
                os.close(descriptor)
