"""Every entrance that can set a command's environment gives it the library."""

import json
import os
import shutil
import subprocess

import pytest

from shellguard import Guard
from tests.agents.senders import Codex, Hermes, Sender
from tests.deep.support import changed, checkpoints
from tests.shells.conftest import shell, start, work  # noqa: F401
from tests.support import PROGRAM, bash, log, shellguard
from tests.touches.support import REMOVE, stations

LINE = "perl -e 'unlink q(../documents/report.txt)'"
TRACED = ("traced", ["documents/report.txt"], [])


def outcome():
    return checkpoints()[0].coverage, changed(), stations()


def test_the_drop_in_shell(documents, either_way):
    subprocess.run([PROGRAM.with_name("shellguard-bash"), "-c", LINE], check=True)
    assert outcome() == TRACED


def test_the_api(documents, either_way):
    Guard(fallback=True).run(LINE, check=True)
    assert outcome() == TRACED


def test_a_typed_line_has_it_for_that_line_alone(start, shell, home, compile_c):  # noqa: F811
    terminal = start(shell, after="set -gx LD_PRELOAD libm.so.6" if shell == "fish" else "export LD_PRELOAD=libm.so.6")
    terminal.type("cd .. && perl -e 'unlink q(outside)' > work/a; cd work")
    assert outcome() == ("traced", ["outside", "work/a"], [])
    assert (terminal.exported("LD_PRELOAD"), terminal.exported("SHELLGUARD_TOUCHES") or None) == ("libm.so.6", None)
    # The shell itself has no library, so it is not known what these start or write.
    for line in (f"{compile_c(REMOVE, '-static')} b; perl -e 1", "perl -e 'print 1' > $(echo made)"):
        terminal.type(line)
        assert (checkpoints()[0].coverage, len(changed())) == ("workspace", 1)
    terminal.type(f"exec {' '.join(terminal.process.args)}")
    assert terminal.exported("LD_PRELOAD") == "libm.so.6"


@pytest.fixture
def claude(tmp_path, monkeypatch):
    """The agent, and what its shell reads before each command."""
    monkeypatch.setenv("CLAUDE_ENV_FILE", str(tmp_path / "env.sh"))
    (agent := Sender()).send("SessionStart")
    return agent, f". {tmp_path}/env.sh; "


def test_claude_code_has_it_for_opaque_calls(documents, claude, either_way):
    agent, prelude = claude
    assert bash(prelude + "echo ${LD_PRELOAD-none}") == "none\n"
    agent.act(agent.command(LINE), prelude + LINE)
    assert outcome() == TRACED


def test_a_call_keeps_its_programs_when_a_later_call_begins(home, documents, claude):
    agent, prelude = claude
    os.mkfifo(home / "gate")
    slow = "perl -e '$| = 1; print qq(\\n); open G, q(../gate); <G>; system q(/bin/rm ../documents/latest)'"
    agent.before(first := agent.command(slow))
    with subprocess.Popen(["bash", "-c", prelude + slow], stdout=subprocess.PIPE) as running:
        running.stdout.readline()
        agent.before(second := agent.command(LINE))
        (home / "gate").write_text("\n")
    bash(prelude + LINE)
    for call in (first, second):
        agent.after(call)
    found = [(entry["coverage"], [os.path.basename(c["path"]) for c in entry["changes"]]) for entry in log()]
    assert found == [("traced", ["report.txt"]), ("workspace", ["latest"])]


def test_hermes(home, documents, monkeypatch):
    shellguard("install", "hermes")
    monkeypatch.setenv("HERMES_SESSION_ID", "s1")
    (agent := Hermes()).act(agent.command(LINE), f"set +e; . {home}/.hermes/shellguard-shims.sh; {LINE}")
    assert outcome() == TRACED


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_opencode(documents, tmp_path):
    shellguard("install", "opencode")
    shutil.copy(tmp_path / "config/opencode/plugins/shellguard.js", tmp_path / "plugin.mjs")
    script = f"""
import {{ execSync }} from "node:child_process"
import {{ Shellguard }} from "{tmp_path}/plugin.mjs"
const hooks = await Shellguard({{ directory: process.cwd() }}), args = {{ command: {json.dumps(LINE)} }}
const call = {{ tool: "bash", sessionID: "ses_1", callID: "1", args }}, output = {{ env: {{}} }}
await hooks["tool.execute.before"](call, {{ args }})
await hooks["shell.env"](call, output)
execSync(args.command, {{ env: {{ ...process.env, ...output.env }} }})
await hooks["tool.execute.after"](call, {{ metadata: {{ exit: 0 }} }})
"""
    subprocess.run(["node", "--input-type=module"], input=script, text=True, check=True)
    assert outcome() == TRACED


def test_an_agent_whose_shell_is_out_of_reach_gets_no_station(project):
    (agent := Codex()).before(agent.command("make"))
    assert stations() == []


def test_doctor_tries_it_and_names_the_entrances():
    found = next(line for line in shellguard("doctor").stdout.splitlines() if " preload " in f" {line}")
    assert "came back" in found


def test_a_program_that_a_block_of_code_starts(documents):
    with Guard(fallback=True).protect(description="tidy up") as block:
        subprocess.run(["bash", "-c", LINE], env=block.env, check=True)
    assert outcome() == ("workspace", *TRACED[1:])
