"""The databases that a project's own files name. None of the project's code is run."""

import ast
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from shellguard.analysis.logins.clients import client_logins, sections
from shellguard.analysis.logins.dotenv_files import dotenv_files, project_folders, read_small
from shellguard.analysis.logins.login import MYSQL, POSTGRES, Login, from_url, kind_named

Variables = Mapping[str, str]
# A setting that is worked out by code. No host, port or database is called this.
UNKNOWN = "\0"
_GROUPS = {"DB": "", "DATABASE": "", "POSTGRES": POSTGRES, "MYSQL": MYSQL, "MARIADB": MYSQL}
_FIELDS = (("HOST",), ("PORT",), ("USERNAME", "USER"), ("DATABASE", "NAME", "DB"), ("PASSWORD", "PASS"))
_URLS = ("DATABASE_URL", "DB_URL", "SQLALCHEMY_DATABASE_URI")
_RUBY_VARIABLE = re.compile(r"""ENV(?:\[|\.fetch\()["'](\w+)["'](?:[\])] *(?:\{|\|\|)|,)? *["']?([^"'})\]\s]*)""")


def in_variables(variables: Variables) -> Iterator[Login]:
    """Any URL of a database, and groups such as DB_HOST, DB_USER and DB_PASSWORD."""
    yield from filter(None, (from_url(value) for value in variables.values() if "://" in value[:40]))
    for prefix, kind in _GROUPS.items():
        for each in [kind] if kind else (POSTGRES, MYSQL):
            if (login := _group(variables, prefix, each)) and login.kind == each:
                yield login
            if password := variables.get(f"{prefix}_ROOT_PASSWORD"):
                yield (login or Login(each, "localhost"))._replace(user="root", password=password)


def _group(variables: Variables, prefix: str, kind: str) -> Login | None:
    fields = [next(filter(None, (variables.get(f"{prefix}_{name}") for name in names)), "") for names in _FIELDS]
    engine = variables.get(f"{prefix}_CONNECTION") or variables.get(f"{prefix}_ENGINE") or kind
    return Login(kind_named(engine), *fields).over(Login("", "localhost")) if any(fields[2:]) else None


def usual(_: str, variables: Variables) -> list[Login]:
    """What most tools go by."""
    if urls := [variables[name] for name in _URLS if variables.get(name)]:
        return [_from_any_url(url) for url in urls]
    return list(filter(None, [_group(variables, "DB", "")]))


def _from_any_url(url: str) -> Login:
    return from_url(url) or Login("other")


def prisma(folder: str, variables: Variables) -> list[Login]:
    schema = read_small(f"{folder}/prisma/schema.prisma") or read_small(f"{folder}/schema.prisma")
    found = re.findall(r'(?m)^[ \t]*+(?:url|directUrl)\s*+=\s*+(env\()?"([^"\n]*+)"', schema)
    return [_from_any_url(variables.get(text, "") if is_name else text) for is_name, text in found]


def alembic(folder: str, variables: Variables) -> list[Login]:
    """Its `env.py` often puts a variable in place of the setting, so both count."""
    url = sections(read_small(f"{folder}/alembic.ini")).get("alembic", {}).get("sqlalchemy.url", "")
    own = from_url(url.replace("%%", "%"))
    return [own, *usual(folder, variables)] if own else []


def supabase(folder: str, _: Variables) -> list[Login]:
    import tomllib

    with suppress(ValueError, LookupError, TypeError):
        port = tomllib.loads(read_small(f"{folder}/supabase/config.toml"))["db"]["port"]
        # The local stack always has this login.
        return [Login(POSTGRES, "127.0.0.1", str(port), "postgres", "postgres", "postgres")]
    return []


