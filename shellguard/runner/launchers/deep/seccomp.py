"""The filter that makes the kernel hand a command's file-changing calls to the supervisor."""

import ctypes
import errno
import os
import struct

from shellguard.runner.launchers.deep import MACHINES

# Each trapped call's number on each of MACHINES. Times are not trapped, because a new time alone is no change.
_NUMBERS: dict[str, tuple[int | None, int | None]] = {
    "openat": (257, 56),
    "open": (2, None),
    "openat2": (437, 437),
    "open_by_handle_at": (304, 265),
    "creat": (85, None),
    "truncate": (76, 45),
    "ftruncate": (77, 46),
    "fallocate": (285, 47),
    "unlink": (87, None),
    "unlinkat": (263, 35),
    "rmdir": (84, None),
    "rename": (82, None),
    "renameat": (264, 38),
    "renameat2": (316, 276),
    "mkdir": (83, None),
    "mkdirat": (258, 34),
    "mknod": (133, None),
    "mknodat": (259, 33),
    "link": (86, None),
    "linkat": (265, 37),
    "symlink": (88, None),
    "symlinkat": (266, 36),
    "chmod": (90, None),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "chown": (92, None),
    "lchown": (94, None),
    "fchown": (93, 55),
    "fchownat": (260, 54),
    "setxattr": (188, 5),
    "lsetxattr": (189, 6),
    "fsetxattr": (190, 7),
    "setxattrat": (463, 463),
    "removexattr": (197, 14),
    "lremovexattr": (198, 15),
    "fremovexattr": (199, 16),
    "removexattrat": (466, 466),
    "bind": (49, 200),
    "connect": (42, 203),
}
_SECCOMP = (317, 277)
_AUDIT_ARCH = (0xC000003E, 0xC00000B7)
_IO_URING_SETUP = 425
_X32_CALLS = 0x40000000
# exit, open, execve, exit_group and openat on i386 and arm: enough to notice that a 32-bit program ran.
_SIGNS_OF_32_BITS = (1, 5, 11, 248, 252, 295, 322)
# Which argument holds the flags. openat2 keeps its own in memory, where a filter cannot look.
_OPEN_FLAGS = {"open": 1, "openat": 2, "open_by_handle_at": 2}
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC

# From linux/filter.h, linux/seccomp.h and linux/prctl.h.
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_NUMBER_AT, _ARCH_AT, _ARGUMENTS_AT = 0, 4, 16
_ALLOW, _NOTIFY, _FAIL = 0x7FFF0000, 0x7FC00000, 0x00050000
_SET_MODE_FILTER, _SPEC_ALLOW, _NEW_LISTENER, _WAIT_KILLABLE_RECV = 1, 4, 8, 32
_PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 36, 38

# An operation, its operand, and for a jump the labels to go to if true and if false. "" is the next step.
_Step = tuple[int, int, str, str]


def call_names(machine: str) -> dict[tuple[int, int], str]:
    """The trapped calls, by architecture and number."""
    column = MACHINES.index(machine)
    return {(_AUDIT_ARCH[column], n): name for name, row in _NUMBERS.items() if (n := row[column]) is not None}


def program(machine: str) -> bytes:
    steps: list[_Step | str] = [
        (_LOAD, _ARCH_AT, "", ""),
        (_IF_EQUAL, _AUDIT_ARCH[MACHINES.index(machine)], "", "foreign"),
        (_LOAD, _NUMBER_AT, "", ""),
    ]
    for (_, number), name in call_names(machine).items():
        steps.append((_IF_EQUAL, number, f"flags {_OPEN_FLAGS[name]}" if name in _OPEN_FLAGS else "notify", ""))
    # A ring changes files without any call, so programs are made to use the plain calls that they all fall back on.
    steps += [(_IF_EQUAL, _IO_URING_SETUP, "missing", ""), (_IF_AT_LEAST, _X32_CALLS, "notify", "allow")]
    for argument in (1, 2):
        steps += [f"flags {argument}", (_LOAD, _ARGUMENTS_AT + 8 * argument, "", "")]
        steps.append((_IF_ANY_BIT, WRITING, "notify", "allow"))
    steps += ["foreign", (_LOAD, _NUMBER_AT, "", ""), *((_IF_EQUAL, n, "notify", "") for n in _SIGNS_OF_32_BITS)]
    for label, action in (("allow", _ALLOW), ("notify", _NOTIFY), ("missing", _FAIL | errno.ENOSYS)):
        steps += [label, (_RETURN, action, "", "")]
    return _assemble(steps)


def _assemble(steps: list[_Step | str]) -> bytes:
    places: dict[str, int] = {}
    code: list[_Step] = []
    for step in steps:
        if isinstance(step, str):
            places[step] = len(code)
        else:
            code.append(step)
    return b"".join(
        struct.pack(
            "=HBBI", operation, places.get(yes, following) - following, places.get(no, following) - following, k
        )
        for following, (operation, k, yes, no) in enumerate(code, 1)
    )


def install() -> int:
    """Put this process and all its descendants under the filter, for good. Returns the listener."""
    machine = os.uname().machine
    code = program(machine)
    buffer = ctypes.create_string_buffer(code)
    header = ctypes.create_string_buffer(struct.pack("HP", len(code) // 8, ctypes.addressof(buffer)))

    def attempt(flags: int) -> int:
        number = _SECCOMP[MACHINES.index(machine)]
        return _libc("syscall", number, _SET_MODE_FILTER, flags | _NEW_LISTENER | _SPEC_ALLOW, ctypes.addressof(header))

    # Root may keep what setuid programs grant.
    try:
        return attempt(_WAIT_KILLABLE_RECV)
    except OSError:
        _libc("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    try:
        return attempt(_WAIT_KILLABLE_RECV)
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
    # Before Linux 5.19 any signal interrupts a call that waits for its answer.
    return attempt(0)


def adopt_orphans(adopt: bool = True) -> None:
    """Become the parent of descendants that lose theirs."""
    _libc("prctl", _PR_SET_CHILD_SUBREAPER, adopt, 0, 0, 0)


def _libc(function: str, *arguments: int) -> int:
    result: int = getattr(ctypes.CDLL(None, use_errno=True), function)(*map(ctypes.c_ulong, arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
