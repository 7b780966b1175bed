"""Working in a folder that was removed, or that lies deeper than a path can say."""

import json
import os
import subprocess
import sys

import pytest

import shellguard
from shellguard.analysis import analyze
from shellguard.model.phrases.reading import CANNOT_SEE

STEP = "d" * 200


def cli(*args, text=b""):
    return subprocess.run([sys.executable, "-m", "shellguard", *args], input=text, capture_output=True, check=False)


@pytest.fixture
def notes(home, monkeypatch):
    """A file beside the working folder, which is gone."""
    (gone := home / "project/gone").mkdir(parents=True)
    (notes := home / "project/notes.txt").write_text("mine")
    monkeypatch.chdir(gone)
    monkeypatch.setenv("PWD", str(gone))
    gone.rmdir()
    return notes


@pytest.mark.parametrize(
    "command",
    [
        ("--", "rm", "../notes.txt"),
        ("-c", "rm ../*.txt"),
        ("-c", "find .. -name notes.txt -delete"),
        ("-c", "cd .. && echo other > notes.txt"),
        ("-c", "echo 'rm ../notes.txt' | cat | tac | sh"),
    ],
    ids=" ".join,
)
def test_dots_lead_out_of_a_removed_folder(notes, command):
    cli("run", *command)
    assert not notes.exists() or notes.read_text() == "other\n"
    assert cli("undo").returncode == 0
    assert notes.read_text() == "mine"


def test_write_fails_in_a_removed_folder_but_can_leave_it(notes):
    failed = cli("write", "notes.txt", text=b"other")
    assert (failed.returncode, b"no longer exists" in failed.stderr) == (1, True)
    assert (os.listdir(notes.parent), notes.read_text()) == (["notes.txt"], "mine")
    assert cli("write", "../notes.txt", text=b"other").returncode == 0
    assert notes.read_text() == "other"
    assert cli("undo", "../notes.txt").returncode == 0
    assert notes.read_text() == "mine"


def test_the_api_does_not_act_in_the_parent(notes):
    with pytest.raises(FileNotFoundError):
        shellguard.Guard().run("rm notes.txt")
    with pytest.raises(shellguard.EditFailed):
        shellguard.Guard().write("notes.txt", "other")
    assert notes.read_text() == "mine"


@pytest.fixture
def deep(home, monkeypatch):
    """The working folder is 22 long names below `deep`, and holds keep.txt."""
    (top := home / "deep").mkdir()
    monkeypatch.chdir(top)
    for _ in range(22):
        os.mkdir(STEP)
        os.chdir(STEP)
    with open("keep.txt", "w") as file:
        file.write("mine")
    yield top
    subprocess.run(["rm", "-r", top], check=True)


@pytest.mark.parametrize(
    "line",
    [
        "find deep -name keep.txt -delete",
        "find deep -type f -exec truncate -s 0 {} +",
        "rm deep/" + "*/" * 22 + "keep.txt",
        "shopt -s globstar; rm deep/**/keep.txt",
        "cd deep;" + f"cd {STEP} &&" * 22 + "rm keep.txt",
        "rsync -a --delete deep/ deep/",
    ],
    ids=lambda line: line[:30],
)
def test_what_lies_too_deep_is_not_taken_for_nothing(deep, home, line):
    plan = analyze(line, str(home), {})
    assert (plan.verdict, plan.warnings[0].phrase) == ("opaque", CANNOT_SEE)


def test_reading_what_lies_too_deep_needs_no_warning(deep, home):
    plan = analyze("ls deep/" + "*/" * 22 + "keep.txt; find deep", str(home), {})
    assert (plan.verdict, plan.warnings) == ("read-only", ())


def test_a_target_that_lies_too_deep_is_refused(deep):
    refused = cli("run", "--", "rm", "keep.txt")
    assert (refused.returncode, os.listdir()) == (125, ["keep.txt"])


def test_a_name_too_long_to_exist_is_simply_absent(home):
    assert analyze(f"find {'x' * 300} -type f -delete", str(home), {}).verdict == "read-only"


def test_a_folder_that_cannot_be_listed_is_a_doubt(home, monkeypatch):
    def deny(path):
        raise PermissionError(13, "Permission denied", path)

    monkeypatch.setattr(os, "scandir", deny)
    own, as_root = (analyze(f"{sudo} find . -name x -delete", str(home), {}) for sudo in ("", "sudo"))
    assert (own.verdict, own.warnings, as_root.warnings[0].phrase) == ("opaque", (), CANNOT_SEE)


def test_a_batch_goes_on_after_a_line_that_is_too_long():
    done = cli("explain", "--batch", text=b"x" * (40 << 20) + b'\n{"command": "ls"}\n')
    assert [json.loads(line)["verdict"] for line in done.stdout.splitlines()] == ["opaque", "read-only"]
    assert (done.returncode, b"line 1 is longer than 16 MB" in done.stderr) == (1, True)
