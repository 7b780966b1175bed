import os
from pathlib import Path

import pytest

from shellguard.capture.shims import ensure_shims


@pytest.fixture
def shims(project, monkeypatch):
    """The folder of shims, first on PATH."""
    folder = ensure_shims(os.environ)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    return Path(folder)


@pytest.fixture
def papers(home):
    """A folder outside the workspace."""
    folder = home / "papers"
    folder.mkdir()
    (folder / "essay.txt").write_text("only copy\n")
    return folder
