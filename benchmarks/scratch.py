"""A throw-away home for a benchmark, and ways to time things in it."""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from shellguard.wire.transport import resident_status

PROGRAM = str(Path(sys.executable).parent / "shellguard")


@contextmanager
def scratch_home() -> Iterator[Path]:
    """Nothing outside this folder is touched, and its resident process ends with it."""
    with tempfile.TemporaryDirectory() as folder:
        for name in [name for name in os.environ if name.startswith(("SHELLGUARD_", "XDG_", "GIT_", "PYTHONDONT"))]:
            del os.environ[name]
        home = Path(folder).resolve() / "home"
        home.mkdir()
        os.environ.update(HOME=str(home), SHELLGUARD_HOME=f"{home.parent}/store")
        for role in ("AUTHOR", "COMMITTER"):
            os.environ.update({f"GIT_{role}_NAME": "user", f"GIT_{role}_EMAIL": "user@example.com"})
        os.chdir(home)
        try:
            yield home
        finally:
            os.chdir("/")
            call(PROGRAM, "daemon", "stop")


def call(*argv: str | Path, **variables: str) -> None:
    subprocess.run(argv, check=True, stdout=subprocess.DEVNULL, env={**os.environ, **variables} if variables else None)


def start_resident() -> int:
    call(PROGRAM, "run", "--", "true")
    while not (reply := resident_status(os.environ["SHELLGUARD_HOME"])):
        time.sleep(0.05)
    return reply.pid


def make_tree(folder: Path, files: int, size: int = 4000) -> Path:
    """Distinct text files, 25 to a folder."""
    chance = random.Random(str(folder) + str(time.time()))
    for number in range(files):
        parent = folder / str(number // 1000) / str(number // 25)
        if number % 25 == 0:
            parent.mkdir(parents=True)
        (parent / f"{number}.txt").write_text(chance.randbytes(size // 2).hex("\n", 32))
    os.sync()
    return folder


def milliseconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1000


class Times(list[float]):
    @property
    def p50(self) -> float:
        return sorted(self)[len(self) // 2]

    @property
    def p99(self) -> float:
        return sorted(self)[min(len(self) * 99 // 100, len(self) - 1)]


def interleaved(runs: int, prepare: Callable[[], object], **actions: Callable[[], object]) -> dict[str, Times]:
    """Take turns, so that a busy moment hits every contestant alike."""
    times = {name: Times() for name in actions}
    for _ in range(runs):
        for name, action in actions.items():
            prepare()
            times[name].append(milliseconds(action))
    return times


def python_start() -> None:
    call(sys.executable, "-c", "pass")


def python_milliseconds() -> float:
    """P, the time of `python -c pass`. Targets that are multiples of it carry over between machines."""
    return Times(milliseconds(python_start) for _ in range(15)).p50
