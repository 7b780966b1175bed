"""What saving a SQL database costs.  python -m benchmarks.databases [--megabytes N] [ENGINE...]"""

import argparse
import os
import subprocess
import sys
from contextlib import contextmanager
from functools import partial

from pytest import MonkeyPatch

from benchmarks.scratch import (
    PROGRAM,
    call,
    interleaved,
    milliseconds,
    python_milliseconds,
    scratch_home,
    start_resident,
)
from benchmarks.targets import judge, row
from tests.services.sql_servers import SharedMariaDB, SharedPostgres, running

ROW_BYTES = 100
FILLING = {
    "postgres": "insert into big select n, md5(n::text), md5(n || 'a') || ' said', '2024-01-01'::timestamp "
    "+ n * interval '1s' from generate_series({}, {}) n",
    "mariadb": "insert into big select seq, md5(seq), concat(md5(-seq), ' said'), '2024-01-01' + interval seq second "
    "from seq_{}_to_{}",
}
# Saves in a process of its own, and prints the milliseconds that it took and the most megabytes that it held.
SAVING = """
import resource, sys, time
import psycopg2, pymysql, shellguard.resources.sql.dumping
from shellguard import guard
from tests.support import beginning
request, started = beginning(sys.argv[1]), time.perf_counter()
assert not guard.begin(request).warnings
print((time.perf_counter() - started) * 1000, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""
ROOT = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def saving(line: str) -> tuple[float, float]:
    """The best of three, each into an empty store."""
    runs = []
    for _ in range(3):
        env = {**os.environ, "PYTHONPATH": ROOT, "SHELLGUARD_HOME": os.environ["SHELLGUARD_HOME"] + os.urandom(4).hex()}
        time, memory = map(float, subprocess.check_output([sys.executable, "-c", SAVING, line], env=env).split())
        runs.append((time, memory))
    return min(runs)


def store_bytes() -> int:
    folders = (f"{os.environ['SHELLGUARD_HOME']}/{name}" for name in ("store", "large"))
    return sum(os.path.getsize(f"{at}/{name}") for top in folders for at, _, names in os.walk(top) for name in names)


def measure(engine: str, megabytes: int) -> None:
    kind = SharedPostgres if engine == "postgres" else SharedMariaDB
    with scratch_home() as home, contextmanager(running)(kind) as server, MonkeyPatch.context() as patch:
        (home / "app").mkdir()
        os.chdir(home / "app")
        shop, rows = server.new_shop(patch), megabytes * 10**6 // ROW_BYTES
        line = shop.line("delete from users where id = 99")
        shop.ask("create table big (id integer primary key, token varchar(32), note text, at timestamp)")
        shop.ask(FILLING[engine].format(1, rows // 10))
        small, _ = saving(line)
        shop.ask(FILLING[engine].format(rows // 10 + 1, rows))
        shop.ask("vacuum analyze big" if engine == "postgres" else "analyze table big")
        tool = ["pg_dump", "-f../dump"] if engine == "postgres" else ["mariadb-dump", *shop.login.split(), "-r../dump"]
        own = min(milliseconds(partial(call, *tool, shop.name)) for _ in range(3))
        time, memory = saving(line)
        row(f"{engine}: save {megabytes} MB", f"{time:.0f} ms, {tool[0]} {own:.0f} ms", time / own, 1.2, "1.2 times")
        row(f"{engine}: its memory", f"{memory:.0f} MB", memory, 150, "150 MB")
        row(f"{engine}: ten times the rows", f"{time / small:.1f} times", time / small, 12, "12 times")
        start_resident()
        guarded = partial(call, PROGRAM, "run", "-c", line)
        guarded()
        before, unit = store_bytes(), python_milliseconds()
        unsaved = partial(guarded, SHELLGUARD_SAVE_EFFECTS="false", SHELLGUARD_ALLOW_EFFECTS='["*"]')
        times = interleaved(7, tuple, saved=guarded, unsaved=unsaved)
        added = times["saved"].p50 - times["unsaved"].p50
        row(f"{engine}: unchanged", f"{added:.0f} ms, {added / unit:.1f} P", added / unit, 3, "3 P")
        row(f"{engine}: its space", f"{store_bytes() - before} bytes", store_bytes() - before, 0, "none")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=100)
    parser.add_argument("engines", nargs="*", default=list(FILLING), metavar="ENGINE")
    options = parser.parse_args()
    for engine in options.engines:
        measure(engine, options.megabytes)


if __name__ == "__main__":
    judge(main)
