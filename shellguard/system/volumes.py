"""What a filesystem makes of a rename."""

import os
from contextlib import suppress

from shellguard.system.paths import parents


def same_mount(one: str, other: str) -> bool:
    """Whether a rename can go from one folder to another. One that is not there yet goes by the nearest that is."""
    return one == other or _mount(one) == _mount(other)


def _mount(folder: str) -> tuple[int, bytes]:
    folder = next((path for path in (folder, *parents(folder)) if os.path.isdir(path)), "/")
    device = -1
    # Two mounts of one filesystem have one device. Only Linux has them, and tells them apart.
    with suppress(OSError, AttributeError):
        device = os.stat(folder).st_dev
        descriptor = os.open(folder, os.O_PATH)
        try:
            with open(f"/proc/self/fdinfo/{descriptor}", "rb") as file:
                return device, next((line for line in file if line.startswith(b"mnt_id")), b"")
        finally:
            os.close(descriptor)
    return device, b""


def is_spelt_so(path: str) -> bool:
    """On a disk that ignores case, a file is found under names that it does not have."""
    folder, name = os.path.split(path)
    with suppress(OSError):
        return name in os.listdir(folder)
    return True
