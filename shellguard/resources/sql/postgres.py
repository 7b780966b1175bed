"""Reads a PostgreSQL database: definitions through pg_dump, and rows through COPY."""

import os
from collections import defaultdict
from collections.abc import Mapping
from typing import IO, Any

import psycopg2

from shellguard.analysis.logins.login import Location
from shellguard.resources.listeners import LocalServer
from shellguard.resources.service import Visit
from shellguard.resources.sql.company import OWN_SESSIONS
from shellguard.resources.sql.items import COUNTER, DATABASE, TABLE, Columns, Item, quoted
from shellguard.resources.sql.link import CONNECT_SECONDS, READ_LOCK_SECONDS, Link, Vitals
from shellguard.resources.sql.postgres_schema import SCHEMA, DumpEntry, dumped_entries
from shellguard.system.ports import address_of

# They are kept as one more table.
LARGE_OBJECTS = "large objects"
_LARGE_OBJECTS = Item(TABLE, needs=(DATABASE,), columns=("oid", "data"), key=("oid",))

# Values are written the same way whatever the user's settings, and a table is never read only in part.
_SETTINGS = """SET search_path = ''; SET datestyle = 'ISO, MDY'; SET intervalstyle = postgres; SET timezone = UTC;
    SET extra_float_digits = 3; SET bytea_output = hex; SET synchronize_seqscans = off; SET row_security = off;
    SET max_parallel_workers_per_gather = 0; SET idle_in_transaction_session_timeout = 0;
    SET standard_conforming_strings = on; SET xmloption = content; SET check_function_bodies = off"""
# Any write that ends changes the snapshot. Only a sequence moves outside of transactions.
_VITALS = """SELECT concat_ws(' ', pg_postmaster_start_time(), d.oid, current_user, txid_current_snapshot(),
        (SELECT md5(string_agg(concat(last_value), ' ')) FROM pg_sequences)),
    txid_snapshot_xmax(txid_current_snapshot()) - (SELECT count(*) FROM txid_snapshot_xip(txid_current_snapshot())),
    {sessions},
    (SELECT json_object_agg(pid, CASE WHEN state = 'idle'
            THEN json_build_array(state_change, extract(epoch FROM clock_timestamp() - state_change))
            ELSE json_build_array(clock_timestamp(), 1) END)
        FROM pg_stat_activity WHERE datid = d.oid AND usesysid IS NOT NULL AND application_name <> 'shellguard')
    FROM pg_database d WHERE datname = current_database()"""
_NAMES = """ARRAY(SELECT attname::text FROM unnest({1}) WITH ORDINALITY AS k(n, place)
    JOIN pg_attribute ON attrelid = {0} AND attnum = n ORDER BY place)"""
_RELATIONS = """SELECT c.oid, relkind, c.oid::regclass::text,
    ARRAY(SELECT attname::text FROM pg_attribute a WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
        AND coalesce(to_jsonb(a) ->> 'attgenerated', '') = '' ORDER BY attnum),
    ARRAY(SELECT inhparent::bigint FROM pg_inherits WHERE inhrelid = c.oid)
    FROM pg_class c WHERE relkind IN ('r', 'p', 'S', 'm') AND oid >= 16384"""
_UNIQUES = f"""SELECT indrelid, indisprimary, {_NAMES.format("indrelid", "(indkey::int2[])[:indnkeyatts - 1]")}
    FROM pg_index WHERE indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL AND indrelid >= 16384"""
# A key that points at a partitioned table has a row for each partition, none of which holds alone.
_REFERENCES = f"""SELECT conrelid, {_NAMES.format("conrelid", "conkey")},
    confrelid, {_NAMES.format("confrelid", "confkey")}
    FROM pg_constraint JOIN pg_class c ON c.oid = confrelid
    WHERE contype = 'f' AND convalidated AND NOT relispartition"""
