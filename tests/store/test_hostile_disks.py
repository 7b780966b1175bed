"""Real disks that are full, read-only, elsewhere or forbidden. Invariant 7 of docs/store.md."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from shellguard.capture.watch import Watcher
from tests.store import released
from tests.support import PROGRAM, bash, fingerprint, guarded, log, shellguard

_IMAGE_MEGABYTES = {"ext4": 16, "btrfs": 128, "xfs": 320}


@pytest.fixture
def mount(tmp_path):
    """Mounts a small new filesystem inside the test's folder, or skips."""
    place, image = tmp_path / "disk", tmp_path / "image"

    def make(kind):
        place.mkdir()
        if kind == "tmpfs":
            steps = [["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", place]]
        else:
            image.touch()
            os.truncate(image, _IMAGE_MEGABYTES[kind] << 20)
            options = ["-m", "0"] if kind == "ext4" else []
            steps = [[f"mkfs.{kind}", "-q", *options, image], ["mount", "-o", "loop", image, place]]
        for step in steps:
            if not shutil.which(step[0]) or subprocess.run(step, capture_output=True).returncode:
                pytest.skip(f"cannot mount {kind} here")
        return place

    yield make
    if os.path.ismount(place):
        subprocess.run(["umount", "--lazy", place], check=True)
    image.unlink(missing_ok=True)


@pytest.fixture
def work(home, monkeypatch):
    return populate(home / "work", monkeypatch)


def populate(folder, monkeypatch):
    folder.mkdir()
    monkeypatch.chdir(folder)
    bash("mkdir lib; for n in 1 2 3 4 5 6; do seq $n 900 > lib/$n; done; head -c 300k /dev/urandom > data; seq 9 > a")
    return folder


def fill(disk, leave=0):
    with open(disk / "filler", "ab", buffering=0) as file:
        for length in (1 << 20, 1 << 12, 1 << 10):
            with suppress(OSError):
                while True:
                    file.write(b"x" * length)
            os.fsync(file.fileno())
        file.truncate(os.fstat(file.fileno()).st_size - leave)
        os.fsync(file.fileno())


def assert_clear(done, *causes):
    assert any(cause in done.stderr for cause in causes), done.stderr
    assert "Traceback" not in done.stderr and "bug" not in done.stderr, done.stderr


FULL = ("space", "full")


@pytest.mark.parametrize(("kind", "leave"), [("tmpfs", 0), ("tmpfs", 100_000), ("ext4", 0)])
def test_a_full_store_refuses_what_it_cannot_save(work, mount, monkeypatch, kind, leave):
    disk = mount(kind)
    monkeypatch.setenv("SHELLGUARD_HOME", str(disk / "store"))
    monkeypatch.setenv("SHELLGUARD_MIN_FREE_MB", "0")
    original = fingerprint(work)
    guarded("rm -r lib")
    before = fingerprint(work)
    fill(disk, leave)
    refusal = guarded("rm data", status=125)
    assert_clear(refusal, *FULL)
    assert "--unprotected" in refusal.stderr and fingerprint(work) == before
    opaque = guarded("python -c 'print(42)'")
    assert opaque.stdout == "42\n"
    assert_clear(opaque, *FULL, "no room")
    (disk / "filler").unlink()
    shellguard("check")
    shellguard("undo")
    assert fingerprint(work) == original


def test_a_disk_that_fills_while_the_command_runs_loses_nothing(mount, monkeypatch):
    disk = mount("tmpfs")
    monkeypatch.setenv("SHELLGUARD_HOME", str(disk / "store"))
    work = populate(disk / "work", monkeypatch)
    before = fingerprint(work)
    done = guarded("rm -r lib; cat /dev/zero > data", status=1)
    assert_clear(done, "not recorded yet")
    os.truncate("data", 0)
    shellguard("undo", "--all")
    assert fingerprint(work) == before


