"""The soak's second part: does one resident process stay the same size through many commands?"""

import os
import random
import shutil
import statistics
import time
from pathlib import Path

import psutil

from shellguard.errors import Refused
from shellguard.model.request import Caller, Line
from shellguard.operations import open_history
from shellguard.operations.maintenance import prune
from shellguard.runner.audience import Audience
from shellguard.runner.client import Client
from shellguard.runner.guarded_run import GuardedRun
from shellguard.runner.launchers.child import Child
from shellguard.wire.transport import resident_status

# No line is ever the same twice, as with real work, so nothing that is kept for each can hide.
LINES = ("rm {0}", "echo new > {0}", "cat {0} > /dev/null", "mv {0} moved", ": > {0}", 'rm "$(echo {0})"')
REFUSE_EVERY, PRUNE_EVERY, MOVE_ON_EVERY, SAMPLES = 10, 250, 500, 200
MORE_DESCRIPTORS, MORE_MEGABYTES = 4, 5


def run(line: str, cwd: Path, **settings: str) -> None:
    guarded = GuardedRun(Client(Caller(str(cwd), {**os.environ, **settings}, os.getpid())), Audience())
    assert guarded.run(Line(line), Child(guarded, {})) == 0, line


def one_command(number: int, folder: Path) -> bool:
    """Whether it was refused."""
    file = folder / f"file-{number}"
    file.write_bytes(random.Random(number).randbytes(4000))
    try:
        if number % REFUSE_EVERY:
            run(LINES[number % len(LINES)].format(file.name), folder)
        else:
            run(f": > {file.name}", folder, SHELLGUARD_MAX_TOTAL_SIZE_MB="0.001")
    except Refused:
        return True
    finally:
        file.unlink(missing_ok=True)
    return False


def long_life(commands: int) -> bool:
    home, began = os.environ["SHELLGUARD_HOME"], time.monotonic()
    while not (found := resident_status(home)):
        run("touch first", Path.cwd())
    resident, samples, refusals = psutil.Process(found.pid), [], 0
    try:
        for number in range(commands):
            folder = Path(f"project-{number // MOVE_ON_EVERY}").absolute()
            if not folder.exists():
                shutil.rmtree(f"project-{number // MOVE_ON_EVERY - 1}", ignore_errors=True)
                folder.mkdir()
            refusals += one_command(number, folder)
            if number % PRUNE_EVERY == 0:
                with open_history(os.environ, str(folder)) as context:
                    prune(context, in_background=True)
            if number % max(commands // SAMPLES, 1) == 0:
                samples.append((resident.num_fds(), resident.memory_info().rss / 2**20))
    finally:
        last = resident_status(home, stop=True)
    served = last.served if last and last.pid == resident.pid else 0
    prunes, seconds = -(-commands // PRUNE_EVERY), time.monotonic() - began
    print(f"{commands:,} commands, {refusals:,} refusals and {prunes} prunes in {seconds:.0f} s")
    print(f"one resident process served {served:,} requests; the median of each tenth of the run:")
    tenths = [samples[len(samples) * n // 10 : len(samples) * (n + 1) // 10] for n in range(10)]
    descriptors, megabytes = ([statistics.median(s[n] for s in tenth) for tenth in tenths] for n in (0, 1))
    print("  descriptors", *(f"{value:5.0f}" for value in descriptors))
    print("  megabytes  ", *(f"{value:5.1f}" for value in megabytes))
    # Its caches fill during the first third.
    is_level = descriptors[-1] - descriptors[2] <= MORE_DESCRIPTORS and megabytes[-1] - megabytes[2] <= MORE_MEGABYTES
    return is_level and served >= commands and refusals > 0
