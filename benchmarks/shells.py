"""What the shell integration adds to a typed line.  python -m benchmarks.shells [RUNS]"""

import os
import shutil
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks.scratch import PROGRAM, call, interleaved, make_tree, python_start, scratch_home, start_resident
from benchmarks.targets import judge, time_added
from tests.shells.terminal import LOAD, Terminal

LINES = {"read-only": "true", "targeted": "echo x >> notes", "opaque": "sh change.sh"}


def measure(shell: str, files: int, runs: int) -> None:
    with closing(Terminal(shell, LOAD[shell])) as guarded, closing(Terminal(shell, "")) as bare:
        for kind, line in LINES.items():
            guarded.type(line)
            ways = {"ours": partial(guarded.type, line), "bare": partial(bare.type, line), "python": python_start}
            times = interleaved(runs, lambda: None, **ways)
            time_added(f"{shell}, {kind}, {files:,} files", times["ours"], times["bare"].p50, times["python"].p50, 0.5)


def main(runs: str = "100") -> None:
    os.environ["PATH"] = f"{os.path.dirname(PROGRAM)}:{os.environ['PATH']}"
    for files in (5_000, 50_000):
        with scratch_home() as home:
            for kind in ("CONFIG", "DATA", "CACHE"):
                (home / kind).mkdir()
                os.environ[f"XDG_{kind}_HOME"] = str(home / kind)
            os.chdir(make_tree(home / "project", files, size=200))
            Path("change.sh").write_text(LINES["targeted"])
            start_resident()
            call(PROGRAM, "run", "-c", LINES["opaque"], SHELLGUARD_SNAPSHOT_SECONDS="600")
            for shell in filter(shutil.which, LOAD):
                measure(shell, files, int(runs))


if __name__ == "__main__":
    judge(partial(main, *sys.argv[1:]))
