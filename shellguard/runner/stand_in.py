"""The resident process runs an entrance for a native client, which only lends it its streams."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from shellguard.model.request import Begin, Enter, Finish
from shellguard.model.value import Value
from shellguard.resident.handlers import answer
from shellguard.resident.peer import Peer
from shellguard.runner.client import HOSTED
from shellguard.runner.invoked import Invocation
from shellguard.system.progress import Progress
from shellguard.system.text import to_bytes


class HandOver(BaseException):
    """Only Python in the caller's own process can do this. Nothing is left open when it is raised."""


class StandIn(Invocation):
    """A caller that has gone raises BrokenPipeError, which ends the work as its own death would have."""

    def __init__(self, request: Enter, peer: Peer) -> None:
        self.cwd, self.env, self.pid, self.parent = request.cwd, request.env, request.pid, request.parent
        self.is_terminal, self.token = request.terminal, request.token
        self.seconds_spent, self.is_repeat = 0, False
        # What has yet to be sent to each stream.
        self.out = self.err = ""
        self.request, self._peer = request, peer
        self._lock = threading.Lock()
        self._listener: Progress | None = None

    def read(self, limit: int = -1) -> bytes:
        return to_bytes("\0".join(self._input(read="1")))

    def take_on(self) -> None:
        """Before work that must not be done twice. From now on, the client knows that it may have begun."""
        self._input(claim="1")

    def _input(self, **asking: str) -> list[str]:
        self._peer.progress("", **asking)
        if "input" not in (message := self._peer.receive()):
            raise BrokenPipeError
        return message["input"]

    def print(self, text: str) -> None:
        self.out += text

    def complain(self, text: str) -> None:
        self.err += text

    def ask(self, question: str) -> bytes:
        raise HandOver

    @contextmanager
    def hosting(self) -> Iterator[None]:
        """Each `Client` that this thread makes meanwhile calls the handlers directly."""
        HOSTED[threading.get_ident()], self._peer.on_beat = self._answer, self._show
        try:
            yield
        finally:
            del HOSTED[threading.get_ident()]

    def _answer(self, request: Value, listener: Progress | None) -> Value:
        # What has run is recorded in any case. What has not is taken back after Ctrl-C, but not after a death or a
        # handover, when another process may be using the same token.
        if isinstance(request, Finish) and (not request.ended.cancelled or self._peer.was_interrupted()):
            return self._heard_by(listener, request, self._show_if_there)
        self._check()
        reply = self._heard_by(listener, request, self._show)
        if isinstance(request, Begin):
            self._check()
        return reply

    def _heard_by(self, listener: Progress | None, request: Value, progress: Progress) -> Value:
        self._listener = listener
        try:
            return answer(request, progress)
        finally:
            with self._lock:
                self._listener = None

    def _check(self) -> None:
        if self._peer.has_left():
            raise BrokenPipeError

    def _show(self, text: str) -> None:
        """The server's own thread calls this too, so that work that says nothing still shows."""
        with self._lock:
            if self._listener is None:
                shown = ""
            else:
                self._listener(text)
                shown, self.err = self.err, ""
        self._peer.progress("", err=shown)

    def _show_if_there(self, text: str) -> None:
        with suppress(BrokenPipeError):
            self._show(text)
