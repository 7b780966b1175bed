"""Finding the processes that belong to a command, and the agent above one."""

import os
import subprocess
import sys

import pytest

from shellguard.system import processes
from shellguard.system.ancestry import look_up, nearest_agent
from shellguard.system.variables import CHECKPOINT_VARIABLE
from tests.support import wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


@pytest.mark.parametrize("is_in_container", [False, True])
def test_a_job_is_found_by_a_pid_from_before_it(tmp_path, monkeypatch, is_in_container):
    if is_in_container:
        (tmp_path / "loadavg").write_text("0.00 0.00 0.00 1/100 4000000\n")
        monkeypatch.setattr(processes, "_LOAD", str(tmp_path / "loadavg"))
    older = processes.newest_pid()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={**os.environ, CHECKPOINT_VARIABLE: "token"}) as job:
        assert processes.carrying("token", older) == [processes.identify(job.pid)]


def test_a_shell_that_becomes_an_agent_is_known_for_one(tmp_path):
    (agent := tmp_path / "claude").symlink_to("/bin/sh")
    with subprocess.Popen(["sh", "-c", 'read go; exec "$0" -c "read end"', agent], stdin=subprocess.PIPE) as shell:
        before = nearest_agent(shell.pid, os.environ)
        os.write(shell.stdin.fileno(), b"\n")
        wait_until(lambda: look_up(shell.pid).name == "claude")
        assert before is None and nearest_agent(shell.pid, os.environ)[0] == "claude"
