"""Suites and tools that we did not write do the same guarded and bare, and are undone exactly."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support import PROGRAM, bash, fingerprint, guarded, log, shellguard

pytestmark = pytest.mark.skipif(not os.environ.get("TEST_SLOW"), reason="slow: set TEST_SLOW=1")
SUITES = ["test_os", "test_shutil", "test_subprocess", "test_threading", "test_sqlite3"]
# rustup looks for its toolchains in the home folder, which the tests move.
RUSTUP_HOME = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
NPM = """
mkdir -p ../dep/lib; echo 'exports.x = 1' > ../dep/lib/x.js; echo '#!/usr/bin/env node' > ../dep/cli.js
echo '{"name": "dep", "version": "1.0.0", "bin": "cli.js"}' > ../dep/package.json
(cd ../dep; npm pack --silent); echo '{"name": "app"}' > package.json
mkdir -p node_modules/mine; echo mine > node_modules/mine/index.js
"""
CARGO = """
mkdir src; echo 'fn main() {}' > src/main.rs
printf '[package]\\nname = "app"\\nversion = "0.1.0"\\nedition = "2021"\\n' > Cargo.toml
"""
REBASE = "git commit -qam work; git checkout -q side; echo side > side.txt; git add side.txt; git commit -qm side"
TOOLS = {
    "npm": (NPM, "npm install --offline --no-audit --no-fund ../dep/dep-1.0.0.tgz"),
    "pip": (f"{sys.executable} -m venv env", "env/bin/pip install -q --no-index ../dep-1-py3-none-any.whl"),
    "cargo": (CARGO, "cargo build -q --offline"),
    "git": (REBASE, "git rebase -q --exec 'perl -e \"mkdir q(../steps)\"' main"),
}


@pytest.mark.parametrize("suite", SUITES)
def test_a_suite_of_cpython(project, tmp_path, suite):
    if not importlib.util.find_spec("test") or not importlib.util.find_spec(f"test.{suite}"):
        pytest.skip("this Python has no test suite")
    before, results = fingerprint(project), []
    for prefix in ([], [PROGRAM, "run", "--"]):
        shutil.rmtree(project / "scratch", ignore_errors=True)
        argv = [*prefix, sys.executable, "-m", "test", "-v", "--tempdir", project / "scratch", suite]
        with open(tmp_path / "output", "w+", errors="replace") as output:
            status = subprocess.call(argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
            output.seek(0)
            results.append((status, re.findall(r"^(?:(?:FAIL|ERROR): .*|Ran \d+|OK.*|FAILED.*)", output.read(), re.M)))
    assert results[0] == results[1]
    assert results[0][1]
    shellguard("undo")
    assert fingerprint(project) == before


@pytest.mark.parametrize("tool", TOOLS)
def test_a_real_tool(home, project, monkeypatch, tool):
    if tool != "pip" and not shutil.which(tool):
        pytest.skip(f"needs {tool}")
    monkeypatch.setenv("RUSTUP_HOME", RUSTUP_HOME)
    with zipfile.ZipFile(home / "dep-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("dep/__init__.py", "x = 1\n")
        wheel.writestr("dep-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: dep\nVersion: 1\n")
        wheel.writestr("dep-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("dep-1.dist-info/RECORD", "")
    setup, line = TOOLS[tool]
    bash(setup)
    before = fingerprint(project)
    assert "shellguard" not in guarded(line).stderr
    made = fingerprint(project).keys()
    # Newer versions of cargo make some system calls themselves.
    assert log()[0]["coverage"] in (("workspace", "traced") if tool == "cargo" else ("traced",))
    shellguard("undo")
    assert (fingerprint(project), (home / "steps").exists()) == (before, False)
    bash(line)
    # It also names its incremental folders by the time.
    assert {name for name in fingerprint(project).keys() ^ made if "/incremental/" not in name} == set()
