"""What --deep costs for each kind of call, and how often a signal interrupts one.  python -m benchmarks.deep"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.targets import judge, row

PROGRAM = str(Path(sys.executable).parent / "shellguard")
FILES = 3000
# Each runs in a fresh tree of FILES files, and has `names` for their paths.
WORK = {
    "start and end only": "pass",
    "create": "for name in names: open(name + '.new', 'w').close()",
    "reopen one file": "for _ in names: open(names[0], 'a').close()",
    "overwrite": "for name in names: open(name, 'w').close()",
    "remove the tree": "shutil.rmtree(top)",
    "rename the tree": "os.rename(top, top + '.old')",
}
PRELUDE = "import os, shutil, sys; top = sys.argv[1]; names = sys.stdin.read().split()\n"
UNDER_SIGNALS = """
import ctypes, os, signal
libc = ctypes.CDLL(None)
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
failed = sum(libc.close(libc.creat(b'%d' % (n % 2000), 0o644)) < 0 for n in range(10_000))
signal.setitimer(signal.ITIMER_REAL, 0)
print(f'EINTR with 100 signals a second and no SA_RESTART: {failed} of 10,000 calls')
"""


def seconds(prefix: list[str], code: str, top: str) -> float:
    for old in (top, top + ".old"):
        shutil.rmtree(old, ignore_errors=True)
    names = [f"{top}/{number // 100}/{number // 10}/{number}" for number in range(FILES)]
    for name in names:
        os.makedirs(os.path.dirname(name), exist_ok=True)
        Path(name).write_bytes(os.urandom(2000))
    time.sleep(0.05)
    # The workspace is snapshotted beforehand, as it would be in daily use.
    subprocess.run([PROGRAM, "run", "--", sys.executable, "-c", "pass"], check=True)
    started = time.perf_counter()
    subprocess.run([*prefix, sys.executable, "-c", PRELUDE + code, top], input=" ".join(names), text=True, check=True)
    return time.perf_counter() - started


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for name in [name for name in os.environ if name.startswith(("SHELLGUARD_", "XDG_", "GIT_"))]:
            del os.environ[name]
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.update(HOME=f"{scratch}/home", SHELLGUARD_HOME=f"{scratch}/store")
        os.makedirs(f"{scratch}/home/project")
        os.chdir(f"{scratch}/home/project")
        deep = [PROGRAM, "run", "--deep", "--"]
        try:
            for label, code in WORK.items():
                bare, outside = (seconds(prefix, code, f"{scratch}/home/tree") for prefix in ([], deep))
                inside = seconds(deep, code, f"{scratch}/home/project/tree")
                measured = f"bare {bare:.2f} s, in the workspace {inside:.2f} s, outside it {outside:.2f} s"
                row(f"{label}, {FILES:,} files", measured, max(inside, outside) - bare, FILES / 1000, "1 ms a file")
            subprocess.run([*deep, sys.executable, "-c", UNDER_SIGNALS], check=True)
        finally:
            subprocess.run([PROGRAM, "daemon", "stop"], capture_output=True, check=False)


if __name__ == "__main__":
    judge(main)
