"""One table of cases, through every entrance, without the resident process and through it by each client."""

import os
from pathlib import Path

import pytest

from shellguard import Guard, NeedsApproval
from tests.entrances import ways_in
from tests.support import fingerprint, guarded, log, shellguard

# git refuses the protocol, so nothing is sent.
PUSH = "GIT_ALLOW_PROTOCOL=none git push --force https://example.invalid/app main"

pytestmark = pytest.mark.usefixtures("project", "any_client", "fake_dropdb")


@pytest.fixture(params=ways_in.FOR_LINES, ids=lambda way: way.__name__)
def enter(request):
    return request.param


@pytest.fixture(params=ways_in.WITH_CHECKS, ids=lambda way: way.__name__)
def change(request):
    return request.param


@pytest.fixture
def essay(home):
    """A file outside the workspace, which `tidy.sh` removes."""
    (home / "essay").write_text("the only copy")
    Path("tidy.sh").write_text('rm "$HOME/essay"\n')
    return home / "essay"


def test_a_named_target_comes_back_and_reading_is_not_logged(enter, project):
    before = fingerprint(project)
    enter("git status >/dev/null")
    assert log() == []
    enter("rm -r lib")
    assert [(entry["state"], entry["coverage"]) for entry in log()] == [("done", "complete")]
    shellguard("undo")
    assert fingerprint(project) == before


def test_what_a_script_removes_outside_the_workspace_comes_back(enter, essay):
    enter("sh tidy.sh")
    assert not essay.exists() and len(log("--everywhere")) == 1
    shellguard("undo")
    assert essay.read_text() == "the only copy"


def test_what_is_not_saved_or_cannot_be_undone_is_named(enter, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_EXCLUDE", ".secret")
    said = enter(f"rm .secret; {PUSH} || true")
    assert "not saved: " + os.path.abspath(".secret") in said and "cannot be undone" in said


def test_a_refused_command_does_not_run_and_leaves_nothing_open(enter, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_ON_EFFECT", "refuse")
    assert "this cannot be undone" in enter(PUSH)
    assert log() == []


@pytest.mark.parametrize("enter", [way for way in ways_in.FOR_LINES if way is not ways_in.shim], indirect=True)
def test_a_refusal_that_a_script_hides_is_told_at_the_end(enter, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_ON_EFFECT", "refuse")
    Path("deploy.sh").write_text(f"{PUSH} 2>/dev/null\ntrue\n")
    assert "refused inside this command, and so not run: git push --force" in enter("sh deploy.sh")


@pytest.mark.parametrize("enter", [ways_in.typed, ways_in.api, ways_in.mcp], indirect=True)
def test_an_entrance_that_cannot_trace_says_so(enter, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_DEEP", "true")
    assert "the deep setting does not apply" in enter("perl -e 1")


def test_a_failed_check_puts_back_what_it_did_too(change, essay, home):
    before = fingerprint(home)
    assert " back" in change("settings.conf", "speed = fast\n", "sh tidy.sh; rm draft.txt; false")
    assert fingerprint(home) == before
    assert [entry["state"] for entry in log()] == ["done", "rolled-back"]


def test_a_refused_check_changes_nothing_and_leaves_no_checkpoint(change, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_ON_EFFECT", "refuse")
    assert "refused" in change("settings.conf", "speed = fast\n", PUSH)
    assert Path("settings.conf").read_text() == "speed = slow\n"
    os.remove("settings.conf")
    assert log() == []


def test_the_warnings_of_a_change_and_its_check_are_passed_on(change, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_EXCLUDE", ".secret")
    said = change(".secret", "KEY=other\n", f"{PUSH} || true")
    assert "not saved: " + os.path.abspath(".secret") in said and "cannot be undone" in said


def test_the_check_of_a_read_only_command_is_guarded():
    guarded("cat draft.txt", "--verify", "rm draft.txt; false", status=1)
    assert os.path.exists("draft.txt")


def test_the_effects_of_a_command_that_never_started_are_not_logged(monkeypatch):
    monkeypatch.setenv("SHELLGUARD_ON_EFFECT", "database=refuse")
    guarded(PUSH, "--verify", "dropdb shop", status=125)
    assert log() == []


def test_a_question_names_every_effect_and_a_yes_hides_only_those_asked_about(monkeypatch):
    monkeypatch.setenv("SHELLGUARD_ON_EFFECT", "network=ask")
    line = f"{PUSH}; dropdb shop"
    with pytest.raises(NeedsApproval, match=r"network.*database"):
        Guard().run(line)
    (warning,) = Guard().run(line, approved=True).warnings
    assert "database" in warning


@pytest.mark.parametrize("redirect", ["", "2>/dev/null"])
def test_an_effect_inside_a_script_is_told_once(redirect):
    Path("deploy.sh").write_text(f"{PUSH} {redirect}\ntrue\n")
    assert guarded("sh deploy.sh").stderr.count("cannot be undone") == 1
