"""The syncs that the resident process puts off. See faults.py for the model of the disk."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from shellguard import guard
from shellguard.errors import ShellguardError
from shellguard.model.touch import Touch
from shellguard.operations.forget import forget_path
from shellguard.operations.maintenance import prune
from shellguard.operations.repair import check
from shellguard.operations.status import status
from shellguard.resident.catching_up import catch_up
from shellguard.store import Store, open_store
from shellguard.store.content.collect import collect
from shellguard.store.content.objects import Batch, Objects, blob_key
from shellguard.store.journal.recovery import recover_journal
from shellguard.store.journal.references import references
from shellguard.system.backlog import BACKLOG
from tests.store.faults import FAULTS
from tests.store.test_faults import OPAQUE, world  # noqa: F401
from tests.support import bash, beginning, ending, fingerprint, shellguard, start_resident, wait_until

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="the model of the disk reads /proc"),
    pytest.mark.usefixtures("no_library"),
]
# The large file is held by a link, which has to go again.
NAMED = "echo new > old; rm notes; echo made > made; grep -q zzz name && rm held"
SMALL = "echo new > old; rm notes"
POWER_CUTS = [fault for fault in FAULTS if "power" in fault]


def as_resident(world, line, loses_commits=True, *, is_slow=True, touched=None):  # noqa: F811
    """With `is_slow`, the command lasts long enough for the stage to be emptied."""
    place, home = {"cwd": str(world.work), "env": world.env}, str(world.store)

    def operation(injector):
        BACKLOG.is_kept, injector.loses_commits = True, loses_commits
        begun = guard.begin(beginning(line, "token", **place))
        if not begun.token or begun.warnings:
            return
        if touched:
            guard.track("token", world.env).touch([Touch("write", str(touched))], os.getpid(), force=False)
        if is_slow:
            catch_up(home, is_quiet=True)
        injector.outside(lambda: bash(line + "; true", cwd=world.work), touched.parent if touched else world.work)
        finished = guard.finish(ending("token", **place))
        catch_up(home, is_quiet=False)
        if finished.id and not finished.warnings:
            injector.note("finished")
        catch_up(home, is_quiet=True)

    return operation


def undoes_after_each_fault(world, operation, fault, folder=None):  # noqa: F811
    before = fingerprint(folder := folder or world.work)
    for context, notes in world.after_each_fault(operation, fault, 8):
        if fingerprint(folder) != before:
            # Only a command whose end had not been synced may need --all.
            world.undo(context, 2, all="finished" not in notes)
            assert fingerprint(folder) == before
        assert not prune(context).warnings and not context.store.staged.keys()


@pytest.fixture
def used(world):  # noqa: F811
    """It has a snapshot, so that the next one has only a little to save."""
    world.run('rm "$(echo copied)"')
    (world.work / "notes").write_text("edited since the snapshot\n")
    return world


@pytest.mark.parametrize("fault", FAULTS)
def test_saving(used, fault):
    """Invariants 1, 2 and 5."""
    undoes_after_each_fault(used, as_resident(used, NAMED), fault)


@pytest.mark.parametrize("loses_commits", [True, False], ids=["commits lost", "commits kept"])
@pytest.mark.parametrize("fault", POWER_CUTS)
def test_a_command_that_ends_before_the_catching_up(used, fault, loses_commits):
    undoes_after_each_fault(used, as_resident(used, SMALL, loses_commits, is_slow=False), fault)


@pytest.mark.parametrize("fault", ["one error", "lasting error", "kill"])
def test_a_blob_that_is_half_exposed_does_no_harm(used, fault):
    undoes_after_each_fault(used, as_resident(used, SMALL, is_slow=False), fault)


def test_a_save_that_finds_an_exposed_file_makes_it_durable(used):
    """Invariant 1."""
    data, found = (used.work / "notes").read_bytes(), []

    def operation(injector):
        BACKLOG.is_kept = True
        used.run("rm notes", injector)
        with open_store(str(used.store)) as store, Batch(store.objects) as batch:
            batch.add(data)
            batch.commit()
            injector.note("saved")

    def look():
        found.append(Objects(str(used.store)).loose(blob_key(data)))

    for _, notes in used.after_each_fault(operation, "power cut", 8, look):
        assert "saved" not in notes or found[-1] == data


@pytest.mark.parametrize("fault", ["power cut", "power cut that keeps names"])
def test_a_snapshot_is_synced_with_its_checkpoint(used, fault):
    undoes_after_each_fault(used, as_resident(used, OPAQUE), fault)


@pytest.mark.parametrize("fault", ["kill", "power cut"])
def test_a_first_touch_is_durable_before_it_goes_on(used, fault):
    (outside := used.folder / "outside").mkdir()
    (outside / "file").write_text("in no snapshot\n")
    line = 'echo new > "$(rev <<< elif/edistuo/..)"'
    undoes_after_each_fault(used, as_resident(used, line, is_slow=False, touched=outside / "file"), fault, outside)


def test_collection_syncs_the_journal_before_it_removes_content(used):
    """Invariant 4. The command changes nothing, so its checkpoint goes, and then nothing refers to its copy."""
    place = {"cwd": str(used.work), "env": used.env}
    with used.history() as context:
        prune(context)
    guard.begin(beginning("rm notes", "token", pid=os.getpid(), **place))

    def operation(_):
        BACKLOG.is_kept = True
        guard.finish(ending("token", **place))
        with open_store(str(used.store)) as store:
            collect(store, thorough=False)

    def look():
        with open_store(str(used.store)) as store:
            assert all(store.objects.is_intact(reference.key) for reference in references(store.journal))

    assert len(list(used.after_each_fault(operation, "power cut that keeps removals", 3, look))) > 3


def test_the_model_notices_a_journal_that_is_never_synced(used, monkeypatch):
    monkeypatch.setattr(Store, "sync_journal", lambda _: None)
    with pytest.raises((AssertionError, ShellguardError)):
        undoes_after_each_fault(used, as_resident(used, SMALL), "power cut")


@pytest.fixture
def staged(used, monkeypatch):
    """The key of an after-state that has only reached the journal."""
    key = blob_key(b"a secret that is staged\n")
    with monkeypatch.context() as patch:
        patch.setattr(BACKLOG, "is_kept", True)
        used.run("echo a secret that is staged > old")
    with used.history() as context:
        assert context.store.staged.read(key) and context.store.objects.loose(key) is None
    return key


def test_what_is_staged_counts_as_saved(used, staged):
    with used.history() as context:
        objects = context.store.objects
        assert objects.has(staged) and objects.read(staged) == b"a secret that is staged\n"
        assert check(context).is_sound and not status(context, str(used.work)).missing


def test_what_is_staged_can_be_forgotten(used, staged):
    with used.history() as context:
        assert forget_path(context, str(used.work / "old")).is_complete
        assert not context.store.objects.has(staged)


def test_damage_on_the_stage_is_found(used, staged):
    with closing(sqlite3.connect(used.store / "journal.db")) as db, db:
        db.execute("UPDATE staged SET data = x'00'")
    with used.history() as context:
        assert not check(context).is_sound


def test_the_stage_is_salvaged_from_a_damaged_journal(used, staged):
    with closing(sqlite3.connect(used.store / "journal.db")) as db, db:
        db.execute("DROP TABLE changes")
    assert recover_journal(str(used.store))
    with used.history() as context:
        prune(context)
        assert context.store.objects.is_intact(staged)


def test_a_first_touch_saves_a_file_whose_copy_in_the_snapshot_is_lost(used):
    key = blob_key((used.work / "notes").read_bytes())
    guard.begin(beginning("perl -e 1", "token", cwd=str(used.work), env=used.env))
    with used.history() as context:
        for path in used.store.glob("store/objects/*/*"):
            path.unlink()
        assert prune(context).warnings
    guard.track("token", used.env).touch([Touch("write", str(used.work / "notes"))], os.getpid(), force=False)
    with used.history() as context:
        assert context.store.objects.is_intact(key)


def test_stock_git_has_what_was_lost_at_once_and_the_rest_soon(project):
    """Invariant 8."""
    start_resident()

    def is_in_git(data):
        repository = Path(os.environ["SHELLGUARD_HOME"], "store")
        return not subprocess.run(["git", "--git-dir", repository, "cat-file", "-e", blob_key(data)]).returncode

    Path("note").write_text("old\n")
    shellguard("run", "-c", "echo new > note")
    assert is_in_git(b"old\n")
    wait_until(lambda: is_in_git(b"new\n"))


def test_a_stream_of_commands_does_not_fill_the_stage(used, monkeypatch):
    monkeypatch.setattr(BACKLOG, "is_kept", True)
    for number in range(40):
        used.run(f"echo {number} > old")
        catch_up(str(used.store), is_quiet=False)
    with used.history() as context:
        assert len(context.store.staged.keys()) < 20
        assert check(context).is_sound
