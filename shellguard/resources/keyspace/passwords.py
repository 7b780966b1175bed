"""The users and passwords that were given for one Redis server."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from urllib.parse import parse_qs, unquote, urlsplit

from shellguard.analysis.logins.dotenv_files import dotenv_files
from shellguard.system.ports import Address, is_loopback

_SCHEMES = ("redis://", "valkey://", "unix://", "redis+unix://")
_USUAL_PORT = 6379


def logins(address: Address, env: Mapping[str, str], cwd: str) -> Iterator[tuple[str, ...]]:
    """The arguments of AUTH, the likeliest first."""
    for variables in (env, *dotenv_files(cwd, env)):
        for user, password in _given(address, variables):
            if password:
                yield (user, password) if user else (password,)


def _given(address: Address, variables: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    for value in variables.values():
        with suppress(ValueError):
            url = urlsplit(value) if value.startswith(_SCHEMES) else None
            if url and _is_same(address, url.path if "unix" in url.scheme else (url.hostname or "", url.port or 0)):
                password = unquote(url.password or "") or parse_qs(url.query).get("password", [""])[0]
                yield unquote(url.username or ""), password
    for prefix in ("REDIS", "VALKEY"):
        # The client's own variable is for whichever server it is pointed at.
        yield variables.get(f"{prefix}CLI_USER", ""), variables.get(f"{prefix}CLI_AUTH", "")
        host, port = variables.get(f"{prefix}_HOST", ""), variables.get(f"{prefix}_PORT", "")
        if _is_same(address, host if host.startswith("/") else (host, int(port) if port.isdecimal() else 0)):
            yield variables.get(f"{prefix}_USERNAME", ""), variables.get(f"{prefix}_PASSWORD", "")


def _is_same(address: Address, given: Address) -> bool:
    if isinstance(address, str) or isinstance(given, str):
        return address == given
    return is_loopback(given[0] or "localhost") and (given[1] or _USUAL_PORT) == address[1]
