"""Which databases a command means. One that cannot be told, or is on another machine, has no `Ref`."""

import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress

from shellguard.analysis.call import Call, Unknown, could_be_flag
from shellguard.analysis.logins import clients, projects
from shellguard.analysis.logins.login import (
    GIVEN_PASSWORD,
    MYSQL,
    POSTGRES,
    USUAL_PORTS,
    Location,
    Login,
    from_url,
    own_user,
)
from shellguard.analysis.options import GivenOptions, read_options
from shellguard.model.plan import Ref
from shellguard.system.ports import is_loopback

ELSEWHERE = Login("other")
_MAX_DATABASES = 8
_CONNECTING = "-h|--host= -p|--port= -U|--username= --maintenance-db="
# The other options that take a value.
_POSTGRES_TOOLS = {
    "psql": """-d|--dbname= -c|--command= -f|--file= -o|--output= -L|--log-file= -v|--set|--variable= -P|--pset=
        -F|--field-separator= -R= -T=""",
    "dropdb": "",
    "createdb": "-O|--owner= -T|--template= -E|--encoding= -D|--tablespace= -l|--locale= -S|--strategy=",
    "pg_restore": "-d|--dbname= -C|--create -f|--file= -F= -t|--table= -n|--schema= -N= -j|--jobs= -L= --role=",
}
_MYSQL_TOOLS = ("mysql", "mariadb", "mysqladmin", "mariadb-admin", "mysqlimport", "mariadb-import")
_MYSQL_SETTINGS = "-h|--host= -P|--port= -u|--user= -p|--password=? -S|--socket= --protocol= -D|--database="
_MYSQL_OTHERS = """-e|--execute= --tee= --init-command= --login-path= --defaults-file= --defaults-extra-file=
    --defaults-group-suffix= --default-character-set="""
_FRAMEWORKS: dict[str, projects.Reader] = {
    "prisma": projects.prisma,
    "alembic": projects.alembic,
    "supabase": projects.supabase,
    **dict.fromkeys(("manage.py", "django", "django-admin", "django-admin.py"), projects.django),
    **dict.fromkeys(("rails", "rake"), projects.rails),
    **dict.fromkeys(("artisan", "flask", "dbmate", "diesel", "sqlx", "drizzle-kit", "node-pg-migrate"), projects.usual),
}
# With one of these, a framework goes by other settings than its usual ones.
_REDIRECTING = "--database --database-url --db-url --url -u --linked --config --schema --env --environment -e --workdir"
_REDIRECTING_ALEMBIC = "-c --config -n --name -x"
_NAME = r'("(?:[^"]|"")++"|`(?:[^`]|``)++`|[\w$]++)'
_START = r"(?im)(?:^|;)[ \t]*+"
_WHOLE = r"(?:drop|create)\s++{}\s++(?:if\s++(?:not\s++)?exists\s++)?" + _NAME + r"[^;]*+"
_ON_DATABASE = {POSTGRES: _START + _WHOLE.format("database"), MYSQL: _START + _WHOLE.format("(?:database|schema)")}
_NAMING = {
    POSTGRES: r"\\c(?:onnect)?[ \t]++" + _NAME,
    MYSQL: _START + rf"use\s++{_NAME}|\b(?:from|into|update|table|truncate|exists|view)\s++{_NAME}\.",
}
# What changes the server, and so shows in no database. A second word after `\c` may lead to another host.
_ON_SERVER = r"(?:drop|alter|create|rename)\s++(?:role|user|group|system|tablespace|subscription|server)\b"
_BEYOND = {
    POSTGRES: _START
    + _ON_SERVER
    + r"|\\c(?:onnect)?[ \t]++\S*(?:[=:]|[ \t]++\w)|\balter\s++database\s++\S++\s++rename|dblink",
    MYSQL: _START + rf"(?:{_ON_SERVER}|grant\b|revoke\b|set\s++(?:global|persist|password)|purge\b|reset\b)",
}


def databases_meant(call: Call, sql: str) -> Iterator[tuple[Ref | None, dict[str, str]]]:
    """Each with the password that the command has for it."""
    logins = list(dict.fromkeys(_logins(call, sql))) or [ELSEWHERE]
    for login in [*logins[:_MAX_DATABASES], *[ELSEWHERE][: len(logins) > _MAX_DATABASES]]:
        is_known = not any(isinstance(field, Unknown) or projects.UNKNOWN in field for field in login[:-1])
        place = _place(call, login) if is_known else None
        ref = Ref(login.kind, str(Location(login.user, place, login.database))) if place else None
        yield ref, {GIVEN_PASSWORD: login.password} if login.password else {}


def _place(call: Call, login: Login) -> str | None:
    if not call.findings.container or login.kind not in USUAL_PORTS:
        return login.place
    is_inside = not login.host or login.host.startswith("/") or is_loopback(login.host)
    return f"{call.findings.container}:{login.port or USUAL_PORTS[login.kind]}" if is_inside else None


def _logins(call: Call, sql: str) -> list[Login]:
    # Another user has other files, and another name to log in with.
    if call.findings.privileged or (call.findings.remote and not call.findings.container):
        return []
    if call.program in _POSTGRES_TOOLS:
        return _with_those_named(_postgres(call), sql)
    if call.program in _MYSQL_TOOLS:
        return _with_those_named(_mysql(call), sql)
    if call.program in _FRAMEWORKS and call.cwd:
        return _framework(call, call.cwd)
    return []


