import os
import shutil

import pytest

from tests.support import PROGRAM, PROJECT, bash, start_resident, stop_resident

GIT_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in [("NAME", "user"), ("EMAIL", "user@example.com")]
}
# Variables by which shellguard, git or an agent could reach outside the test's folder or label its commands.
FOREIGN = ("SHELLGUARD_", "GIT_", "XDG_", "CLAUDE", "CODEX_", "GEMINI_", "OPENCODE", "HERMES_", "CURSOR_", "COPILOT_")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test lives in a home folder of its own, with its own store."""
    for name in list(os.environ):
        if name.startswith(FOREIGN) or name in ("AI_AGENT", "AGENT", "BASH_ENV", "CDPATH"):
            monkeypatch.delenv(name)
    folders = {
        "HOME": "home",
        "TMPDIR": "tmp",
        "XDG_CONFIG_HOME": "config",
        "XDG_DATA_HOME": "data",
        "XDG_CACHE_HOME": "cache",
        "XDG_STATE_HOME": "state",
        "XDG_RUNTIME_DIR": "run",
    }
    for name, folder in folders.items():
        (tmp_path / folder).mkdir(mode=0o700)
        monkeypatch.setenv(name, str(tmp_path / folder))
    settings = {"SHELLGUARD_HOME": str(tmp_path / "store"), "GIT_CONFIG_NOSYSTEM": "1"}
    # To save an effect is to reach its server, engine or remote, which only a test that has its own may do.
    settings["SHELLGUARD_SAVE_EFFECTS"] = "false"
    # One that arrives in the middle of a test, and works in the background, would leave the test to chance.
    settings["SHELLGUARD_RESIDENT"] = os.environ.get("TEST_RESIDENT", "false")
    for name, value in {**settings, **GIT_IDENTITY}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("PATH", f"{PROGRAM.parent}:{os.environ['PATH']}")
    monkeypatch.chdir(tmp_path / "home")
    return tmp_path / "home"


@pytest.fixture(autouse=True)
def _stop_resident(home, tmp_path):
    yield
    # The test may have moved its store, or left it to the default.
    for store in {tmp_path / "store", tmp_path / "data/shellguard", tmp_path / os.environ.get("SHELLGUARD_HOME", "")}:
        if tmp_path in store.parents:
            # The attendant of a command that was never finished leaves once its socket is gone.
            shutil.rmtree(store / "run/touches", ignore_errors=True)
            stop_resident(store)


@pytest.fixture(params=["in-process", "resident"])
def either_way(request, home, monkeypatch):
    """Runs a test once without the resident process, and once through it."""
    if request.param == "resident":
        start_resident()
    else:
        monkeypatch.setenv("SHELLGUARD_RESIDENT", "false")


@pytest.fixture(params=["in-process", "python", "native"])
def any_client(request, home, monkeypatch):
    """`either_way` reaches the resident process by the native client, if that is built. This adds the Python one."""
    monkeypatch.setenv("SHELLGUARD_NATIVE", str(request.param == "native").lower())
    if request.param == "in-process":
        monkeypatch.setenv("SHELLGUARD_RESIDENT", "false")
    else:
        start_resident()


@pytest.fixture
def no_library(home, monkeypatch):
    """For a test of what the snapshot and the shims do by themselves."""
    monkeypatch.setenv("SHELLGUARD_PRELOAD", "false")


@pytest.fixture
def no_resident(home, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_RESIDENT", "false")


@pytest.fixture
def resident_on_demand(home, monkeypatch):
    monkeypatch.delenv("SHELLGUARD_RESIDENT")


@pytest.fixture
def saving_effects(home, monkeypatch):
    monkeypatch.delenv("SHELLGUARD_SAVE_EFFECTS")


@pytest.fixture
def fake_dropdb(tmp_path, monkeypatch):
    """A `dropdb` that does nothing."""
    (tmp_path / "fakes").mkdir()
    (tmp_path / "fakes/dropdb").symlink_to(shutil.which("true"))
    monkeypatch.setenv("PATH", f"{tmp_path / 'fakes'}:{os.environ['PATH']}")


@pytest.fixture
def project(home, monkeypatch):
    """A git project with work in progress, as the working directory."""
    folder = home / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    bash(PROJECT)
    return folder
