import json

import pytest

from shellguard.analysis.containers import host_path
from tests.agents.senders import Hermes, Sender
from tests.support import fingerprint, log, shellguard

INSIDE = "/no-such-mount"


@pytest.fixture
def mapped(project, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_PATH_MAP", f"{INSIDE}={project}")
    agent = Sender()
    agent.cwd = INSIDE
    return agent


@pytest.mark.parametrize(
    ("line", "on_host"),
    [
        (f"rm -r {INSIDE}/lib draft.txt", "rm -r lib draft.txt"),
        ("cd lib && rm main.txt", "rm lib/main.txt"),
        ("rm *.txt", "rm *.txt"),
        ("mv draft.txt lib", "mv draft.txt lib"),
        ("git checkout .", "git checkout -q ."),
        ("make clean", "rm -r out"),
    ],
)
def test_mounted_paths_are_saved_on_the_host(line, on_host, mapped, project):
    before = fingerprint(project)
    mapped.act(mapped.command(line), on_host)
    shellguard("undo")
    assert fingerprint(project) == before


def test_a_file_tool_in_a_container(mapped, project):
    before = fingerprint(project)
    mapped.act(mapped.write(f"{INSIDE}/draft.txt"), "echo x > draft.txt")
    shellguard("undo")
    assert fingerprint(project) == before


def test_a_path_that_is_not_mounted_is_reported_and_never_touched(mapped, home):
    namesake = home / "namesake"
    namesake.write_text("old")
    reply, _ = mapped.act(mapped.command(f"rm {namesake}"), f"printf mine > {namesake}")
    assert "not in path_map" in json.dumps(reply)
    (entry,) = log()
    assert (entry["changes"], [gap["path"] for gap in entry["unsaved"]]) == ([], [str(namesake)])
    shellguard("undo", entry["id"], "--all", status=None)
    assert namesake.read_text() == "mine"


def test_without_a_map_a_host_folder_of_the_same_name_is_left_alone(project, monkeypatch):
    monkeypatch.setenv("TERMINAL_ENV", "docker")
    monkeypatch.setenv("TERMINAL_CWD", str(project))
    agent = Hermes()
    agent.act(agent.command("make"), "rm draft.txt")
    (entry,) = log("--everywhere")
    assert (entry["coverage"], entry["changes"]) == ("none", [])


def test_a_folder_that_was_removed_is_no_container(project):
    agent = Sender()
    agent.cwd = str(project / "gone")
    agent.run(f"rm {project}/draft.txt")
    shellguard("undo")
    assert (project / "draft.txt").exists()


def test_links_and_dots_do_not_lead_out_of_a_mount(project, home):
    (project / "up").symlink_to(home)
    path_map = [("/app", str(project)), ("/app/data", str(home))]
    assert host_path("/app/data/x", path_map) == str(home / "x")
    assert host_path("/app/up", path_map) == str(project / "up")
    assert [host_path(path, path_map) for path in ("/app/up/x", "/app/../x", "/application")] == [None] * 3


def test_docker_exec_names_mounted_files(mapped, project):
    report = shellguard(
        "explain", "--json", "--", "docker", "exec", "web", "rm", f"{INSIDE}/draft.txt", "/etc/x"
    ).stdout
    assert [target["path"] for target in json.loads(report)["targets"]] == [str(project / "draft.txt")]
