"""Tells a socket that is in use from a name that its server has left behind."""

import os
from contextlib import ExitStack, closing

from shellguard.system.quick import socket


def is_listened_on(path: str) -> bool:
    """A datagram socket asks without the server's noticing. In doubt, the answer is yes."""
    try:
        with ExitStack() as stack, closing(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)) as probe:
            if hasattr(os, "O_PATH"):
                # An address may be only about a hundred bytes long.
                stack.callback(os.close, descriptor := os.open(path, os.O_PATH | os.O_NOFOLLOW))
                path = f"/proc/self/fd/{descriptor}"
            probe.connect(path)
    except OSError as error:
        return not isinstance(error, ConnectionRefusedError)
    return True
