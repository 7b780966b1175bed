"""What each trapped call would do, and to which paths."""

import os
import stat
from collections.abc import Iterator
from typing import NamedTuple

from shellguard.model.touch import Touch, Verb
from shellguard.runner.launchers.deep.caller import AT_FDCWD, Caller, CallFails
from shellguard.runner.launchers.deep.listener import Call
from shellguard.runner.launchers.deep.seccomp import WRITING


class Untraceable(Exception):
    """The call may change files, and there is no telling which."""


class _Operand(NamedTuple):
    """Which arguments of a call name a file: a descriptor, a path, or a path from a descriptor."""

    descriptor: int | None = None
    path: int | None = None
    follows: bool = False
    flags: int | None = None


_AT_SYMLINK_NOFOLLOW, _AT_SYMLINK_FOLLOW, _AT_EMPTY_PATH = 0x100, 0x400, 0x1000
_RENAME_NOREPLACE, _RENAME_EXCHANGE = 1, 2
_RESOLVE_IN_ROOT = 0x10
_O_PATH = 0o10000000

_NAME, _BEHIND_NAME, _DESCRIPTOR, _NAME_AT = _Operand(path=0), _Operand(None, 0, True), _Operand(0), _Operand(0, 1)
_PLAIN: dict[str, tuple[Verb, _Operand]] = {
    "creat": ("put", _BEHIND_NAME),
    "truncate": ("write", _BEHIND_NAME),
    "ftruncate": ("write", _DESCRIPTOR),
    "fallocate": ("write", _DESCRIPTOR),
    "unlink": ("unlink", _NAME),
    "unlinkat": ("unlink", _NAME_AT),
    "rmdir": ("unlink", _NAME),
    "mkdir": ("create", _NAME),
    "mkdirat": ("create", _NAME_AT),
    "mknod": ("create", _NAME),
    "mknodat": ("create", _NAME_AT),
    "symlink": ("create", _Operand(path=1)),
    "symlinkat": ("create", _Operand(1, 2)),
    "chmod": ("metadata", _BEHIND_NAME),
    "fchmod": ("metadata", _DESCRIPTOR),
    "fchmodat": ("metadata", _Operand(0, 1, True)),
    "fchmodat2": ("metadata", _Operand(0, 1, True, flags=3)),
    "chown": ("metadata", _BEHIND_NAME),
    "lchown": ("metadata", _NAME),
    "fchown": ("metadata", _DESCRIPTOR),
    "fchownat": ("metadata", _Operand(0, 1, True, flags=4)),
    "setxattr": ("metadata", _BEHIND_NAME),
    "lsetxattr": ("metadata", _NAME),
    "fsetxattr": ("metadata", _DESCRIPTOR),
    "setxattrat": ("metadata", _Operand(0, 1, True, flags=2)),
    "removexattr": ("metadata", _BEHIND_NAME),
    "lremovexattr": ("metadata", _NAME),
    "fremovexattr": ("metadata", _DESCRIPTOR),
    "removexattrat": ("metadata", _Operand(0, 1, True, flags=2)),
}
_OLD_AND_NEW = {
    "rename": (_NAME, _Operand(path=1)),
    "renameat": (_NAME_AT, _Operand(2, 3)),
    "renameat2": (_NAME_AT, _Operand(2, 3)),
    "link": (_NAME, _Operand(path=1)),
    "linkat": (_Operand(0, 1, flags=4), _Operand(2, 3)),
}


