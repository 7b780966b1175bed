"""What the resident process does between requests."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from shellguard.capture.closing import close_abandoned
from shellguard.capture.snapshot import keep_warm
from shellguard.capture.watch import WATCHERS
from shellguard.errors import StoreError
from shellguard.resources.context import Context
from shellguard.settings import load_settings
from shellguard.store import open_store
from shellguard.system.bugs import record_bug

_PAUSE_SECONDS = 0.3
_QUIET_SECONDS = 1
# A workspace is kept warm for this long after the last request.
_WARM_SECONDS = 600


class Chores:
    def __init__(self, home: str, is_busy: Callable[[], bool]) -> None:
        self._home, self._is_busy = home, is_busy
        self._env: Mapping[str, str] | None = None
        self._last_request = time.monotonic()
        self._last_look = float("-inf")
        self._has_open = False

    def note_request(self, env: Mapping[str, str]) -> None:
        self._env, self._last_request, self._has_open = env, time.monotonic(), True

    def idle_seconds(self) -> float:
        return time.monotonic() - self._last_request

    def work(self) -> None:
        while True:
            time.sleep(_PAUSE_SECONDS)
            if self._env is None or not (self._has_open or self.idle_seconds() < _WARM_SECONDS):
                continue
            try:
                with suppress(StoreError, OSError):
                    self._one_round(self._env)
            except Exception as error:
                record_bug(error, self._env)
                self._env = None

    def _one_round(self, env: Mapping[str, str]) -> None:
        with open_store(self._home, may_create=False) as store:
            context = Context(store, load_settings(env), env)
            # A death is dated well only if the last look was a moment ago.
            close_abandoned(context, timely=time.monotonic() - self._last_look < 3)
            self._has_open = bool(store.journal.open_checkpoints())
            self._last_look = time.monotonic()
            for root in WATCHERS.roots():
                while self._is_quiet() and time.monotonic() - self._last_look < 1 and keep_warm(context, root):
                    pass

    def _is_quiet(self) -> bool:
        return not self._is_busy() and self.idle_seconds() > _QUIET_SECONDS
