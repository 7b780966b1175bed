"""Writes an undo into PostgreSQL, in one transaction.

What is to be defined otherwise is dropped and made again, with all that depends on it. So are the triggers, rules and
foreign keys of each table that is written: nothing fires, and the server checks the keys when they return. Nothing is
dropped with CASCADE, so whatever has been overlooked stops the undo.
"""

import io
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

import psycopg2

from shellguard.resources.service import Unreachable
from shellguard.resources.sql.items import (
    COUNTER,
    DATABASE,
    TABLE,
    Item,
    Revision,
    by_given_columns,
    difference,
    quoted,
)
from shellguard.resources.sql.link import WRITE_LOCK_SECONDS, check_definitions, check_rows, is_redefined, overtaken
from shellguard.resources.sql.postgres import LARGE_OBJECTS, PostgresLink
from shellguard.resources.sql.postgres_schema import SCHEMA

_HOMES = (DATABASE, SCHEMA)
# The order in which things are made. Other kinds come before the tables, and the rows where the gap is.
# A partition is attached only once it has its own indexes, or it would be given new ones.
_ORDER = (
    *(DATABASE, SCHEMA, "extension", "", "partitioned table", TABLE, "sequence", "sequence owned by", "default"),
    *("view", "materialized view", "rows", "constraint", "check constraint", "index", "table attach", "index attach"),
    *("fk constraint", "statistics", "trigger", "rule", "policy", "row security", "event trigger", "comment", "acl"),
    *("default acl", "publication table"),
)
_GONE = ("42P01", "42704", "42883", "3F000")
# A lock that was not had in time, a deadlock, or the time limit.
_HOPELESS = ("55P03", "40P01", "57014")
# Default privileges are among these: they would add grants to whatever is made again.
_IN_THE_WAY = """WITH RECURSIVE family(oid) AS (SELECT unnest(%s::oid[])
        UNION SELECT inhparent FROM pg_inherits JOIN family ON inhrelid = family.oid)
    SELECT tableoid::bigint, oid FROM pg_trigger WHERE tgrelid IN (TABLE family)
    UNION SELECT tableoid::bigint, oid FROM pg_rewrite WHERE ev_class IN (TABLE family)
    UNION SELECT tableoid::bigint, oid FROM pg_default_acl WHERE pg_get_userbyid(defaclrole) = current_user
    UNION SELECT tableoid::bigint, oid FROM pg_constraint WHERE (contype = 'f' OR NOT convalidated)
        AND (conrelid IN (TABLE family) OR confrelid IN (TABLE family))"""
_DROP = """SELECT coalesce(
    (SELECT format('ALTER %%s DROP CONSTRAINT %%I',
            CASE contypid WHEN 0 THEN 'TABLE ' || conrelid::regclass ELSE 'DOMAIN ' || contypid::regtype END, conname)
        FROM pg_constraint WHERE tableoid = given.catalog AND oid = given.id),
    (SELECT format('ALTER TABLE ONLY %%s ALTER %%I DROP DEFAULT', adrelid::regclass, attname) FROM pg_attrdef d
        JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum
        WHERE d.tableoid = given.catalog AND d.oid = given.id),
    (SELECT format('DROP %%s %%s', replace(replace(type, 'statistics object', 'statistics'), '-', ' '), identity)
        FROM pg_identify_object(given.catalog, given.id, 0)))
    FROM (SELECT %s::oid, %s::oid) given(catalog, id)"""
# These have a row in the catalog, but no DROP. They go with what they belong to.
_PROPERTIES = ("publication table", "row security", "shell type")


def write_postgres(link: PostgresLink, steps: Mapping[str, Revision]) -> None:
    """A database is made and dropped outside of any transaction."""
    before, after = steps.get(DATABASE, Revision(None, None))
    if before and not after:
        for name, (saved, _) in steps.items():
            if saved and saved.item.kind == TABLE:
                check_rows(name, saved, link.rows(saved.item))
        _drop_database(link)
    elif link.exists:
        _Writing(link, steps, is_new=False).run()
    elif after is None:
        raise overtaken(DATABASE)
    else:
        link.ask(after.item.setup)
        try:
            link.close()
            link.connect(link.where.database)
            _Writing(link, steps, is_new=True).run()
        except (psycopg2.Error, Unreachable):
            with suppress(psycopg2.Error):
                _drop_database(link)
            raise


