"""The resident process runs today's code, and owes nothing to whoever started it."""

import os
import resource
import shutil
import sys
from pathlib import Path

import pytest

from shellguard.system.paths import PACKAGE
from shellguard.system.processes import identify
from tests.support import bash, log, resident_pid, wait_until

pytestmark = pytest.mark.usefixtures("resident_on_demand")


def test_it_makes_way_when_any_of_its_code_changes(project, fake_dropdb, tmp_path, monkeypatch):
    copy = Path(shutil.copytree(PACKAGE, tmp_path / "site/shellguard"))
    monkeypatch.setenv("PYTHONPATH", str(copy.parent))
    run = f"{sys.executable} -m shellguard run -c 'dropdb shop' 2>&1"
    assert "changed" not in bash(run)
    pid = wait_until(resident_pid)
    with open(copy / "analysis/policy.py", "a") as file:
        file.write("\ndef describe_effect(effect):\n    return 'changed'\n")
    assert "changed" in bash(run)
    wait_until(lambda: not identify(pid))


@pytest.mark.parametrize("limit", ["-f 1024", "-n 16", "-v 2000000", "-t 600"])
def test_it_is_not_started_under_a_limit_that_it_could_not_lift(project, limit):
    bash(f"ulimit {limit}; shellguard run -- rm draft.txt")
    assert len(log()) == 1 and not os.path.exists(os.environ["SHELLGUARD_HOME"] + "/run")


def test_it_lifts_soft_limits(project):
    bash("ulimit -S -f 1024 -n 32; shellguard run -- rm draft.txt")
    pid = wait_until(resident_pid)
    for limit in (resource.RLIMIT_FSIZE, resource.RLIMIT_NOFILE):
        assert resource.prlimit(pid, limit)[0] == resource.getrlimit(limit)[1]


@pytest.mark.skipif(not shutil.which("bwrap") or not shutil.which("sqlite3"), reason="needs bubblewrap and sqlite3")
def test_it_merges_rows_where_the_systems_temporary_folder_is_read_only(project, tmp_path):
    Path("work.sh").write_text("""
        sqlite3 app.db 'create table t (n integer primary key); insert into t values (1)'
        shellguard run -- true; until shellguard daemon status >&2; do sleep 0.05; done
        shellguard run -- sqlite3 app.db 'delete from t'
        sqlite3 app.db 'insert into t values (2)'
        shellguard undo >&2; sqlite3 app.db 'select n from t'
    """)
    jail = f"bwrap --ro-bind / / --dev /dev --proc /proc --unshare-pid --die-with-parent --bind {tmp_path} {tmp_path}"
    assert bash(f"{jail} bash -e work.sh").split() == ["1", "2"]
