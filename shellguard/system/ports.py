"""Which processes listen at an address of this machine. Nothing here connects."""

import os
import socket
import struct
from contextlib import suppress
from ipaddress import ip_address
from itertools import takewhile

from shellguard.system.ancestry import Process, all_pids, look_up

# A host and port, or the path of a Unix socket.
Address = tuple[str, int] | str

_HAS_PROC = os.path.exists("/proc/self/net/unix")
_TCP_LISTENING, _UNIX_LISTENING = "0A", "00010000"
# The listeners that were found: each with the link to its socket in /proc, and where that led.
_FOUND: dict[Address, tuple[Process, str, str]] = {}


def is_loopback(host: str) -> bool:
    """No name is looked up, so `localhost` is the only one that counts."""
    with suppress(ValueError):
        address = ip_address(host.removeprefix("::ffff:"))
        return address.is_loopback or address.is_unspecified
    return host.lower() == "localhost"


def is_listening(address: Address) -> bool:
    return isinstance(address, str) or not is_loopback(address[0]) or bool(_tcp_sockets(*address))


def place_of(address: Address) -> str:
    if isinstance(address, str):
        return address
    host = address[0].removeprefix("::ffff:")
    return f"[{host}]:{address[1]}" if ":" in host else f"{host}:{address[1]}"


def address_of(place: str) -> Address:
    host, _, port = place.rpartition(":")
    return (host.strip("[]"), int(port)) if port.isdecimal() and not place.startswith("/") else place


def listening_at(address: Address, programs: frozenset[str]) -> Process | None:
    """The listener, if it is one of these programs."""
    if not isinstance(address, str) and not is_loopback(address[0]):
        return None
    with suppress(KeyError, OSError):
        process, link, target = _FOUND[address]
        # Nobody else can have the port while it still has its socket. The kernel's tables take far longer to read.
        if process.name in programs and os.readlink(link) == target:
            return process
    everyone = list(filter(None, map(look_up, all_pids())))
    candidates = [process for process in everyone if process.name in programs]
    if not candidates or not _HAS_PROC:
        return next((process for process in candidates if _psutil_listens(process.pid, address)), None)
    sockets = _unix_sockets(address) if isinstance(address, str) else _tcp_sockets(*address)
    # Two programs may share a port, as when `localhost` is a server on IPv4 and a tunnel on IPv6.
    holders = [_holder(inode, user, address, candidates, everyone) for inode, user in sockets.items()]
    if holders and all(holders):
        return holders[0]
    _FOUND.pop(address, None)
    return None


def _holder(inode: str, user: int, address: Address, wanted: list[Process], everyone: list[Process]) -> Process | None:
    hidden = []
    for process in wanted:
        try:
            if link := _descriptors(process.pid).get(target := f"socket:[{inode}]"):
                if not isinstance(address, str) and address[0].lower() != "localhost":
                    _FOUND[address] = process, link, target
                return process
        except PermissionError:
            hidden += [process] * (_user_of(process.pid) == user)
        except OSError:
            continue
    if not hidden:
        return None
    # Another user's descriptors are hidden. Docker's proxy names its port, and a server's account runs nothing else.
    if not isinstance(address, str) and (proxy := _docker_proxy(hidden, address[1])):
        return proxy
    names = {process.name for process in everyone if _user_of(process.pid) == user}
    return hidden[0] if names <= {hidden[0].name, "psql", "sh", "bash", "mysqld_safe"} else None


def _docker_proxy(processes: list[Process], port: int) -> Process | None:
    for process in processes:
        with suppress(OSError), open(f"/proc/{process.pid}/cmdline", "rb") as file:
            if b"\0-host-port\0%d\0" % port in file.read():
                return process
    return None


def _descriptors(pid: int) -> dict[str, str]:
    """The link for each thing that a process has open."""
    found = {}
    for link in (f"/proc/{pid}/fd/{name}" for name in os.listdir(f"/proc/{pid}/fd")):
        with suppress(FileNotFoundError):
            found[os.readlink(link)] = link
    return found


def _user_of(pid: int) -> int | None:
    with suppress(OSError), open(f"/proc/{pid}/status", "rb") as file:
        return next(int(line.split()[2]) for line in file if line.startswith(b"Uid:"))
    return None


def _tcp_sockets(host: str, port: int) -> dict[str, int]:
    """The inode and user of each socket that could answer."""
    hosts = {"127.0.0.1", "::1"} if host.lower() == "localhost" else {host.removeprefix("::ffff:")}
    hosts |= {"127.0.0.1"} if "0.0.0.0" in hosts else set()
    found = {}
    for table, family in (("tcp", socket.AF_INET), ("tcp6", socket.AF_INET6)):
        with suppress(FileNotFoundError), open(f"/proc/self/net/{table}") as file:
            # Listeners come first, and the kernel is slow to list the thousands of others.
            rows = takewhile(lambda row: row[3] in ("st", _TCP_LISTENING), map(str.split, file))
            for _, local, _, _, *rest in rows:
                if local.endswith(f":{port:04X}"):
                    words = (int(local[start : start + 8], 16) for start in range(0, len(local) - 5, 8))
                    bound = socket.inet_ntop(family, b"".join(struct.pack("=I", word) for word in words))
                    if bound.removeprefix("::ffff:") in {*hosts, "0.0.0.0", "::"}:
                        found[rest[5]] = int(rest[3])
    return found


def _unix_sockets(path: str) -> dict[str, int]:
    found = {}
    with suppress(OSError), open("/proc/self/net/unix", errors="surrogateescape") as file:
        info = os.stat(path)
        for fields in (line.rstrip("\n").split(None, 7) for line in file):
            with suppress(OSError):
                if fields[7:] and fields[3] == _UNIX_LISTENING and os.path.samestat(os.stat(fields[7]), info):
                    found[fields[6]] = info.st_uid
    return found


def _psutil_listens(pid: int, address: Address) -> bool:
    import psutil

    with suppress(psutil.Error):
        for own in psutil.Process(pid).net_connections("unix" if isinstance(address, str) else "tcp"):
            if isinstance(address, str):
                if own.laddr and os.path.realpath(str(own.laddr)) == os.path.realpath(address):
                    return True
            elif own.status == psutil.CONN_LISTEN and own.laddr and own.laddr[1] == address[1]:
                return True
    return False
