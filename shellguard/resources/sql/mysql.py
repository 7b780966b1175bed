"""Reads a MySQL or MariaDB database. Definitions are the server's own, and each cell is an SQL literal."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import IO, Any

import pymysql
from pymysql.cursors import SSCursor

from shellguard.analysis.logins.login import Location
from shellguard.resources.listeners import LocalServer
from shellguard.resources.service import Unreachable, Visit
from shellguard.resources.sql.company import OWN_SESSIONS
from shellguard.resources.sql.items import COUNTER, DATABASE, TABLE, Columns, Item, quoted
from shellguard.resources.sql.link import CONNECT_SECONDS, READ_LOCK_SECONDS, Link, Vitals
from shellguard.resources.tools import find_tool, run_tool
from shellguard.system.ports import address_of

MODE = "SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO,STRICT_ALL_TABLES,ALLOW_INVALID_DATES'"
_SETTINGS = f"""{MODE}, time_zone = '+00:00', lock_wait_timeout = {READ_LOCK_SECONDS}, autocommit = 1,
    sql_quote_show_create = 1, sql_select_limit = 18446744073709551615"""
_OWN_DATABASES = ("information_schema", "performance_schema", "mysql", "sys")
_UNKNOWN_DATABASE = 1049
_COUNTER = re.compile(r"(?m)^(\) ENGINE=\w+) AUTO_INCREMENT=(\d+)")
# The server's counters of statements.
_EDITS = ("Com_insert", "Com_update", "Com_delete", "Com_replace", "Com_load")
_DEFINITIONS = ("Com_truncate", "Com_create", "Com_alter", "Com_drop", "Com_rename")
_LOG_POSITIONS = ("Innodb_lsn_current", "Innodb_redo_log_current_lsn")
_NUMBERS = ("tinyint", "smallint", "mediumint", "int", "bigint", "decimal", "double", "year")
_TIMES = ("date", "datetime", "timestamp", "time")
_BYTES = re.compile("binary|blob|geom|point|linestring|polygon|vector")
_LONG = re.compile("(?:medium|long)(?:blob|text)|json|geom|line|polygon")
_MANY_ROWS = 20_000
_NULL = r"'\\N'"


def marked(name: str) -> str:
    return quoted(name, "`")


def cell_of(column: str, sort: str) -> str:
    """An expression for the column's literal, with no tab or line break in it."""
    name = marked(column)
    if sort in _NUMBERS:
        return f"IFNULL({name}, {_NULL})"
    # A float is printed with too few digits to be read back.
    if sort in ("float", "bit"):
        return f"IFNULL({name} + 0, {_NULL})"
    if sort in _TIMES:
        return f"IFNULL(CONCAT('''', {name}, ''''), {_NULL})"
    if _BYTES.search(sort):
        literal = f"CONCAT('x''', HEX({name}), '''')"
    else:
        text = f"CAST(QUOTE(CONVERT({name} USING utf8mb4)) AS BINARY)"
        literal = rf"REPLACE(REPLACE({text}, '\n', '\\n'), '\t', '\\t')"
    return f"IF({name} IS NULL, {_NULL}, {literal})"


