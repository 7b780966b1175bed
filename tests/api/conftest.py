import subprocess
import sys

import pytest

from shellguard import Guard


@pytest.fixture(params=["in-process", "resident"])
def guard(request, project, monkeypatch):
    """A guard that does the work itself, and one that may only ask the resident process."""
    is_resident = request.param == "resident"
    monkeypatch.setenv("SHELLGUARD_RESIDENT", str(is_resident).lower())
    return Guard(agent="host", session="s1", fallback=not is_resident)


@pytest.fixture
def served(project, resident_on_demand):
    return Guard(agent="host", session="s1")


@pytest.fixture
def python():
    """Runs a script in a fresh interpreter, and returns what it printed."""

    def run(script):
        done = subprocess.run([sys.executable, "-"], input=script, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
