import os
import subprocess
from functools import cache

import pytest

from shellguard.runner.launchers.deep import seccomp, unavailable_reason


@cache
def _can_trace():
    if (pid := os.fork()) == 0:
        try:
            seccomp.install()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(pid, 0)[1] == 0


@pytest.fixture(autouse=True)
def _needs_seccomp():
    if reason := unavailable_reason() or (not _can_trace() and "the kernel refuses the filter"):
        pytest.skip(reason)


@pytest.fixture
def documents(home, project):
    """A folder outside the workspace, which no snapshot covers."""
    folder = home / "documents"
    (folder / "letters" / "empty").mkdir(parents=True)
    (folder / "report.txt").write_text("report\n")
    (folder / "letters" / "first.txt").write_text("first\n")
    (folder / "latest").symlink_to("report.txt")
    return folder


@pytest.fixture
def compile_c(tmp_path):
    def build(source, *flags):
        program = tmp_path / "program"
        try:
            subprocess.run(["cc", "-x", "c", "-", "-o", program, *flags], input=source.encode(), check=True)
        except (OSError, subprocess.CalledProcessError):
            pytest.skip("needs a C compiler that can build this")
        return program

    return build
