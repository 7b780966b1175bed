"""Finds a database's server, makes sure that it is on this machine, and logs in."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager

from shellguard.analysis.logins.login import GIVEN_PASSWORD, POSTGRES, Location, Login, own_user
from shellguard.analysis.logins.projects import in_variables, known_logins
from shellguard.resources.listeners import LocalServer, ask_engine, published_place, server_at
from shellguard.resources.service import Unreachable, Visit
from shellguard.resources.sql.link import Link
from shellguard.system.ports import address_of, place_of
from shellguard.system.text import shorten

# A server may lock an account after a few wrong passwords.
_MAX_TRIES = 4
_MAX_DATABASES = 8
_NOT_LOCAL = "no such server on this machine is listening there, and a tunnel or proxy is never read"


def locate(kind: str, visit: Visit) -> list[str]:
    """For a whole server: the databases that the project names there, or else all that it has."""
    where = Location.parse(visit.address)
    where = where._replace(place=_settled_place(kind, where.place, visit))
    if where.database:
        return [str(where)]
    # A client that was given no database may use any.
    named = [] if where.user else [login for login in _logins(kind, where.place, visit) if login.database]
    if users := {login.database: login.user or own_user() for login in reversed(named)}:
        return [str(Location(user, where.place, name)) for name, user in users.items()][-_MAX_DATABASES:]
    with linked(kind, visit._replace(address=str(where))) as link:
        names, where = link.databases(), link.where
    if not 0 < len(names) <= _MAX_DATABASES:
        raise Unreachable("which of its databases is meant cannot be told; name it in DATABASE_URL")
    return [str(where._replace(database=name)) for name in names]


def _settled_place(kind: str, place: str, visit: Visit) -> str:
    """One spelling for each place. A container is known by the port that it publishes."""
    address = address_of(place)
    if isinstance(address, str):
        return os.path.realpath(address)
    if "+" in address[0]:
        return published_place(*address, visit)
    if address[0] not in ("localhost", "0.0.0.0"):
        return place
    _server(kind, place, visit)
    return place_of(("127.0.0.1" if server_at(("127.0.0.1", address[1]), visit.context.env) else "::1", address[1]))


def _server(kind: str, place: str, visit: Visit) -> LocalServer:
    server = server_at(address_of(place), visit.context.env)
    if server is None or server.kind != kind:
        raise Unreachable(_NOT_LOCAL)
    return server


def _logins(kind: str, place: str, visit: Visit) -> list[Login]:
    return [login for login in known_logins(visit.cwd, visit.context.env) if login.is_for(kind, place)]


def _attempts(kind: str, where: Location, server: LocalServer, visit: Visit) -> Iterator[tuple[str, str]]:
    """Users and passwords, the likeliest first."""
    if password := visit.context.env.get(GIVEN_PASSWORD):
        yield where.user, password
    logins = _logins(kind, where.place, visit)
    if server.container:
        template = "{{range .Config.Env}}{{println .}}{{end}}"
        lines = ask_engine(visit.context.env, server.engine, "inspect", "--format", template, server.container)
        own = in_variables(dict(line.split("=", 1) for line in lines if "=" in line))
        logins += [login.over(Login(kind, user="postgres")) for login in own if login[:2] == (kind, "localhost")]
    user = where.user or next((login.user for login in logins if login.user), own_user())
    yield from ((user, login.password) for login in logins if login.password and login.user in ("", user))
    yield user, ""
    yield from ((login.user, login.password) for login in logins if login.user)


def _link_class(kind: str) -> type[Link]:
    try:
        if kind == POSTGRES:
            from shellguard.resources.sql.postgres import PostgresLink

            return PostgresLink
        from shellguard.resources.sql.mysql import MysqlLink
    except ImportError as error:
        raise Unreachable(f"{error.name} is not installed; install shellguard with its `databases` extra") from None
    return MysqlLink


@contextmanager
def linked(kind: str, visit: Visit) -> Iterator[Link]:
    """The driver's errors leave the block as Unreachable."""
    where, engine = Location.parse(visit.address), _link_class(kind)
    server = _server(kind, where.place, visit)
    try:
        with closing(_log_in(engine, kind, where, server, visit)) as link:
            yield link
    except (engine.failure, UnicodeError) as error:
        visit.check()
        raise Unreachable(_words(error)) from None


def _log_in(engine: type[Link], kind: str, where: Location, server: LocalServer, visit: Visit) -> Link:
    refusals: dict[tuple[str, str], Exception] = {}
    for user, password in _attempts(kind, where, server, visit):
        if (user, password) not in refusals and len(refusals) < _MAX_TRIES:
            visit.check()
            try:
                return engine(visit, where._replace(user=user), password, server)
            except engine.failure as error:
                refusals[user, password] = error
    cause = _words(next(iter(refusals.values()))).rpartition("failed: ")[2]
    raise Unreachable(f"no login worked ({cause}); put one in DATABASE_URL or the client's own files")


def _words(error: Exception) -> str:
    """Later lines may quote rows."""
    return shorten(" ".join(str(error.args[-1] if error.args else error).strip().partition("\n")[0].split()), 200)
