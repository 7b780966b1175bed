"""The real agents under the installed hooks. Opt-in: TEST_AGENTS_PATH lists the folders that hold fresh copies."""

import json
import shutil
from pathlib import Path

import pytest

from shellguard.agents.catalog import AGENTS, settings_file
from tests.agents.real.drivers import DRIVERS
from tests.support import PROGRAM, fingerprint, log, shellguard


@pytest.fixture(params=DRIVERS)
def agent(request, home, project):
    driver = DRIVERS[request.param](home, project)
    if not driver.program or not shutil.which("bwrap"):
        pytest.skip(f"needs bubblewrap, and a copy of {driver.name} in TEST_AGENTS_PATH")
    driver.prepare()
    shellguard("install", driver.name, env=driver.env)
    return driver


def only(*names):
    return pytest.mark.parametrize("agent", names, indirect=True)


def test_a_turn_is_undone_and_the_model_is_told(agent, project):
    before = fingerprint(project)
    agent.turn(
        agent.run("rm -r lib .secret"),
        *agent.edit("settings.conf", "speed = slow", "speed = fast"),
        # Copilot makes no folders.
        agent.create("new.txt" if agent.name == "copilot" else "notes/deep/new.txt"),
        agent.run("python3 -c \"import os; os.remove('out/result.txt')\"; exit 3"),
    )
    assert not any((project / name).exists() for name in ("lib", ".secret", "out/result.txt"))
    assert (project / "settings.conf").read_text() == "speed = fast\n"
    entries = log()
    assert [entry["kind"] for entry in entries] == ["command", "edit", "edit", "command"]
    assert {(entry["agent"], entry["state"]) for entry in entries} == {(agent.name, "done")}
    ((session, turn),) = {(entry["session"], entry["turn"]) for entry in entries}
    assert entries[0]["exit"] == (None if agent.name == "codex" else 3)

    shellguard("undo", "--session", session, "--turn", turn)
    assert fingerprint(project) == before
    # Copilot listens to a hook only after a call.
    steps = [agent.run("touch more")] if agent.name == "copilot" else []
    assert "lib/inner/helper.txt" in agent.turn(*steps, again=True)[len(steps)]


def test_the_model_undoes_its_own_command_and_not_the_users(agent, project):
    if agent.name == "codex":
        agent.write(
            ".codex/config.toml",
            (agent.home / ".codex/config.toml").read_text().replace("workspace-write", "danger-full-access"),
        )
    agent.turn(agent.run("rm draft.txt"))
    shellguard("run", "--", "rm", "HISTORY")
    agent.turn(agent.run(f"{shutil.which('shellguard')} undo"), again=True)
    assert (project / "draft.txt").exists()
    assert not (project / "HISTORY").exists()


def test_a_refused_call_does_not_run(agent, project):
    agent.env["SHELLGUARD_MAX_TOTAL_SIZE_MB"] = "0.01"
    (project / "big").write_bytes(b"x" * 100_000)
    requests = agent.turn(agent.run("echo gone > big"))
    assert (project / "big").stat().st_size == 100_000
    assert "shellguard refused this call" in requests[-1]


@only("claude", "opencode", "hermes")
def test_shims_save_what_a_script_removes_elsewhere(agent, home, project):
    (home / "outside.txt").write_text("precious")
    (project / "clean.py").write_text("import os; os.system('rm ~/outside.txt draft.txt')")
    agent.turn(agent.run("python3 clean.py"))
    (entry,) = log()
    assert {change["path"] for change in entry["changes"]} == {str(home / "outside.txt"), str(project / "draft.txt")}
    shellguard("undo")
    assert (home / "outside.txt").read_text() == "precious"


@only("claude")
def test_a_background_command_is_followed_to_its_end(agent, project):
    before = fingerprint(project)
    agent.turn(
        agent.run("rm draft.txt; sleep 4; echo late > settings.conf", run_in_background=True),
        agent.run("until grep -q late settings.conf; do sleep 0.2; done; sleep 1"),
    )
    shellguard("undo", "--turn", "last")
    assert fingerprint(project) == before


@only("copilot")
def test_a_command_that_outlives_its_call_is_followed(agent, project):
    before = fingerprint(project)
    agent.turn(
        agent.run("sleep 4; rm draft.txt", mode="async"),
        agent.run("while [ -e draft.txt ]; do sleep 0.2; done"),
    )
    assert not (project / "draft.txt").exists()
    shellguard("undo", "--turn", "last")
    assert fingerprint(project) == before


@only("claude", "hermes")
def test_cd_lasts_from_call_to_call(agent, project):
    before = fingerprint(project)
    agent.turn(agent.run("cd lib/inner"), agent.run("rm helper.txt"))
    assert not (project / "lib/inner/helper.txt").exists()
    shellguard("undo")
    assert fingerprint(project) == before


@only("claude", "opencode")
def test_deep_saves_what_any_process_changes(agent, home, project):
    agent.env["SHELLGUARD_DEEP"] = "true"
    shellguard("install", agent.name, env=agent.env)
    (home / "outside.txt").write_text("precious")
    line = f"python3 -c \"import os; os.remove('{home}/outside.txt')\""
    agent.turn(agent.run("ls"), agent.run(line), agent.run("rm draft.txt"))
    found = [(entry["command"], entry["coverage"], [c["path"] for c in entry["changes"]]) for entry in log()]
    assert found == [
        ("rm draft.txt", "complete", [str(project / "draft.txt")]),
        (line, "traced", [str(home / "outside.txt")]),
    ]
    shellguard("undo", "--turn", "last")
    assert (home / "outside.txt").read_text() == "precious"


@only("codex")
@pytest.mark.parametrize("from_javascript", [False, True])
def test_patches_and_commands_in_one_reply(agent, project, from_javascript):
    """A patch that is open when the next call begins is taken to have failed, which holds while none overlaps."""
    before = fingerprint(project)
    mend = "python3 -c \"open('HISTORY', 'w')\""
    calls = [agent.create("a"), agent.run("rm draft.txt"), agent.create("b"), agent.create("c")]
    if from_javascript:
        settings = agent.home / ".codex/config.toml"
        settings.write_text(settings.read_text().replace("gpt-5.5", "gpt-6.1-sol"))
        code = ", ".join(f"tools.{name}({json.dumps(given)})" for name, given in calls)
        agent.turn(("exec", f"text(await Promise.all([{code}]))"))
    else:
        agent.turn(calls, *agent.edit("HISTORY", "no such line", "x"), agent.run(mend))
    assert [entry["state"] for entry in log()] == ["done"] * (4 if from_javascript else 5)
    shellguard("undo", "--turn", "last")
    assert fingerprint(project) == before


def test_the_agent_works_on_when_shellguard_is_gone(agent, project, tmp_path):
    shellguard("install", agent.name, env={**agent.env, "SHELLGUARD_DEEP": "true"})
    settings = Path(settings_file(AGENTS[agent.name], agent.env))
    settings.write_text(settings.read_text().replace(str(PROGRAM), str(tmp_path / "gone/shellguard")))
    shutil.rmtree(tmp_path / "store")
    agent.turn(agent.run("rm draft.txt"))
    assert not (project / "draft.txt").exists()
    assert not (tmp_path / "store").exists()
