"""What the guard adds to a command.  python -m benchmarks [--hermes PYTHON] [--runs N] [PART...]"""

import argparse
import os
import shutil
import subprocess
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

import psutil

from benchmarks.scratch import (
    PROGRAM,
    Times,
    call,
    interleaved,
    make_tree,
    milliseconds,
    python_start,
    scratch_home,
    start_resident,
)
from benchmarks.targets import judge, row, time_added
from shellguard import guard
from shellguard.model.request import Begin, Caller, Ended, Finish, Line

SERIAL = count()
NAMED = "echo changed > target.txt"
# dash reads a script that the analysis does not, so only a snapshot can tell what changed.
OPAQUE = "sh change.sh"
HERMES = """
import sys
from tools.checkpoint_manager import CheckpointManager
manager = CheckpointManager(enabled=True)
for folder in sys.stdin:
    manager.new_turn()
    print(manager.ensure_checkpoint(folder.strip()), flush=True)
"""


def guarded(line: str, **variables: str) -> Callable[[], None]:
    return partial(call, PROGRAM, "run", "-c", line, **variables)


def new_content() -> None:
    Path("target.txt").write_text(f"version {next(SERIAL)}\n")


def shadow_git(store: str) -> None:
    script = "git add -A && git commit-tree -m checkpoint $(git write-tree)"
    call(
        "sh",
        "-c",
        f"[ -d {store} ] || env -u GIT_WORK_TREE git init -q --bare; {script}",
        GIT_DIR=store,
        GIT_WORK_TREE=".",
    )


def added(what: str, times: dict[str, Times], name: str, multiple: float, *, tail: bool = False) -> float:
    return time_added(what, times[name], times["bare"].p50, times["python"].p50, multiple, tail=tail)


def compare(runs: int, line: str, **others: Callable[[], object]) -> dict[str, Times]:
    bare = partial(call, "bash", "-c", line)
    for action in (guarded(line), *others.values()):
        action()
    return interleaved(runs, new_content, python=python_start, bare=bare, ours=guarded(line), **others)


