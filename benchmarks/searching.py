"""`summary` and `find` among 10,000 checkpoints and 500,000 saved versions.  python -m benchmarks.searching"""

import os
import sys
import time
from functools import partial

from benchmarks.history import peak_megabytes
from benchmarks.scratch import PROGRAM, call, interleaved, scratch_home
from benchmarks.targets import judge, row
from shellguard.store import Store, open_store
from shellguard.store.content.objects import Batch
from shellguard.store.journal.trees import Row, Tree
from shellguard.store.records import Change, Checkpoint
from shellguard.store.state import State, encode

CHECKPOINTS, CHANGES_EACH, SNAPSHOT_FILES, PROJECTS = 10_000, 45, 50_000, 5
# Ten commands to a turn, and ten turns to a session, after which there is a pause.
TURN, SESSION = 10, 100


def saved(batch: Batch, serial: int) -> State:
    data = b"version %d\n" % serial * 20
    return State("file", 0o644, 0, 0, serial, len(data), 1, serial, content=batch.add(data), lines=20)


def fill(store: Store, home: str) -> None:
    """Every version has content of its own. Most commands delete their files, and so hold the last copies."""
    journal, files = store.journal, SNAPSHOT_FILES // PROJECTS
    with Batch(store.objects) as batch, journal.transaction():
        trees = [Tree(journal, f"{home}/project{number}") for number in range(PROJECTS)]
        for number, tree in enumerate(trees):
            os.mkdir(tree.snapshot.root)
            states = (encode(saved(batch, 10**6 + number * files + n)) or "" for n in range(files))
            tree.write(
                [], [Row(b"/lib/%d" % (n // 25), b"%d.c" % n, s, None, False) for n, s in enumerate(states)], [], ""
            )
        for number in range(CHECKPOINTS):
            taken = trees[number // SESSION % PROJECTS].snapshot
            started = time.time() - (CHECKPOINTS - number) * 10 - (CHECKPOINTS - number - 1) // SESSION * 10_000
            labels = "agent", f"session{number // SESSION}", f"turn{number // TURN}"
            record = Checkpoint(
                0, "command", "done", "make tidy", taken.root, taken.root, started, started + 1, *labels
            )
            serials = range(number * CHANGES_EACH, (number + 1) * CHANGES_EACH)
            paths = (f"{taken.root}/src/part{serial // 9 % 700}/module_{serial % 20_011}.py" for serial in serials)
            record = journal.add(record._replace(exit=0, claims=CHANGES_EACH))
            journal.set_changes(
                record.id, [Change(p, saved(batch, s), None) for p, s in zip(paths, serials, strict=True)]
            )
            journal.add_snapshots(record.id, [taken] * (number % TURN == 0))
        batch.commit()


def main() -> None:
    with scratch_home() as home:
        # In a child, so that its memory does not count towards that of the commands started from here.
        if not (child := os.fork()):
            with open_store(os.environ["SHELLGUARD_HOME"]) as store:
                fill(store, str(home))
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
        os.chdir(f"project{PROJECTS - 1}")
        lines = ["summary --turn last", "summary", "find module_1234.py --everywhere", "find *_777.* --everywhere"]
        actions = {line: partial(call, PROGRAM, *line.split()) for line in lines}
        times = interleaved(11, lambda: None, python=partial(call, sys.executable, "-c", "pass"), **actions)
        for line in lines:
            ratio = times[line].p50 / times["python"].p50
            row(f"`{line}`", f"{times[line].p50:.0f} ms, {ratio:.1f} P", ratio, 15, "15 P")
        started = time.monotonic()
        peak = peak_megabytes("find", "--grep", "version 1234\n", "--everywhere")
        row("`find --grep`, every version", f"{time.monotonic() - started:.0f} s, {peak:.0f} MB", peak, 150, "150 MB")


if __name__ == "__main__":
    judge(main)