def test_undo_onto_a_full_disk_leaves_files_whole_and_can_be_repeated(mount, monkeypatch):
    disk = mount("tmpfs")
    work = populate(disk / "work", monkeypatch)
    before = fingerprint(work)
    guarded("echo short > data; rm -r lib")
    fill(disk, 40_000)
    done = shellguard("undo", status=None)
    assert done.returncode in (1, 3) and "space" in done.stdout + done.stderr
    assert Path("data").read_text() == "short\n"
    (disk / "filler").unlink()
    shellguard("undo", 1)
    assert fingerprint(work) == before


def test_a_deletion_that_frees_no_room_on_a_full_disk_says_how_to(mount, monkeypatch):
    disk = mount("tmpfs")
    monkeypatch.setenv("SHELLGUARD_HOME", str(disk / "store"))
    populate(disk / "work", monkeypatch)
    guarded("rm a")
    bash("head -c 5M /dev/urandom > video")
    fill(disk, 300_000)
    assert "to free it: shellguard forget 2" in guarded("rm video").stderr
    fill(disk)
    shellguard("forget", 2, status=None)
    assert shutil.disk_usage(disk).free > 4 << 20
    shellguard("undo", 1)


def test_a_full_store_can_be_emptied(work, mount, monkeypatch):
    disk = mount("tmpfs")
    monkeypatch.setenv("SHELLGUARD_HOME", str(disk / "store"))
    guarded("rm data")
    fill(disk)
    shellguard("clear", "--yes")
    assert shutil.disk_usage(disk).free > 250_000


@pytest.mark.parametrize("kind", ["tmpfs", "ext4"])
def test_an_upgrade_with_no_room_says_so_and_loses_nothing(mount, monkeypatch, kind):
    disk = mount(kind)
    released.unpack(disk)
    monkeypatch.setenv("SHELLGUARD_HOME", str(disk / "store"))
    monkeypatch.chdir(disk / "app")
    for leave in range(0, 1 << 20, 40_000):
        fill(disk, leave)
        if (done := shellguard("status", status=None)).returncode == 0:
            break
        assert_clear(done, "cannot be upgraded: its disk is full")
        assert "prune" not in done.stderr
    assert leave > 0
    (disk / "filler").unlink()
    assert len(log()) == 7
    shellguard("check")


def test_an_upgrade_on_a_read_only_disk_says_so_and_loses_nothing(mount, monkeypatch):
    disk = mount("tmpfs")
    released.unpack(disk)
    monkeypatch.setenv("SHELLGUARD_HOME", str(disk / "store"))
    subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
    assert_clear(shellguard("log", status=1), "cannot be upgraded: Read-only")
    subprocess.run(["mount", "-o", "remount,rw", disk], check=True)
    assert len(log("--everywhere")) == 7


def test_a_read_only_store_refuses_and_recovers(work, mount, monkeypatch, no_resident):
    disk = mount("tmpfs")
    monkeypatch.setenv("SHELLGUARD_HOME", str(disk / "store"))
    original = fingerprint(work)
    guarded("rm -r lib")
    before = fingerprint(work)
    subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
    assert_clear(guarded("rm data", status=125), "ead-only")
    assert_clear(shellguard("undo", status=1), "ead-only")
    assert_clear(guarded("python -c pass"), "running without undo")
    assert guarded("cat a").stdout and fingerprint(work) == before
    subprocess.run(["mount", "-o", "remount,rw", disk], check=True)
    shellguard("undo")
    assert fingerprint(work) == original


def test_a_store_on_another_filesystem_copies_what_it_cannot_link(project, mount, monkeypatch):
    disk = mount("tmpfs")
    monkeypatch.setenv("SHELLGUARD_HOME", str(disk / "store"))
    bash("head -c 17M /dev/urandom > ../big; truncate -s 20M sparse")
    assert_clear(guarded("rm ../big", status=125), "free space")
    before = fingerprint(project)
    monkeypatch.chdir(project.parent)
    guarded("rm -rf project")
    shellguard("check")
    shellguard("undo")
    assert fingerprint(project) == before and os.path.getsize("big") == 17 << 20


