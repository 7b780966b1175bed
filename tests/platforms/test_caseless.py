"""A disk that ignores case, imitated by `caseless.c`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import fingerprint, shellguard


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    if sys.platform != "linux" or not shutil.which("cc"):
        pytest.skip("needs Linux and a C compiler")
    path = tmp_path_factory.mktemp("caseless") / "caseless.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", path, Path(__file__).with_name("caseless.c"), "-ldl"], check=True)
    return str(path)


@pytest.fixture
def disk(home, monkeypatch):
    (home / "disk/Docs").mkdir(parents=True)
    for name in ("NOTES.md", "Other", "Docs/Guide.md"):
        (home / "disk" / name).write_text(name)
    monkeypatch.chdir(home / "disk")
    return home / "disk"


@pytest.fixture
def env(disk, library):
    return {**os.environ, "LD_PRELOAD": library, "CASELESS_ROOT": str(disk), "SHELLGUARD_RESIDENT": "false"}


@pytest.mark.parametrize(
    "line",
    [
        "rm notes.md; rm -r docs; echo new > other",
        "mv notes.md docs; mv other DOCS/guide.md",
        "mv Docs docs; echo new > docs/guide.md",
        "rm -r Docs; mkdir docs; echo new > docs/guide.md",
        "mv Docs between && mv between docs",
        "echo new > notes.md; rm NOTES.md; echo newer > notes.md",
        """python -c 'import os; os.remove("notes.md"); open("notes.md", "w")'""",
    ],
)
def test_files_return_under_their_own_names(disk, env, line):
    before = fingerprint(disk)
    shellguard("run", "-c", f"set -e; {line}", env=env)
    assert fingerprint(disk) != before
    shellguard("undo", env=env)
    assert fingerprint(disk) == before


def test_two_commands_may_spell_one_file_differently(disk, env):
    before = fingerprint(disk)
    for line in ("rm NOTES.md", "echo new > notes.md"):
        shellguard("run", "-c", line, env=env)
    after = fingerprint(disk)
    shellguard("rollback", 1, env=env)
    assert fingerprint(disk) == before
    shellguard("redo", env=env)
    assert fingerprint(disk) == after
    (disk / "notes.md").write_text("mine")
    shellguard("rollback", 1, env=env, status=3)
    assert (disk / "notes.md").read_text() == "mine"


def test_a_file_that_is_recorded_under_two_spellings_is_never_just_removed(disk, env):
    # Recorded where case counts, with NOTES.md as changed and notes.md as new.
    shellguard("run", "-c", "echo new > NOTES.md; ln NOTES.md notes.md")
    (disk / "NOTES.md").unlink()
    assert "ignores case" in shellguard("undo", env=env, status=3).stdout
    assert (disk / "notes.md").read_text() == "new\n"
