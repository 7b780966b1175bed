"""A home folder that several hosts share. The mount table and the host's name are stand-ins."""

import fcntl
import os

import pytest

from shellguard import Guard
from shellguard.doctor.checks import examine
from shellguard.errors import StoreError
from shellguard.resident.launch import launch
from shellguard.store import disk, hosts, open_store
from shellguard.store.content.inventory import measure
from shellguard.system import detach
from shellguard.system.paths import NATIVE_CLIENT, host_of, store_home
from tests.support import shellguard, stop_resident

pytestmark = pytest.mark.usefixtures("project", "no_resident")


@pytest.fixture
def mount(tmp_path, monkeypatch):
    def mount(kind):
        rows = ["disk / ext4", f"map {tmp_path} autofs", f"server:/h {tmp_path} {kind}", r"d /my\040disk xfs"]
        (tmp_path / "mounts").write_text("".join(f"{row} rw 0 0\n" for row in rows))
        monkeypatch.setattr(hosts, "_MOUNTS", tmp_path / "mounts")

    return mount


@pytest.fixture
def log_in(monkeypatch):
    real = os.uname()
    return lambda name: monkeypatch.setattr(os, "uname", lambda: os.uname_result((real[0], name, *real[2:])))


def commands():
    return [entry.command for entry in Guard().log()]


def test_the_nearest_and_latest_mount_counts(mount, tmp_path):
    mount("nfs4")
    assert list(map(hosts.filesystem_of, (f"{tmp_path}/a", f"{tmp_path}a", "/my disk/a"))) == ["nfs4", "ext4", "xfs"]


@pytest.mark.parametrize("kind", ["nfs4", "fuse.sshfs"])
def test_each_host_has_its_own_history(mount, log_in, project, kind):
    mount(kind)
    log_in("one")
    Guard().run("rm draft.txt")
    size = measure(first := store_home(os.environ)).other
    log_in("two")
    Guard().run("rm HISTORY")
    assert commands() == ["rm HISTORY"]
    assert store_home(os.environ) == store_home({"SHELLGUARD_HOME": f"{first}/hosts/two"}) == f"{first}/hosts/two"
    log_in("one")
    assert measure(first).other == size
    Guard().undo()
    assert (project / "draft.txt").exists() and not (project / "HISTORY").exists()
    log_in("two")
    Guard().undo()
    assert (project / "HISTORY").exists()


@pytest.mark.parametrize("kind", ["ext4", "virtiofs"])
def test_a_renamed_machine_keeps_its_local_store(mount, log_in, kind):
    mount(kind)
    log_in("one")
    Guard().run("rm draft.txt")
    log_in("two")
    assert commands() == ["rm draft.txt"]


def test_a_host_that_comes_a_moment_late_is_turned_away(mount, log_in):
    mount("nfs")
    home = store_home(os.environ)
    log_in("one")
    os.makedirs(home)
    hosts.claim(home)
    log_in("two")
    with pytest.raises(StoreError, match="taken by one"), open_store(home):
        pass
    assert os.listdir(home) == ["host"]


def test_a_resident_process_starts_only_in_its_hosts_store(mount, log_in, monkeypatch):
    started, env = [], {**os.environ, "SHELLGUARD_RESIDENT": "true"}
    monkeypatch.setattr(detach, "start_detached", lambda _, home, temporary: started.append(home))
    mount("nfs")
    home = store_home(env)
    for name in ("one", "two"):
        log_in(name)
        launch(home, env)
        disk.remove(f"{home}/run/starting")
    assert (started, host_of(home)) == ([home], "one")


@pytest.mark.skipif(not os.path.exists(NATIVE_CLIENT), reason="the native client is not built")
def test_the_native_client_finds_its_hosts_resident_process(tmp_path, monkeypatch):
    (tmp_path / "store").mkdir()
    (tmp_path / "store/host").write_text("elsewhere\n")
    monkeypatch.setenv("SHELLGUARD_RESIDENT", "true")
    ours = store_home(os.environ)
    try:
        assert launch(ours, os.environ, wait=True)
        done = shellguard("run", "--", "rm", "draft.txt", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
    finally:
        stop_resident(ours)
    assert "import time" not in done.stderr
    assert sorted(os.listdir(tmp_path / "store")) == ["host", "hosts"]


def test_doctor_says_so(mount, log_in):
    mount("nfs")
    log_in("one")
    assert any("network filesystem" in finding.detail for finding in examine(os.environ, os.getcwd()))


def test_an_exclusive_lock_is_asked_for_by_a_writer(tmp_path, monkeypatch):
    modes = []
    monkeypatch.setattr(fcntl, "flock", lambda file, _: modes.append(fcntl.fcntl(file, fcntl.F_GETFL) & os.O_ACCMODE))
    with disk.locked(f"{tmp_path}/lock"), disk.locked(f"{tmp_path}/lock", shared=True):
        assert modes == [os.O_RDWR, os.O_RDONLY]
