"""Compiles the preload library into `shellguard/_native/`. Hatch runs this for every install; so can you.

Where nothing can compile it, the install goes on without it, and `shellguard doctor` says so.
"""

import os
import platform
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

SOURCES = Path(__file__).resolve().parent
LIBRARY = SOURCES.parents[1] / "shellguard" / "_native" / "shellguard-preload.so"
ZIG = [sys.executable, "-m", "ziglang", "cc", "-s"]
FLAGS = [
    *("-std=gnu11", "-D_GNU_SOURCE", "-O2", "-Wall", "-Wextra", "-shared", "-fPIC", "-fvisibility=hidden"),
    # Programs do pass NULL where the headers say that they may not.
    "-fno-delete-null-pointer-checks",
    # These need symbols that only glibc has, and a musl program would not start.
    *("-U_FORTIFY_SOURCE", "-fno-stack-protector"),
    # One hook calls another directly, and nothing is left for the loader to do inside a signal handler.
    "-Wl,-Bsymbolic,-z,now",
]


def is_supported() -> bool:
    return sys.platform == "linux" and platform.machine() in ("x86_64", "aarch64") and sys.maxsize > 2**32


def system_compiler() -> list[str]:
    # Fewer mappings, which every process pays for. zig's linker lacks the flag.
    return [*shlex.split(os.environ.get("CC") or "cc"), "-Wl,-z,noseparate-code"]


def compile_with(compiler: Sequence[str], library: Path, *flags: str) -> str | None:
    """None, or what went wrong. The library is replaced by a rename, since programs may have the old one mapped."""
    library.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=library.parent) as scratch:
        output = Path(scratch, library.name)
        # zig would otherwise keep its cache in the home folder.
        env = {**os.environ, "ZIG_GLOBAL_CACHE_DIR": scratch, "ZIG_LOCAL_CACHE_DIR": scratch}
        words = [*compiler, *FLAGS, *flags, "-o", output, *sorted(SOURCES.glob("*.c")), "-Wl,--as-needed", "-ldl"]
        try:
            subprocess.run(words, env=env, capture_output=True, errors="replace", check=True)
            output.replace(library)
        except subprocess.CalledProcessError as error:
            return f"{shlex.join(compiler)}: {error.stderr.strip()}"
        except OSError as error:
            return f"{shlex.join(compiler)}: {error.strerror}"
    return None


def is_current() -> bool:
    newest = max(path.stat().st_mtime_ns for path in SOURCES.glob("*.*"))
    return LIBRARY.exists() and LIBRARY.stat().st_mtime_ns >= newest


def build() -> bool:
    """Whether there is a library now."""
    problems = []
    for compiler in (system_compiler(), ZIG) if is_supported() else ():
        if (problem := compile_with(compiler, LIBRARY)) is None:
            return True
        problems.append(problem)
    LIBRARY.unlink(missing_ok=True)
    print("The preload library was not built, so shellguard will do without it.", *problems, sep="\n", file=sys.stderr)
    return False


if __name__ == "__main__" and not is_current():
    build()
