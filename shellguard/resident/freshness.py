"""Tells the resident process that the code on disk is no longer the code that it runs."""

import os
import sys
import threading
import time
from contextlib import suppress

from shellguard.capture.watch import Doorbell
from shellguard.system.paths import NATIVE, PACKAGE

# An upgrade replaces every file, even where no event tells of it.
_SENTINEL = f"{PACKAGE}/__init__.py"
_TRUSTED_SECONDS = 60


class Freshness:
    def __init__(self) -> None:
        sources = {folder: [name for name in names if name[-3:] == ".py"] for folder, _, names in os.walk(PACKAGE)}
        self._bell = Doorbell(folder for folder, names in sources.items() if names)
        paths = (f"{folder}/{name}" for folder, names in sources.items() for name in names)
        self._stamps = {path: _stamp(path) for path in paths}
        self._lock = threading.Lock()
        self._modules, self._trusted_until = 0, 0.0
        self._loaded: list[str] = []
        self._client: str | None = None

    def is_stale(self) -> bool:
        """A module that is not loaded yet will be read as it is then."""
        with self._lock:
            if self._modules != len(sys.modules):
                self._modules, self._trusted_until = len(sys.modules), 0.0
                files = (getattr(module, "__file__", None) for module in list(sys.modules.values()))
                self._loaded = [path for path in files if path and path.startswith(PACKAGE + "/")]
            if not self._bell.has_rung() and time.monotonic() < self._trusted_until:
                return self._has_changed(_SENTINEL)
            is_stale = any(map(self._has_changed, self._loaded))
            self._trusted_until = 0.0 if is_stale else time.monotonic() + _TRUSTED_SECONDS
            return is_stale

    def is_own_client(self, stamp: str) -> bool:
        """Whether a native client was built with this code."""
        if stamp != self._client:
            with suppress(OSError), open(f"{NATIVE}/stamp") as file:
                self._client = file.read()
        return stamp == self._client

    def _has_changed(self, path: str) -> bool:
        return _stamp(path) != self._stamps.get(path)


def _stamp(path: str) -> int:
    try:
        return os.stat(path).st_ctime_ns
    except OSError:
        return 0
