import json
import os
import shutil

import pytest

from tests.shells.terminal import Terminal as Shell
from tests.support import PROGRAM, bash, fingerprint, log, shellguard
from tests.terminal import Terminal


@pytest.fixture(autouse=True)
def machine(home, tmp_path, monkeypatch, no_resident):
    """Only the agents that a test puts here are found, and all settings lie in the home folder."""
    monkeypatch.setenv("PATH", f"{PROGRAM.parent}:{tmp_path}/agents:/usr/bin:/bin")
    monkeypatch.setenv("SHELL", "/bin/bash")
    monkeypatch.delenv("XDG_CONFIG_HOME")
    (tmp_path / "agents").mkdir()
    (tmp_path / "agents/codex").symlink_to(shutil.which("true"))
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").write_bytes(b'\xef\xbb\xbf{\r\n  "hooks": {}\r\n}')
    (home / ".bashrc").write_text("alias l=ls")


def test_it_guards_what_it_finds_and_leaves_no_trace(home):
    before = fingerprint(home)
    assert "--yes" in shellguard("setup", status=1).stderr and fingerprint(home) == before
    said = shellguard("setup", "--yes").stdout
    assert "guard Claude Code" in said and "guard Codex" in said and "zsh" not in said
    assert "a scratch file was deleted and restored" in said and ".bashrc loads the integration" in said
    assert (home / ".config/shellguard/config.toml").read_text().startswith('on_loss = "ask"')
    guarded = fingerprint(home)
    assert "guarded already" in shellguard("setup", "--yes").stdout and fingerprint(home) == guarded
    shellguard("setup", "--remove", "--yes")
    assert fingerprint(home) == before


def test_the_line_that_it_adds_guards_a_shell(home):
    shellguard("setup", "--yes")
    terminal = Shell("bash", (home / ".bashrc").read_text())
    terminal.type("touch made")
    terminal.close()
    assert [entry["command"] for entry in log()] == ["touch made"]


def test_removing_keeps_later_edits_and_what_was_installed_by_hand(home):
    shellguard("install", "codex")
    (home / ".config/shellguard").mkdir(parents=True)
    (home / ".config/shellguard/config.toml").write_text("[path_map]\r\n", encoding="utf-16", newline="")
    shellguard("setup", "--yes")
    bash("echo 'alias k=ls' >> .bashrc; sed -i '1s/{/{\"theme\": \"dark\",/' .claude/settings.json")
    shellguard("setup", "--remove", "--yes")
    assert (home / ".bashrc").read_text() == "alias l=ls\nalias k=ls\n"
    assert json.loads((home / ".claude/settings.json").read_bytes()) == {"theme": "dark"}
    assert "shellguard hook" in (home / ".codex/hooks.json").read_text()
    assert (home / ".config/shellguard/config.toml").read_text(encoding="utf-16") == "[path_map]\n"


def test_a_file_that_cannot_be_changed_does_not_stop_the_others(home):
    (home / ".claude/settings.json").write_text("{not json")
    assert "was left alone" in shellguard("setup", "--yes", status=1).stderr
    assert "init bash" in (home / ".bashrc").read_text()


def test_asking_is_only_offered(home):
    with Terminal([PROGRAM, "setup"]) as terminal:
        assert ".bashrc" in terminal.expect("go ahead?")
        terminal.send("y\n")
        terminal.expect("cannot be saved")
        terminal.send("n\n")
        assert "open a new terminal" in terminal.rest()
    assert not os.path.exists(home / ".config")
