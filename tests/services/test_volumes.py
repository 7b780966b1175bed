"""Volumes of a real podman, with its own storage and socket, through the real docker client."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from shellguard.resources.container_volumes import archive
from tests.support import bash, log, shellguard, wait_until

pytestmark = pytest.mark.usefixtures("saving_effects")
STORAGE = '[storage]\ndriver = "vfs"\ngraphroot = "{0}/root"\nrunroot = "{0}/run"\n'
ENGINE = """[engine]\ntmp_dir = "{0}/tmp"\nevents_logger = "none"\ncgroup_manager = "cgroupfs"\nlock_type = "file"
[network]\nnetwork_config_dir = "{0}/networks"\n"""
LISTING = "find . -mindepth 1 -printf '%p %y %m %U %l\\n' | sort; cat data/rows"


@pytest.fixture(scope="module")
def engine():
    if not (shutil.which("podman") and shutil.which("docker")) or os.geteuid():
        pytest.skip("needs podman and docker, and root")
    # podman wants a short path.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder, "storage.conf").write_text(STORAGE.format(folder))
        Path(folder, "containers.conf").write_text(ENGINE.format(folder))
        variables = {
            "CONTAINERS_STORAGE_CONF": f"{folder}/storage.conf",
            "CONTAINERS_CONF": f"{folder}/containers.conf",
            "DOCKER_HOST": f"unix://{folder}/socket",
        }
        words = ["podman", "system", "service", "--time=0", variables["DOCKER_HOST"]]
        with subprocess.Popen(words, env={"PATH": os.environ["PATH"], "HOME": folder, **variables}) as service:
            try:
                wait_until(Path(folder, "socket").exists)
                yield variables
            finally:
                service.terminate()


@pytest.fixture
def full(engine, monkeypatch):
    """What the one volume, `shop_data`, holds."""
    for name in ("CONTAINER_HOST", "CONTAINER_CONNECTION", "DOCKER_CONTEXT"):
        monkeypatch.delenv(name, raising=False)
    for name, value in engine.items():
        monkeypatch.setenv(name, value)
    bash("docker ps -aq | xargs -r docker rm; docker volume prune -f")
    bash("docker volume create --label com.docker.compose.project=shop shop_data")
    return inside(f"mkdir -m 700 data; echo 1 > data/rows; chown 999 data/rows; ln -s /etc/away link; {LISTING}")


def inside(script=LISTING):
    return bash(f'folder=$(docker volume inspect -f "{{{{.Mountpoint}}}}" shop_data); cd "$folder"; {script}')


@pytest.mark.parametrize(
    "line", ["docker volume rm shop_data", "docker volume prune -f", "podman system prune -f --volumes"]
)
def test_a_removed_volume_is_made_again(full, guard, line):
    guard.run(line)
    assert not bash("docker volume ls -q")
    assert guard.undo(effects=True).exit_status == 0
    assert inside() == full
    assert json.loads(bash("docker volume inspect shop_data"))[0]["Labels"] == {"com.docker.compose.project": "shop"}


def test_a_folder_that_is_not_ours_is_copied_through_the_engine(full, guard, monkeypatch):
    monkeypatch.setattr(archive, "_is_ours", lambda *_: False)
    guard.run("podman volume rm shop_data")
    assert [entry.reason for entry in guard.undo(effects=True).paths] == [""]
    assert inside() == full
    assert "owners" in guard.begin("docker volume rm shop_data").warnings[1]


@pytest.mark.parametrize(("folder", "text"), [("Shop", "services: {}"), ("elsewhere", "name: shop")])
def test_compose_down_saves_the_volumes_of_its_project(full, guard, project, folder, text):
    (project / folder).mkdir()
    (project / folder / "compose.yaml").write_text(text)
    begun = guard.begin(f"cd {folder} && docker compose down -v")
    bash("docker volume rm shop_data")
    guard.finish(begun)
    assert guard.undo(effects=True).exit_status == 0
    assert inside() == full


def test_one_that_was_made_again_is_kept_and_never_replaced_under_a_container(full, guard):
    guard.run("docker volume rm shop_data")
    bash("docker volume create shop_data")
    inside("echo new > later")
    assert guard.undo(effects=True).exit_status == 3
    bash("tar -cT /dev/null | docker import - empty; docker create --name db --network none -v shop_data:/v empty /a")
    assert "the container db" in guard.undo(effects=True, all=True).paths[0].reason
    bash("docker rm db; docker rmi empty")
    assert guard.undo(effects=True, all=True).exit_status == 0
    assert inside() == full
    guard.redo()
    assert inside("ls") == "later\n"


def test_a_script_is_caught_by_the_shim(full, project):
    shellguard("run", "--", sys.executable, "-c", "import os; os.system('docker volume rm $(docker volume ls -q)')")
    assert [(effect["destructive"], effect["saved"]) for effect in log()[0]["effects"]] == [(True, True)]
    assert "the volume shop_data" in shellguard("undo", "--effects").stdout
    assert inside() == full