def _is_unclear(options: GivenOptions) -> bool:
    return any(map(could_be_flag, options.strange)) or any(isinstance(word, Unknown) for word in options.operands)


def _user(call: Call) -> str:
    return call.env.get("USER", "root") if call.findings.container else own_user()


def _postgres(call: Call) -> Login:
    options = read_options(call, f"{_CONNECTING} {_POSTGRES_TOOLS[call.program]}", lenient=True)
    if _is_unclear(options) or (call.program == "pg_restore" and options.has("-C")):
        return ELSEWHERE
    name, user, *_ = (*options.values("-d")[-1:], *(options.operands if call.program != "pg_restore" else []), "", "")
    login = Login(POSTGRES, options.value("-h") or "", options.value("-p") or "", options.value("-U") or "")
    if call.program.endswith("db"):
        login = _connection(options.value("--maintenance-db") or "", call.env).over(login)._replace(database=name)
    else:
        login = _connection(name, call.env).over(login).over(Login(POSTGRES, user=user))
    login = login.over(clients.postgres_defaults(call.env)).over(Login(POSTGRES, user=_user(call)))
    return login.over(Login(POSTGRES, database=login.user))


def _connection(text: str, env: Mapping[str, str]) -> Login:
    """libpq takes a URL or keywords wherever it takes a database's name."""
    if isinstance(text, Unknown) or "://" in text:
        return (not isinstance(text, Unknown) and from_url(text)) or ELSEWHERE
    if "=" not in text:
        return Login(POSTGRES, database=text)
    with suppress(ValueError):
        words = shlex.split("=".join(map(str.strip, text.split("="))))
        return clients.from_keywords(dict(word.split("=", 1) for word in words), env)
    return ELSEWHERE


def _mysql(call: Call) -> Login:
    options = read_options(call, f"{_MYSQL_SETTINGS} {_MYSQL_OTHERS}", lenient=True)
    if _is_unclear(options) or options.has("--login-path", "--defaults-group-suffix"):
        return ELSEWHERE
    is_usual = not options.has("--no-defaults", "--defaults-file") and not call.findings.remote
    files = clients.usual_option_files(call.env) if is_usual else []
    own = [call.path(word) or "" for word in options.values("--defaults-file", "--defaults-extra-file")]
    if not all(own):
        return ELSEWHERE
    settings = clients.mysql_options(call.env, [*files[:-1], *own, *files[-1:]])
    for name in ("host", "port", "user", "password", "socket", "protocol", "database"):
        settings |= {name: value} if (value := options.value(f"--{name}")) else {}
    # MariaDB's client takes a port on the command line to mean TCP.
    if options.has("-P") and not options.has("-S"):
        settings.setdefault("protocol", "tcp")
    names = options.operands
    if call.program.endswith("admin"):
        if len(names) != 2 or names[0] not in ("drop", "create"):
            return ELSEWHERE
        names = names[1:]
    login = clients.from_mysql_options(settings).over(Login(MYSQL, user=_user(call)))
    return login._replace(database=names[0]) if names else login


def _with_those_named(login: Login, sql: str) -> list[Login]:
    """The database that it connects to, and those that its SQL names."""
    if login.kind not in _NAMING:
        return []
    rest = re.sub(_ON_DATABASE[login.kind], ";", sql)
    whole = [_plain(name, folds=login.kind == POSTGRES) for name in re.findall(_ON_DATABASE[login.kind], sql)]
    others = [_plain(found[found.lastindex or 0]) for found in re.finditer(_NAMING[login.kind], rest)]
    names = [*whole, *others]
    if not names or (login.database and rest.strip("; \t\r\n")):
        names.append(login.database)
    beyond = [ELSEWHERE] if re.search(_BEYOND[login.kind], sql) else []
    return [*(login._replace(database=name) for name in names if name != "information_schema"), *beyond]


def _plain(name: str, *, folds: bool = False) -> str:
    if name[0] in '"`':
        return name[1:-1].replace(name[0] * 2, name[0])
    return name.lower() if folds else name


def _framework(call: Call, cwd: str) -> list[Login]:
    is_hosted = call.program == "supabase" and "push" in call.args and "--local" not in call.args
    redirecting = (_REDIRECTING_ALEMBIC if call.program == "alembic" else _REDIRECTING).split()
    if is_hosted or any(word.partition("=")[0] in redirecting for word in call.args):
        return []
    variables = _variables(call, cwd)
    folder = call.path(call.argv[0].removesuffix("manage.py") or ".") if call.program == "manage.py" else cwd
    logins = _FRAMEWORKS[call.program](folder or cwd, variables)
    if not logins and call.program != "supabase":
        logins = projects.usual(cwd, variables)
    defaults = clients.postgres_defaults(variables).over(Login(POSTGRES, user=own_user()))
    logins = [login.over(defaults) if login.kind == POSTGRES else login for login in logins]
    return [login if login.database else ELSEWHERE for login in logins]


def _variables(call: Call, cwd: str) -> dict[str, str]:
    # rake takes variables among its tasks.
    given = dict(word.split("=", 1) for word in call.args if re.match("[A-Z_]+=", word))
    if module := read_options(call, "--settings=", lenient=True).value("--settings"):
        given["DJANGO_SETTINGS_MODULE"] = module
    env = {name: projects.UNKNOWN if isinstance(value, Unknown) else value for name, value in call.env.items()}
    return projects.merged_variables(cwd, env | given)
