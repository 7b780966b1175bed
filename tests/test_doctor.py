import json
import os
import shutil
import sys

import pytest

from shellguard.doctor import checks
from shellguard.doctor.drills import drill
from shellguard.runner.launchers.deep import unavailable_reason
from tests.support import fingerprint, guarded, log, resident_pid, shellguard


def look(part):
    """One check's findings, without the cost of the others."""
    only = {part: checks._CHECKS[part]}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(checks, "_CHECKS", only)
        return list(checks.examine(dict(os.environ), os.getcwd()))


def fault_in(part):
    (fault,) = (finding for finding in look(part) if finding.status == "fault")
    return fault


def test_a_fresh_installation_is_healthy_and_keeps_no_trace(project, home, tmp_path, monkeypatch, resident_on_demand):
    monkeypatch.setenv("SHELL", "/bin/bash")
    before = fingerprint(home)
    statuses = {finding["part"]: finding["status"] for finding in json.loads(shellguard("doctor", "--json").stdout)}
    assert {statuses[part] for part in ("undo", "settings", "store", "resident", "shims")} == {"ok"}
    assert (statuses["bash"], statuses["deep"]) == ("off", "off" if unavailable_reason() else "ok")
    assert log("--everywhere") == [] and fingerprint(home) == before and not os.listdir(tmp_path / "tmp")


def test_faults_fail_it_with_their_fixes_and_the_users_shims_log_nothing(tmp_path, monkeypatch):
    shellguard("status")
    shellguard("shims", "install")
    monkeypatch.setenv("PATH", f"{tmp_path}/store/shims:{os.environ['PATH']}")
    monkeypatch.setenv("SHELLGUARD_RETENTION_DAYS", "soon\x1b[2J")
    (tmp_path / "store").chmod(0o755)
    printed = shellguard("doctor", status=1).stdout
    assert f"fix: chmod 700 {tmp_path}/store\n" in printed and "they are on this PATH" in printed
    assert printed.endswith("2 faults found\n") and "\x1b" not in printed and log("--everywhere") == []


def test_a_drill_fails_when_nothing_saved_the_file():
    assert drill(os.environ, ["--", sys.executable, "-c", "import os, sys; os.unlink(sys.argv[1])"], preload=False)
    assert drill(os.environ, ["--", "true"]) == "the scratch file was not deleted"


def test_a_guard_that_is_switched_off_is_a_fault(monkeypatch):
    monkeypatch.setenv("SHELLGUARD_ENABLED", "false")
    assert fault_in("settings").fix == "unset SHELLGUARD_ENABLED"


def test_a_damaged_store_is_mended_by_the_fix(project, tmp_path):
    guarded("echo new > draft.txt")
    for copy in (tmp_path / "store/store/objects").glob("*/*"):
        copy.unlink()
    fault = fault_in("store")
    assert "1 checkpoint" in fault.detail
    shellguard(*fault.fix.split()[1:], status=3)
    assert [finding.status for finding in look("store")] == ["ok"]


def test_a_store_that_cannot_be_made_is_a_fault(home, monkeypatch):
    (home / "file").touch()
    monkeypatch.setenv("SHELLGUARD_HOME", str(home / "file/store"))
    assert "SHELLGUARD_HOME" in fault_in("store").fix


def test_the_resident_needs_a_private_folder(tmp_path, monkeypatch, no_resident):
    assert [finding.status for finding in look("resident")] == ["off"]
    monkeypatch.delenv("SHELLGUARD_RESIDENT")
    assert str(look("resident")[0].detail).endswith(f"pid {resident_pid()}")
    (tmp_path / "store/run").chmod(0o755)
    fault = fault_in("resident")
    (tmp_path / "store/run").chmod(0o700)
    assert fault.fix == f"chmod 700 {tmp_path}/store/run"


def test_shims_on_path_must_be_there_and_come_first(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{tmp_path}/store/shims")
    assert fault_in("shims").fix == "shellguard shims install"
    shellguard("shims", "install")
    assert fault_in("shims").detail.startswith(shutil.which("rm"))


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ('eval "$(shellguard init bash)"\n', "ok"),
        ("\ufeff  source <(shellguard  init  Bash)  # undo\r\n", "ok"),
        ('eval "$("$TOOLS/my bin/shellguard" init bash)"', "ok"),
        ('eval "$("$TOOLS"/shellguard init bash)"', "ok"),
        ('# eval "$(shellguard init bash)"\n', "off"),
        ('eval "$(shellguard init zsh)"\n', "fault"),
        ('eval "$(/gone/shellguard init bash)"\n', "fault"),
        ('eval "$(~/gone/shellguard init bash)"\n', "fault"),
    ],
)
def test_start_up_files_are_read_as_people_write_them(home, monkeypatch, text, status):
    monkeypatch.setenv("SHELL", "/bin/bash")
    (home / ".bashrc").write_text(text)
    assert [(finding.part, finding.status) for finding in look("shell")] == [("bash", status)]


def test_each_agent_has_its_real_coverage(home):
    shellguard("install", "claude")
    shellguard("install", "codex")
    (home / ".gemini").mkdir()
    (home / ".gemini/settings.json").write_text("{}")
    found = {finding.part: finding for finding in look("hooks")}
    assert [found[name].status for name in ("claude", "codex", "gemini")] == ["ok", "fault", "off"]
    assert "commands and edits" in found["claude"].detail and "/hooks" in found["codex"].fix


def test_deep_is_a_fault_only_where_the_settings_ask_for_it(monkeypatch):
    monkeypatch.setattr(checks, "unavailable_reason", lambda: "it needs Linux")
    assert [finding.status for finding in look("deep")] == ["off"]
    monkeypatch.setenv("SHELLGUARD_DEEP", "true")
    assert "it needs Linux" in fault_in("deep").detail
