"""shellguard-bash."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.support import PROGRAM, fingerprint, log, shellguard

SHELL = PROGRAM.with_name("shellguard-bash")


def call(*argv, text=b"", **options):
    done = subprocess.run(argv, input=text, capture_output=True, timeout=60, **options)
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize("flags", ["-c", "-lc", "-c -l", "--login --norc -c --"])
def test_a_line_is_guarded_with_its_redirects(project, home, flags):
    before = fingerprint(home)
    assert call(SHELL, *flags.split(), "echo oops > draft.txt; exit 7")[0] == 7
    assert [(entry["command"], entry["exit"]) for entry in log()] == [("echo oops > draft.txt; exit 7", 7)]
    shellguard("undo")
    assert fingerprint(home) == before


@pytest.mark.parametrize(
    "arguments",
    [
        ["-O", "dotglob", "-c", "rm -r ../papers/*"],
        ["-euo", "pipefail", "-c", 'rm -r "$1"', "name", "../papers"],
        ["tidy.sh", "../papers"],
        ["-s", "../papers"],
    ],
)
def test_options_operands_and_scripts_are_guarded_too(project, papers, home, arguments):
    (papers / ".hidden").write_text("x")
    Path("tidy.sh").write_text('rm -r "$1"')
    before = fingerprint(home)
    assert call(SHELL, *arguments, text=b'rm -r "$1"') == (0, b"", b"")
    assert not (papers / ".hidden").exists()
    shellguard("undo")
    assert fingerprint(home) == before


@pytest.mark.parametrize(
    "arguments",
    [
        ["-c", 'echo "$0" $# $-; cat; missing-program'],
        ["-xc", 'echo "$0" "$@"', "a b", "", "-c"],
        ["-lc", "shopt login_shell; echo ${BASH_ENV-unset}; ./missing"],
        ["-c"],
        ["-c", ""],
        ["-c", "if"],
        ["--version"],
        ["--nonsense"],
        ["-o"],
        ["missing.sh"],
    ],
)
def test_it_answers_as_bash_does(project, arguments):
    assert call(SHELL, *arguments, text=b"piped\n") == call("bash", *arguments, text=b"piped\n")


def test_the_shims_outlast_a_profile_that_replaces_path(project, papers, home):
    (home / ".bash_profile").write_text("PATH=/usr/bin:/bin\n")
    Path("tidy.sh").write_text("rm -r ~/papers")
    assert call(SHELL, "-lc", "sh tidy.sh")[0] == 0
    shellguard("undo")
    assert (papers / "essay.txt").exists()


def test_each_line_of_a_guarded_harness_is_its_own_command(project):
    Path("harness.sh").write_text(f"{SHELL} -c 'rm draft.txt'; {SHELL} -c 'rm HISTORY'")
    shellguard("run", "--", "sh", "harness.sh")
    assert [entry["command"] for entry in log()] == ["rm HISTORY", "rm draft.txt"]


def test_it_may_be_linked_as_bash(project, tmp_path):
    (tmp_path / "bash").symlink_to(SHELL)
    assert call("bash", "-c", "rm draft.txt", env={**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"})[0] == 0
    assert len(log()) == 1
