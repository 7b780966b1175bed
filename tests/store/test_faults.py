"""Fails, kills and cuts the power at every I/O step of save, undo and collection. See faults.py for the model."""

import itertools
import os
import random
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from shellguard import guard
from shellguard.errors import StoreError
from shellguard.operations import open_history
from shellguard.operations.maintenance import prune
from shellguard.operations.repair import check
from shellguard.operations.selection import Selection
from shellguard.operations.undo import redo, undo
from shellguard.resources.files import durable
from shellguard.resources.files.verdicts import Options
from shellguard.store import disk, open_store
from shellguard.store.journal.query import Query
from tests.store import released
from tests.store.faults import FAULTS, STORE_ONLY, run_with_fault
from tests.support import bash, beginning, ending, fingerprint

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="the model of the disk reads /proc"),
    # Each of the many crashes would start an attendant, whose writes are outside the model.
    pytest.mark.usefixtures("no_library"),
]
LARGE = 20_000
# Between them: a pack, a hard link, a large copy, loose blobs and a snapshot.
NAMED = "rm -r lib held; echo new > copied; echo made > made"
OPAQUE = 'rm "$(cat name)"; echo more >> notes'


class World:
    """A workspace and its store, which can be put back as they were."""

    def __init__(self, folder):
        self.folder, self.work, self.store = folder, folder / "work", folder / "store"
        self.env = {**os.environ, "SHELLGUARD_HOME": str(self.store), "SHELLGUARD_MIN_FREE_MB": "0"}
        (self.work / "lib").mkdir(parents=True)
        chance = random.Random(8)
        sizes = {"held": LARGE, "copied": LARGE, "notes": 900, "old": 900, **{f"lib/{n}": 300 for n in range(5)}}
        for name, size in sizes.items():
            (self.work / name).write_text(chance.randbytes(size // 2).hex() + "\n")
        (self.work / "name").write_text("lib/0")
        (self.work / "lib/link").symlink_to("0")

    def run(self, line, injector=None):
        token = os.urandom(8).hex()
        begun = guard.begin(beginning(line, token, cwd=str(self.work), env=self.env))
        if injector is None:
            bash(line, cwd=self.work)
        elif begun.token and not begun.warnings:
            injector.outside(lambda: bash(line, cwd=self.work), self.work)
        finished = guard.finish(ending(token, cwd=str(self.work), env=self.env))
        if injector and finished.id and not finished.warnings:
            injector.note("finished")

    def history(self):
        return open_history(self.env, str(self.work))

    def undo(self, context, checkpoint_id, **options):
        report = undo(context, Selection(checkpoint_id), str(self.work), Options(**options))
        assert report.exit_status == 0, report.paths

    def after_each_fault(self, operation, fault, at_least, look=lambda: None):
        """Yields the store as the next command finds it, checked, and what the operation had noted."""
        template = self.folder.with_name("template")
        shutil.copytree(self.folder, template, symlinks=True)
        for step in itertools.count():
            shutil.rmtree(self.folder)
            shutil.copytree(template, self.folder, symlinks=True)
            notes, has_struck = run_with_fault(operation, fault, step, self.folder, self.store)
            print(step, *notes)
            look()
            with self.history() as context:
                assert (report := check(context)).is_sound, report
                yield context, notes
            if not has_struck:
                assert step >= at_least
                return


@pytest.fixture
def world(home, monkeypatch):
    for name, module in list(sys.modules.items()):
        if name.startswith("shellguard.") and hasattr(module, "LARGE_BYTES"):
            monkeypatch.setattr(module, "LARGE_BYTES", LARGE)
    # The model decides what a sync keeps, so waiting for the real disk would prove nothing.
    monkeypatch.setattr(os, "fsync", lambda _: None)
    # SQLite does wait for it, thousands of times, unless the folder is in memory.
    with tempfile.TemporaryDirectory(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else home) as folder:
        yield World(Path(folder).resolve() / "world")


@pytest.mark.parametrize("line", [NAMED, OPAQUE], ids=["named", "opaque"])
@pytest.mark.parametrize("fault", FAULTS)
def test_saving(world, fault, line):
    """Invariants 1, 2 and 5."""
    original = fingerprint(world.work)
    world.run("rm old")
    before = fingerprint(world.work)
    for context, notes in world.after_each_fault(lambda injector: world.run(line, injector), fault, 15):
        if fingerprint(world.work) != before:
            # Only a command that was cut off may need --all.
            world.undo(context, 2, all="finished" not in notes)
            assert fingerprint(world.work) == before
        world.undo(context, 1)
        assert fingerprint(world.work) == original


@pytest.mark.parametrize("fault", FAULTS)
def test_creating_the_store(world, fault):
    """Invariants 2 and 5."""
    before = fingerprint(world.work)
    for context, _ in world.after_each_fault(lambda injector: world.run("rm old", injector), fault, 15):
        if (world.work / "old").exists():
            world.run("rm old")
        world.undo(context, None)
        assert fingerprint(world.work) == before


@pytest.mark.parametrize("fault", FAULTS)
def test_upgrading(world, fault):
    """Invariants 5 and 6."""
    released.unpack(world.folder)

    def operation(_):
        try:
            with open_store(str(world.store)):
                pass
        except StoreError as error:
            assert "Nothing in it was lost" in error.message

    def before_the_next_command():
        with closing(sqlite3.connect(world.store / "journal.db")) as db:
            if db.execute("PRAGMA user_version").fetchone() != (0,):
                assert (world.store / "format").read_text() != "1\n"
                with closing(sqlite3.connect(world.store / "before-upgrade/journal-1.db")) as copy:
                    assert copy.execute("SELECT count(*) FROM checkpoints").fetchone() == (7,)

    for context, _ in world.after_each_fault(operation, fault, 8, before_the_next_command):
        assert len(context.store.journal.find(Query())) == 7
        assert len(context.store.journal.get(1).effects) == 2
        assert os.listdir(world.store / "before-upgrade") == ["journal-1.db"]
        assert not (world.store / "damaged").exists()


@pytest.mark.parametrize("syncs", ["each file", "the filesystem"])
@pytest.mark.parametrize("fault", [*FAULTS, STORE_ONLY])
def test_undoing(world, fault, syncs, monkeypatch):
    """Invariants 3 and 5. The edit that `--all` overwrites is in no checkpoint but the undo's own."""
    if syncs == "the filesystem":
        monkeypatch.setattr(durable, "_FEW", 0)
    shutil.rmtree(world.work / "lib")
    bash("mkdir lib; echo one > lib/one; ln -s one lib/link", cwd=world.work)
    before = fingerprint(world.work)
    world.run(NAMED)
    Path(world.work, "copied").write_text("the user's only copy\n")
    edited = fingerprint(world.work)

    def operation(injector):
        durable._sync_filesystem = injector.sync_filesystem
        durable._WRITE_BACK_SECONDS = 3600
        with world.history() as context:
            if undo(context, Selection(1), str(world.work), Options(all=True)).exit_status == 0:
                injector.note("finished")

    for context, notes in world.after_each_fault(operation, fault, 15):
        if "finished" not in notes and fingerprint(world.work) != before:
            world.undo(context, 1, all=True)
        assert fingerprint(world.work) == before
        for _ in context.store.journal.find(Query(kinds=("undo",))):
            redo(context, str(world.work))
        assert fingerprint(world.work) == edited


@pytest.mark.parametrize("fault", FAULTS)
def test_collecting(world, fault):
    """Invariants 4 and 5. The first checkpoint expires, and shares a pack with content that must stay."""
    bash("mkdir gone; cp lib/[0-3] gone; seq 99 > gone/dead; cp held gone/big; echo >> gone/big", cwd=world.work)
    world.run("rm -r gone")
    before = fingerprint(world.work)
    world.run(NAMED)
    world.run("sed -i s/a/b/ notes")
    world.run("rm old")
    with world.history() as context:
        context.store.journal.update(context.store.journal.get(1), started=1, ended=1)

    def operation(_):
        with world.history() as context:
            prune(context)

    for context, _ in world.after_each_fault(operation, fault, 15):
        # Collecting again must not trust what the broken run left behind.
        assert not prune(context).warnings
        assert context.store.journal.get(1) is None and os.listdir(context.store.objects.scratch_folder) == []
        for checkpoint_id in (4, 3, 2):
            world.undo(context, checkpoint_id)
        assert fingerprint(world.work) == before


@pytest.mark.parametrize("forgotten", ["files", "folders"])
def test_the_model_notices_a_missing_sync(world, monkeypatch, forgotten):
    sync = disk.sync
    monkeypatch.setattr(disk, "sync", lambda d: os.path.isdir(d) != (forgotten == "folders") and sync(d))
    with pytest.raises(AssertionError, match="affected"):
        test_collecting(world, "power cut that keeps removals")