def rails(folder: str, variables: Variables) -> list[Login]:
    if not (text := read_small(f"{folder}/config/database.yml")):
        return []
    import yaml

    def filled(tag: re.Match[str]) -> str:
        found = _RUBY_VARIABLE.search(tag[0])
        return variables.get(found[1], found[2]) if found else "unknown.invalid"

    with suppress(yaml.YAMLError, LookupError, TypeError, AttributeError, ValueError, RecursionError):
        stages, stage = yaml.safe_load(re.sub(r"<%[^%\n]*+%>", filled, text)), variables.get("RAILS_ENV")
        # In development, tasks such as db:drop take the test database too.
        chosen = [stages[stage]] if stage else [stages["development"], stages.get("test")]
        each = [db for one in filter(None, chosen) for db in ([one] if "adapter" in one else one.values())]
        first, *others = map(_rails_login, each)
        return [_from_any_url(url).over(first) if (url := variables.get("DATABASE_URL")) else first, *others]
    return []


def _rails_login(settings: Mapping[str, Any]) -> Login:
    fields = (str(settings.get(name) or "") for name in ("host", "port", "username", "database", "password"))
    login = Login(kind_named(settings.get("adapter", "")), *fields).over(Login("", str(settings.get("socket") or "")))
    return _from_any_url(settings["url"]).over(login) if settings.get("url") else login


def django(folder: str, variables: Variables) -> list[Login]:
    named = re.search(r"""DJANGO_SETTINGS_MODULE["'], *["']([\w.]+)""", read_small(f"{folder}/manage.py"))
    if not (module := variables.get("DJANGO_SETTINGS_MODULE") or (named and named[1])):
        return []
    text = read_small(f"{folder}/{module.replace('.', '/')}.py")
    settings: dict[str, Any] = {}
    with suppress(SyntaxError, ValueError, LookupError, TypeError, AttributeError, RecursionError, MemoryError):
        for statement in ast.parse(text).body if "DATABASES" in text else ():
            match statement:
                case ast.Assign([ast.Name(name)], value):
                    settings[name] = _evaluated(value, settings, variables)
        own = settings["DATABASES"]["default"]
        fields = (str(own.get(name) or "") for name in ("HOST", "PORT", "USER", "NAME", "PASSWORD"))
        # Later code may put another database in its place.
        is_revised = re.search(r"(?m)^[^#\n]*?(?:DATABASES|import \*)", text.partition("\nDATABASES")[2])
        return [Login(kind_named(own["ENGINE"]), *fields), *([Login("other")] if is_revised else [])]
    return []


def _evaluated(node: ast.expr, settings: Mapping[str, Any], variables: Variables) -> Any:
    """Literals, earlier settings, and calls that look up a variable."""
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name):
            return settings.get(name, UNKNOWN)
        case ast.Dict(keys, values):
            pairs = zip(keys, values, strict=True)
            return {key.value: _evaluated(v, settings, variables) for key, v in pairs if isinstance(key, ast.Constant)}
        case ast.Subscript(source, ast.Constant(str(name))) if "environ" in ast.unparse(source):
            return variables.get(name, UNKNOWN)
        case ast.Call(function, [ast.Constant(str(name)), *rest], keywords) if re.search(
            "env|^config$", ast.unparse(function)
        ):
            defaults = [*rest, *(keyword.value for keyword in keywords if keyword.arg == "default")]
            return variables.get(name, _evaluated(defaults[0], settings, variables) if defaults else "")
    return UNKNOWN


Reader = Callable[[str, Variables], list[Login]]


def merged_variables(cwd: str, env: Variables) -> dict[str, str]:
    """As a tool sees them once it has loaded the project's `.env`."""
    files = list(dotenv_files(cwd, env, for_tests=False))
    return {name: value for variables in (*reversed(files), env) for name, value in variables.items()}


def known_logins(cwd: str, env: Variables) -> list[Login]:
    """Every login that is to be found. Sources are not mixed, so a password stays with its own host."""
    files = list(dotenv_files(cwd, env))
    found = [*in_variables(env), *client_logins(env)]
    for own in files:
        # A file for tests may name only another database.
        is_partial = not any(name.endswith(("_HOST", "_PORT")) for name in own)
        found += in_variables({**files[0], **own} if is_partial else own)
        found += [login for login in client_logins({**own, "HOME": os.devnull}) if login.password]
    variables = merged_variables(cwd, env)
    for folder in project_folders(cwd):
        found += [login for read in (django, rails, prisma, alembic, supabase) for login in read(folder, variables)]
    return list(dict.fromkeys(found))
