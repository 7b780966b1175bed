"""Takes from this Python what macOS lacks: /proc, the compiled parts, and the names that only Linux has."""

import builtins
import os
import select
import signal
import socket
import sys
import sysconfig
import time

# These go on speaking to the real system.
import psutil  # noqa: F401

sysconfig.get_config_vars()
LINUX_ONLY = {
    os: "O_PATH O_TMPFILE O_NOATIME getxattr setxattr listxattr removexattr posix_fadvise posix_fallocate fdatasync "
    "copy_file_range splice pipe2 waitid pidfd_open memfd_create eventfd sched_getaffinity getresuid ST_NOEXEC",
    select: "epoll",
    signal: "sigwaitinfo sigtimedwait pidfd_send_signal",
    socket: "SO_PEERCRED MSG_NOSIGNAL AF_NETLINK SOCK_CLOEXEC",
    time: "CLOCK_BOOTTIME",
}
PEER_CREDENTIALS, real_getsockopt = socket.SO_PEERCRED, socket.socket.getsockopt
for module, names in LINUX_ONLY.items():
    for name in names.split():
        for holder in (module, sys.modules.get("_" + module.__name__, module)):
            vars(holder).pop(name, None)
sys.platform = "darwin"


def getsockopt(self, level, option, *size):
    """LOCAL_PEERCRED has the user's id second, as Linux does."""
    is_for_peer = (level, option) == (0, 1)
    return real_getsockopt(self, *((socket.SOL_SOCKET, PEER_CREDENTIALS) if is_for_peer else (level, option)), *size)


def hiding(function):
    def call(path=".", *arguments, **options):
        is_hidden = str(path).startswith("/proc") or "/_native/" in str(path)
        if is_hidden and not asked_by_psutil(sys._getframe()):
            raise FileNotFoundError(2, "No such file or directory", path)
        return function(path, *arguments, **options)

    return call


def asked_by_psutil(frame):
    return bool(frame) and (frame.f_globals.get("__name__", "").startswith("psutil") or asked_by_psutil(frame.f_back))


socket.socket.getsockopt = getsockopt
builtins.open = hiding(open)
for name in ("open", "stat", "lstat", "listdir", "scandir", "readlink"):
    setattr(os, name, hiding(getattr(os, name)))
