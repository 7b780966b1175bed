"""Parallel writers, random `kill -9` and constant collection: is anything lost, and does the cap hold? Then one
resident process serves a long run of commands, refusals and prunes: do its descriptors and memory stay level?

    python -m benchmarks.soak [--writers 16] [--commands 10000] [--cap-mb 96] [--long-life 20000]

A count of 0 leaves that part out. Each takes minutes.

In the first part, each writer audits every command ten commands later, when collection has had time to move it: the
files are either untouched or saved byte for byte, and one command in ten is really undone. At the end, all that
survives is audited again, and pinned checkpoints must be among it. Others may have given up copies for the cap's sake,
but only if they say so.
"""

import argparse
import importlib
import multiprocessing
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from benchmarks.long_life import long_life
from benchmarks.targets import judge, row
from shellguard.analysis import analyze
from shellguard.model.request import Caller, Line
from shellguard.operations import open_history
from shellguard.operations.maintenance import prune, set_pinned
from shellguard.operations.repair import check
from shellguard.operations.selection import Selection
from shellguard.operations.undo import undo
from shellguard.resident.launch import ATTEMPT_MARKER
from shellguard.resources.context import Context
from shellguard.resources.files.verdicts import Options
from shellguard.runner.audience import Audience
from shellguard.runner.client import Client
from shellguard.runner.guarded_run import GuardedRun
from shellguard.runner.launchers.child import Child
from shellguard.store.content.inventory import measure
from shellguard.store.journal.query import Query
from shellguard.store.records import Checkpoint
from shellguard.wire.transport import resident_status

LAG, UNDO_EVERY, PIN_EVERY = 10, 10, 203
LINES = ("rm {0}/0", "echo gone > {0}/0", "rm -r {0}", "sed -i 1d {0}/0", "mv {0}/1 {0}/0", 'rm "$(ls -d {0}/0)"')


