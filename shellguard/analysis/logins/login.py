"""One way into one database, and the address by which the journal knows it."""

import os
import pwd
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from shellguard.system.ports import is_loopback, place_of

POSTGRES, MYSQL = "postgres", "mysql"
USUAL_PORTS = {POSTGRES: 5432, MYSQL: 3306, "redis": 6379}
ANY_PORT = "*"
# Carries a password from the command's own words to the saving of the one database that it is for.
GIVEN_PASSWORD = "SHELLGUARD_GIVEN_PASSWORD"
_KINDS = {"postgres": POSTGRES, "postgis": POSTGRES, "pg": POSTGRES, "psql": POSTGRES}
_KINDS |= {"mysql": MYSQL, "mariadb": MYSQL, "trilogy": MYSQL}
_POSTGRES_FOLDERS = ("/var/run/postgresql", "/tmp")
_MYSQL_SOCKETS = ("/run/mysqld/mysqld.sock", "/var/lib/mysql/mysql.sock", "/tmp/mysql.sock")


class Login(NamedTuple):
    """An empty field was not given."""

    # POSTGRES or MYSQL. Any other kind cannot be saved.
    kind: str
    # A name or a number. A path is MySQL's socket, or the folder of PostgreSQL's.
    host: str = ""
    port: str = ""
    user: str = ""
    database: str = ""
    password: str = ""

    def over(self, defaults: "Login") -> "Login":
        return Login._make(own or default for own, default in zip(self, defaults, strict=True))

    @property
    def place(self) -> str | None:
        """HOST:PORT or a socket's path. None unless that is on this machine."""
        port = self.port or str(USUAL_PORTS.get(self.kind, ""))
        if self.kind not in (POSTGRES, MYSQL) or not (port.isascii() and port.isdecimal()):
            return None
        if self.host and not self.host.startswith("/"):
            return place_of((self.host, int(port))) if is_loopback(self.host) else None
        usual = _POSTGRES_FOLDERS if self.kind == POSTGRES else _MYSQL_SOCKETS
        suffix = f"/.s.PGSQL.{port}" if self.kind == POSTGRES else ""
        return next(filter(os.path.exists, (path + suffix for path in ([self.host] if self.host else usual))), None)

    def is_for(self, kind: str, place: str) -> bool:
        """Whether its password may be sent there. One with no host is for whichever the client is told to use."""
        if kind != self.kind:
            return False
        is_socket = place.startswith("/")
        port = place.rpartition("." if is_socket else ":")[2]
        if self.port == ANY_PORT:
            return self._replace(port=port).is_for(kind, place)
        if not self.host:
            return self.port in ("", port) or (is_socket and kind == MYSQL)
        if self.host.startswith("/"):
            return is_socket and os.path.realpath(self.place or "/") == os.path.realpath(place)
        if is_socket:
            # To the clients, `localhost` also means the usual socket.
            return self.host == "localhost" and self._replace(host="").place == place
        is_same_host = self.host in ("localhost", "0.0.0.0") or self.place == place
        return is_same_host and (self.port or str(USUAL_PORTS[kind])) == port


class Location(NamedTuple):
    """A database, as the address of a `Ref`. With no name, it stands for those that the server has."""

    user: str
    place: str
    database: str

    def __str__(self) -> str:
        user, database = (quote(os.fsencode(text), safe="") for text in (self.user, self.database))
        return f"{user}@{self.place}/{database}"

    @classmethod
    def parse(cls, address: str) -> "Location":
        if address.startswith("/") or "@" not in address:
            return cls("", address, "")
        user, _, rest = address.partition("@")
        place, _, database = rest.rpartition("/")
        return cls(unquote(user), place, unquote(database))


def kind_named(name: str) -> str:
    """For a scheme, adapter or engine, such as `postgresql+psycopg` or `django.db.backends.mysql`."""
    words = name.lower().replace("+", ".").replace("_", ".").split(".")
    return next((kind for word in words for start, kind in _KINDS.items() if word.startswith(start)), "other")


def from_url(url: str) -> Login | None:
    with suppress(ValueError):
        parts = urlsplit(url.strip().removeprefix("jdbc:"))
        if "://" in url and (kind := kind_named(parts.scheme)) != "other":
            extra = dict(parse_qsl(parts.query))
            host = next(filter(None, map(extra.get, ("hostaddr", "host", "unix_socket", "socket"))), "")
            named = Login(kind, host, *(extra.get(name, "") for name in ("port", "user", "dbname", "password")))
            # `hostname` would fold the case of a socket's path.
            where = parts.netloc.rpartition("@")[2].removesuffix(f":{parts.port}").strip("[]")
            fields = (where, str(parts.port or ""), parts.username, parts.path[1:], parts.password)
            return named.over(Login(kind, *(unquote(field or "") for field in fields)))
    return None


def own_user() -> str:
    with suppress(KeyError):
        return pwd.getpwuid(os.geteuid()).pw_name
    return ""
