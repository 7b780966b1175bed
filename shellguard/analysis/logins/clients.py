"""What the clients of PostgreSQL and MySQL take from the environment and from their own files."""

import configparser
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from shellguard.analysis.logins.dotenv_files import read_small
from shellguard.analysis.logins.login import ANY_PORT, MYSQL, POSTGRES, Login
from shellguard.system.paths import user_home

_MYSQL_GROUPS = ("client", "client-server", "client-mariadb", "mysql", "mariadb-client")
_PGPASS_LINE = re.compile(r"((?:[^:\\]|\\.)*+):" * 4 + "(.*)")


def sections(text: str) -> dict[str, dict[str, str]]:
    """An INI file, as far as it can be read."""
    parser = configparser.RawConfigParser(allow_no_value=True, strict=False, comment_prefixes=("#", ";", "!"))
    with suppress(configparser.Error):
        parser.read_string("\n".join(map(str.strip, text.splitlines())))
    return {name: {key: str(value or "") for key, value in parser[name].items()} for name in parser.sections()}


def from_keywords(given: Mapping[str, str], env: Mapping[str, str]) -> Login:
    """libpq's keywords, over those of the service that they name."""
    if service := given.get("service"):
        path = env.get("PGSERVICEFILE") or f"{user_home(env)}/.pg_service.conf"
        # One that is not found may be anywhere.
        given = {**sections(read_small(path)).get(service, {"host": "?"}), **given}
    host = given.get("hostaddr") or given.get("host", "")
    return Login(POSTGRES, host, *(given.get(name, "") for name in ("port", "user", "dbname", "password")))


def postgres_defaults(env: Mapping[str, str]) -> Login:
    names = ("PGPORT", "PGUSER", "PGDATABASE", "PGPASSWORD")
    own = Login(POSTGRES, env.get("PGHOSTADDR") or env.get("PGHOST", ""), *(env.get(name, "") for name in names))
    return from_keywords({"service": env.get("PGSERVICE", "")}, env).over(own)


def pgpass(env: Mapping[str, str]) -> Iterator[Login]:
    for line in read_small(env.get("PGPASSFILE") or f"{user_home(env)}/.pgpass").splitlines():
        if (found := _PGPASS_LINE.fullmatch(line)) and not line.startswith("#"):
            host, port, _, user, password = ("" if f == "*" else re.sub(r"\\(.)", r"\1", f) for f in found.groups())
            yield Login(POSTGRES, host, port or ANY_PORT, user, "", password)


def usual_option_files(env: Mapping[str, str]) -> list[str]:
    return ["/etc/my.cnf", "/etc/mysql/my.cnf", f"{user_home(env)}/.my.cnf"]


def mysql_options(env: Mapping[str, str], files: Iterable[str]) -> dict[str, str]:
    names = {"host": "MYSQL_HOST", "port": "MYSQL_TCP_PORT", "socket": "MYSQL_UNIX_PORT", "password": "MYSQL_PWD"}
    options = {option: env[name] for option, name in names.items() if name in env}
    for group, own in (pair for path in files for pair in sections(read_small(path)).items()):
        if group.lower() in _MYSQL_GROUPS:
            options |= {name: _unquoted(value) for name, value in own.items()}
    return options


def _unquoted(value: str) -> str:
    return value[1:].rpartition(value[0])[0] if value.startswith(("'", '"')) else value.partition("#")[0].strip()


def from_mysql_options(options: Mapping[str, str]) -> Login:
    host = options.get("host") or "localhost"
    if host == "localhost" and options.get("protocol", "").lower() != "tcp":
        host = options.get("socket", "")
    return Login(MYSQL, host, *(options.get(name, "") for name in ("port", "user", "database", "password")))


def client_logins(env: Mapping[str, str]) -> Iterator[Login]:
    yield postgres_defaults(env)
    yield from pgpass(env)
    for options in (mysql_options(env, usual_option_files(env)), mysql_options(env, ())):
        # A socket is only where the client goes when it is given no host.
        yield from_mysql_options(options)._replace(host=options.get("host", ""))
        yield from_mysql_options(options)
