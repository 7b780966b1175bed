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

PROGRAM = str(Path(sys.executable).parent / "shellguard")
CALLS = {
    "sed without -i": ["sed", "-n", "1p", "kept.txt"],
    "git rev-parse": ["git", "rev-parse", "--git-dir"],
    "rm of a missing file": ["rm", "-f", "absent"],
    "cp in the workspace": ["cp", "kept.txt", "copy.txt"],
    "cp to a temporary file": ["cp", "kept.txt", "../../tmp/own"],
    "cp outside (Python)": ["cp", "kept.txt", "../outside.txt"],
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
    print(f"{'call':24}{'added ms':>10}{'sh -c : ms':>12}{'ratio':>7}")
    for label, (name, *arguments) in CALLS.items():
        real = shutil.which(name, path=rest) or name
        variants = [[real, *arguments], [f"{shims}/{name}", *arguments], ["/bin/sh", "-c", ":"]]
        rounds = [[seconds(argv) for argv in variants] for _ in range(100)]
        bare, shimmed, shell = (statistics.median(times) * 1000 for times in zip(*rounds, strict=True))
        print(f"{label:24}{shimmed - bare:10.2f}{shell:12.2f}{(shimmed - bare) / shell:7.2f}")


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
    print(f"\n{'build':12}{'bare s':>8}{'guarded':>9}{'--deep':>8}  same result")
    for label, (needs, line) in BUILDS.items():
        if not shutil.which(needs):
            print(f"{label:12}skipped: {needs} is not installed")
            continue
        rounds = [[build(way, line) for way in ways] for _ in range(3)]
        bare, guarded, deep = (min(taken for taken, _ in results) for results in zip(*rounds, strict=True))
        is_same = len({digest for results in rounds for _, digest in results}) == 1
        print(f"{label:12}{bare:8.2f}{guarded / bare:8.2f}x{deep / bare:7.2f}x  {'yes' if is_same else 'NO'}")


def main() -> None:
    script = os.path.abspath(__file__)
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
            subprocess.run([PROGRAM, "run", "--", sys.executable, script, "calls"], check=True)
            time_builds()
        finally:
            seconds([PROGRAM, "daemon", "stop"])


if __name__ == "__main__":
    if sys.argv[1:] == ["calls"]:
        time_calls()
    else:
        main()
