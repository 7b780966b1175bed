"""What hooks remember of a session from one event to the next. It holds no commands, and losing it loses no history."""

import fcntl
import marshal
import os
import time

from shellguard.system.ancestry import sessions_folder

try:
    # The same function, without the 3 ms that loading OpenSSL takes.
    from _blake2 import blake2b
except ImportError:
    from hashlib import blake2b

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

_FIELDS = ("owner", "turn", "open", "background", "seen", "closing", "untold", "told", "folders", "lost")
_MAX_SEEN, _MAX_UNTOLD = 500, 10
_KEPT_SECONDS = 30 * 24 * 3600


def digest(*parts: str) -> str:
    return blake2b(ascii(parts).encode(), digest_size=12).hexdigest()


class SessionNotes:
    """Read on entering and written on leaving. Hooks run in parallel, so keep the block short: it holds a lock."""

    def __init__(self, session: str, env: "Mapping[str, str]") -> None:
        self._path = os.path.join(sessions_folder(env), digest(session))
        self._descriptor: int | None = None
        self._stored = b""
        self.owner: int | None = None
        self.turn = ""
        # The token of each call that has begun, oldest first, with the call's key, its actor and its kind:
        # "command", "edit", or "read" if it needed no checkpoint.
        self.open: dict[str, tuple[str, str, str]] = {}
        # The tokens of calls whose end the agent will announce.
        self.background: list[str] = []
        # The after events that have been handled.
        self.seen: list[str] = []
        # The token of the latest of them.
        self.closing = ""
        # Warnings that wait for a reply that the model will hear.
        self.untold: list[str] = []
        # The warnings that are given only once, and have been.
        self.told: list[str] = []
        # Where a shell that hides its folder may be, and whether it may be somewhere else again.
        self.folders: list[str] = []
        self.lost = False

    def __enter__(self) -> "SessionNotes":
        try:
            self._descriptor = self._open()
            fcntl.flock(self._descriptor, fcntl.LOCK_EX)
            self._stored = os.read(self._descriptor, os.fstat(self._descriptor).st_size)
            saved = marshal.loads(self._stored)
            vars(self).update({name: saved[name] for name in _FIELDS if name in saved})
        except (OSError, EOFError, ValueError, TypeError, KeyError):
            # A new session, or a store that cannot be used, which `begin` will report.
            pass
        return self

    def _open(self) -> int:
        try:
            return os.open(self._path, os.O_RDWR)
        except FileNotFoundError:
            folder = os.path.dirname(self._path)
            for path in (os.path.dirname(folder), folder):
                os.makedirs(path, 0o700, exist_ok=True)
            return os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)

    def __exit__(self, *_: object) -> None:
        if self._descriptor is None:
            return
        del self.seen[:-_MAX_SEEN], self.background[:-_MAX_SEEN], self.told[:-_MAX_SEEN], self.untold[:-_MAX_UNTOLD]
        try:
            # This version gives equal values the same bytes.
            data = marshal.dumps({name: getattr(self, name) for name in _FIELDS}, 2)
            if data != self._stored:
                os.pwrite(self._descriptor, data, 0)
            if len(data) < len(self._stored):
                os.ftruncate(self._descriptor, len(data))
        except OSError:
            pass
        finally:
            os.close(self._descriptor)
            self._descriptor = None


def drop_old_sessions(env: "Mapping[str, str]") -> None:
    try:
        with os.scandir(sessions_folder(env)) as entries:
            for entry in entries:
                if time.time() - entry.stat().st_mtime > _KEPT_SECONDS:
                    os.unlink(entry.path)
    except OSError:
        pass
