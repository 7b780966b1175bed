"""Where things are, and how paths relate. The thin client imports this, so it imports no library but `os`."""

import os

from shellguard.system.one_request import once_per_request

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping

# The folder of the installed package.
PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
# What is compiled at install, where there is a compiler.
NATIVE = os.path.join(PACKAGE, "_native")
NATIVE_CLIENT = os.path.join(NATIVE, "shellguard-client")
# A store on a network filesystem names the one host that uses it, and has a folder for the stores of the others.
HOST_FILE, OTHER_HOSTS = "host", "hosts"


def real_folder(path: str) -> str:
    """`os.path.realpath`, in a third of the time where Linux can be asked."""
    try:
        descriptor = os.open(path, os.O_PATH | os.O_DIRECTORY)
        try:
            found = os.readlink(f"/proc/self/fd/{descriptor}")
        finally:
            os.close(descriptor)
    except (OSError, AttributeError):
        found = ""
    # The kernel has its own way to spell what is deleted, out of reach, or in another case.
    return path if found == path else os.path.realpath(path)


@once_per_request
def user_home(env: "Mapping[str, str]") -> str:
    return real_folder(env.get("HOME") or os.path.expanduser("~"))


@once_per_request
def store_home(env: "Mapping[str, str]") -> str:
    chosen = env.get("SHELLGUARD_HOME") or _xdg(env, "XDG_DATA_HOME", ".local/share")
    # From the working folder, a relative path would make a store inside every project.
    home = real_folder(chosen if chosen[0] == "/" else os.path.join(user_home(env), chosen.removeprefix("~/")))
    while host_of(home) not in (None, host_name()):
        home = f"{home}/{OTHER_HOSTS}/{host_name()}"
    return home


def host_of(store: str) -> str | None:
    # Every request asks several times, and an exception is slow.
    if not os.access(path := f"{store}/{HOST_FILE}", os.F_OK):
        return None
    try:
        return os.fsdecode(read_bytes(path).strip()) or None
    except OSError:
        return None


def read_bytes(path: str, most: int = 1 << 30) -> bytes:
    """`open` would take three times as long, several times in every request."""
    data, descriptor = b"", os.open(path, os.O_RDONLY)
    try:
        while len(data) < most and (piece := os.read(descriptor, min(most - len(data), 1 << 16))):
            data += piece
    finally:
        os.close(descriptor)
    return data


def host_name() -> str:
    return os.uname().nodename or "localhost"


def config_file(env: "Mapping[str, str]") -> str:
    if (chosen := env.get("SHELLGUARD_CONFIG", "")).startswith("/"):
        return chosen
    return _xdg(env, "XDG_CONFIG_HOME", ".config") + "/config.toml"


def _xdg(env: "Mapping[str, str]", variable: str, default: str) -> str:
    # A relative value is invalid by the XDG rules, and would let a project supply the settings.
    base = env.get(variable, "")
    return os.path.join(base if base.startswith("/") else os.path.join(user_home(env), default), "shellguard")


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def parents(path: str) -> "Iterator[str]":
    """The folders above an absolute path, nearest first, without `/`."""
    while path := path.rpartition("/")[0]:
        yield path


def common_path(paths: "Iterable[str]") -> str:
    """`os.path.commonpath` for normal absolute paths, without splitting each of them."""
    folders = [path + "/" for path in paths]
    return os.path.commonpath([min(folders), max(folders)])


def resolve(path: str, cwd: str) -> str:
    """The absolute name of `path` itself: its parents are resolved, but a final symlink is not followed."""
    folder, name = os.path.split(os.path.join(cwd, path).rstrip("/") or "/")
    if name in ("", ".", ".."):
        return os.path.realpath(os.path.join(folder, name))
    return os.path.join(os.path.realpath(folder), name)


def current_folder() -> str:
    """The working directory. One that was removed keeps its old name: `..` still works from it, and nothing else."""
    try:
        return os.getcwd()
    except OSError:
        pass
    try:
        return os.readlink("/proc/self/cwd").removesuffix(" (deleted)")
    except OSError:
        return os.path.realpath(os.path.join("/", os.environ.get("PWD", "")))


def from_folder(folder: str, path: str) -> str:
    """`path` as seen from a real folder, which need not exist now for a leading `..` to lead out of it."""
    if path.startswith("/"):
        return path
    while path.startswith(("../", "./..")) or path == "..":
        step, _, path = path.partition("/")
        folder, path = os.path.dirname(folder) if step == ".." else folder, path.lstrip("/") or "."
    return f"{folder.rstrip('/')}/{path}"
