"""What each trapped call would do, and to which paths."""

import os
from typing import NamedTuple

from shellguard.capture.touches.renames import renaming
from shellguard.model.touch import Touch, Verb
from shellguard.runner.launchers.deep.caller import AT_FDCWD, CallFails, TrappedThread
from shellguard.runner.launchers.deep.listener import Trap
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


def touches(call: Trap, caller: TrappedThread) -> list[Touch]:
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
    return renaming(old, new, arguments[4] if name == "renameat2" else 0)


def _opening(
    caller: TrappedThread, operand: _Operand, arguments: list[int], flags: int, is_root: bool = False
) -> list[Touch]:
    # O_TMPFILE includes O_DIRECTORY, and its file has no name until it is linked.
    if not flags & WRITING or flags & (_O_PATH | os.O_DIRECTORY):
        return []
    verb: Verb = "put" if flags & os.O_CREAT else "write"
    if verb == "put" and flags & os.O_EXCL:
        verb = "create"
    elif verb == "put" and flags & (os.O_APPEND | os.O_TRUNC) == os.O_APPEND:
        verb = "append"
    follows = verb != "create" and not flags & os.O_NOFOLLOW
    path = _locate(caller, operand._replace(follows=follows), arguments, is_root)
    # A lock file is opened for reading, and made if it is missing.
    return [Touch(verb if flags & WRITING != os.O_CREAT else "create", path)]


def _locate(caller: TrappedThread, operand: _Operand, arguments: list[int], is_root: bool = False) -> str:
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
