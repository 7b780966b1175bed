"""Samples the processes of an opaque command for effects that its text does not show.

Sampling sees only what lasts until the next sample, so silence proves nothing.
"""

import os
import socket
import struct
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from ipaddress import ip_address

import psutil

from shellguard.analysis import analyze, effects
from shellguard.model.plan import Effect

DATABASE_PORTS = {
    port: name
    for name, ports in {
        "PostgreSQL": (5432, 5433, 6432),
        "MySQL": (3306, 3307, 33060),
        "SQL Server": (1433,),
        "Oracle": (1521,),
        "CockroachDB": (26257,),
        "Redis": (6379, 6380),
        "Memcached": (11211,),
        "MongoDB": (27017, 27018, 27019),
        "Cassandra": (9042,),
        "Elasticsearch": (9200,),
        "Neo4j": (7687,),
        "Kafka": (9092,),
        "RabbitMQ": (5671, 5672),
        "NATS": (4222,),
    }.items()
    for port in ports
}
MAIL_PORTS = (25, 465, 587)
DOCKER_PORTS = (2375, 2376)
# By how the socket's file name starts.
DATABASE_SOCKETS = {
    ".s.PGSQL.": "PostgreSQL",
    "mysql": "MySQL",
    "mariadb": "MySQL",
    "redis": "Redis",
    "mongo": "MongoDB",
}
ENGINE_SOCKETS = ("docker.sock", "podman.sock")
INTERPRETERS = ("python", "node", "ruby", "perl", "php", "sh", "bash", "dash")
# A script that signals something is nearly always tidying up its own children.
SIGNALLERS = ("kill", "pkill", "killall", "pg_ctl")
MAX_EFFECTS = 20
MAX_JUDGED = 1000
_ALIVE_SECONDS, _FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.02, 0.1, 1.0

# A host and port, or the path of a Unix socket.
Address = tuple[str, int] | str


def connection_effect(host: str, port: int) -> Effect | None:
    """The effect that a TCP connection stands for. Most, such as a download, stand for none."""
    where = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    if port in DATABASE_PORTS:
        return Effect("database", f"connected to {DATABASE_PORTS[port]} at {where}", observed=True, destructive=True)
    if port in MAIL_PORTS:
        return Effect("network", f"connected to the mail server at {where}", observed=True)
    if port in DOCKER_PORTS:
        return Effect("container", f"connected to the container engine at {where}", observed=True)
    return None


def socket_effect(path: str) -> Effect | None:
    """The effect that a connection to a Unix socket stands for."""
    name = os.path.basename(path)
    if name in ENGINE_SOCKETS:
        return Effect("container", f"connected to the container engine at {path}", observed=True)
    server = next((server for start, server in DATABASE_SOCKETS.items() if name.startswith(start)), None)
    return Effect("database", f"connected to {server} at {path}", observed=True, destructive=True) if server else None


class Observer:
    """Watches `pid` and its descendants. One thread samples; any thread may read `effects`."""

    def __init__(self, pid: int, on_effect: Callable[[Effect], object] = lambda _: None) -> None:
        self.effects: tuple[Effect, ...] = ()
        self._pid, self._on_effect = pid, on_effect
        # The command began a moment ago, but `pid` may be a shell that is much older.
        self._started = _now() - 1
        with suppress(psutil.Error):
            self._started = max(self._started, _start_time(psutil.Process(pid)))
        self._judged: dict[tuple[str, ...], tuple[Effect, ...] | None] = {}
        # Addresses that need no second look: those that the command serves itself, and those already recorded.
        self._settled: set[Address] = set()
        self._own_ports: set[int] = set()

    def follow(self, is_running: Callable[[], bool]) -> None:
        """Sample until the command ends, ever less often."""
        pause, due = _FIRST_PAUSE_SECONDS, 0.0
        while is_running():
            if time.monotonic() >= due:
                self.sample()
                due, pause = time.monotonic() + pause, min(pause * 1.1, _LONGEST_PAUSE_SECONDS)
            time.sleep(_ALIVE_SECONDS)

    def sample(self) -> None:
        peers: list[Address] = []
        uploads: list[Effect] = []
        online = False
        for process in _family(self._pid):
            # A process may end at any moment, or belong to another user.
            with suppress(psutil.Error, OSError):
                known = self._client_effects(process.cmdline())
                for effect in known or ():
                    if effect.kind == "network":
                        uploads.append(effect)
                    # A database client counts by its connection, which tells whose server it is.
                    elif effect.kind != "database":
                        self._record(effect)
                addresses = list(self._peers(process))
                online |= any(not _is_local(address) for address in addresses)
                if known is None or any(effect.kind == "database" for effect in known):
                    peers += addresses
        # A push or a POST that stays on this machine is a test's.
        for effect in uploads if online else ():
            self._record(effect)
        for address in peers:
            self._judge_connection(address)

    def _record(self, effect: Effect) -> None:
        room = len(self.effects) < MAX_EFFECTS or all(known.kind != effect.kind for known in self.effects)
        if room and effect not in self.effects:
            self.effects += (effect,)
            self._on_effect(effect)

    def _client_effects(self, argv: Sequence[str]) -> tuple[Effect, ...] | None:
        """What a client's arguments say that it does. None for a program that they say nothing about."""
        key = tuple(argv)
        if key not in self._judged:
            if len(self._judged) >= MAX_JUDGED:
                self._judged.clear()
            self._judged[key] = _judge_client(key)
        return self._judged[key]

    def _peers(self, process: psutil.Process) -> Iterator[Address]:
        for connection in process.net_connections("all"):
            if connection.family == socket.AF_UNIX:
                if connection.laddr:
                    self._settled.add(str(connection.laddr))
                elif path := str(connection.raddr or "") or _unix_peer(process.pid, connection.fd):
                    yield path
            elif connection.status == psutil.CONN_LISTEN and connection.laddr:
                self._own_ports.add(connection.laddr.port)
            elif connection.status in (psutil.CONN_ESTABLISHED, psutil.CONN_CLOSE_WAIT) and connection.raddr:
                yield connection.raddr.ip, connection.raddr.port

    def _judge_connection(self, address: Address) -> None:
        effect = socket_effect(address) if isinstance(address, str) else connection_effect(*address)
        if effect and address not in self._settled:
            self._settled.add(address)
            if not (_is_local(address) and self._serves(address)):
                self._record(effect)

    def _serves(self, address: Address) -> bool:
        """Whether the command started the server. One that has detached is known by its age."""
        if not isinstance(address, str) and address[1] in self._own_ports:
            return True
        with suppress(psutil.Error, OSError):
            for connection in psutil.net_connections("unix" if isinstance(address, str) else "tcp"):
                if isinstance(address, str):
                    serves = str(connection.laddr) == address
                else:
                    serves = connection.status == psutil.CONN_LISTEN and connection.laddr[1:] == address[1:]
                if serves and connection.pid:
                    return _start_time(_main_process(psutil.Process(connection.pid))) >= self._started
        return False


