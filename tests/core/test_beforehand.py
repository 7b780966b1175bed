"""What is said before a command runs or is kept, and what is better left unsaid."""

import json
import os

import pytest

from shellguard import Guard
from shellguard.guard import finish
from tests.support import PROGRAM, bash, ending, fingerprint, guarded, log, shellguard
from tests.terminal import Terminal


@pytest.mark.parametrize(
    ("line", "files", "not_in_git"),
    [
        (
            "rm -r lib out",
            ["lib/main.txt", "lib/inner/helper.txt", "out/result.txt"],
            ["lib/main.txt", "out/result.txt"],
        ),
        ("mv draft.txt HISTORY; chmod 600 lib; echo > new", ["HISTORY"], []),
        ("git reset --hard", ["lib/main.txt"], ["lib/main.txt"]),
        ("cat HISTORY", [], []),
    ],
)
def test_explain_says_how_much_is_at_stake(project, no_resident, line, files, not_in_git):
    stake = Guard().explain(line, measure=True).at_stake
    assert (stake.files, stake.bytes) == (len(files), sum(map(os.path.getsize, files)))
    assert (stake.files_not_in_git, stake.bytes_not_in_git) == (len(not_in_git), sum(map(os.path.getsize, not_in_git)))


def test_git_brings_back_nothing_if_its_own_folder_goes(project):
    stake = json.loads(shellguard("explain", "--json", "--", "rm", "-rf", project).stdout)["at_stake"]
    assert stake["files"] == stake["files_not_in_git"] > 8
    assert "at stake  1 file, 4 B; git has all of it" in shellguard("explain", "--", "rm", "HISTORY").stdout


@pytest.mark.parametrize(("keys", "is_kept"), [("y\n", True), ("what\nd\nn\n", False), ("\x04", True)])
def test_review_shows_the_changes_and_asks(project, keys, is_kept):
    before = fingerprint(project)
    with Terminal([PROGRAM, "run", "--review", "-c", "rm -r lib; exit 7"], PAGER="") as terminal:
        assert "2 files changed" in terminal.expect("keep these changes?")
        terminal.send(keys)
        assert ("-line 30" in terminal.rest()) != is_kept
        assert terminal.process.wait() == 7
    assert (fingerprint(project) != before) == is_kept


def test_review_runs_nothing_where_it_cannot_ask(project):
    assert "needs a terminal" in guarded("rm draft.txt", "--review", status=2).stderr
    assert os.path.exists("draft.txt")


def test_a_question_names_its_command(project, monkeypatch, fake_dropdb):
    monkeypatch.setenv("SHELLGUARD_ON_EFFECT", "ask")
    with Terminal([PROGRAM, "run", "--", "dropdb", "-h", "db.invalid", "shop"]) as terminal:
        assert "about to run: dropdb -h db.invalid shop" in terminal.expect("Run it?")


def test_only_git_commands_that_lose_something_get_a_note(project, guard):
    lines = ["git add -A", "git commit -qm three", "git switch -qc new", "git tag v1", "git branch -D side"]
    noted = []
    for line in lines:
        begun = guard.begin(line)
        bash(line)
        noted += [line] * len(finish(ending(begun.token)).remarks)
    assert noted == ["git branch -D side"] and len(log()) == len(lines)


def test_a_search_that_finds_nothing_names_one_that_does(project, guard, home):
    (home / "thesis.txt").write_text("five years")
    guard.run("rm ../thesis.txt")
    assert "shellguard find '*thesis*'" in shellguard("find", "thesis", status=1).stderr
    assert "hint" not in shellguard("find", "sonnet", status=1).stderr
