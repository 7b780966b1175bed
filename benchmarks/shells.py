"""What the shell integration adds to a typed line: `python -m benchmarks.shells`."""

import os
import shutil
import statistics
import tempfile
import time

from benchmarks.scratch import python_milliseconds
from benchmarks.targets import judge, row
from tests.shells.terminal import LOAD, Terminal
from tests.support import PROGRAM, start_resident, stop_resident

LINES = {"read-only": "true", "targeted": "echo x >> notes", "opaque": "./script"}
ROUNDS = 15


def median_milliseconds(terminal: Terminal, line: str) -> float:
    times = []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        terminal.type(line)
        times.append(time.perf_counter() - started)
    return statistics.median(times) * 1000


def measure(shell: str, start_up: str) -> list[float]:
    terminal = Terminal(shell, start_up)
    try:
        return [median_milliseconds(terminal, line) for line in LINES.values()]
    finally:
        terminal.close()


def main() -> None:
    with tempfile.TemporaryDirectory() as root:
        for name in ("HOME", "SHELLGUARD_HOME", *(f"XDG_{kind}_HOME" for kind in ("CONFIG", "DATA", "CACHE", "STATE"))):
            os.environ[name] = f"{root}/{name}"
            os.mkdir(os.environ[name], 0o700)
        os.environ.update(PATH=f"{PROGRAM.parent}:{os.environ['PATH']}", PYTHONDONTWRITEBYTECODE="")
        os.mkdir(f"{root}/work")
        os.chdir(f"{root}/work")
        os.symlink(shutil.which("env") or "", "script")
        start_resident()
        try:
            for shell in filter(shutil.which, LOAD):
                pairs = zip(LINES, measure(shell, LOAD[shell]), measure(shell, ""), strict=True)
                p = python_milliseconds()
                for kind, guarded, bare in pairs:
                    measured = f"{guarded - bare:.0f} ms added; P is {p:.0f} ms"
                    row(f"{shell}, {kind}", measured, guarded - bare, 4.5 * p, "4.5 P")
        finally:
            stop_resident(os.environ["SHELLGUARD_HOME"])


if __name__ == "__main__":
    judge(main)
