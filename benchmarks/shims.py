"""What the shims cost: one call, and a whole build.  python -m benchmarks.shims"""

import hashlib
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.targets import judge, row

PROGRAM = str(Path(sys.executable).parent / "shellguard")
CALLS = {
    "sed without -i": ["sed", "-n", "1p", "kept.txt"],
    "git rev-parse": ["git", "rev-parse", "--git-dir"],
    "rm of a missing file": ["rm", "-f", "absent"],
    "cp in the workspace": ["cp", "kept.txt", "copy.txt"],
    "cp to a temporary file": ["cp", "kept.txt", "../../tmp/own"],
    "cp outside (saved)": ["cp", "kept.txt", "../outside.txt"],
}
HEADERS = ["stdio.h", "unistd.h", "fcntl.h", "poll.h", "termios.h", "no_such.h"]
FUNCTIONS = ["strdup", "mmap", "pipe2", "getline", "fsync", "no_such"]
AUTOCONF = f"""AC_INIT([sample], [1])
AM_INIT_AUTOMAKE([foreign])
AC_PROG_CC
AC_PROG_SED
AC_CHECK_HEADERS([{" ".join(HEADERS)}])
AC_CHECK_FUNCS([{" ".join(FUNCTIONS)}])
AC_CONFIG_HEADERS([config.h])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
"""
CMAKE = f"""cmake_minimum_required(VERSION 3.13)
project(sample C)
include(CheckIncludeFile)
include(CheckFunctionExists)
foreach(name {" ".join(HEADERS)})
  check_include_file(${{name}} HAVE_${{name}})
endforeach()
foreach(name {" ".join(FUNCTIONS)})
  check_function_exists(${{name}} HAVE_${{name}})
endforeach()
file(GLOB sources *.c)
add_executable(sample ${{sources}})
"""
BUILDS = {
    "autoconf": ("autoreconf", "../configure && make"),
    "CMake": ("cmake", "cmake .. && make"),
}


def seconds(argv: list[str]) -> float:
    started = time.perf_counter()
    subprocess.run(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started


def time_calls() -> None:
    """Runs inside a guarded command, so the shims are first on PATH. The variants take turns, to share the noise."""
    shims, _, rest = os.environ["PATH"].partition(":")
    for label, (name, *arguments) in CALLS.items():
        real = shutil.which(name, path=rest) or name
        variants = [[real, *arguments], [f"{shims}/{name}", *arguments], ["/bin/sh", "-c", ":"]]
        rounds = [[seconds(argv) for argv in variants] for _ in range(100)]
        bare, shimmed, shell = (statistics.median(times) * 1000 for times in zip(*rounds, strict=True))
        multiple = 20 if label.endswith("(saved)") else 2
        measured = f"{shimmed - bare:.2f} ms added; `sh -c :` takes {shell:.2f} ms"
        row(label, measured, shimmed - bare, multiple * shell, f"{multiple} times that")


def write_project() -> None:
    parts = [f"part{number}" for number in range(10)]
    for number, part in enumerate(parts):
        Path(f"{part}.c").write_text(f"int {part}(void) {{ return {number}; }}\n")
    declarations = "".join(f"int {part}(void);\n" for part in parts)
    Path("main.c").write_text(f"{declarations}int main(void) {{ return {' + '.join(f'{p}()' for p in parts)}; }}\n")
    Path("Makefile.am").write_text(f"bin_PROGRAMS = sample\nsample_SOURCES = main.c {'.c '.join(parts)}.c\n")
    Path("configure.ac").write_text(AUTOCONF)
    Path("CMakeLists.txt").write_text(CMAKE)
    Path("kept.txt").write_text("text\n")
    seconds(["git", "init"])
    if shutil.which("autoreconf"):
        seconds(["autoreconf", "--install"])


def build(prefix: list[str], line: str) -> tuple[float, str]:
    """The time, and a digest of the names of what was built and of the bytes of the program."""
    shutil.rmtree("build", ignore_errors=True)
    os.mkdir("build")
    taken = seconds([*prefix, "-c", f"cd build && {line}"])
    names = sorted(str(path) for path in Path("build").rglob("*"))
    return taken, hashlib.sha1(repr(names).encode() + Path("build/sample").read_bytes()).hexdigest()


def time_builds() -> None:
    ways = [["bash"], [PROGRAM, "run"], [PROGRAM, "run", "--deep"]]
    for label, (needs, line) in BUILDS.items():
        if not shutil.which(needs):
            print(f"{label:12}skipped: {needs} is not installed")
            continue
        rounds = [[build(way, line) for way in ways] for _ in range(3)]
        bare, guarded, deep = (min(taken for taken, _ in results) for results in zip(*rounds, strict=True))
        is_same = len({digest for results in rounds for _, digest in results}) == 1
        measured = f"bare {bare:.2f} s, guarded {guarded / bare:.2f} times, with --deep {deep / bare:.2f} times"
        row(label, measured, max(guarded, deep) / bare, 1.5, "1.5 times")
        row(f"{label}: what is built", "the same" if is_same else "different", not is_same, 0, "the same")


def main() -> None:
    checkout = str(Path(__file__).resolve().parents[1])
    with tempfile.TemporaryDirectory() as scratch:
        for name in [name for name in os.environ if name.startswith(("SHELLGUARD_", "XDG_", "GIT_"))]:
            del os.environ[name]
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.update(HOME=f"{scratch}/home", TMPDIR=f"{scratch}/tmp", SHELLGUARD_HOME=f"{scratch}/store")
        os.makedirs(f"{scratch}/home/project")
        os.mkdir(f"{scratch}/tmp")
        os.chdir(f"{scratch}/home/project")
        write_project()
        try:
            calls = [PROGRAM, "run", "--", sys.executable, "-m", "benchmarks.shims", "calls"]
            status = subprocess.call(calls, env={**os.environ, "PYTHONPATH": checkout})
            row("all single calls", f"exit status {status}", status != 0, 0, "each one's")
            time_builds()
        finally:
            seconds([PROGRAM, "daemon", "stop"])


if __name__ == "__main__":
    judge(time_calls if sys.argv[1:] == ["calls"] else main)
