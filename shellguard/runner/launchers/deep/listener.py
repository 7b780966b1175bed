"""Receives trapped calls from the kernel, and answers them."""

import fcntl
import os
import select
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from shellguard.runner.launchers.deep.seccomp import call_names

# From linux/seccomp.h.
_RECEIVE, _SEND, _IS_VALID, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x80082102, 0x40082104
_CONTINUE, _SYNC_WAKE_UP = 1, 1
_NOTIFICATION, _RESPONSE = struct.Struct("=QI4xII8x6Q"), struct.Struct("=QqiI")


class Trap(NamedTuple):
    id: int
    thread: int
    # Empty for a call of a 32-bit program.
    name: str
    arguments: list[int]


class Listener:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        # Linux 6.6 can switch straight from the caller to us and back.
        with suppress(OSError):
            fcntl.ioctl(descriptor, _SET_FLAGS, _SYNC_WAKE_UP)

    def calls(self) -> Iterator[Trap]:
        """Until no process is left under the filter."""
        names = call_names(os.uname().machine)
        ended = select.poll()
        ended.register(self._descriptor, select.POLLHUP)
        while True:
            buffer = bytearray(_NOTIFICATION.size)
            try:
                fcntl.ioctl(self._descriptor, _RECEIVE, buffer)
            except (FileNotFoundError, InterruptedError):
                if ended.poll(0):
                    return
                continue
            identifier, thread, number, architecture, *arguments = _NOTIFICATION.unpack(buffer)
            yield Trap(identifier, thread, names.get((architecture, number), ""), arguments)

    def is_waiting(self, call: Trap) -> bool:
        try:
            fcntl.ioctl(self._descriptor, _IS_VALID, struct.pack("=Q", call.id))
        except FileNotFoundError:
            return False
        return True

    def answer(self, call: Trap, error: int | None = None) -> None:
        """Let the call go on, or end it with an errno, where 0 is success."""
        response = _RESPONSE.pack(call.id, 0, -(error or 0), _CONTINUE if error is None else 0)
        while True:
            # The caller may have been killed while it waited.
            with suppress(InterruptedError):
                with suppress(FileNotFoundError):
                    fcntl.ioctl(self._descriptor, _SEND, bytearray(response))
                return