class MysqlLink(Link):
    failure = pymysql.Error

    def __init__(self, visit: Visit, where: Location, password: str, server: LocalServer) -> None:
        super().__init__(visit, where, password, server)
        address = address_of(where.place)
        self._sorts: dict[str, dict[str, str]] = defaultdict(dict)
        self._large: set[str] = set()
        OWN_SESSIONS[self.counted_at] += 1
        self._db = pymysql.connect(
            host=None if isinstance(address, str) else address[0],
            port=0 if isinstance(address, str) else address[1],
            unix_socket=address if isinstance(address, str) else None,
            user=where.user,
            password=password.encode(errors="surrogateescape"),
            charset="utf8mb4",
            autocommit=None,
            ssl_disabled=True,
            connect_timeout=CONNECT_SECONDS,
            read_timeout=max(visit.seconds_left, 2 * READ_LOCK_SECONDS),
            init_command=_SETTINGS,
        )
        self.exists = True
        try:
            if where.database:
                self._db.select_db(where.database)
        except pymysql.Error as error:
            self.exists = False
            if error.args[0] != _UNKNOWN_DATABASE:
                self.close()
                raise

    def close(self) -> None:
        with suppress(pymysql.Error):
            self._db.close()

    def ask(self, sql: str | bytes) -> list[Any]:
        with self._db.cursor() as cursor:
            cursor.execute(sql)  # type: ignore[arg-type]
            return list(cursor.fetchall())

    def _named(self, sql: str) -> list[dict[str, Any]]:
        with self._db.cursor(pymysql.cursors.DictCursor) as cursor:
            cursor.execute(sql)
            return list(cursor.fetchall())

    def _listed(self, columns: str, view: str, schema: str = "table_schema", order: str = "1") -> list[Any]:
        return self.ask(f"SELECT {columns} FROM information_schema.{view} WHERE {schema} = DATABASE() ORDER BY {order}")

    def databases(self) -> list[str]:
        return [name for (name,) in self.ask("SHOW DATABASES") if name not in _OWN_DATABASES]

    def vitals(self) -> Vitals:
        wanted = "^(" + "|".join((*_EDITS, *_DEFINITIONS, *_LOG_POSITIONS, "Connections", "Uptime")) + ")"
        status = dict(self.ask(f"SHOW GLOBAL STATUS WHERE Variable_name RLIKE '{wanted}'"))
        edits, definitions = (
            sum(int(value) for name, value in status.items() if name.startswith(own)) for own in (_EDITS, _DEFINITIONS)
        )
        [(clock, own, unlogged)] = self.ask(
            "SELECT UNIX_TIMESTAMP(), CONNECTION_ID(), COUNT(*) FROM information_schema.tables "
            "WHERE table_schema = DATABASE() AND engine <> 'InnoDB'"
        )
        # Every write to InnoDB moves its log. Other engines tell nothing.
        position = next(filter(None, map(status.get, _LOG_POSITIONS)), None)
        stamp = f"{clock - int(status['Uptime'])} {position} {definitions}" if position and not unlogged else ""
        clients = {}
        for client in self._named("SELECT * FROM information_schema.processlist WHERE db = DATABASE()"):
            mark, idle = client.get("QUERY_ID", clock - client["TIME"]), float(client.get("TIME_MS", 1000)) / 1000
            if client["ID"] != own:
                clients[client["ID"]] = [mark, idle] if client["COMMAND"] == "Sleep" else [f"at work for {own}", 1]
        return Vitals(stamp, edits + definitions, int(status["Connections"]), clients)

    def least_size(self) -> int:
        """Rows take far less room than their pages only if most of them have been deleted."""
        return sum((size or 0) // 4 for size, rows in self._listed("data_length, table_rows", "tables") if rows)

    def items(self) -> dict[str, Item]:
        self.ask("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        self.ask("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
        return self.definitions()

    def definitions(self) -> dict[str, Item]:
        name = marked(self.where.database)
        found = {DATABASE: Item(DATABASE, name, self.ask(f"SHOW CREATE DATABASE {name}")[0][1])}
        return found | dict(self._tables()) | dict(self._programs())

    def _tables(self) -> Iterator[tuple[str, Item]]:
        self._sorts.clear()
        counted = set()
        for table, column, sort, extra in self._listed(
            "table_name, column_name, data_type, extra", "columns", order="ordinal_position"
        ):
            if not re.search("(VIRTUAL|STORED|PERSISTENT) GENERATED|ROW (START|END)", extra):
                self._sorts[marked(table)][column] = sort
            counted |= {table} if "auto_increment" in extra else set()
        uniques, references = self._keys()
        for table, sort, rows in self._listed("table_name, table_type, table_rows", "tables"):
            self._large |= {marked(table)} if (rows or 0) > _MANY_ROWS else set()
            kind = sort.lower() if sort in ("VIEW", "SEQUENCE") else TABLE
            name, identifier = f"{kind} {table}", marked(table)
            sql = self.ask(f"SHOW CREATE {kind} {identifier}")[0][1]
            item = Item(kind, identifier, _COUNTER.sub(r"\1", sql), needs=(DATABASE,))
            if kind == TABLE:
                item = item._replace(columns=tuple(self._sorts[identifier]), key=uniques[table].get("PRIMARY", ()))
                item = item._replace(uniques=tuple(sorted(uniques[table].values())), references=references[table])
            yield name, item
            if kind == "sequence" or (kind == TABLE and table in counted):
                yield f"{COUNTER} {table}", Item(COUNTER, identifier, needs=(name,), value=(self._next(item, sql),))

    def _next(self, item: Item, sql: str) -> int:
        if item.kind == TABLE:
            return int(found[2]) if (found := _COUNTER.search(sql)) else 1
        return int(self.ask(f"SELECT next_not_cached_value FROM {item.identifier}")[0][0])

    def _keys(self) -> tuple[dict[str, dict[str, Columns]], dict[str, tuple[tuple[Columns, str, Columns], ...]]]:
        uniques: dict[str, dict[str, Columns]] = defaultdict(dict)
        links: dict[tuple[str, str, str], list[tuple[str, str]]] = defaultdict(list)
        for table, name, column, is_inside, parent, its_column in self._listed(
            "table_name, constraint_name, column_name, referenced_table_schema = table_schema, referenced_table_name, "
            "referenced_column_name",
            "key_column_usage",
            order="1, 2, ordinal_position",
        ):
            if parent is None:
                uniques[table][name] = (*uniques[table].get(name, ()), column)
            elif is_inside:
                links[table, name, parent].append((column, its_column))
        references: dict[str, tuple[tuple[Columns, str, Columns], ...]] = defaultdict(tuple)
        for (table, _, parent), pairs in links.items():
            own, theirs = zip(*pairs, strict=True)
            references[table] += ((own, f"{TABLE} {parent}", theirs),)
        return uniques, references

    def _programs(self) -> Iterator[tuple[str, Item]]:
        """Each has to be made in the SQL mode that it was written in."""
        triggers = "'trigger', trigger_name, event_object_table, action_order"
        for kind, name, table, place in (
            *self._listed(triggers, "triggers", "trigger_schema"),
            *self._listed("LOWER(routine_type), routine_name, NULL, 0", "routines", "routine_schema"),
            *self._listed("'event', event_name, NULL, 0", "events", "event_schema"),
        ):
            [row] = self.ask(f"SHOW CREATE {kind} {marked(name)}")
            # The text is hidden from a user who may only call it.
            if sql := row[3 if kind == "event" else 2]:
                needs = (DATABASE, f"{TABLE} {table}") if table else (DATABASE,)
                setup = f"SET sql_mode = {self._db.escape(row[1])}"
                yield f"{kind} {name}", Item(kind, marked(name), sql, setup, needs=needs, value=(place,))

    def _selecting(self, item: Item) -> str:
        """A line that is longer than the server's max_allowed_packet comes as null."""
        cells = (cell_of(column, self._sorts[item.identifier][column]) for column in item.columns)
        line = ", '\\t', ".join(cells)
        return f"SELECT CAST(CONCAT({line}) AS BINARY) FROM {item.identifier}"

    def save_rows(self, item: Item, file: IO[bytes]) -> None:
        """For many short rows the driver is several times slower than the client, which sees them a moment later."""
        env, address = self.visit.context.env, address_of(self.where.place)
        is_many = item.identifier in self._large and not any(map(_LONG.match, self._sorts[item.identifier].values()))
        if not is_many or not (client := find_tool("mariadb", env) or find_tool("mysql", env)):
            self.copy_rows(item, file)
            return
        if isinstance(address, str):
            place = ["--protocol=socket", "--host=localhost", f"--socket={address}"]
        else:
            place = ["--protocol=tcp", f"--host={address[0]}", f"--port={address[1]}"]
        words = [client, "--no-defaults", *place, f"--user={self.where.user}", f"--database={self.where.database}"]
        words += ["--batch", "--raw", "--quick", "--binary-mode", "-N", "--default-character-set=utf8mb4"]
        script = f"{_SETTINGS}; {self._selecting(item)}".encode()
        OWN_SESSIONS[self.counted_at] += 1
        run_tool(self.visit, words, env={"MYSQL_PWD": self.password}, feed=script, into=file)

    def copy_rows(self, item: Item, file: IO[bytes]) -> None:
        cursor = self._db.cursor(SSCursor)
        cursor.execute(self._selecting(item))
        try:
            for (line,) in cursor:
                if line is None:
                    raise Unreachable(f"a row of {item.identifier} is too long for the server's max_allowed_packet")
                file.write(line + b"\n")
        except Unreachable:
            # The driver cannot let go of a query before it has fetched all the rest.
            with (
                suppress(pymysql.Error),
                closing(MysqlLink(self.visit, self.where, self.password, self.server)) as other,
            ):
                other.ask(f"KILL QUERY {self._db.thread_id():d}")  # type: ignore[no-untyped-call]
            with suppress(pymysql.Error):
                cursor.close()
            raise
