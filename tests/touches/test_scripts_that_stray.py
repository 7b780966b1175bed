"""Scripts whose calls do not do what they seem to, or that leave their environment behind."""

import os
from pathlib import Path

import pytest

from shellguard.store.content.objects import LARGE_BYTES
from tests.support import fingerprint, log, shellguard


def run_script(text):
    Path("script.sh").write_text(text)
    before = fingerprint(Path.home())
    assert shellguard("run", "--", "sh", "-e", "script.sh").stderr == ""
    assert fingerprint(Path.home()) != before
    return before


@pytest.mark.parametrize(
    ("write", "preload"), [("mv ~/large ~/moved; echo x > ~/moved", "true"), ("cp draft.txt ~/large", "false")]
)
def test_a_large_file_that_survives_its_rm_is_copied_before_a_write(project, home, monkeypatch, write, preload):
    monkeypatch.setenv("SHELLGUARD_PRELOAD", preload)
    (home / "large").write_text("the only copy")
    os.truncate(home / "large", LARGE_BYTES)
    before = run_script(f"echo n | rm -i ~/large 2>/dev/null; {write}")
    shellguard("undo")
    assert fingerprint(home) == before


def test_a_shim_joins_from_a_cleared_environment(project, home, either_way):
    (home / "essay").write_text("mine")
    before = run_script('rm draft.txt; env -i PATH="$PATH" HOME="$HOME" rm ~/essay')
    assert len(log()) == 1
    shellguard("undo")
    assert fingerprint(home) == before
