"""Restores on real and on large input, and `log` on a long history.  python -m benchmarks.history"""

import os
import shutil
import subprocess
import sys
import sysconfig
from functools import partial
from pathlib import Path

from benchmarks.scratch import PROGRAM, call, interleaved, milliseconds, scratch_home, start_resident
from benchmarks.targets import judge, row
from shellguard.store import open_store
from shellguard.store.journal.query import Query

ACCIDENTS = {
    "a tree-wide `sed -i`": "find . -name '*.py' -exec sed -i s/self/this/g {} +",
    "`rm -rf` of a package": "rm -rf asyncio",
    "a deleting script": "python3 -c \"import pathlib; [p.unlink() for p in pathlib.Path().rglob('*_*.py')]\"",
}


def standard_library() -> None:
    ignored = shutil.ignore_patterns("site-packages", "__pycache__", "*.a")
    shutil.copytree(sysconfig.get_path("stdlib"), "library", ignore=ignored)
    call("sh", "-c", "cp -a library original && cd library && git init -q && git add -A && git commit -qm all")
    os.chdir("library")
    for what, line in ACCIDENTS.items():
        running = milliseconds(partial(call, PROGRAM, "run", "-c", line))
        assert subprocess.call(["git", "diff", "--quiet"]) == 1
        undoing = milliseconds(partial(call, PROGRAM, "undo"))
        differs = subprocess.call(["diff", "-rq", "-x", ".git", ".", "../original"])
        row(
            f"{what} in Python's library",
            f"run {running:,.0f} ms, undo {undoing:,.0f} ms",
            differs,
            0,
            "`diff -r` is clean",
        )
    os.chdir("..")


def peak_megabytes(*arguments: str) -> float:
    pid = os.posix_spawn(PROGRAM, [PROGRAM, *arguments], {**os.environ, "SHELLGUARD_RESIDENT": "false"})
    _, status, usage = os.wait4(pid, 0)
    assert status == 0
    return usage.ru_maxrss / 1024


def large_file() -> None:
    call("sh", "-c", "yes $$ | head -c 1G > big; cksum big > sum")
    peak = max(peak_megabytes("run", "-c", "echo x > big"), peak_megabytes("undo"))
    call("sh", "-c", "cksum big | cmp - sum")
    row("overwriting and restoring 1 GB", f"{peak:.0f} MB at most", peak, 100, "100 MB")


def long_history() -> None:
    """Ten real checkpoints, and in the second store copies of their rows."""
    stores = {total: os.path.abspath(f"../store{total}") for total in (10, 10_000)}
    for total, home in stores.items():
        for number in range(10):
            call(PROGRAM, "run", "-c", f"seq {number} > f", SHELLGUARD_HOME=home, SHELLGUARD_RESIDENT="false")
        with open_store(home) as store, store.journal.transaction():
            for checkpoint in store.journal.find(Query()) * (total // 10 - 1):
                store.journal.set_changes(store.journal.add(checkpoint).id, store.journal.changes(checkpoint.id))
    logs = {str(total): partial(call, PROGRAM, "log", SHELLGUARD_HOME=home) for total, home in stores.items()}
    short, long = (times.p50 for times in interleaved(21, lambda: None, **logs).values())
    row("`log`, 10,000 checkpoints", f"{long:.0f} ms; with 10, {short:.0f} ms", long, 1.2 * short, "20% more")


def small_things() -> None:
    start_resident()
    for number in range(30):
        call(PROGRAM, "run", "-c", f"seq {number} > f")
    times = interleaved(
        41,
        partial(call, PROGRAM, "run", "-c", "echo $RANDOM >> f"),
        python=partial(call, sys.executable, "-c", "pass"),
        log=partial(call, PROGRAM, "log"),
        undo=partial(call, PROGRAM, "undo"),
    )
    for name, what in (("log", "`log`"), ("undo", "`undo` of one file")):
        ours, p = times[name].p50, times["python"].p50
        row(f"{what}, whole run", f"{ours:.0f} ms ({ours / p:.1f} P)", ours, 4 * p, "4 P")


def main() -> None:
    for part in (small_things, standard_library, large_file, long_history):
        with scratch_home():
            Path("work").mkdir()
            os.chdir("work")
            part()


if __name__ == "__main__":
    judge(main)
