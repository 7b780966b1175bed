"""What `prune` achieves and costs: `python -m benchmarks.retention`."""

import os
import random
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.targets import judge, row
from shellguard import guard
from shellguard.model.request import Begin, Caller, Ended, Finish, Line
from shellguard.operations.maintenance import prune
from shellguard.operations.repair import check
from shellguard.operations.status import status
from shellguard.resources.context import Context
from shellguard.store import locks
from shellguard.store.content.inventory import measure
from shellguard.system.text import size

EDITS, FILES = 1000, 20_000


def guarded(line: str, action: Callable[[], object], env: dict[str, str]) -> None:
    caller = Caller(os.getcwd(), env, os.getpid())
    begun = guard.begin(Begin(os.urandom(8).hex(), caller, Line(line)))
    action()
    guard.finish(Finish(begun.token or "", caller, Ended(0)))


def many_edits(env: dict[str, str]) -> str:
    chance = random.Random(0)
    lines = [chance.randbytes(25).hex() + "\n" for _ in range(2000)]
    Path("f").write_text("".join(lines))
    for _ in range(EDITS):
        lines[chance.randrange(len(lines))] = chance.randbytes(25).hex() + "\n"
        guarded("echo > f", lambda: Path("f").write_text("".join(lines)), env)
    return f"{EDITS:,} one-line edits of a 100 kB file of random hex"


def big_workspace(env: dict[str, str]) -> str:
    chance = random.Random(0)
    for number in range(FILES):
        os.makedirs(f"d{number // 100}", exist_ok=True)
        Path(f"d{number // 100}/{number}").write_text(chance.randbytes(1000).hex())
    for number in range(5):
        guarded("some-build-tool", Path(f"d0/{number}").unlink, env)
    return f"a snapshot of {FILES:,} files of 2 kB"


@contextmanager
def timing_exclusion(held: list[float]) -> Iterator[None]:
    real = locks.alone

    @contextmanager
    def timed(*arguments: object) -> Iterator[None]:
        with real(*arguments):
            start = time.perf_counter()
            yield
            held.append(time.perf_counter() - start)

    locks.alone = timed
    yield
    locks.alone = real


def report(context: Context) -> None:
    home, held = context.store.home, [0.0]
    print(f"  before prune: {size(measure(home).total)}")
    steps = [("prune", prune), ("prune again", prune), ("check", check), ("status", lambda c: status(c, os.getcwd()))]
    with timing_exclusion(held):
        for name, step in steps:
            start = time.perf_counter()
            step(context)
            print(f"  {name}: {time.perf_counter() - start:.2f} s")
    print(f"  after prune: {size(measure(home).total)}")
    row("commands locked out by pruning", f"{max(held) * 1000:.0f} ms at most", max(held), 1, "1 s")
    subprocess.run(["git", "--git-dir", f"{home}/store", "fsck", "--strict"], capture_output=True, check=True)


def main() -> None:
    # Only the pruning that is being measured is to run.
    guard.start_if_due = lambda *_: None
    for scenario in (many_edits, big_workspace):
        with tempfile.TemporaryDirectory() as folder:
            os.makedirs(f"{folder}/home/work")
            os.chdir(f"{folder}/home/work")
            env = {"HOME": f"{folder}/home", "SHELLGUARD_HOME": f"{folder}/store", "SHELLGUARD_SNAPSHOT_SECONDS": "60"}
            print(scenario(env))
            with guard.open_context(env, folder) as context:
                report(context)
            os.chdir("/")


if __name__ == "__main__":
    judge(main)
