"""A PostgreSQL database's definitions, as its own pg_dump writes them, one item for each of its entries."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from shellguard.resources.service import Unreachable
from shellguard.resources.sql.items import DATABASE, Item
from shellguard.resources.sql.link import READ_LOCK_SECONDS, Link
from shellguard.resources.tools import find_tool, run_tool
from shellguard.system.ports import address_of

SCHEMA = "schema"
_ENTRY = re.compile(
    r"(?m)^((?:SET default_table\w+ = .*;\n\n)*)--\n-- TOC entry (\d+) \(class (\d+) OID (\d+)\)\n"
    r"(?:-- Dependencies:(.*)\n)?-- (?:Data for )?Name: (.*); Type: ([A-Z ]+); Schema: (.*); Owner: .*\n"
    r"(?:-- .*\n)*--\n"
)
_END = re.compile(r"\n-- Completed on .*\n\n--\n-- PostgreSQL database dump complete")
_PRIVILEGE = re.compile(r"(?m)^(.*) (GRANT|REVOKE) ([A-Z, ]+ ON [A-Z ]+?) +(?:TO|FROM) (.*?)(?: WITH GRANT OPTION)?;$")
# pg_dump sets a tablespace or an access method once, for all such entries that follow.
_STORED = ("TABLE", "INDEX", "CONSTRAINT", "MATERIALIZED VIEW")


class DumpEntry(NamedTuple):
    item: Item
    # Its catalog and its row there. Zero for what is only a property of something else, such as its grants.
    catalog: int
    oid: int


def dumped_entries(link: Link, major_version: int) -> dict[str, DumpEntry]:
    names: dict[str, str] = {}
    found: dict[str, DumpEntry] = {}
    for number, name, entry in _entries(_dump(link, major_version)):
        while name in found:
            name += "'"
        names[number], found[name] = name, entry
    for name, (item, catalog, oid) in found.items():
        needs = {names.get(need, need) for need in item.needs if need in names or not need.isdecimal()}
        found[name] = DumpEntry(item._replace(needs=tuple(sorted({*needs, DATABASE} - {name}))), catalog, oid)
    return found


def _entries(script: str) -> Iterator[tuple[str, str, DumpEntry]]:
    pieces, storage = _ENTRY.split(_END.split(script)[0])[1:], dict[str, str]()
    for start in range(0, len(pieces), _ENTRY.groups + 1):
        settings, number, catalog, oid, needs, tag, kind, schema, sql = pieces[start : start + _ENTRY.groups + 1]
        storage |= re.findall(r"SET (\w+) = (.*);", settings)
        # Grants and comments on these are read from the catalog, since pg_dump leaves out those that it takes as given.
        if kind in ("ACL", "COMMENT") and tag.startswith(("SCHEMA ", "DATABASE ")):
            continue
        sql = sql.strip()
        if kind.startswith("DATABASE"):
            # psql's own commands follow.
            sql, tag = sql.partition("\n\\")[0].strip(), ""
        for setting, value in storage.items() if kind in _STORED else ():
            if value not in ("''", "heap"):
                sql = f"SET {setting} = {value};\n{sql}\nRESET {setting};"
        home = () if schema == "-" else (f"{SCHEMA} {schema}",)
        item = Item(kind.lower(), sql=sql, reset=_reset(kind, sql), needs=(*(needs or "").split(), *home))
        name = f"{item.kind} {tag if schema == '-' else f'{schema}.{tag}'}".strip()
        yield number, name, DumpEntry(item, int(catalog), int(oid))


def _reset(kind: str, sql: str) -> str:
    if kind == "COMMENT":
        return re.split(" IS E?'", sql)[0] + " IS NULL"
    if kind == "SEQUENCE" and " ADD GENERATED " in sql:
        return sql.partition(" ADD GENERATED ")[0] + " DROP IDENTITY IF EXISTS"
    opposites = {"GRANT": "{} REVOKE {} FROM {};", "REVOKE": "{} GRANT {} TO {};"}
    found = _PRIVILEGE.findall(sql) if kind == "DEFAULT ACL" else []
    return "\n".join(opposites[verb].format(start, what, who) for start, verb, what, who in reversed(found))


def _dump(link: Link, major_version: int) -> str:
    """Only an archive has the dependencies, and only pg_restore prints them."""
    visit, server, address = link.visit, link.server, address_of(link.where.place)
    host, port = address if isinstance(address, tuple) else (os.path.dirname(address), address.rpartition(".")[2])
    login = {"PGHOST": host, "PGPORT": str(port), "PGUSER": link.where.user, "PGDATABASE": link.where.database}
    login |= {"PGPASSWORD": link.password, "PGAPPNAME": "shellguard"}
    if server.container:
        # The container's own programs are sure to be new enough for its server.
        login |= {"PGHOST": "127.0.0.1", "PGPORT": str(server.inner_port)}
        start, folder = [server.engine, "exec", "-i", *(f"--env={name}" for name in login), server.container], ""
    else:
        start, folder = [], _folder_of_tools(link, major_version)
    # No variable of the caller's may lead it elsewhere.
    env = {name: value for name, value in visit.context.env.items() if not name.startswith("PG")}
    visit = visit._replace(context=visit.context._replace(env=env | login))
    waiting = f"--lock-wait-timeout={READ_LOCK_SECONDS * 1000}"
    archive = run_tool(visit, [*start, f"{folder}pg_dump", "-w", "-s", "-Fc", "-EUTF8", "--no-subscriptions", waiting])
    return run_tool(visit, [*start, f"{folder}pg_restore", "-C", "-v", "-f-"], feed=archive).decode()


def _folder_of_tools(link: Link, major_version: int) -> str:
    """Debian and Red Hat keep each version's programs apart, and those on the PATH may be older."""
    folders = (f"/usr/lib/postgresql/{major_version}/bin/", f"/usr/pgsql-{major_version}/bin/")
    if own := next((folder for folder in folders if os.path.exists(f"{folder}pg_dump")), None):
        return own
    if not find_tool("pg_dump", link.visit.context.env):
        raise Unreachable("pg_dump is not installed")
    return ""