_HOMES = r"""WITH homes(name, catalog, oid, target, owner, acl, comment) AS (
        SELECT 'schema ' || nspname, tableoid, oid, format('SCHEMA %I', nspname), nspowner,
            coalesce(nspacl, acldefault('n', nspowner)), obj_description(oid, 'pg_namespace')
        FROM pg_namespace n WHERE nspname NOT LIKE 'pg\_%' AND nspname <> 'information_schema' AND NOT EXISTS
            (SELECT FROM pg_depend WHERE classid = n.tableoid AND objid = n.oid AND deptype = 'e')
        UNION ALL SELECT 'database', tableoid, oid, format('DATABASE %I', datname), datdba,
            coalesce(datacl, acldefault('d', datdba)), shobj_description(oid, 'pg_database')
        FROM pg_database WHERE datname = current_database())
    SELECT name, catalog::bigint, oid, target,
        format('ALTER %s OWNER TO %s; COMMENT ON %1$s IS %3$L; ', target, owner::regrole, comment)
            || coalesce(grants, ''),
        coalesce(revokes, '')
    FROM homes, LATERAL (SELECT
            string_agg(format('GRANT %s ON %s TO %s%s;', privilege_type, target, who,
                CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END), ' ' ORDER BY who, privilege_type) AS grants,
            string_agg(DISTINCT format('REVOKE ALL ON %s FROM %s;', target, who), ' ') AS revokes
        FROM aclexplode(acl), LATERAL (SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END) w(who)
    ) rights"""


