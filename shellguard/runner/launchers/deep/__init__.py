"""`--deep`: a supervisor saves each path just before any process of the command first changes it.

run ── supervisor ── command ── its children
"""

import os
import sys

# Holds the supervisor's pid, so that a shim can step aside without starting Python.
TRACED_VARIABLE = "SHELLGUARD_TRACED"
MACHINES = ("x86_64", "aarch64")
# The first kernel that lets a trapped call go on.
_OLDEST_KERNEL = [5, 5]


def unavailable_reason() -> str | None:
    """Why commands cannot be traced here, as far as that shows without trying."""
    if sys.platform != "linux":
        return "it needs Linux"
    system = os.uname()
    if system.machine not in MACHINES or sys.maxsize < 2**32:
        return f"it needs a 64-bit Python on {' or '.join(MACHINES)}"
    if [int(part) for part in system.release.replace("-", ".").split(".")[:2] if part.isdigit()] < _OLDEST_KERNEL:
        return "it needs Linux 5.5 or later"
    if os.path.realpath("/proc/self") != f"/proc/{os.getpid()}":
        return "/proc does not show these processes"
    if "user_notif" not in _kernel_setting("seccomp/actions_avail", "user_notif"):
        return "this kernel has no seccomp user notification"
    scope = _kernel_setting("yama/ptrace_scope", "0")
    if scope == "3" or (scope == "2" and os.geteuid() != 0):
        return f"kernel.yama.ptrace_scope is {scope}, which hides what a command asks for"
    return None


def _kernel_setting(name: str, default: str) -> str:
    try:
        with open(f"/proc/sys/kernel/{name}", "rb") as file:
            return file.read().decode().strip()
    except OSError:
        return default