def _main_process(server: psutil.Process) -> psutil.Process:
    """An old server may fork a young worker for each client."""
    parent = server.parent()
    return parent if parent and parent.name() == server.name() else server


def _now() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME) if hasattr(time, "CLOCK_BOOTTIME") else time.time()


def _start_time(process: psutil.Process) -> float:
    """On the clock of `_now`. Linux's wall-clock start times can be a second off."""
    return process.create_time() - (psutil.boot_time() if hasattr(time, "CLOCK_BOOTTIME") else 0)


def _family(pid: int) -> list[psutil.Process]:
    family: list[psutil.Process] = []
    if not os.path.exists(f"/proc/{pid}/task/{pid}/children"):
        with suppress(psutil.Error):
            family.append(psutil.Process(pid))
            family += family[0].children(recursive=True)
        return family
    # psutil would read every process on the machine to find the children.
    pending = [pid]
    while pending:
        member = pending.pop()
        with suppress(psutil.Error, OSError):
            family.append(psutil.Process(member))
            for task in os.listdir(f"/proc/{member}/task"):
                with suppress(OSError), open(f"/proc/{member}/task/{task}/children", "rb") as children:
                    pending += map(int, children.read().split())
    return family


def _is_local(address: Address) -> bool:
    return isinstance(address, str) or ip_address(address[0].removeprefix("::ffff:")).is_loopback


def _judge_client(argv: Sequence[str]) -> tuple[Effect, ...] | None:
    if len(argv) > 1 and os.path.basename(argv[0]).rstrip("0123456789.") in INTERPRETERS:
        argv = argv[1:]
    program = os.path.basename(argv[0]) if argv else ""
    # The client that started one of docker's plugins has been judged, and so has git or rsync above an ssh.
    if program in SIGNALLERS or program in ("ssh", "docker-buildx"):
        return ()
    if program not in ("git", "curl", "rsync") and not effects.has_rule(program):
        return None
    plan = analyze([program, *argv[1:]], cwd="", env={})
    if not plan.effects and effects.runs_project_code(program):
        return None
    return tuple(effect._replace(observed=True) for effect in plan.effects)


# From linux/sock_diag.h and linux/unix_diag.h.
NETLINK_SOCK_DIAG, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST = 4, 20, 1
UNIX_DIAG_NAME, UNIX_DIAG_PEER = 0, 2


def _unix_peer(pid: int, descriptor: int) -> str:
    """The path that a Unix socket is connected to. Linux tells it only over netlink, which psutil does not ask."""
    with suppress(OSError, AttributeError, struct.error):
        inode = os.stat(f"/proc/{pid}/fd/{descriptor}").st_ino
        with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_SOCK_DIAG) as kernel:
            kernel.settimeout(1)
            (peer,) = struct.unpack("=I", _ask_about_socket(kernel, inode, UNIX_DIAG_PEER))
            return os.fsdecode(_ask_about_socket(kernel, peer, UNIX_DIAG_NAME).rstrip(b"\0"))
    return ""


def _ask_about_socket(kernel: socket.socket, inode: int, attribute: int) -> bytes:
    anything = 0xFFFFFFFF
    request = struct.pack("=BBHIIIII", socket.AF_UNIX, 0, 0, anything, inode, 1 << attribute, anything, anything)
    kernel.send(struct.pack("=IHHII", 16 + len(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0) + request)
    reply = kernel.recv(4096)
    # The attribute that was asked for comes first, after two headers of 16 bytes.
    length, found = struct.unpack_from("=HH", reply, 32)
    answered = struct.unpack_from("=H", reply, 4) == (SOCK_DIAG_BY_FAMILY,) and found == attribute
    return reply[36 : 32 + length] if answered else b""
