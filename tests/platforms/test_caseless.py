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


@pytest.mark.parametrize(
    "line",
    [
        "rm notes.md; rm -r docs; echo new > other",
        "mv notes.md docs; mv other DOCS/guide.md",
        "mv Docs docs; echo new > docs/guide.md",
        "mv Docs between && mv between docs",
        "echo new > notes.md; rm NOTES.md; echo newer > notes.md",
    ],
)
def test_files_return_under_their_own_names(home, monkeypatch, library, line):
    disk = home / "disk"
    (disk / "Docs").mkdir(parents=True)
    for name in ("NOTES.md", "Other", "Docs/Guide.md"):
        (disk / name).write_text(name)
    monkeypatch.chdir(disk)
    before = fingerprint(disk)
    env = {**os.environ, "LD_PRELOAD": library, "CASELESS_ROOT": str(disk), "SHELLGUARD_RESIDENT": "false"}
    shellguard("run", "-c", f"set -e; {line}", env=env)
    assert fingerprint(disk) != before
    shellguard("undo", env=env)
    assert fingerprint(disk) == before
