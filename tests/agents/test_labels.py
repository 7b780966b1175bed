import json
import os
import shutil
import subprocess

import pytest

from shellguard.model.labels import Labels, find_labels
from tests.agents.senders import Gemini, Sender
from tests.support import fingerprint, log, shellguard, wait_until


@pytest.mark.parametrize(
    ("given", "env", "found"),
    [
        ((), {}, ()),
        ((), {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "s"}, ("claude", "s")),
        ((), {"CODEX_THREAD_ID": "sub", "CODEX_SESSION_ID": "s"}, ("codex", "s")),
        ((), {"GEMINI_CLI": "1"}, ("gemini",)),
        ((), {"AI_AGENT": "other_1-2"}, ("other",)),
        ((None, None, "t"), {"HERMES_SESSION_ID": "s"}, ("hermes", "s", "t")),
        (("mine",), {"CLAUDE_CODE_SESSION_ID": "s"}, ("mine",)),
        ((), {"SHELLGUARD_SESSION": "mine", "CLAUDE_CODE_SESSION_ID": "s"}, (None, "mine")),
    ],
)
def test_labels_from_the_environment(given, env, found):
    assert find_labels(Labels(*given), env) == Labels(*found)


@pytest.fixture
def as_agent(tmp_path):
    """Runs a script in a shell that bears an agent's name. `send N` passes it the Nth payload."""

    def run(name, script, *payloads):
        shutil.copy(shutil.which("bash"), tmp_path / name)
        for number, payload in enumerate(payloads):
            (tmp_path / f"payload{number}").write_text(json.dumps(payload))
        script = f'send() {{ shellguard hook {name} < "{tmp_path}/payload$1"; }}\n{script}\ntrue'
        (tmp_path / "script").write_text(script)
        subprocess.run([tmp_path / name, "-e", tmp_path / "script"], check=True, stdin=subprocess.DEVNULL, timeout=120)

    return run


def test_the_nearest_agent_wins_over_inherited_variables(project, as_agent, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "outer")
    as_agent("aider", "shellguard run -- rm draft.txt")
    assert (log()[0]["agent"], log()[0]["session"]) == ("aider", None)


def test_another_home_cuts_off_the_agent(project, as_agent):
    as_agent("aider", "HOME=$TMPDIR shellguard run -- rm draft.txt")
    assert log()[0]["agent"] is None


def test_a_command_learns_its_session_from_the_hooks_of_its_agent(project, as_agent):
    as_agent("gemini", "send 0; shellguard run -- rm draft.txt", Gemini().payload("BeforeAgent", None))
    (entry,) = log()
    assert (entry["agent"], entry["session"], bool(entry["turn"])) == ("gemini", "s1", True)


def test_of_two_calls_a_process_joins_the_one_that_it_runs_in(project, as_agent, home):
    agent = Sender()
    calls = [agent.command(f"sh {name}.sh && true") for name in ("one", "two")]
    payloads = [agent.payload(event, call) for event in ("PreToolUse", "PostToolUse") for call in calls]
    (project / "one.sh").write_text("shellguard run -- touch ~/made")
    as_agent("claude", "send 0; send 1; bash -c 'sh one.sh && true'; send 3; send 2", *payloads)
    assert [(entry["command"], len(entry["changes"])) for entry in log()] == [("sh one.sh && true", 1)]


def test_the_death_of_the_agent_closes_its_call(project, as_agent):
    agent = Sender()
    as_agent("claude", "send 0; rm draft.txt", agent.payload("PreToolUse", agent.command("rm draft.txt")))
    assert log()[0]["state"] == "interrupted"


def test_a_job_that_a_call_leaves_behind_is_followed(project, as_agent, tmp_path):
    os.mkfifo(tmp_path / "go")
    before, agent = fingerprint(project), Sender()
    line = f"rm .secret; (read -r < {tmp_path}/go; echo x > draft.txt) &"
    payloads = [agent.payload(event, ("Bash", {"command": line}, "c")) for event in ("PreToolUse", "PostToolUse")]
    try:
        as_agent("claude", f"send 0; bash -c '{line}'; send 1", *payloads)
    finally:
        (tmp_path / "go").write_text("\n")
    wait_until(lambda: len(log()[0]["changes"]) == 2)
    shellguard("undo")
    assert fingerprint(project) == before
