"""What the preload library costs a build, a reader, and each first touch.  python -m benchmarks.first_touch"""

import os
import shutil
import sys
import time
from pathlib import Path

from benchmarks.scratch import PROGRAM, call, interleaved, make_tree, scratch_home, start_resident
from benchmarks.shims import write_project
from benchmarks.targets import judge, row

FILES = 3000
# Each runs in a fresh tree of FILES files, and has `names` for their paths, in sorted order.
TOUCHES = {
    "create": "for name in names: open(name + '.new', 'w').close()",
    "overwrite": "for name in names: open(name, 'r+').write('x')",
    "delete": "for name in names: os.remove(name)",
    "remove the tree": "shutil.rmtree(top)",
}
PRELUDE = "import glob, os, shutil, sys; top = sys.argv[1]; names = sorted(glob.glob(top + '/*/*/*'))\n"
READ = "for _ in range(60):\n for name in names: open(name, 'rb').read(); os.stat(name)"
GUARDED = (PROGRAM, "run", "--")


def build() -> None:
    def start_afresh() -> None:
        shutil.rmtree("build", ignore_errors=True)
        os.mkdir("build")

    write_project()
    line = "cd build && ../configure && make"
    times = interleaved(
        5, start_afresh, bare=lambda: call("bash", "-c", line), guarded=lambda: call(PROGRAM, "run", "-c", line)
    )
    bare, ratio = times["bare"].p50, times["guarded"].p50 / times["bare"].p50
    row("./configure && make", f"bare {bare / 1000:.2f} s, guarded {ratio:.2f} times", ratio, 1.15, "1.15 times")


def read(tree: Path) -> None:
    """The whole of `run` counts, its start and its end too."""
    argv = (sys.executable, "-c", PRELUDE + READ, make_tree(tree, FILES))
    times = interleaved(7, lambda: None, bare=lambda: call(*argv), guarded=lambda: call(*GUARDED, *argv))
    bare, ratio = times["bare"].p50, times["guarded"].p50 / times["bare"].p50
    row("a program that only reads", f"bare {bare / 1000:.2f} s, guarded {ratio:.3f} times", ratio, 1.03, "1.03 times")
    shutil.rmtree(tree)


def touch(place: str, tree: Path, label: str) -> None:
    def start_afresh() -> None:
        shutil.rmtree(tree, ignore_errors=True)
        make_tree(tree, FILES)
        time.sleep(0.05)
        # The workspace is snapshotted beforehand, as it would be in daily use.
        call(*GUARDED, sys.executable, "-c", "pass")

    argv = (sys.executable, "-c", PRELUDE + TOUCHES[label], tree)
    times = interleaved(3, start_afresh, bare=lambda: call(*argv), guarded=lambda: call(*GUARDED, *argv))
    added = (times["guarded"].p50 - times["bare"].p50) / FILES
    row(f"{label}, {FILES:,} files {place}", f"{added:.2f} ms a file", added, 0.3, "0.3 ms")
    shutil.rmtree(tree, ignore_errors=True)


def main() -> None:
    with scratch_home() as home:
        (project := home / "project").mkdir()
        os.chdir(project)
        start_resident()
        for place, tree in {"in the workspace": project / "tree", "outside": home / "tree"}.items():
            for label in TOUCHES:
                touch(place, tree, label)
        read(home / "tree")
        if shutil.which("autoreconf"):
            build()
        else:
            print("./configure && make: skipped, because autoreconf is not installed")


if __name__ == "__main__":
    judge(main)