def workspace(home: Path, files: int, options: argparse.Namespace) -> None:
    os.chdir(make_tree(home / f"tree{files}", files))
    Path("change.sh").write_text(NAMED)
    new_content()
    start_resident()
    ours = milliseconds(guarded(OPAQUE, SHELLGUARD_SNAPSHOT_SECONDS="600"))
    git = partial(shadow_git, f"{home}/shadow{files}")
    theirs = milliseconds(git)
    os.sync()
    row(f"first snapshot, {files:,} files", f"{ours:,.0f} ms; shadow git {theirs:,.0f} ms", ours, theirs / 2, "half")

    added(f"read-only command, {files:,} files", compare(options.runs, "cat target.txt"), "ours", 0.15, tail=True)
    added(f"one small named target, {files:,} files", compare(options.runs, NAMED), "ours", 0.35, tail=True)
    cost = added(f"opaque command, {files:,} files", compare(options.runs, OPAQUE), "ours", 0.6, tail=True)
    peer = interleaved(min(options.runs, 15), new_content, git=git)["git"].p50
    if files >= 50_000:
        row("the same, beside shadow git", f"{cost:.1f} ms; shadow git {peer:.0f} ms", cost, peer / 4, "a quarter")
        return
    alone = guarded(NAMED, SHELLGUARD_RESIDENT="false")
    added("one small target, no resident process", compare(options.runs // 3, NAMED, alone=alone), "alone", 12)
    in_process(options)


def in_process(options: argparse.Namespace) -> None:
    def ours() -> None:
        caller = Caller(os.getcwd(), dict(os.environ), os.getpid())
        begun = guard.begin(Begin(os.urandom(8).hex(), caller, Line(NAMED)))
        with open("target.txt", "a") as file:
            file.write("changed\n")
        guard.finish(Finish(str(begun.token), caller, Ended()))

    times = interleaved(options.runs, new_content, ours=ours)["ours"]
    measured = f"{times.p50:.1f} ms, p99 {times.p99:.0f} ms"
    row("`begin` plus `finish` in process", measured, times.p50, 5, "5 ms (an aim)")
    if options.hermes:
        with subprocess.Popen([options.hermes, "-c", HERMES], stdin=-1, stdout=-1, text=True, bufsize=1) as peer:

            def hermes() -> None:
                peer.stdin.write(os.getcwd() + "\n")
                assert peer.stdout.readline() == "True\n"

            hermes()
            both = interleaved(11, new_content, ours=ours, hermes=hermes)
        ours_ms, theirs_ms = both["ours"].p50, both["hermes"].p50
        row(
            "the same, beside Hermes",
            f"{ours_ms:.1f} ms; Hermes {theirs_ms:.0f} ms",
            ours_ms,
            theirs_ms / 20,
            "a twentieth",
        )


def around(line: str) -> float:
    """The guard's share of one run. A large `rm` varies too much for a second, bare run to be subtracted."""
    environment, started = {**os.environ, "TIMEFORMAT": "%R", "LC_ALL": "C"}, time.perf_counter()
    done = subprocess.run([PROGRAM, "run", "-c", f"time {line}"], check=True, capture_output=True, env=environment)
    return (time.perf_counter() - started - float(done.stderr)) * 1000


def bulk(home: Path, _: argparse.Namespace) -> None:
    (home / "bulk").mkdir()
    os.chdir(home / "bulk")
    start_resident()
    copying, saving, undoing = Times(), Times(), Times()
    for number in range(5):
        make_tree(Path(f"tree{number}"), 10_000)
        copying.append(milliseconds(partial(call, "cp", "-a", f"tree{number}", f"copy{number}")))
        os.sync()
        saving.append(around(f"rm -r tree{number}"))
        os.sync()
        undoing.append(milliseconds(partial(call, PROGRAM, "undo")))
    for what, cost, multiple in (("`rm -r` of", saving.p50, 1), ("undoing `rm -r` of", undoing.p50, 1.5)):
        measured = f"{cost:,.0f} ms; `cp -a` {copying.p50:,.0f} ms"
        row(f"{what} 10,000 files", measured, cost, multiple * copying.p50, f"{multiple} times `cp -a`")

    def big_file() -> None:
        with open("big", "wb") as file:
            os.posix_fallocate(file.fileno(), 0, 2 << 30)
        os.sync()

    roomy = guarded("rm big", SHELLGUARD_MAX_TOTAL_SIZE_MB="100000")
    times = interleaved(5, big_file, bare=partial(call, "bash", "-c", "rm big"), ours=roomy)
    times |= interleaved(21, lambda: None, python=python_start)
    added("`rm` of a 2 GB file", times, "ours", 4)


def memory(home: Path, _: argparse.Namespace) -> None:
    for files, most in ((50_000, 100), (200_000, 200)):
        call(PROGRAM, "daemon", "stop")
        pid = start_resident()
        os.chdir(make_tree(home / f"many{files}", files, size=200))
        Path("change.sh").write_text(NAMED)
        first = milliseconds(guarded(OPAQUE, SHELLGUARD_SNAPSHOT_SECONDS="600"))
        # A large tree may have left the page cache, so the work is told apart from the wait for the disk.
        resident = psutil.Process(pid)
        work = f"{resident.cpu_times().user:.1f} s of user time, {resident.io_counters().read_bytes >> 20} MB from disk"
        warm = interleaved(11, new_content, ours=guarded(OPAQUE))["ours"].p50
        peak = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
        measured = f"{peak:.0f} MB; first snapshot {first / 1000:.1f} s ({work}), then {warm:.0f} ms"
        row(f"resident memory, {files:,} small files", measured, peak, most, f"{most} MB")
        os.chdir(home)
        shutil.rmtree(f"many{files}")


PARTS = {
    "small": lambda home, options: workspace(home, 5_000, options),
    "large": lambda home, options: workspace(home, 50_000, options),
    "bulk": bulk,
    "memory": memory,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    parser.add_argument("--hermes", metavar="PYTHON", help="a Python that has hermes-agent 0.19.0")
    parser.add_argument("--runs", type=int, default=100)
    options = parser.parse_args()
    print("| Time added to bare bash | Measured | Target | |\n|---|---|---|---|")
    for name in options.parts or PARTS:
        with scratch_home() as home:
            PARTS[name](home, options)


judge(main)
