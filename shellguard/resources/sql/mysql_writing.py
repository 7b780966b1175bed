"""Writes an undo into MySQL or MariaDB. All rows go in one transaction, but no definition can be part of one.

So a failure is taken back statement by statement, and a note says what is dropped for the while, in case we die.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

import pymysql

from shellguard.errors import MissingCopy
from shellguard.resources.service import Unreachable
from shellguard.resources.sql.items import (
    COUNTER,
    DATABASE,
    NULL,
    TABLE,
    UNSET,
    Edition,
    Item,
    Revision,
    difference,
    picker,
)
from shellguard.resources.sql.link import WRITE_LOCK_SECONDS, check_definitions, check_rows, is_redefined, overtaken
from shellguard.resources.sql.mysql import MODE, MysqlLink, marked
from shellguard.resources.sql.notes import UNFINISHED, drop_note, write_note

_STATEMENT_BYTES = 1 << 19
_LITERALS = {NULL: b"NULL", UNSET: b"DEFAULT"}
_DEFINER = re.compile(r"CREATE (?:ALGORITHM=\w+ )?DEFINER=`(.*?)`@`(.*?)`")
_MAY_IMPERSONATE = re.compile(r"GRANT .*(?:ALL PRIVILEGES|SUPER|SET USER|SET_USER_ID|SET_ANY_DEFINER).* ON \*\.\*")
_FAILURES = (pymysql.Error, Unreachable, MissingCopy)


def write_mysql(link: MysqlLink, steps: Mapping[str, Revision]) -> None:
    link.ask(f"SET foreign_key_checks = 0, lock_wait_timeout = {WRITE_LOCK_SECONDS}")
    link.ask(f"SET innodb_lock_wait_timeout = {WRITE_LOCK_SECONDS}")
    present = link.definitions() if link.exists else {}
    check_definitions(steps, present)
    # A trigger cannot be switched off, so it is away while its table is written.
    triggers = {
        name: Revision(Edition.of(item), Edition.of(item))
        for name, item in present.items()
        if item.kind == "trigger" and name not in steps and item.needs[-1] in steps
    }
    writing = _Writing(link, {**steps, **triggers}, present)
    writing.check()
    write_note(link.visit, UNFINISHED, {name: item.heading.decode() for name, item in writing.making.items()})
    try:
        writing.run()
    except _FAILURES:
        writing.take_back()
        drop_note(link.visit, UNFINISHED)
        raise
    drop_note(link.visit, UNFINISHED)


class _Writing:
    def __init__(self, link: MysqlLink, steps: Mapping[str, Revision], present: Mapping[str, Item]) -> None:
        self._link, self._steps, self._present = link, steps, present
        kinds = {name: edition.item.kind for name, step in steps.items() for edition in step if edition}
        self._counters = [name for name in steps if kinds[name] == COUNTER]
        self._edited = [name for name in steps if kinds[name] == TABLE and not is_redefined(steps[name])]
        defined = [name for name in steps if name not in self._counters and name not in self._edited]
        self._dropping = {name: before.item for name in defined if (before := steps[name].before)}
        self.making = {name: after.item for name in defined if (after := steps[name].after)}
        self._dropped: dict[str, Item] = {}
        self._made: dict[str, Item] = {}
        self._is_committed = False

    def check(self) -> None:
        """Nothing is dropped that has not been saved, or that this user could not make again."""
        for name, item in self._dropping.items():
            if item.kind == TABLE:
                check_rows(name, self._steps[name].before, self._link.rows(item))
        [(user,)] = self._link.ask("SELECT CURRENT_USER()")
        if not any(_MAY_IMPERSONATE.match(grant) for (grant,) in self._link.ask("SHOW GRANTS")):
            for name, item in self.making.items():
                if (found := _DEFINER.match(item.sql)) and "@".join(found.groups()) != user:
                    raise Unreachable(f"the {name} has to be made again, which only {found[1]} or an administrator may")

    def run(self) -> None:
        ask = self._link.ask
        if DATABASE in self._dropping and DATABASE not in self.making:
            ask(f"DROP DATABASE {self._dropping[DATABASE].identifier}")
            return
        self._bring_database()
        # These go only once their tables are locked, so that no other client's write misses them.
        later_triggers = {name for name, item in self._dropping.items() if set(item.needs) & set(self._edited)}
        self._drop(name for name in self._dropping if name not in later_triggers and name != DATABASE)
        self._make_all(name for name, item in self.making.items() if item.kind not in (DATABASE, "trigger"))
        filled = [name for name, item in self.making.items() if item.kind == TABLE]
        owners = (item.needs[-1] for item in self.making.values() if item.kind == "trigger")
        tables = {**self._present, **self.making}
        ask("SET autocommit = 0")
        if locks := ", ".join(f"{tables[name].identifier} WRITE" for name in {*self._edited, *filled, *owners}):
            ask(f"LOCK TABLES {locks}")
        self._drop(later_triggers)
        for name in (*self._edited, *filled):
            self._write_rows(name, *self._steps[name], is_empty=name in filled)
        ask("COMMIT")
        self._is_committed = True
        self._make_all(name for name, item in self.making.items() if item.kind == "trigger")
        ask("UNLOCK TABLES")
        self._set_counters()

    def _bring_database(self) -> None:
        if (item := self.making.get(DATABASE)) is None:
            return
        self._link.ask(item.sql.replace("CREATE", "ALTER", 1) if self._link.exists else item.sql)
        self._link.ask(f"USE {item.identifier}")
        self._made |= {} if self._link.exists else {DATABASE: item}

    def _drop(self, names: Iterable[str]) -> None:
        for name in sorted(names, key=lambda name: self._dropping[name].kind == TABLE):
            item = self._dropping[name]
            self._link.ask(f"DROP {item.kind} {item.identifier}")
            self._dropped[name] = item

    def _make_all(self, names: Iterable[str]) -> None:
        for name in self._make({name: self.making[name] for name in names}):
            self._made[name] = self.making[name]

    def _make(self, items: Mapping[str, Item]) -> Iterator[str]:
        """A view may need another, so what is refused is tried again once others have gone through."""
        waiting = sorted(items, key=lambda name: (items[name].kind == "view", items[name].value))
        while waiting:
            refused = {}
            for name in waiting:
                try:
                    self._link.ask(items[name].setup or "SET sql_mode = ''")
                    self._link.ask(items[name].sql)
                    yield name
                except pymysql.Error as error:
                    refused[name] = error
            if len(refused) == len(waiting):
                raise refused[waiting[0]]
            waiting = list(refused)
        self._link.ask(MODE)

    def _write_rows(self, name: str, before: Edition | None, after: Edition | None, *, is_empty: bool) -> None:
        assert after is not None
        item, came = after.item, after.rows
        if before and not is_empty:
            gone, came = difference(before.rows, after.rows)
            missing, rest = difference(gone, self._link.rows(item)) if gone else ([], [])
            if missing:
                raise overtaken(name)
            if gone and not item.key:
                # With no key, a row cannot be named.
                self._link.ask(f"DELETE FROM {item.identifier}")
                came = [*rest, *came]
            elif gone:
                key = ", ".join(map(marked, item.key))
                self._send(f"DELETE FROM {item.identifier} WHERE ({key}) IN (", map(picker(item, item.key), gone), b")")
        self._insert(item, came)

    def _insert(self, item: Item, rows: Sequence[bytes]) -> None:
        self._send(f"INSERT INTO {item.identifier} ({', '.join(map(marked, item.columns))}) VALUES ", rows)

    def _send(self, start: str, rows: Iterable[bytes], end: bytes = b"") -> None:
        batch, size = [], 0
        for row in rows:
            batch.append(b"(%b)" % b",".join([_LITERALS.get(cell, cell) for cell in row.split(b"\t")]))
            if (size := size + len(row)) > _STATEMENT_BYTES:
                self._link.ask(start.encode() + b",".join(batch) + end)
                batch, size = [], 0
        if batch:
            self._link.ask(start.encode() + b",".join(batch) + end)

    def _set_counters(self) -> None:
        """The rows are back by now. The server itself never counts from below the highest of them."""
        goals = {name: item for name, item in self._present.items() if item.kind == COUNTER and name not in self._steps}
        goals = {name: item for name, item in goals.items() if item.needs[0] in self.making}
        goals |= {name: after.item for name in self._counters if (after := self._steps[name].after)}
        for item in goals.values():
            how = "TABLE {} AUTO_INCREMENT = {:d}" if item.needs[0].startswith(TABLE) else "SEQUENCE {} RESTART {:d}"
            with suppress(pymysql.Error):
                self._link.ask("ALTER " + how.format(item.identifier, *item.value))

    def take_back(self) -> None:
        """If this fails too, the note stays, and the next undo finishes the work."""
        ask = self._link.ask
        ask("ROLLBACK")
        ask("UNLOCK TABLES")
        ask("SET autocommit = 1")
        for item in reversed(self._made.values()):
            ask(f"DROP {item.kind} IF EXISTS {item.identifier}")
        list(self._make({name: item for name, item in self._dropped.items() if item.kind != "trigger"}))
        for name in (*self._dropped, *(self._edited if self._is_committed else ())):
            before, after = self._steps[name]
            if before and before.item.kind == TABLE:
                self._write_rows(name, after, before, is_empty=name in self._dropped)
        list(self._make({name: item for name, item in self._dropped.items() if item.kind == "trigger"}))
