import shutil

import pytest

from tests.shells.terminal import LOAD, Terminal
from tests.support import start_resident


@pytest.fixture(params=["bash", "zsh", "fish"])
def shell(request):
    return request.param


@pytest.fixture
def work(home, monkeypatch):
    """A working folder with the files a and b. `outside` lies beyond its snapshots."""
    folder = home / "work"
    folder.mkdir()
    for path in (folder / "a", folder / "b", home / "outside"):
        path.write_text(path.name)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def start(work):
    """Starts a guarded shell, with start-up lines before and after the guard's."""
    terminals = []

    def start(shell, before="", after=""):
        if not shutil.which(shell):
            pytest.skip(f"{shell} is not installed")
        start_resident()
        terminals.append(Terminal(shell, f"{before}\n{LOAD[shell]}\n{after}"))
        return terminals[-1]

    yield start
    for terminal in terminals:
        terminal.close()
