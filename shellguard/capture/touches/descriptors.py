"""Files that a process can change without opening them, because it has them open already."""

import os
from contextlib import suppress


def files_being_written(pid: int) -> dict[str, str]:
    """The paths that a process has open for writing, by descriptor."""
    found = {}
    with suppress(OSError):
        for descriptor in os.listdir(f"/proc/{pid}/fd"):
            link = f"/proc/{pid}/fd/{descriptor}"
            # The link's own mode tells how the file was opened.
            with suppress(OSError):
                if os.lstat(link).st_mode & 0o200 and os.path.isfile(link):
                    found[descriptor] = os.readlink(link)
    return found


def files_exposed(pid: int) -> list[str]:
    """The files that the program a process is about to start can overwrite unseen. Output streams only grow."""
    exposed = []
    for descriptor, path in files_being_written(pid).items():
        with suppress(OSError), open(f"/proc/{pid}/fdinfo/{descriptor}", "rb") as file:
            _, position, _, flags, *_ = file.read().split()
            if not int(flags, 8) & (os.O_APPEND | os.O_CLOEXEC) and int(position) < os.stat(path).st_size:
                exposed.append(path)
    return exposed
