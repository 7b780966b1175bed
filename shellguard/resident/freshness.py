"""Tells the resident process that the code on disk is no longer the code that it runs."""

import os
import sys

from shellguard.system.paths import PACKAGE


class Freshness:
    def __init__(self) -> None:
        sources = (f"{folder}/{name}" for folder, _, names in os.walk(PACKAGE) for name in names if name[-3:] == ".py")
        self._stamps = {path: _stamp(path) for path in sources}
        self._loaded: list[str] = []
        self._modules = 0

    def is_stale(self) -> bool:
        """A module that is not loaded yet will be read as it is then."""
        if self._modules != len(sys.modules):
            self._modules = len(sys.modules)
            files = (getattr(module, "__file__", None) for module in list(sys.modules.values()))
            self._loaded = [path for path in files if path and path.startswith(PACKAGE + "/")]
        return any(_stamp(path) != self._stamps.get(path) for path in self._loaded)


def _stamp(path: str) -> int:
    try:
        return os.stat(path).st_ctime_ns
    except OSError:
        return 0
