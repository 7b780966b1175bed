"""Compiles the preload library and the native client into `shellguard/_native/`. Hatch does so for every install.

So can you: `build.py [BIN]` also puts the launchers into the folder of this Python's programs.
Where nothing can compile them, the install goes on without them, and `shellguard doctor` says so.
"""

import hashlib
import os
import platform
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

SOURCES = Path(__file__).resolve().parent
PACKAGE = SOURCES.parents[1] / "shellguard"
LIBRARY = PACKAGE / "_native" / "shellguard-preload.so"
CLIENT = LIBRARY.with_name("shellguard-client")
SCRIPTS = SOURCES.with_name("launchers")
ZIG = [sys.executable, "-m", "ziglang", "cc", "-s"]
COMMON_FLAGS = ["-std=gnu11", "-D_GNU_SOURCE", "-O2", "-Wall", "-Wextra"]
LIBRARY_FLAGS = [
    *("-shared", "-fPIC", "-fvisibility=hidden"),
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


def _compile(compiler: Sequence[str], target: Path, *arguments: str | Path) -> str | None:
    """None, or what went wrong. The target is replaced by a rename, since programs may have the old one mapped."""
    target.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        output = Path(scratch, target.name)
        # zig would otherwise keep its cache in the home folder.
        env = {**os.environ, "ZIG_GLOBAL_CACHE_DIR": scratch, "ZIG_LOCAL_CACHE_DIR": scratch}
        words = [*compiler, *COMMON_FLAGS, "-o", output, *arguments]
        try:
            subprocess.run(words, env=env, capture_output=True, errors="replace", check=True)
            output.replace(target)
        except subprocess.CalledProcessError as error:
            return f"{shlex.join(compiler)}: {error.stderr.strip()}"
        except OSError as error:
            return f"{shlex.join(compiler)}: {error.strerror}"
    return None


def compile_with(compiler: Sequence[str], library: Path, *flags: str) -> str | None:
    sources = sorted(SOURCES.glob("*.c"))
    return _compile(compiler, library, *LIBRARY_FLAGS, *flags, *sources, "-Wl,--as-needed", "-ldl")


def compile_client(compiler: Sequence[str], client: Path, stamp: str, *flags: str) -> str | None:
    """It is linked dynamically, because the preload library must follow it into the command."""
    sources = [*sorted(SOURCES.glob("client/*.c")), SOURCES / "wire.c"]
    if problem := _compile(compiler, client, f'-DSTAMP="{stamp}"', "-DTHROUGH_LIBC", *flags, *sources):
        return problem
    # It will be the only way in, so it must run here. Without arguments it gives its usage.
    try:
        status = subprocess.run([client], capture_output=True, check=False).returncode
    except OSError as error:
        return f"{client}: {error.strerror}"
    return None if status == 2 else f"{client} exits {status}"


def stamp_of(*, is_editable: bool) -> str:
    """By this a resident process knows its own client. A checkout's Python may change, so its place counts instead."""
    paths = [*SOURCES.rglob("*.[ch]"), *([] if is_editable else PACKAGE.rglob("*.py"))]
    content = b"".join(path.read_bytes() for path in sorted(paths))
    return hashlib.sha256(content + bytes(PACKAGE) * is_editable).hexdigest()[:32]


def _build(what: str, target: Path, attempt: Callable[[list[str]], str | None]) -> bool:
    problems = []
    for compiler in (system_compiler(), ZIG) if is_supported() else ():
        if (problem := attempt(compiler)) is None:
            return True
        problems.append(problem)
    target.unlink(missing_ok=True)
    print(f"The {what} was not built, so shellguard will do without it.", *problems, sep="\n", file=sys.stderr)
    return False


def build() -> bool:
    """Whether there is a library now."""
    return _build("preload library", LIBRARY, lambda compiler: compile_with(compiler, LIBRARY))


def build_client(client: Path, stamp: str) -> bool:
    """Whether there is one now, with its stamp beside it."""
    if is_built := _build("native client", client, lambda compiler: compile_client(compiler, client, stamp)):
        client.with_name("stamp").write_text(stamp)
    return is_built


def launchers(client: Path) -> dict[str, Path]:
    """Each program that is installed, and its source.

    The Python ones are plain scripts, because the launcher that older pips write for an entry point imports `re` first.
    """
    names = "shellguard", "shellguard-bash"
    if not client.exists():
        return {name: SCRIPTS / name for name in names}
    return {"shellguard-python": SCRIPTS / "shellguard-python", **dict.fromkeys(names, client)}


def install_launchers(folder: Path, client: Path = CLIENT) -> None:
    # The kernel would split the interpreter's path at a space.
    first_line = f'#!/usr/bin/env -S "{sys.executable}"' if " " in sys.executable else f"#!{sys.executable}"
    for name, source in launchers(client).items():
        content = source.read_bytes()
        if source != client:
            content = os.fsencode(first_line) + content.removeprefix(b"#!python")
        (new := folder / f".{name}.{os.getpid()}").write_bytes(content)
        new.chmod(0o755)
        new.replace(folder / name)


def _is_current(target: Path) -> bool:
    newest = max(path.stat().st_mtime_ns for path in (Path(__file__), *SOURCES.rglob("*.[ch]")))
    return target.exists() and target.stat().st_mtime_ns >= newest


if __name__ == "__main__":
    if not _is_current(LIBRARY):
        build()
    if not _is_current(CLIENT):
        build_client(CLIENT, stamp_of(is_editable=True))
    for folder in sys.argv[1:]:
        install_launchers(Path(folder))
