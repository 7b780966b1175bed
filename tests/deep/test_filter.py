"""Runs the filter in a small interpreter, since a test can reach only one architecture's kernel."""

import os
import re
import struct
from pathlib import Path

import pytest

from shellguard.runner.launchers.deep import MACHINES
from shellguard.runner.launchers.deep.seccomp import call_names, program

ALLOW, NOTIFY = 0x7FFF0000, 0x7FC00000
HEADERS = {"x86_64": "/usr/include/x86_64-linux-gnu/asm/unistd_64.h", "aarch64": "/usr/include/asm-generic/unistd.h"}


def verdict(machine, architecture, number, flags=0):
    data = struct.pack("=II8x6Q", number, architecture, *[flags] * 6)
    code, step, value = list(struct.iter_unpack("=HBBI", program(machine))), 0, 0
    while True:
        operation, yes, no, k = code[step]
        step += 1
        if operation == 0x06:
            return k
        if operation == 0x20:
            value = int.from_bytes(data[k : k + 4], "little")
        else:
            step += yes if {0x15: value == k, 0x35: value >= k, 0x45: value & k}[operation] else no


@pytest.mark.parametrize("machine", MACHINES)
def test_only_calls_that_may_change_something_are_trapped(machine):
    names = call_names(machine)
    for (architecture, number), name in names.items():
        assert verdict(machine, architecture, number, os.O_WRONLY) == NOTIFY
        only_reads = name in ("open", "openat", "open_by_handle_at")
        assert verdict(machine, architecture, number, os.O_CLOEXEC) == (ALLOW if only_reads else NOTIFY)
    others = set(range(500)) - {number for _, number in names} - {425}
    assert {verdict(machine, architecture, number, os.O_WRONLY) for number in others} == {ALLOW}


@pytest.mark.parametrize("machine", MACHINES)
def test_the_numbers_are_the_kernels(machine):
    if not os.path.exists(HEADERS[machine]):
        pytest.skip("needs the kernel's headers")
    defined = dict(re.findall(r"#define __NR(?:3264)?_(\w+)\s+(\d+)", Path(HEADERS[machine]).read_text()))
    ours = {name: number for (_, number), name in call_names(machine).items()}
    trapped_somewhere = {name for other in MACHINES for name in call_names(other).values()}
    for name in trapped_somewhere & defined.keys():
        assert ours[name] == int(defined[name])
