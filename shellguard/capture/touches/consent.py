"""Asks the user about a loss while the program that is about to cause it waits."""

import os
import select

from shellguard.system.text import printable, to_bytes


def user_agrees(pid: int, question: str, waiting: int) -> bool:
    """False unless the process is in the foreground of a terminal. `waiting` is its connection, which Ctrl-C closes."""
    import psutil

    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            _, _, group, _, _, foreground, *_ = file.read().rpartition(b")")[2].split()
        name = psutil.Process(pid).terminal() if group == foreground else None
        if name is None:
            return False
        with open(os.open(name, os.O_RDWR | os.O_NOCTTY), "r+b", buffering=0) as terminal:
            terminal.write(to_bytes(f"shellguard: {printable(question)} [y/N] "))
            ready = select.poll()
            for descriptor in (terminal.fileno(), waiting):
                ready.register(descriptor, select.POLLIN)
            return waiting not in dict(ready.poll()) and terminal.read(1024).strip().lower() in (b"y", b"yes")
    except (OSError, psutil.Error):
        return False
