import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("world")
    env = {"HOME": str(folder), "PATH": os.environ["PATH"], "PYTHON": sys.executable, "GIT_CONFIG_NOSYSTEM": "1"}
    subprocess.run(["bash", Path(__file__).with_name("world.sh")], env=env, cwd=folder, check=True)
    return folder


@pytest.fixture
def project(world, home, monkeypatch):
    """A fresh copy of world.sh's tree in the test's home folder, with the project as the working directory."""
    shutil.copytree(world, home, symlinks=True, dirs_exist_ok=True)
    monkeypatch.chdir(home / "project")
    monkeypatch.setenv("PWD", str(home / "project"))
    return home / "project"
