"""`summary`, prompts, and the log and patches of a turn."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from shellguard import Guard
from tests.support import PROGRAM, bash, fingerprint, guarded, log, shellguard
from tests.terminal import Terminal

api = Guard(session="s", turn="t")


def lost(**labels):
    return [(loss.kind, *map(os.path.relpath, loss.paths)) for loss in api.summary(**labels).losses]


def hook(event, agent="claude", **fields):
    payload = {"session_id": "s", "prompt_id": "p1", "cwd": os.getcwd(), "hook_event_name": event, **fields}
    return json.loads(shellguard("hook", agent, input=json.dumps(payload)).stdout or "{}")


def tool_call(line):
    call = {"tool_name": "Bash", "tool_use_id": line, "tool_input": {"command": line}}
    hook("PreToolUse", **call)
    bash(line)
    hook("PostToolUse", **call)


def test_each_loss_comes_with_the_line_that_takes_it_back(project):
    before = fingerprint(project)
    for line in ["git checkout -- lib", "rm -r out", "sort HISTORY > HISTORY", "mv draft.txt moved; echo x > scratch"]:
        api.run(line)
    api.run("rm scratch")
    assert lost() == [("discarded", "lib/main.txt"), ("deleted", "out"), ("emptied", "HISTORY")]
    assert {os.path.relpath(change.path) for change in api.summary().changes} >= {"moved", "draft.txt"}
    assert "scratch" not in shellguard("summary").stdout
    for loss in api.summary().losses:
        bash(loss.undo)
    assert lost() == [] and "Nothing was lost" in api.summary().text
    bash("mv moved draft.txt")
    assert fingerprint(project) == before


@pytest.mark.parametrize("labels", [({}, {}), ({"turn": "1"}, {"turn": "2"}), ({}, {"session": "s"})])
def test_what_a_person_or_an_earlier_turn_made_can_be_lost(project, labels):
    maker, destroyer = (Guard(**given) for given in labels)
    maker.run("echo essay > essay; echo list > list; echo kept > old")
    destroyer.run("rm essay; : > list; mv old new")
    assert lost() == [("deleted", "essay"), ("emptied", "list")]
    for loss in api.summary().losses:
        bash(loss.undo)
    assert (lost(), bash("cat essay list")) == ([], "essay\nlist\n")


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["git reset -q --hard HEAD~1"], [("discarded", "lib/main.txt"), ("deleted", "HISTORY")]),
        (["git add -u", "git reset -q --hard"], [("discarded", "lib/main.txt")]),
        (["git stash -q", "git checkout -q side", "git checkout -q main", "git stash pop"], []),
        (["git stash -q", "git stash drop"], [("discarded", ".git")]),
        (["git commit -qam three", "git checkout -q HEAD~1"], []),
        (["echo try >> HISTORY", "git restore HISTORY"], []),
        (["rm -rf .git"], [("deleted", ".git")]),
    ],
)
def test_git_loses_only_what_no_commit_holds(project, lines, expected):
    for line in lines:
        api.run(line, check=True)
    assert lost(turn="t") == expected


def test_moves_lose_only_what_they_replace_or_what_goes_afterwards(project):
    for line in ("mv draft.txt a", "mv a b", "rm b", "mv out results", "mv HISTORY settings.conf"):
        api.run(line)
    for line in ("echo x > scratch", "mv scratch .secret", "mv lib old", "rm -r old"):
        api.run(line)
    assert lost() == [("deleted", "old"), ("deleted", "b"), ("replaced", "settings.conf")]
    assert "out to results" in api.summary().text and "Moved out to results" in api.show(turn="t")


def test_what_cannot_come_back_is_first(project, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_EXCLUDE", '["*.conf"]')
    api.run("rm settings.conf")
    api.run("rm draft.txt")
    assert lost() == [("unsaved", "settings.conf"), ("deleted", "draft.txt")]
    assert api.summary().losses[0].undo is None


def test_a_summary_fits_one_screen(project):
    bash("mkdir many; cd many; seq 300 | xargs touch")
    for number in range(1, 10):
        api.run(f"rm many/{number}?; touch new{number}{{a..z}}")
    assert len(shellguard("summary").stdout.splitlines()) <= 24
    assert shellguard("summary", "--full").stdout.count("shellguard undo") == 9


def test_a_turn_is_named_and_its_losses_are_told_once(project, either_way):
    hook("UserPromptSubmit", prompt="tidy up;\nmy password is Hunter2x, API_TOKEN=hunter2hunter2. The key is missing")
    tool_call("echo more >> HISTORY")
    assert hook("Stop") == {}
    tool_call("rm draft.txt")
    assert hook("Stop") == {
        "systemMessage": "shellguard: this turn deleted draft.txt.\nTo get it back: shellguard undo 2 draft.txt"
    }
    assert hook("Stop") == {}
    prompt = api.summary(turn="last").prompt
    assert prompt.startswith("tidy up; my password is ***") and prompt.endswith("The key is missing")
    assert subprocess.call(["grep", "-rqi", "hunter2", os.environ["SHELLGUARD_HOME"]]) == 1
    assert len(log("--grep", "TIDY")) == 2
    with Terminal([str(PROGRAM), "log"], NO_COLOR="1") as terminal:
        assert terminal.rest().startswith('turn p1: "tidy up')
    shellguard("clear", "--yes")
    assert subprocess.call(["grep", "-rq", "tidy up", os.environ["SHELLGUARD_HOME"]]) == 1


def test_the_patch_of_a_turn_and_the_way_back_to_it(project):
    before = fingerprint(project)
    for line in ("echo a >> HISTORY; echo x > scratch", "echo b >> HISTORY; rm scratch draft.txt"):
        api.run(line)
    assert "+a\n+b\n" in api.show(turn="t") and "scratch" not in api.show(turn="t")
    assert "diff --git a/draft.txt" not in shellguard("show", "--session", "s", "HISTORY").stdout
    api.start_turn("later").run("echo c >> HISTORY")
    assert "+a\n+b\n+c\n" in shellguard("diff", "--turn", "t").stdout
    assert "checkpoint 2" in shellguard("show", "draft.txt").stdout
    assert [entry["id"] for entry in log("--deleted", "--since", "1h")] == [2]
    assert log("--deleted", "HISTORY") == []
    assert api.rewind("t", dry_run=True).undid == (3, 2, 1)
    shellguard("rollback", "--turn", "t")
    assert fingerprint(project) == before
    assert api.summary(turn="t").changes == () == api.summary(turn="unheard-of").changes


def test_emptying_a_file_is_remarked(project):
    assert "HISTORY is now empty" in guarded("sort HISTORY > HISTORY").stderr
    assert not guarded("sort HISTORY > HISTORY; touch new").stderr
    assert Path("HISTORY").exists()


def test_a_repositorys_own_files_are_not_listed_as_deleted_whatever_its_name():
    bash("git init -q new && git -C new commit -q --allow-empty -m one && git clone -q --bare new kept")
    bash("git -C kept update-ref refs/heads/side HEAD")
    guarded("git -C kept update-ref -d refs/heads/side")
    assert len(log()) == 1 and log("--deleted") == []
    guarded("rm -rf kept")
    assert [entry["command"] for entry in log("--deleted")] == ["rm -rf kept"]