def _drop_database(link: PostgresLink) -> None:
    link.close()
    link.connect("template1" if link.where.database == "postgres" else "postgres")
    link.ask(f"DROP DATABASE {quoted(link.where.database)}")


class _Writing:
    def __init__(self, link: PostgresLink, steps: Mapping[str, Revision], *, is_new: bool) -> None:
        self._link, self._steps, self._entries = link, steps, link.entries()
        self._present = {name: entry.item for name, entry in self._entries.items()}
        if not is_new:
            check_definitions(steps, self._present)
        self._goal = {name: item for name, item in self._present.items() if name not in steps and not is_new}
        self._goal |= {name: after.item for name, (_, after) in steps.items() if after}
        changed = {name for name, step in steps.items() if is_redefined(step)} | (
            self._present.keys() if is_new else set()
        )
        self._changed = {name for name in changed - {LARGE_OBJECTS} if self._item(name).kind != COUNTER}

    def _item(self, name: str) -> Item:
        return self._present.get(name) or self._goal[name]

    def _place(self, name: str) -> int:
        kind = self._item(name).kind
        return _ORDER.index(kind if kind in _ORDER else "")

    def run(self) -> None:
        ask = self._link.ask
        ask(f"BEGIN; SET CONSTRAINTS ALL IMMEDIATE; SET lock_timeout = '{WRITE_LOCK_SECONDS}s'")
        if ask("SHOW is_superuser") == [("on",)]:
            # Event triggers stay quiet too.
            ask("SET session_replication_role = replica")
        edited = [name for name in self._steps if self._item(name).kind == TABLE]
        doomed = self._doomed(edited)
        rebuilt = [name for name in doomed if self._present[name].kind == TABLE]
        for name in sorted({*edited, *rebuilt} & self._present.keys() - {LARGE_OBJECTS}):
            ask(f"LOCK TABLE ONLY {self._present[name].identifier} IN EXCLUSIVE MODE")
        held = {name: self._link.rows(self._present[name]) for name in rebuilt}
        for name in held.keys() & self._steps:
            check_rows(name, self._steps[name].before, held[name])
        counts = {name: self._link.counted(item.identifier) for name, item in self._present.items() if item.value}
        self._drop(doomed)
        # Functions that check rows may count on the usual path.
        ask("RESET search_path")
        making = sorted((doomed | self._changed) & self._goal.keys(), key=lambda name: (self._place(name), name))
        early = [name for name in making if self._place(name) < _ORDER.index("rows")]
        left = self._try_all(list(map(self._making, early)), may_wait=True)
        for name in {*edited, *rebuilt}:
            self._fill(name, held.get(name), is_made=name in making)
        self._try_all([*left, *map(self._making, making[len(early) :])])
        views = [self._goal[name] for name in making if self._goal[name].kind == "materialized view"]
        self._try_all([f"REFRESH MATERIALIZED VIEW {view.identifier}" for view in views])
        self._set_counters(counts, set(making))
        ask("COMMIT")

    def _doomed(self, edited: Sequence[str]) -> set[str]:
        """What is to be dropped. A schema or the database is changed where it stands."""
        oids = [self._entries[name].oid for name in edited if name in self._entries]
        in_the_way = set(self._link.ask(_IN_THE_WAY, oids))
        doomed = {name for name, entry in self._entries.items() if entry[1:] in in_the_way}
        doomed = self._with_dependents(doomed | (self._changed & self._present.keys()))
        for name in sorted(self._changed & self._present.keys()):
            item = self._present[name]
            owners = {need for need in item.needs if self._present[need].kind not in _HOMES or need not in self._goal}
            if self._is_property(name) and not item.reset and doomed.isdisjoint(owners):
                if not owners:
                    raise Unreachable(f"the {name} cannot be taken away, so nothing was changed")
                doomed = self._with_dependents(doomed | owners)
        return doomed

    def _is_property(self, name: str) -> bool:
        return not self._entries[name].catalog or self._present[name].kind in _PROPERTIES

    def _with_dependents(self, names: set[str]) -> set[str]:
        dependents: dict[str, list[str]] = defaultdict(list)
        for name, item in self._present.items():
            for need in item.needs if item.kind != COUNTER else ():
                dependents[need] += [name] * (self._present[need].kind not in _HOMES)
        waiting, found = list(names), set(names)
        while waiting:
            new = set(dependents[waiting.pop()]) - found
            found |= new
            waiting += new
        return found

    def _drop(self, doomed: set[str]) -> None:
        statements = []
        for name in sorted(doomed, key=self._place, reverse=True):
            item, catalog, oid = self._entries[name]
            if item.reset and item.kind not in _HOMES:
                statements.append(item.reset)
            elif not self._is_property(name) and not (item.kind in _HOMES and name in self._goal):
                statements.append(self._link.ask(_DROP, catalog, oid)[0][0])
        self._try_all(statements, excused=_GONE)
        tables = {entry.oid: name for name, entry in self._entries.items() if entry.item.columns and name not in doomed}
        if lost := self._link.ask("SELECT unnest(%s::oid[]) EXCEPT SELECT oid FROM pg_class", [*filter(None, tables)]):
            raise Unreachable(f"the {tables[lost[0][0]]} would be lost, so nothing was changed")

    def _making(self, name: str) -> str:
        item = self._goal[name]
        if item.kind not in _HOMES:
            return item.sql
        return f"{self._present[name].reset if name in self._present else item.setup}; {item.sql}"

    def _try_all(self, statements: list[str], *, excused: Iterable[str] = (), may_wait: bool = False) -> list[str]:
        """The server knows what depends on what, so what it refuses is tried again once others have gone through."""
        while statements:
            refused: dict[str, psycopg2.Error] = {}
            for statement in statements:
                try:
                    self._link.ask(f"SAVEPOINT attempt; {statement}\n; RELEASE attempt")
                except psycopg2.Error as error:
                    if error.pgcode is None or error.pgcode in _HOPELESS:
                        raise
                    self._link.ask("ROLLBACK TO attempt; RELEASE attempt")
                    refused |= {} if error.pgcode in excused else {statement: error}
            if len(refused) == len(statements) and not may_wait:
                raise next(iter(refused.values()))
            if len(refused) == len(statements):
                break
            statements = list(refused)
        return statements

    def _fill(self, name: str, held: list[bytes] | None, *, is_made: bool) -> None:
        before, after = self._steps.get(name, Revision(None, None))
        if name not in self._goal and name != LARGE_OBJECTS:
            return
        if is_made:
            self._insert(self._goal[name], after.rows if after else held or ())
            return
        gone, came = difference(before.rows if before else (), after.rows if after else ())
        if gone:
            self._delete(name, gone)
        self._insert(self._item(name), came)

    def _delete(self, name: str, rows: list[bytes]) -> None:
        """By where they lie, since a table may have no key and a type no equality."""
        item, places = self._present[name], {row: list[str]() for row in rows}
        for place, _, row in (line.partition(b"\t") for line in self._link.rows(item, with_places=True)):
            if row in places:
                places[row].append(place.decode())
        try:
            chosen = [places[row].pop() for row in rows]
        except IndexError:
            raise overtaken(name) from None
        if name == LARGE_OBJECTS:
            self._link.ask("SELECT lo_unlink(unnest(%s::oid[]))", chosen)
        else:
            self._link.cursor.execute(
                f"DELETE FROM ONLY {item.identifier.replace('%', '%%')} WHERE ctid = ANY (%s::tid[])",
                ["{" + ",".join(map(quoted, chosen)) + "}"],
            )

    def _insert(self, item: Item, rows: Iterable[bytes]) -> None:
        for columns, group in by_given_columns(item, rows).items():
            if not item.identifier:
                for oid, data in (row.decode().split("\t") for row in group):
                    self._link.ask("SELECT lo_from_bytea(%s, %s)", oid, data[1:])
                continue
            names = f"({', '.join(map(quoted, columns))})" if columns else ""
            text = io.BytesIO(b"\n".join(group) + b"\n")
            self._link.cursor.copy_expert(f"COPY {item.identifier} {names} FROM STDIN", text, 1 << 16)

    def _set_counters(self, counts: Mapping[str, tuple[int, ...]], made: set[str]) -> None:
        """This comes last, because no rollback undoes it. A number that was drawn meanwhile is not given out again."""
        for name, item in self._goal.items():
            if item.kind == COUNTER and (name in self._steps or not made.isdisjoint(item.needs)):
                before = self._steps[name].before if name in self._steps else None
                value = item.value
                if name in counts and not (before and before.item.value == counts[name]):
                    value = max(value, counts[name], key=lambda numbers: tuple(map(abs, numbers)))
                self._link.ask("SELECT setval(%s, %s, %s::bool)", item.identifier, *value)
