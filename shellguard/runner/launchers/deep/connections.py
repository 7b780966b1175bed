"""Turns the connections that a command opens into effects. Those to servers of its own are none."""

import os
import socket
from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address

from shellguard.model.plan import Effect
from shellguard.runner.launchers.deep.caller import TrappedThread
from shellguard.runner.launchers.deep.calls import signed
from shellguard.runner.launchers.deep.listener import Trap

# A host and port, or the path of a Unix socket.
Address = tuple[str, int] | str

_DNS_PORT = 53
_LISTENING = b"0A"
_MAX_EFFECTS, _MAX_UNNAMED = 20, 3


class Connections:
    def __init__(self) -> None:
        self._own_sockets: set[int] = set()
        self._settled: set[Address] = set()
        self._named = self._unnamed = 0

    def screen(self, call: Trap, caller: TrappedThread) -> Address | None:
        """For a `bind` or a `connect`, the address if it needs judging."""
        descriptor = f"{caller.proc}/fd/{signed(call.arguments[0])}"
        address = _address(caller.read(call.arguments[1], min(call.arguments[2] % 2**32, 128)))
        if isinstance(address, str):
            address = caller.locate(address, follow=False)
        if address is None or address in self._settled:
            return None
        if isinstance(address, str):
            if call.name == "bind":
                self._settled.add(address)
            return address if call.name == "connect" and os.path.exists(address) else None
        with suppress(FileNotFoundError):
            if call.name == "bind":
                self._own_sockets.add(os.stat(descriptor).st_ino)
            elif address[1] != _DNS_PORT and b"TCP" in os.getxattr(descriptor, "system.sockprotoname"):
                return address
        return None

    def judge(self, address: Address, thread: int, hold: Callable[[], bool]) -> Effect | None:
        """`hold` saves and records a database on this machine, and tells whether there is one."""
        from shellguard.capture.observe import connection_effect, socket_effect

        if not isinstance(address, str) and _is_local(address[0]):
            servers = _listening_sockets(thread, address[1])
            if not servers:
                return None
            if servers <= self._own_sockets:
                self._settled.add(address)
        if address in self._settled or hold():
            return None
        self._settled.add(address)
        if effect := socket_effect(address) if isinstance(address, str) else connection_effect(*address):
            self._named += 1
            return effect if self._named <= _MAX_EFFECTS else None
        if isinstance(address, str):
            return None
        self._unnamed += 1
        host, port = address
        where = (
            "more servers" if self._unnamed > _MAX_UNNAMED else f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        )
        return Effect("network", f"connected to {where}", observed=True) if self._unnamed <= _MAX_UNNAMED + 1 else None


def _address(data: bytes) -> Address | None:
    family, port = int.from_bytes(data[:2], "little"), int.from_bytes(data[2:4], "big")
    if family == socket.AF_INET and len(data) >= 8:
        return socket.inet_ntop(socket.AF_INET, data[4:8]), port
    if family == socket.AF_INET6 and len(data) >= 24:
        return socket.inet_ntop(socket.AF_INET6, data[8:24]), port
    # An abstract socket's name starts with a zero byte.
    return os.fsdecode(data[2:].partition(b"\0")[0]) or None if family == socket.AF_UNIX else None


def _is_local(host: str) -> bool:
    address = ip_address(host.removeprefix("::ffff:") if "." in host else host)
    return address.is_loopback or address.is_unspecified


def _listening_sockets(thread: int, port: int) -> set[int]:
    inodes = set()
    for table in ("tcp", "tcp6"):
        with suppress(OSError), open(f"/proc/{thread}/net/{table}", "rb") as file:
            for _, local, _, state, *rest in map(bytes.split, file):
                if state == _LISTENING and local.endswith(b":%04X" % port):
                    inodes.add(int(rest[5]))
    return inodes