class PostgresLink(Link):
    failure = psycopg2.Error

    def __init__(self, visit: Visit, where: Location, password: str, server: LocalServer) -> None:
        super().__init__(visit, where, password, server)
        self.exists = True
        try:
            self.connect(where.database or "postgres")
        except psycopg2.OperationalError as error:
            # The refusal has no code, and its words are in the server's language.
            self.connect("template1" if where.database in ("", "postgres") else "postgres")
            self.exists = False
            if self.ask("SELECT FROM pg_database WHERE datname = %s", where.database):
                self.close()
                raise error from None

    def connect(self, database: str) -> None:
        address = address_of(self.where.place)
        host, port = address if isinstance(address, tuple) else (os.path.dirname(address), address.rpartition(".")[2])
        # All is given, so that libpq takes nothing from this process's environment or files.
        self._db = psycopg2.connect(
            host=host,
            hostaddr=host if isinstance(address, tuple) else "",
            port=port,
            user=self.where.user,
            dbname=database,
            password=self.password,
            passfile=f"{os.devnull}/none",
            options="",
            sslmode="allow",
            gssencmode="disable",
            client_encoding="UTF8",
            application_name="shellguard",
            connect_timeout=CONNECT_SECONDS,
        )
        OWN_SESSIONS[f"{self.where.place}/{database}"] += 1
        self._db.autocommit = True
        self.cursor = self._db.cursor()
        limit = max(int(self.visit.seconds_left * 1000), 1)
        self.ask(f"{_SETTINGS}; SET lock_timeout = '{READ_LOCK_SECONDS}s'; SET statement_timeout = {limit}")

    @property
    def counted_at(self) -> str:
        return f"{self.where.place}/{self.where.database}"

    def close(self) -> None:
        self._db.close()

    def ask(self, sql: str, *values: object) -> list[Any]:
        self.cursor.execute(sql, values or None)
        return self.cursor.fetchall() if self.cursor.description is not None else []

    def databases(self) -> list[str]:
        allowed = "datallowconn AND NOT datistemplate AND has_database_privilege(oid, 'CONNECT')"
        return [name for (name,) in self.ask(f"SELECT datname FROM pg_database WHERE {allowed} ORDER BY 1")]

    def vitals(self) -> Vitals:
        sessions = "pg_stat_get_db_sessions(d.oid)" if self._db.server_version >= 140000 else "NULL"
        [(stamp, writes, opened, clients)] = self.ask(_VITALS.format(sessions=sessions))
        return Vitals(stamp, writes, opened, clients or {})

    def least_size(self) -> int:
        query = """SELECT sum(greatest(reltuples, 0)::float8 * (relnatts * 2)) FROM pg_class
            WHERE relkind = 'r' AND oid >= 16384 AND pg_relation_size(oid) >= relpages::bigint * 8192"""
        return int(self.ask(query)[0][0] or 0)

    def items(self) -> dict[str, Item]:
        self.ask("BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        return {name: entry.item for name, entry in self.entries().items()}

    def entries(self) -> dict[str, DumpEntry]:
        entries = dumped_entries(self, self._db.server_version // 10000)
        OWN_SESSIONS[self.counted_at] += 1
        for name, catalog, oid, target, sql, reset in self.ask(_HOMES):
            setup = entries[name].item.sql.partition(";\n")[0] if name == DATABASE else f"CREATE {target}"
            kind, needs = (DATABASE, ()) if name == DATABASE else (SCHEMA, (DATABASE,))
            entries[name] = DumpEntry(Item(kind, target, sql, setup, reset, needs), catalog, oid)
        if properties := entries.get("database properties"):
            reset = f"ALTER {entries[DATABASE].item.identifier} RESET ALL"
            entries["database properties"] = DumpEntry(properties.item._replace(reset=reset), 0, 0)
        if self.ask("SELECT FROM pg_largeobject_metadata LIMIT 1"):
            entries[LARGE_OBJECTS] = DumpEntry(_LARGE_OBJECTS, 0, 0)
        entries |= self._with_relations(entries)
        return {
            name: entry._replace(item=entry.item._replace(needs=tuple(filter(entries.__contains__, entry.item.needs))))
            for name, entry in entries.items()
        }

    def _with_relations(self, entries: Mapping[str, DumpEntry]) -> dict[str, DumpEntry]:
        kinds = (TABLE, "sequence", "materialized view")
        names = {entry.oid: name for name, entry in entries.items() if entry.item.kind in kinds}
        keys: dict[int, Columns] = {}
        uniques = defaultdict(set)
        references: dict[int, set[tuple[Columns, str, Columns]]] = defaultdict(set)
        for oid, is_primary, columns in self.ask(_UNIQUES):
            uniques[oid].add(tuple(columns))
            keys |= {oid: tuple(columns)} if is_primary else {}
        for oid, columns, parent, its_columns in self.ask(_REFERENCES):
            references[oid] |= {(tuple(columns), names[parent], tuple(its_columns))} if parent in names else set()
        found = {}
        for oid, sort, identifier, columns, parents in (row for row in self.ask(_RELATIONS) if row[0] in names):
            entry = entries[name := names[oid]]
            needs = {*entry.item.needs, *(names[parent] for parent in parents if parent in names)}
            item = entry.item._replace(identifier=identifier, needs=tuple(sorted(needs)))
            if sort == "r":
                item = item._replace(columns=tuple(columns), key=keys.get(oid, ()), uniques=tuple(sorted(uniques[oid])))
                item = item._replace(references=tuple(sorted(references[oid])))
            elif sort == "p":
                item = item._replace(kind="partitioned table")
            elif sort == "S":
                counter = Item(COUNTER, identifier, needs=(name,), value=self.counted(identifier))
                found[name.replace("sequence", COUNTER, 1)] = DumpEntry(counter, 0, 0)
            found[name] = entry._replace(item=item)
        return found

    def counted(self, sequence: str) -> tuple[int, ...]:
        return tuple(self.ask(f"SELECT last_value, is_called::int FROM {sequence}")[0])

    def copy_rows(self, item: Item, file: IO[bytes], *, with_places: bool = False) -> None:
        """`with_places` puts a cell before each row that says where it lies."""
        columns = [*["ctid"][:with_places], *map(quoted, item.columns)]
        if not item.identifier:
            source = f"(SELECT {'oid, ' * with_places}oid, lo_get(oid) FROM pg_largeobject_metadata ORDER BY 1)"
        elif with_places or not columns:
            source = f"(SELECT {', '.join(columns)} FROM ONLY {item.identifier})"
        else:
            source = f"{item.identifier} ({', '.join(columns)})"
        self.cursor.copy_expert(f"COPY {source} TO STDOUT", file)
