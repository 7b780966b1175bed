"""Systems that CI does not have, imitated by the `sitecustomize` of each folder here. A shim's Python is not."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support import fingerprint, resident_pid, stop_resident, wait_until

SCRIPT = "import os; os.remove('draft.txt'); os.rename('lib', 'moved')"


@pytest.fixture
def store():
    """Without /proc, a socket's path must be short."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield folder
        stop_resident(folder)


def on(system, store, *arguments, status=0, resident="true", **options):
    settings = {"SHELLGUARD_HOME": str(store), "SHELLGUARD_RESIDENT": resident}
    env = {**os.environ, **settings, "PYTHONPATH": str(Path(__file__).with_name(system))}
    words = [sys.executable, "-m", "shellguard", *arguments]
    done = subprocess.run(words, env=env, capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == status and "sitecustomize" not in done.stderr, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize(("system", "resident"), [("macos", "true"), ("macos", "false"), ("other_python", "true")])
def test_commands_and_hooks_are_undone(project, store, system, resident):
    def shellguard(*arguments, **options):
        return on(system, store, *arguments, resident=resident, **options)

    before = fingerprint(project)
    shellguard("run", "--", "rm", "settings.conf")
    if resident == "true":
        wait_until(lambda: resident_pid(store))
    shellguard("run", "--", sys.executable, "-c", SCRIPT)
    shellguard("run", "-c", "git add -A; git commit -qm all; sleep 0.3; kill -TERM $$", status=-15)
    call = {"session_id": "s", "cwd": str(project), "tool_name": "Bash", "tool_input": {"command": "rm HISTORY"}}
    for event in ("PreToolUse", "PostToolUse"):
        shellguard("hook", "claude", input=json.dumps({**call, "tool_use_id": "c", "hook_event_name": event}))
        (project / "HISTORY").unlink(missing_ok=True)
    assert len(json.loads(shellguard("log", "--json"))) == 4
    shellguard("rollback", "1")
    assert fingerprint(project) == before
    assert not os.path.exists(f"{store}/bugs.log")


def test_doctor_finds_no_fault_on_macos_even_with_a_deep_store(project, tmp_path):
    findings = json.loads(on("macos", tmp_path / ("deep" * 20), "doctor", "--json"))
    off = {finding["part"] for finding in findings if finding["status"] == "off"}
    assert off >= {"resident", "preload", "deep"}