@pytest.mark.parametrize("kind", ["btrfs", "xfs"])
def test_a_reflink_costs_no_space_and_is_a_true_copy(mount, monkeypatch, kind):
    disk = mount(kind)
    monkeypatch.setenv("SHELLGUARD_HOME", str(disk / "store"))
    monkeypatch.setenv("SHELLGUARD_MIN_FREE_MB", "0")
    work = populate(disk / "work", monkeypatch)
    bash("head -c 20M /dev/urandom > big; sync -f .")
    before, free = fingerprint(work), shutil.disk_usage(disk).free
    guarded("dd if=a of=big conv=notrunc")
    bash("sync -f .")
    assert log()[0]["coverage"] == "complete" and free - shutil.disk_usage(disk).free < 10 << 20
    assert os.listdir(disk / "store/held") and os.stat("big").st_nlink == 1
    shellguard("check")
    shellguard("undo")
    assert fingerprint(work) == before


@pytest.fixture
def unprivileged():
    """Runs shellguard as a user who owns the test's files, and has no other rights."""
    prefix = ["unshare", "--user", "--map-user=1000", "--map-group=1000"] if os.geteuid() == 0 else []
    if prefix and (not shutil.which("unshare") or subprocess.run([*prefix, "true"], capture_output=True).returncode):
        pytest.skip("cannot give up root here")

    def run(*arguments, status=0):
        done = subprocess.run([*prefix, PROGRAM, *arguments], capture_output=True, text=True, input="", timeout=120)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


def test_an_unprivileged_user_gets_read_only_files_back(work, unprivileged):
    bash("chmod 400 lib/*; chmod 500 lib")
    before = fingerprint(work)
    unprivileged("run", "-c", "chmod -R u+w lib; rm -rf lib")
    unprivileged("prune")
    unprivileged("check")
    unprivileged("undo")
    assert fingerprint(work) == before


def test_a_file_that_cannot_be_read_is_not_deleted(work, unprivileged):
    os.chmod("data", 0)
    assert_clear(unprivileged("run", "--", "rm", "-f", "data", status=125), "could not be read")
    assert os.path.exists("data")


@pytest.mark.parametrize("mode", ["a-w", "a="])
def test_a_store_that_the_user_may_not_write_refuses_and_recovers(work, tmp_path, unprivileged, mode):
    before = fingerprint(work)
    unprivileged("run", "-c", "rm -r lib")
    subprocess.run(["chmod", *(["-R"] if mode == "a-w" else []), mode, tmp_path / "store"], check=True)
    assert_clear(unprivileged("run", "-c", "rm data", status=125), "Permission denied")
    subprocess.run(["chmod", "-R", "u+rwX", tmp_path / "store"], check=True)
    unprivileged("undo")
    assert fingerprint(work) == before


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a watcher")
@pytest.mark.parametrize("arrival", ["mounted", "moved in"])
def test_the_watcher_notices_a_new_mount(tmp_path, arrival):
    root, outside = tmp_path / "root", tmp_path / "outside"
    for folder in (root, outside):
        (folder / "place").mkdir(parents=True)
    watcher = Watcher(str(root))
    watcher.restart()
    watcher.watch(b"")
    assert watcher.drain() == {}
    place = (root if arrival == "mounted" else outside) / "place"
    if subprocess.run(["mount", "-t", "tmpfs", "tmpfs", place], capture_output=True).returncode:
        pytest.skip("cannot mount tmpfs here")
    try:
        if arrival == "moved in":
            assert watcher.drain() == {}
            place = outside.rename(root / "moved") / "place"
        assert watcher.drain() is None
    finally:
        subprocess.run(["umount", place], check=True)
