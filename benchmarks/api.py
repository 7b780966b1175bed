"""What the Python API adds to `subprocess.run`, through the resident process: `python -m benchmarks.api`."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable

from benchmarks.scratch import python_milliseconds
from benchmarks.targets import judge, row
from shellguard import Guard
from shellguard.wire.transport import resident_status

RUNS, FILES = 50, 1000
LINES = {"read-only": "cat file0 > /dev/null", "targeted": "echo $RANDOM >> file0", "opaque": "$(echo touch) file1"}


def median_ms(work: Callable[[], object]) -> float:
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1000


def main() -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        project, store = f"{folder}/project", os.path.realpath(f"{folder}/store")
        os.mkdir(project)
        for number in range(FILES):
            with open(f"{project}/file{number}", "w") as file:
                file.write(f"{number}\n")
        env = {"PATH": os.environ["PATH"], "HOME": folder, "SHELLGUARD_HOME": store}
        guard = Guard(project, env=env, agent="benchmark", session="s", fallback=False)
        try:
            start = time.perf_counter()
            guard.explain("true")
            print(f"{'first call':<10} {(time.perf_counter() - start) * 1000:7.1f} ms, starting the resident process")
            p = python_milliseconds()
            for name, line in LINES.items():
                bare = median_ms(lambda line=line: subprocess.run(["bash", "-c", line], cwd=project, env=env))
                added = median_ms(lambda line=line: guard.run(line)) - bare
                row(name, f"{added:.1f} ms added; P is {p:.0f} ms", added, p, "1 P")
            writing = median_ms(lambda: guard.write("file2", os.urandom(8).hex()))
            row("write", f"{writing:.1f} ms", writing, p, "1 P")
        finally:
            resident_status(store, stop=True)


if __name__ == "__main__":
    judge(main)