class Ledger:
    """What happened, as lines that outlive `kill -9`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        path.touch()

    def add(self, event: str, detail: object = "") -> None:
        with self._path.open("a") as file:
            file.write(f"{event} {detail}".replace("\n", " ") + "\n")

    def all(self, event: str) -> list[str]:
        return [line.partition(" ")[2] for line in self._path.read_text().splitlines() if line.startswith(event + " ")]


class Job:
    """One command and its files, all derived from its numbers."""

    def __init__(self, writer: int, number: int) -> None:
        chance = random.Random(f"{writer} {number}")
        self.folder = Path(f"writer-{writer}/job-{writer}-{number}").absolute()
        line = chance.choice(LINES)
        self.line = line.format(self.folder.name)
        # Drawn from a pool, so that content which collection has just found dead is saved again.
        seeds = chance.sample(range(20_000), 7 if "-r" in line else 2)
        self.files = {self.folder / str(name): seed for name, seed in enumerate(seeds)}

    def content(self, path: Path) -> bytes:
        chance = random.Random(self.files[path])
        return b"first\n" + chance.randbytes(chance.randrange(100, 24_000))

    def is_whole(self, path: Path) -> bool:
        return path.exists() and path.read_bytes() == self.content(path)

    def checkpoint(self, context: Context) -> Checkpoint | None:
        return next((c for c in context.store.journal.find(Query(text=self.line)) if c.command == self.line), None)

    def saved(self, context: Context, checkpoint: Checkpoint | None) -> dict[Path, bytes]:
        journal = context.store.journal
        # A checkpoint may be closed between the two reads, which moves its states from the first to the second.
        states = {path: state for path, (state, _) in journal.saved(checkpoint.id).items()} if checkpoint else {}
        states |= {change.path: change.before for change in journal.changes(checkpoint.id)} if checkpoint else {}
        return {Path(path): context.store.objects.read(s.content) for path, s in states.items() if s and s.content}


def write(writer: int, quota: int) -> None:
    ledger, cwd = Ledger(Path(f"ledger-{writer}")), os.path.abspath(f"writer-{writer}")
    started, audited = len(ledger.all("started")), len(ledger.all("audited"))
    while audited < quota:
        if started < quota and started - audited < LAG:
            run(Job(writer, started), started, ledger, cwd)
            started += 1
        else:
            audit(Job(writer, audited), audited, ledger, cwd)
            audited += 1


def run(job: Job, number: int, ledger: Ledger, cwd: str) -> None:
    job.folder.mkdir(parents=True, exist_ok=True)
    for path in job.files:
        path.write_bytes(job.content(path))
    ledger.add("started", number)
    guarded = GuardedRun(Client(Caller(cwd, dict(os.environ), os.getpid())), Audience())
    if code := guarded.run(Line(job.line), Child(guarded, {})):
        raise subprocess.CalledProcessError(code, job.line)
    ledger.add("finished", number)
    ledger.add(f"id-of-{number}", guarded.checkpoint)
    for warning in guarded.audience.warnings:
        ledger.add("warning", warning)


def audit(job: Job, number: int, ledger: Ledger, cwd: str) -> None:
    with open_history(os.environ, cwd) as context:
        checkpoint = job.checkpoint(context)
        with context.store.in_use():
            saved = job.saved(context, checkpoint)
        # A rename saves no bytes: they are on the disk, under the other name.
        on_disk = {path.read_bytes() for path in job.files if path.exists()}
        for path in job.files:
            if job.content(path) not in on_disk and saved.get(path) != job.content(path):
                ledger.add("fault", f"{path} is lost after {job.line}: {checkpoint or _fate(context, ledger, number)}")
        if checkpoint and not checkpoint.token and (number % UNDO_EVERY == 0 or checkpoint.state == "interrupted"):
            # A late close also sees the files of later jobs, which are not for this undo to remove.
            report = undo(context, Selection(checkpoint.id, (str(job.folder),)), cwd, Options(all=True)) if saved else 0
            ledger.add(*(("undone",) if all(map(job.is_whole, job.files)) else ("fault", f"{job.line}: {report}")))
        if checkpoint and number % PIN_EVERY == 0:
            set_pinned(context, checkpoint.id, True)
            ledger.add("pinned", number)
    ledger.add("audited", number)
    shutil.rmtree(job.folder, ignore_errors=True)


def _fate(context: Context, ledger: Ledger, number: int) -> str:
    """Under too small a cap, a checkpoint can expire in its turn before it is audited."""
    oldest = [c.id for c in context.store.journal.find(Query()) if not c.pinned and not c.token][-1:]
    return f"checkpoint {ledger.all(f'id-of-{number}')} is gone, and the oldest left is {oldest}"


def collect() -> None:
    ledger = Ledger(Path("ledger-collector"))
    while True:
        with open_history(os.environ, os.getcwd()) as context:
            for warning in prune(context, in_background=True).warnings:
                ledger.add("fault", warning)
        ledger.add("collected")
        time.sleep(0.2)


def serve() -> None:
    os.execv(sys.executable, [sys.executable, "-m", "shellguard.resident.server", os.environ["SHELLGUARD_HOME"]])


def rampage(writers: int, quota: int, totals: Counter[str]) -> None:
    """Keep every process going, and kill one of them now and then, until the writers are done."""
    roles: dict[str, Callable[[], None]] = {"collector": collect, "resident": serve}
    roles |= {f"writer {n}": lambda n=n: write(n, quota) for n in range(writers)}  # type: ignore[misc]
    processes: dict[str, multiprocessing.process.BaseProcess] = {}
    chance, marker = random.Random(8), Path("store/run", ATTEMPT_MARKER)
    marker.parent.mkdir(mode=0o700, parents=True)
    try:
        while any(role.startswith("writer") for role in roles):
            # It keeps the clients from starting a resident process, which would not be ours to kill.
            marker.touch()
            for role in list(roles):
                status = processes[role].exitcode if role in processes else -signal.SIGKILL
                if status == 0 and role.startswith("writer"):
                    del roles[role]
                elif status is not None:
                    totals["crashes"] += status not in (0, -signal.SIGKILL)
                    processes[role] = multiprocessing.get_context("fork").Process(target=roles[role])
                    processes[role].start()
            if totals["crashes"] > 20:
                return
            time.sleep(chance.uniform(0, 1.5))
            role = chance.choices([f"writer {chance.randrange(writers)}", "resident", "collector"], [18, 1, 1])[0]
            if role == "resident":
                found = resident_status(os.environ["SHELLGUARD_HOME"])
                totals["requests that killed residents had served"] += found.served if found else 0
            if processes[role].is_alive():
                processes[role].kill()
                totals[f"kills of a {role.split()[0]}"] += 1
    finally:
        for process in processes.values():
            process.kill()
            process.join()
        resident_status(os.environ["SHELLGUARD_HOME"], stop=True)


def final_audit(context: Context, writer: int, totals: Counter[str]) -> list[str]:
    ledger, faults = Ledger(Path(f"ledger-{writer}")), []
    pinned = set(ledger.all("pinned"))
    for number in ledger.all("finished"):
        job = Job(writer, int(number))
        checkpoint = job.checkpoint(context)
        if checkpoint and number not in pinned and _has_expired_copies(context, checkpoint):
            totals["survivors with expired copies"] += 1
        elif checkpoint:
            totals["survivors"] += 1
            saved = {path: data for path, data in job.saved(context, checkpoint).items() if path in job.files}
            if not saved or any(data != job.content(path) for path, data in saved.items()):
                faults.append(f"checkpoint {checkpoint.id} has the wrong content")
        elif number in pinned:
            faults.append(f"{job.line} went though it was pinned")
    return faults


def _has_expired_copies(context: Context, checkpoint: Checkpoint) -> bool:
    return any(c.before and c.before.gap == "expired" for c in context.store.journal.changes(checkpoint.id))


def soak(writers: int, commands: int) -> bool:
    totals: Counter[str] = Counter()
    # Imported once here, and not by every writer that is forked after a kill.
    importlib.import_module("shellguard.resident.handlers")
    importlib.import_module("dulwich.pack")
    for line in LINES:
        analyze(line.format("job"), os.getcwd(), os.environ)
    began = time.monotonic()
    rampage(writers, commands // writers, totals)
    ledgers = [Ledger(path) for path in Path().glob("ledger-*")]
    for event in ("started", "finished", "audited", "undone", "pinned", "collected", "warning"):
        totals[event] = sum(len(ledger.all(event)) for ledger in ledgers)
    faults = [fault for ledger in ledgers for fault in ledger.all("fault")]
    with open_history(os.environ, os.getcwd()) as context:
        totals["bytes before the last prune"] = measure(context.store.home).total
        totals["bytes"], totals["cap"] = prune(context).size, int(context.cap)
        faults += [] if (report := check(context)).is_sound else [f"check failed: {report}"]
        faults += [fault for writer in range(writers) for fault in final_audit(context, writer, totals)]
    if (bugs := Path("store/bugs.log")).exists():
        faults.append(bugs.read_text()[-3000:])
    totals["faults"], totals["seconds"] = len(faults), round(time.monotonic() - began)
    for name, value in totals.items():
        print(f"{value:>12,}  {name}")
    print(*[warning for ledger in ledgers for warning in ledger.all("warning")][:5], *faults[:20], sep="\n")
    return not faults and not totals["crashes"] and totals["bytes"] <= totals["cap"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--writers", type=int, default=16)
    parser.add_argument("--commands", type=int, default=10_000)
    parser.add_argument("--cap-mb", default="96")
    parser.add_argument("--long-life", type=int, default=20_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="shellguard-soak-") as folder:
        os.chdir(folder := os.path.realpath(folder))
        kept = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
        os.environ.clear()
        os.environ.update(kept, HOME=folder, SHELLGUARD_HOME=f"{folder}/store")
        # A busy machine must not turn a snapshot partial, or the audit could not demand every file.
        os.environ.update(SHELLGUARD_MAX_TOTAL_SIZE_MB=options.cap_mb, SHELLGUARD_SNAPSHOT_SECONDS="600")
        is_sound = not options.commands or soak(options.writers, options.commands)
        os.environ.update(SHELLGUARD_HOME=f"{folder}/second-store", SHELLGUARD_MAX_TOTAL_SIZE_MB="16")
        is_sound &= not options.long_life or long_life(options.long_life)
    row("losses, crashes, leaks or a store over its cap", "none" if is_sound else "some", not is_sound, 0, "none")


if __name__ == "__main__":
    judge(main)
