"""The preload library's file, and what it makes of a program."""

import os
from collections.abc import Callable
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from shellguard.settings import Settings
from shellguard.store import disk
from shellguard.system.paths import NATIVE
from shellguard.system.variables import LIBRARY_NAME

SHIPPED = os.path.join(NATIVE, f"{LIBRARY_NAME}.so")
# The loader splits LD_PRELOAD at the first two, and expands the third.
_UNSAFE = frozenset(" :$")


class Welcome(IntEnum):
    """As in shims/native/preload.h."""

    LOADS_IT = 0
    IGNORES_IT = 1
    REJECTS_IT = 2


class Library(NamedTuple):
    path: str
    judge: Callable[[bytes], int]

    def welcome_of(self, program: str) -> Welcome:
        return Welcome(self.judge(os.fsencode(program)))

    def added_to(self, preloaded: str) -> str:
        """Last, so that a library that redirects paths has done so before this one looks."""
        if self.path in preloaded.replace(" ", ":").split(":"):
            return preloaded
        return f"{preloaded}:{self.path}" if preloaded else self.path


def is_at_hand(settings: Settings) -> bool:
    """Whether opaque commands get the library, as far as that shows without loading it."""
    return settings.preload and os.path.exists(SHIPPED)


def usable_library(home: str) -> Library:
    """Raises OSError, whose text says why there is none.

    The loader complains in every process if the file goes, so commands get a copy that outlives upgrades and `clear`.
    """
    try:
        version = os.stat(SHIPPED).st_mtime_ns
    except FileNotFoundError:
        raise OSError("it was not built when shellguard was installed") from None
    copy = f"{home}/native/{LIBRARY_NAME}-{version:x}.so"
    try:
        return _load(copy, home)
    except OSError:
        return _load(SHIPPED, home)


def _load(path: str, home: str) -> Library:
    if _UNSAFE & set(path):
        raise OSError("LD_PRELOAD cannot carry a path with a space, a colon or a dollar sign")
    if not os.path.exists(path):
        # Installing an agent's hooks comes here before there is a store.
        for folder in (os.path.dirname(path), home + "/tmp"):
            disk.make_folder(folder, below="/")
        with open(SHIPPED, "rb") as file:
            disk.publish(file.read(), path, home + "/tmp")
    return _loaded(path)


@lru_cache(maxsize=8)
def _loaded(path: str) -> Library:
    """Loading it here also proves that a command can, which a `noexec` mount would prevent."""
    try:
        import ctypes
    except ImportError:
        raise OSError("this Python was built without ctypes") from None
    return Library(path, ctypes.CDLL(path).shellguard_welcome)
