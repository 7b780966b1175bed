"""A long-lived process keeps no more than it needs, and a suspended one holds up nobody for long."""

import gc
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from shellguard.errors import Refused
from tests.store.keeping import MB, begin, destroy, ids, limit, noise, store, work  # noqa: F401
from tests.support import guarded, shellguard, wait_until

HOLDER = """
import os, sys
from shellguard.store import open_store
with open_store(os.environ["SHELLGUARD_HOME"]) as store:
    with {}:
        print(flush=True)
        input()
    input()
"""


@contextmanager
def holding(lock):
    program = [sys.executable, "-c", HOLDER.format(lock)]
    # The kernel drops Ctrl-Z for a process group that has no parent in its session.
    with subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, process_group=0) as holder:
        try:
            holder.stdout.readline()
            yield holder
        finally:
            holder.kill()


def is_stopped(process):
    return psutil.Process(process.pid).status() == psutil.STATUS_STOPPED


def test_refusals_and_outside_writes_leave_no_descriptor_open():
    destroy("f", b"first")
    Path("big").write_bytes(noise(MB))
    limit("max_total_size_mb", 0.5)
    before = psutil.Process().num_fds()
    gc.disable()
    try:
        for n in range(10):
            with pytest.raises(Refused):
                begin(": > big")
            destroy("f", b"version %d" % n)
            os.utime(store() / "journal.db", (n, n))
            destroy("f", b"again")
        assert psutil.Process().num_fds() <= before + 2
    finally:
        gc.enable()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who holds a lock")
@pytest.mark.parametrize(
    ("lock", "command", "status"),
    [
        ("store.journal.transaction()", "run -- rm notes", 125),
        ("store.alone()", "run -- rm notes", 125),
        ("store.in_use()", "forget 1", 1),
        ("store.lock('upkeep')", "prune", 1),
    ],
)
def test_a_suspended_holder_is_named(either_way, lock, command, status):
    destroy("notes", b"first")
    with holding(lock) as holder:
        holder.send_signal(signal.SIGSTOP)
        assert f"kill -CONT {holder.pid}" in shellguard(*command.split(), status=status).stderr
    assert Path("notes").exists() and ids() == [1]


@pytest.mark.parametrize("lock", ["store.journal.transaction()", "store.alone()"])
def test_ctrl_z_waits_until_the_lock_is_released(lock):
    destroy("notes", b"first")
    with holding(lock) as holder:
        holder.send_signal(signal.SIGTSTP)
        holder.stdin.write(b"\n")
        wait_until(lambda: is_stopped(holder))
        guarded("rm notes")
    assert ids() == [1, 2]
