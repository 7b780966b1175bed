import json
import os
import random
import subprocess
from pathlib import Path

import pytest
import yaml

from shellguard.agents import jsonedit
from shellguard.agents.catalog import AGENTS, own_hooks, settings_file
from shellguard.agents.health import agent_status
from shellguard.agents.install import install, uninstall
from shellguard.errors import ShellguardError
from tests.support import bash, shellguard

THEIRS = {"matcher": "Bash", "hooks": [{"type": "command", "command": "lint // not a comment"}]}
JSON_FILES = [
    b'{"theme": "dark"}',
    b'\xef\xbb\xbf{\r\n\t"theme": "dark"\r\n}\r\n',
    b'// mine\n{\n  /* "hooks": { */\n  "theme": "d\xc3\xa9\xff" // why\n}\n',
    b"{\n  // nothing yet\n}\n",
    json.dumps({"hooks": {"PreToolUse": [THEIRS], "Other": []}, "z": 1.50}, indent=4).encode(),
    json.dumps({"hooks": {"PreToolUse": [THEIRS]}}, separators=",:").encode(),
    '{\n  "theme": "dark"\n}'.encode("utf-16"),
]
YAML_FILES = [
    "# mine\nmodel:\n  default: x  # why\n\n# the end\n",
    "model: x\r\nhooks:\r\n    pre_tool_call:\r\n        -   command: lint  # old\r\n\r\n# next\r\nz: |\r\n  text\r\n",
    "hooks:\n  pre_tool_call:\n  - command: lint\n    timeout: 5\nz: [1,\n  2]\n",
    "hooks: {pre_tool_call: [{command: lint}]}\n",
    "---\n{model: x}\n",
    "# only a comment\n",
]


def place(name, data=None):
    path = Path(settings_file(AGENTS[name], os.environ))
    if data is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return path


def status(name):
    return agent_status(AGENTS[name], os.environ, os.getcwd())


@pytest.mark.parametrize("name", AGENTS)
def test_install_twice_and_uninstall(name):
    assert (status(name).installed, status(name).fix) == (False, f"shellguard install {name}")
    assert install(AGENTS[name], os.environ).changed
    written = place(name).read_bytes()
    assert not install(AGENTS[name], os.environ).changed
    assert place(name).read_bytes() == written
    assert status(name).installed
    assert (status(name).fault is None) == (name not in ("codex", "hermes"))
    assert uninstall(AGENTS[name], os.environ).changed
    assert not place(name).exists()
    assert not uninstall(AGENTS[name], os.environ).changed


@pytest.mark.parametrize(
    ("name", "data"), [*(("claude", data) for data in JSON_FILES), *(("hermes", text.encode()) for text in YAML_FILES)]
)
def test_every_other_byte_survives(name, data):
    path = place(name, data)
    install(AGENTS[name], os.environ)
    assert status(name).installed and "missing" not in (status(name).fault or "")
    if b"\r\n" in data:
        assert b"\n" not in path.read_bytes().replace(b"\r\n", b"")
    uninstall(AGENTS[name], os.environ)
    assert path.read_bytes() == data


@pytest.mark.parametrize("text", ["hooks: {}\nz: 1", "hooks:\nz: 1\n", "z: 1\nhooks:\n  pre_tool_call: []\n"])
def test_empty_hooks_in_yaml(text):
    path = place("hermes", text.encode())
    install(AGENTS["hermes"], os.environ)
    assert len(yaml.safe_load(path.read_text())["hooks"]["pre_tool_call"]) == 1
    uninstall(AGENTS["hermes"], os.environ)
    assert yaml.safe_load(path.read_text()) == {"z": 1}


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("claude", b'{\n"a": 1,\n}', "line"),
        ("claude", b"[]", "table of settings"),
        ("claude", b'{"hooks": []}', "hooks is not a table"),
        ("claude", b'{"hooks": {"Stop": {}}}', "hooks.Stop is not a list"),
        ("claude", b"[" * 100_000, "nested too deeply"),
        ("claude", b" " * (5 << 20), "4 MB"),
        ("hermes", b"a: [\n", "line"),
        ("hermes", b"base: &b {x: []}\nhooks: *b\n", "alias"),
        ("opencode", b"// my own plugin", "did not write"),
    ],
    ids=range(9),
)
def test_a_file_that_cannot_be_used_is_left_alone(name, data, cause):
    path = place(name, data)
    with pytest.raises(ShellguardError, match=cause):
        install(AGENTS[name], os.environ)
    assert path.read_bytes() == data
    assert not status(name).installed


