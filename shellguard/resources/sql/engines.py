"""PostgreSQL and MySQL as services. All the work is imported late, so that other commands do not pay for it."""

import time
from collections.abc import Iterable, Mapping, Sequence
from importlib.util import find_spec

from shellguard.resources.files.verdicts import Options, Verdict
from shellguard.resources.service import Parts, Service, Visit
from shellguard.resources.sql import TRAFFIC
from shellguard.store.records import Change, Checkpoint


class SqlServer(Service):
    noun = "object"

    def __init__(self, kind: str, title: str, driver: str) -> None:
        self.kind, self.title, self._driver = kind, title, driver

    def missing(self, env: Mapping[str, str]) -> tuple[str, str] | None:
        if find_spec(self._driver):
            return None
        return f"{self._driver} is not installed", "install shellguard with its `databases` extra"

    def name(self, address: str, part: str = "") -> str:
        from shellguard.analysis.logins.login import Location

        _, place, database = Location.parse(address)
        whole = " ".join(filter(None, ("the", self.title, database, "at", place)))
        return f"{part} in {whole}" if part and part != "database" else whole

    def locate(self, visit: Visit) -> Sequence[str]:
        from shellguard.resources.sql.reaching import locate

        return locate(self.kind, visit)

    def read(self, visit: Visit) -> Parts:
        from shellguard.resources.sql.dumping import read_database

        return read_database(self.kind, visit)

    def compare(self, before: Parts, after: Parts) -> Iterable[Change]:
        return (change for change in super().compare(before, after) if change.path != TRAFFIC)

    def loses(self, visit: Visit, changes: Sequence[Change]) -> bool:
        from shellguard.resources.sql.dumping import loses

        return any(loses(visit, change) for change in changes)

    def had_company(self, visit: Visit, after: Parts, checkpoint: Checkpoint) -> bool:
        from shellguard.resources.sql.company import had_company, own_connections

        if not visit.earlier or TRAFFIC not in visit.earlier or TRAFFIC not in after:
            return False
        is_long = time.time() - checkpoint.started > visit.context.settings.trust_seconds
        own = own_connections(checkpoint, visit.address)
        return had_company(visit.earlier[TRAFFIC], after[TRAFFIC], own, is_long=is_long)

    def judge(self, visit: Visit, changes: Sequence[Change], now: Parts, options: Options) -> dict[str, Verdict]:
        from shellguard.resources.sql.undoing import judge_database

        return judge_database(visit, changes, now, options)

    def write(self, visit: Visit, steps: Sequence[Change]) -> None:
        from shellguard.resources.sql.undoing import write_database

        write_database(self.kind, visit, steps)


POSTGRESQL = SqlServer("postgres", "PostgreSQL database", "psycopg2")
MYSQL_OR_MARIADB = SqlServer("mysql", "MySQL database", "pymysql")
