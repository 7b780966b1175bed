"""The stable folder of shims. The thin client imports this."""

import os
import sys
import time

from shellguard.system.paths import NATIVE_CLIENT, PACKAGE, store_home
from shellguard.system.variables import SHIMS_MARKER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

# Each program, and the file in shims/programs/ that knows which of its calls need no saving.
PROGRAMS = {
    "cp": "copy",
    "crontab": "crontab",
    "dd": "dd",
    "docker": "containers",
    "docker-compose": "containers",
    "git": "git",
    "mv": "copy",
    "podman": "containers",
    "podman-compose": "containers",
    "rm": "remove",
    "rmdir": "remove",
    "sed": "sed",
    "shred": "shred",
    "truncate": "truncate",
    "unlink": "remove",
}
# It holds what the shims were made from.
MARKER = SHIMS_MARKER
_LOGIN_SCRIPT = ".login.bash"
_SIGNATURE = "# shellguard shim"
_TRUSTED_SECONDS = 10
_last_wanted: dict[tuple[object, ...], tuple[list[str], str]] = {}


def shims_folder(env: "Mapping[str, str]") -> str:
    """Build tools record the paths of programs, so this one outlives commands, upgrades and `clear`."""
    return os.path.join(store_home(env), "shims")


def shipped(name: str) -> str:
    """The path of a file of the repository's shims/ folder, which a wheel carries inside the package."""
    inside = os.path.join(PACKAGE, "_shims")
    return os.path.join(inside if os.path.isdir(inside) else os.path.join(os.path.dirname(PACKAGE), "shims"), name)


def ensure_shims(env: "Mapping[str, str]") -> str:
    """The folder of shims, written first if it is missing or out of date. Raises OSError."""
    folder = shims_folder(env)
    if ":" in folder:
        raise OSError(0, "its name holds a colon, which PATH cannot carry", folder)
    # A shim for a program that is not installed would make a configure script believe that it is.
    search = [place for place in ("/usr/bin", "/bin", *env.get("PATH", "").split(":")) if place.startswith("/")]
    names, stamp = _wanted(folder, list(dict.fromkeys(search)))
    if _read(os.path.join(folder, MARKER)) != stamp or not all(os.access(f"{folder}/{n}", os.X_OK) for n in names):
        _write_shims(folder, names, stamp)
    return folder


def _wanted(folder: str, search: list[str]) -> tuple[list[str], str]:
    """The programs to shim, and their stamp. That takes a hundred system calls, so the answer is kept a while."""
    changes = [*map(_changed_at, search)]
    key = (folder, int(time.monotonic() / _TRUSTED_SECONDS), *search, *changes)
    if (found := _last_wanted.get(key)) is None:
        names = [name for name in PROGRAMS if any(_is_real(place, name) for place in search)]
        found = names, _stamp(folder, names)
        _last_wanted.clear()
        # A second change could hide in the same tick of the clock.
        if time.time() - max(changes) > 2:
            _last_wanted[key] = found
    return found


def _changed_at(folder: str) -> float:
    try:
        return os.stat(folder).st_ctime
    except OSError:
        return 0


def login_script(folder: str) -> str:
    """For BASH_ENV: it puts the shims back on PATH after a login shell's profile."""
    return f"{folder}/{_LOGIN_SCRIPT}"


def remove_shims(env: "Mapping[str, str]") -> bool:
    """Whether there were any. A file that somebody else put in the folder stays."""
    folder = shims_folder(env)
    ours = [path for name in (*PROGRAMS, _LOGIN_SCRIPT, MARKER) if os.path.lexists(path := f"{folder}/{name}")]
    for path in ours:
        os.unlink(path)
    if ours and not os.listdir(folder):
        os.rmdir(folder)
    return bool(ours)


def is_shim(path: str) -> bool:
    return _read(path, 128).split("\n")[1:2] == [_SIGNATURE]


def _is_real(folder: str, name: str) -> bool:
    return os.access(f"{folder}/{name}", os.X_OK) and not os.path.exists(f"{folder}/{MARKER}")


def _stamp(folder: str, names: list[str]) -> str:
    sources = [entry for part in ("common", "programs") for entry in os.scandir(shipped(part))]
    version = max(entry.stat().st_mtime_ns for entry in sources if entry.is_file())
    return ascii((folder, sys.prefix, sys.base_prefix, PACKAGE, version, names)) + "\n"


def _write_shims(folder: str, names: list[str], stamp: str) -> None:
    os.makedirs(os.path.dirname(folder), 0o700, exist_ok=True)
    os.makedirs(folder, exist_ok=True)
    for name in PROGRAMS:
        if name in names:
            _publish(f"{folder}/{name}", _shim_text(name, os.path.dirname(folder)), 0o755)
        elif os.path.lexists(f"{folder}/{name}"):
            os.unlink(f"{folder}/{name}")
    _publish(login_script(folder), _source("common/login.bash"), 0o644)
    _publish(f"{folder}/{MARKER}", stamp, 0o644)


def _shim_text(name: str, store: str) -> str:
    # Where sh is bash, -p keeps the caller's exported functions and shell options out of the shim.
    is_bash = sys.platform == "darwin" or os.path.realpath("/bin/sh").endswith("bash")
    facts = {
        "name": name,
        "store": store,
        "python": sys.executable,
        "stdlib": os.__file__,
        "site": os.path.dirname(PACKAGE),
        "start": shipped("common/start.py"),
        "client": NATIVE_CLIENT,
        "flag": "-p" * is_bash,
    }
    header = f"#!/bin/sh{' -p' * is_bash}\n{_SIGNATURE}\n"
    only_saves = PROGRAMS[name] not in ("git", "shred", "crontab", "containers")
    header += "# the preload library may pass it by\n" * only_saves
    header += "".join(f"sg_{key}='" + value.replace("'", "'\\''") + "'\n" for key, value in facts.items())
    parts = ["common/covered.sh"] if only_saves else []
    return "\n".join([header, *map(_source, [*parts, f"programs/{PROGRAMS[name]}.sh", "common/shim.sh"])])


def _source(name: str) -> str:
    with open(shipped(name), "rb") as file:
        return os.fsdecode(file.read())


def _read(path: str, limit: int = -1) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read(limit))
    except OSError:
        return ""


def _publish(path: str, text: str, mode: int) -> None:
    """By rename, because another command may be running the old file, and synced, because an empty `rm` succeeds."""
    temporary = f"{os.path.dirname(path)}/.{os.urandom(8).hex()}"
    try:
        with open(temporary, "xb") as file:
            file.write(os.fsencode(text))
            file.flush()
            os.fchmod(file.fileno(), mode)
            os.fsync(file.fileno())
        os.rename(temporary, path)
    finally:
        if os.path.lexists(temporary):
            os.unlink(temporary)