def test_a_linked_private_file_stays_so(home):
    real = home / "dotfile"
    real.write_text("{}")
    real.chmod(0o640)
    place("claude").parent.mkdir()
    place("claude").symlink_to(real)
    install(AGENTS["claude"], os.environ)
    assert place("claude").is_symlink() and "hooks" in real.read_text()
    assert real.stat().st_mode & 0o777 == 0o640


def test_an_older_hook_in_a_shared_group_is_replaced():
    group = {"hooks": [{"type": "command", "command": "/gone/shellguard hook claude"}, *THEIRS["hooks"]]}
    path = place("claude", json.dumps({"hooks": {"PreToolUse": [group]}}).encode())
    assert "is gone" in status("claude").fault
    install(AGENTS["claude"], os.environ)
    listed = json.loads(path.read_text())["hooks"]["PreToolUse"]
    assert listed[0] == {"hooks": THEIRS["hooks"]} and len(listed) == 2
    assert status("claude").fault is None


def test_the_hook_is_silent_once_shellguard_is_gone():
    install(AGENTS["gemini"], os.environ)
    ((_, command),) = own_hooks(json.loads(place("gemini").read_text())["hooks"]["BeforeTool"])
    done = subprocess.run(["sh", "-c", "/gone" + command], capture_output=True, stdin=subprocess.DEVNULL)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_deep_sets_the_shell_and_takes_it_back(monkeypatch):
    monkeypatch.setenv("SHELLGUARD_DEEP", "true")
    path = place("claude", b'{"env": {"A": "1"}}')
    install(AGENTS["claude"], os.environ)
    assert json.loads(path.read_text())["env"]["CLAUDE_CODE_SHELL"].endswith("shellguard-bash")
    assert "anywhere" in status("claude").coverage
    uninstall(AGENTS["claude"], os.environ)
    assert path.read_bytes() == b'{"env": {"A": "1"}}'


@pytest.mark.parametrize(("settings", "is_read"), [(b"", "yes"), (b"terminal:\n  shell_init_files: [~/.other]\n", "")])
def test_the_start_file_of_hermes_stands_in_for_the_usual_ones(settings, is_read, home, tmp_path):
    (home / ".profile").write_text("MINE=yes")
    path = place("hermes", settings)
    install(AGENTS["hermes"], os.environ)
    start = Path(yaml.safe_load(path.read_text())["terminal"]["shell_init_files"][-1])
    assert bash(f'. {start}; echo "$MINE"; command -v rm').splitlines() == [is_read, str(tmp_path / "store/shims/rm")]
    uninstall(AGENTS["hermes"], os.environ)
    assert not start.exists()


def test_status_knows_of_approval_and_of_switches():
    path = Path(install(AGENTS["codex"], os.environ).path)
    assert "/hooks" in status("codex").fix
    keys = (f'[hooks.state."{path}:{when}_tool_use:0:0"]\ntrusted_hash = "x"\n' for when in ("pre", "post"))
    path.with_name("config.toml").write_text("".join(keys))
    assert status("codex").fault is None
    place("claude", b'{"disableAllHooks": true}')
    install(AGENTS["claude"], os.environ)
    assert "switched off" in status("claude").fault


def test_the_command_line_for_a_project(project, tmp_path):
    output = shellguard("install", "Cursor", "--project", cwd=project / "lib").stdout
    assert "untested" in output and "took a snapshot" in output and "next:" in output
    assert '"shellguard hook cursor' in (project / ".cursor/hooks.json").read_text()
    assert "uninstall cursor --project" in shellguard("uninstall", "cursor").stdout
    assert "the agents are" in shellguard("install", "nobody", status=2).stderr
    assert "no settings for a project" in shellguard("install", "hermes", "--project", status=2).stderr


@pytest.mark.parametrize("seed", range(40))
def test_adding_then_removing_json_changes_nothing(seed):
    chance = random.Random(seed)

    def gap():
        return chance.choice(["", " ", "\n  ", ' /* ,]" */ ', " // }\n"])

    values = [chance.choice(["1", '"//"', "[ ]", '{"k": [1, 2]}']) for _ in range(chance.randint(1, 3))]
    members = (f'{gap()}"k{number}"{gap()}:{gap()}{value}{gap()}' for number, value in enumerate(values))
    text = gap() + "{" + ",".join(members) + "}" + gap()
    added = jsonedit.add(text, [], "new", {"a": [1]})
    assert jsonedit.load(added) == {**jsonedit.load(text), "new": {"a": [1]}}
    assert jsonedit.remove(added, ["new"]) == text
    assert jsonedit.load(jsonedit.remove(added, ["k0"])).keys() == jsonedit.load(added).keys() - {"k0"}
