"""Whether an address is a database server on this machine, or one in a local container. A tunnel is neither."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from typing import NamedTuple

from shellguard.analysis.logins.login import USUAL_PORTS
from shellguard.model.plan import Ref
from shellguard.resources.service import Unreachable, Visit
from shellguard.system.ports import Address, address_of, listening_at, place_of

_SERVERS = {
    "postgres": "postgres",
    "postmaster": "postgres",
    "mysqld": "mysql",
    "mariadbd": "mysql",
    "redis-server": "redis",
    "valkey-server": "redis",
}
# The programs that hold a container's published port. Linux cuts a name at 15 letters.
_PUBLISHERS = {
    **dict.fromkeys(("docker-proxy", "rootlesskit", "com.docker.backend", "com.docker.back"), "docker"),
    **dict.fromkeys(("OrbStack Helper", "vpnkit-bridge"), "docker"),
    **dict.fromkeys(("rootlessport", "conmon", "pasta", "pasta.avx2", "slirp4netns", "gvproxy"), "podman"),
}
_PROGRAMS = frozenset((*_SERVERS, *_PUBLISHERS))
_ENGINE_SECONDS = 5


class LocalServer(NamedTuple):
    # "postgres", "mysql" or "redis".
    kind: str
    # For one in a container: "docker" or "podman", the container's id, and the port that it knows itself by.
    engine: str = ""
    container: str = ""
    inner_port: int = 0


def server_at(address: Address, env: Mapping[str, str]) -> LocalServer | None:
    """The server itself is never asked."""
    if (process := listening_at(address, _PROGRAMS)) is None:
        return None
    if process.name in _SERVERS:
        return LocalServer(_SERVERS[process.name])
    return None if isinstance(address, str) else _published(_PUBLISHERS[process.name], address[1], env)


def may_be_a_server(address: Address) -> bool:
    """Also true of a container's port, whatever is behind that for now."""
    return listening_at(address, _PROGRAMS) is not None


def services_behind(address: Address, env: Mapping[str, str]) -> list[Ref]:
    """What to save when a process connects to an address. The service finds the databases that this stands for."""
    server = server_at(address, env)
    return [Ref(server.kind, place_of(address))] if server else []


def published_place(label: str, inner_port: int, visit: Visit) -> str:
    """`label` is ENGINE+CONTAINER, or ENGINE+compose+SERVICE."""
    engine, *compose, name = label.split("+")
    env, finding = visit.context.env, ("compose", "ps", "-q") if compose else ("inspect", "--format", "{{.Id}}")
    for container in ask_engine(env, engine, *finding, name, cwd=visit.cwd)[:1]:
        for line in ask_engine(env, engine, "port", container, str(inner_port)):
            address = address_of(line.replace("0.0.0.0", "127.0.0.1"))
            if (server := server_at(address, env)) and server.container == container:
                return place_of(address)
    raise Unreachable("its container does not publish that port on this machine")


def ask_engine(env: Mapping[str, str], *words: str, cwd: str | None = None) -> list[str]:
    """The lines that docker or podman prints. None at all if it fails."""
    program = shutil.which(words[0], path=env.get("PATH", os.defpath))
    try:
        done = subprocess.run(
            [program or words[0], *words[1:]],
            env={**env, "SHELLGUARD_ENABLED": "false"},
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_ENGINE_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return []
    return os.fsdecode(done.stdout).splitlines()


def _published(engine: str, port: int, env: Mapping[str, str]) -> LocalServer | None:
    """A container may be a proxy too, so what counts is the program that runs in it."""
    for line in ask_engine(env, engine, "ps", "--no-trunc", "--format", "{{.ID}} {{.Ports}}"):
        container, inner = line.partition(" ")[0], line.partition(f":{port}->")[2].partition("/")[0]
        if inner.isdecimal():
            heading, *rows = ask_engine(env, engine, "top", container) or [""]
            commands = (row.split()[len(heading.split()) - 1 :] for row in rows)
            kinds = {_SERVERS.get(os.path.basename(words[0]).rstrip(":")) for words in commands if words}
            for kind in filter(None, kinds):
                if len(kinds) == 1 or USUAL_PORTS[kind] == int(inner):
                    return LocalServer(kind, engine, container, int(inner))
    return None