def touches(call: Call, caller: Caller) -> list[Touch]:
    name, arguments = call.name, call.arguments
    if name == "openat":
        return _opening(caller, _NAME_AT, arguments, arguments[2])
    if name == "open":
        return _opening(caller, _NAME, arguments, arguments[1])
    if name == "openat2":
        how = caller.read(arguments[2], 24)
        flags, resolve = int.from_bytes(how[:8], "little"), int.from_bytes(how[16:], "little")
        return _opening(caller, _NAME_AT, arguments, flags, is_root=bool(resolve & _RESOLVE_IN_ROOT))
    if name in _PLAIN:
        verb, operand = _PLAIN[name]
        return [Touch(verb, _locate(caller, operand, arguments))]
    if name not in _OLD_AND_NEW:
        raise Untraceable("it opens files by handle" if name else "it is a 32-bit program")
    old, new = (_locate(caller, operand, arguments) for operand in _OLD_AND_NEW[name])
    if name.startswith("link"):
        return [Touch("link", old), Touch("create", new)]
    return _renaming(old, new, arguments[4] if name == "renameat2" else 0)


def with_contents(touch: Touch, unreadable: list[str]) -> Iterator[Touch]:
    """A renamed folder takes each path in it to a new name. Naming them one by one claims nothing that comes later."""
    yield touch._replace(source=None)
    pending = [""] if (source := touch.source) else []
    while pending:
        folder = pending.pop()
        try:
            entries = list(os.scandir(f"{source}{folder}"))
        except OSError as error:
            unreadable += [] if isinstance(error, FileNotFoundError) else [f"{source}{folder}"]
            continue
        for entry in entries:
            yield Touch("move", entry.path)
            yield Touch("replace", f"{touch.path}{folder}/{entry.name}")
            if entry.is_dir(follow_symlinks=False):
                pending.append(f"{folder}/{entry.name}")


def is_forbidden(touch: Touch) -> bool:
    """Whether the user lacks the right to do this anyway."""
    in_place = touch.verb in ("write", "put")
    return not os.access(touch.path if in_place else os.path.dirname(touch.path), os.W_OK)


def _opening(caller: Caller, operand: _Operand, arguments: list[int], flags: int, is_root: bool = False) -> list[Touch]:
    # O_TMPFILE includes O_DIRECTORY, and its file has no name until it is linked.
    if not flags & WRITING or flags & (_O_PATH | os.O_DIRECTORY):
        return []
    verb: Verb = "put" if flags & os.O_CREAT else "write"
    if verb == "put" and flags & os.O_EXCL:
        verb = "create"
    follows = verb != "create" and not flags & os.O_NOFOLLOW
    path = _locate(caller, operand._replace(follows=follows), arguments, is_root)
    # A lock file is opened for reading, and made if it is missing.
    return [Touch(verb if flags & WRITING != os.O_CREAT else "create", path)]


def _renaming(old: str, new: str, flags: int) -> list[Touch]:
    old_mode, new_mode = _mode(old), _mode(new)
    if old == new or not old_mode or (new_mode and flags & _RENAME_NOREPLACE):
        return []
    arrival = Touch("replace", new, old if stat.S_ISDIR(old_mode) else None)
    if flags & _RENAME_EXCHANGE:
        return [arrival, Touch("replace", old, new if stat.S_ISDIR(new_mode) else None)]
    return [Touch("move", old), arrival]


def _mode(path: str) -> int:
    try:
        return os.lstat(path).st_mode
    except OSError:
        return 0


def _locate(caller: Caller, operand: _Operand, arguments: list[int], is_root: bool = False) -> str:
    start = AT_FDCWD if operand.descriptor is None else signed(arguments[operand.descriptor])
    flags = 0 if operand.flags is None else arguments[operand.flags]
    name = "" if operand.path is None or not arguments[operand.path] else caller.text(arguments[operand.path])
    if not name and operand.path is not None and not flags & _AT_EMPTY_PATH:
        raise CallFails
    follow = bool(flags & _AT_SYMLINK_FOLLOW or (operand.follows and not flags & _AT_SYMLINK_NOFOLLOW))
    return caller.locate(name, start, follow=follow or name.endswith("/"), is_root=is_root)


def signed(argument: int) -> int:
    """A C int from the register that holds it."""
    return (argument + 2**31) % 2**32 - 2**31
