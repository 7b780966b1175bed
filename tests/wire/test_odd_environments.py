"""Variables that are meant for the command do not break shellguard's own processes."""

import os
import shutil
import subprocess

import psutil
import pytest

from shellguard.system.paths import NATIVE_CLIENT
from tests.support import PROGRAM, bash, log, shellguard, start_resident


@pytest.fixture
def shadowing(tmp_path):
    (folder := tmp_path / "modules").mkdir()
    for name in ("json", "queue", "signal", "socket", "sqlite3", "typing", "dulwich", "typer"):
        (folder / f"{name}.py").write_text("raise SystemExit(9)")
    return str(folder)


@pytest.mark.parametrize("name", ["PYTHONPATH", "PYTHONHOME"])
def test_variables_for_another_python_reach_only_the_command(project, shadowing, name):
    if name == "PYTHONHOME" and not os.path.exists(NATIVE_CLIENT):
        pytest.skip("the native client is not built")
    env = {**os.environ, name: shadowing}
    line = f"rm draft.txt; printenv {name} SHELLGUARD_PYTHONHOME || :"
    done = subprocess.run([f"{PROGRAM}-bash", "-c", line], env=env, capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == (shadowing + "\n", "")
    shellguard("undo", env=env)
    assert (project / "draft.txt").exists()


def test_the_resident_process_starts_clear_of_its_first_callers_variables(shadowing, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", shadowing)
    # SQLite reads it once, on import.
    assert psutil.Process(start_resident()).environ()["TMPDIR"] == os.environ["SHELLGUARD_HOME"] + "/tmp"


@pytest.mark.skipif(not shutil.which("localedef") or not os.path.isdir("/usr/share/i18n/locales"), reason="no locales")
def test_a_name_whose_other_case_the_locale_lacks(project, tmp_path):
    bash(f"localedef -i en_US -f ISO-8859-1 {tmp_path}/latin")
    name = os.fsdecode(b"\xb5m")
    (project / name).write_text("small")
    shellguard("run", "--", "rm", name, env={**os.environ, "LOCPATH": str(tmp_path), "LC_ALL": "latin"})
    assert log()[0]["coverage"] == "complete"


def test_a_umask_that_binds_the_owner_is_for_the_command_alone(project, tmp_path):
    assert bash("umask 177; shellguard run -c 'rm draft.txt; umask'") == "0177\n"
    folders = [path for path in (tmp_path / "store").rglob("*") if path.is_dir()]
    assert {path.stat().st_mode & 0o700 for path in (tmp_path / "store", *folders)} == {0o700}
