"""A tree of many files is held by hard links, packed later, and put back by its links until then."""

import os
import sqlite3
import subprocess
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from shellguard import guard
from shellguard.operations import history
from shellguard.operations.finding.recall import cat
from shellguard.operations.forget import forget_path
from shellguard.operations.maintenance import prune, set_pinned
from shellguard.operations.repair import check
from shellguard.operations.selection import Selection
from shellguard.operations.undo import redo, rollback, undo
from shellguard.resources.files import apply, targets
from shellguard.resources.files.verdicts import Options
from shellguard.store import upkeep
from shellguard.store.activity import read_activity
from shellguard.store.content import held as tending
from shellguard.store.content.objects import LARGE_BYTES
from shellguard.store.journal.query import Query
from tests.store import test_faults
from tests.store.test_faults import world  # noqa: F401
from tests.store.test_hostile_disks import unprivileged  # noqa: F401
from tests.support import bash, beginning, ending, fingerprint

pytestmark = test_faults.pytestmark


@pytest.fixture
def tree(world, monkeypatch):  # noqa: F811
    monkeypatch.setattr(targets, "MANY_PATHS", 4)
    return world


def held(tree):
    return len(list(tree.store.glob("held/*")))


def inodes(tree):
    return {path.name: (info.st_ino, info.st_nlink) for path in tree.work.glob("lib/[0-9]") if (info := path.stat())}


def test_a_tree_goes_back_by_its_links_and_is_saved_again_by_a_redo(tree):
    before, numbers = fingerprint(tree.work), inodes(tree)
    tree.run("rm -r lib")
    assert held(tree) == 5
    with tree.history() as context:
        tree.undo(context, 1)
        assert (fingerprint(tree.work), inodes(tree), held(tree)) == (before, numbers, 0)
        assert check(context).is_sound
        redo(context, str(tree.work))
        assert not (tree.work / "lib").exists()
        tree.undo(context, 1)
        assert fingerprint(tree.work) == before and check(context).is_sound


def test_upkeep_packs_the_links_once_they_have_waited(tree):
    before, text = fingerprint(tree.work), (tree.work / "lib/1").read_bytes()
    tree.run("rm -r lib")
    with tree.history() as context:
        journal, activity = context.store.journal, read_activity(str(tree.store))._replace(created=0)
        assert not upkeep.is_due(str(tree.store), context.settings, activity)
        later = activity._replace(upkept=activity.upkept - 3 * upkeep.LINKED_SECONDS)
        assert upkeep.is_due(str(tree.store), context.settings, later)
        assert b"".join(cat(context, "lib/1", str(tree.work), None)) == text
        prune(context, in_background=True)
        assert held(tree) == 5
        journal.update(journal.get(1), ended=journal.get(1).ended - upkeep.LINKED_SECONDS)
        prune(context, in_background=True)
        assert held(tree) == 0 and check(context).is_sound
        assert sum(change.removed for change in history.file_changes(context, journal.get(1))) == 5
        tree.undo(context, 1)
    assert fingerprint(tree.work) == before


def test_what_a_link_would_not_keep_safe_is_copied(tree):
    bash("ln lib/0 other; : > lib/empty", cwd=tree.work)
    with closing(sqlite3.connect(tree.work / "lib/data")) as db:
        db.execute("CREATE TABLE t (a)")
    before = fingerprint(tree.work)
    with open(tree.work / "lib/1", "a") as log, subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=log):
        tree.run("rm -r lib")
    assert held(tree) == 3
    with tree.history() as context:
        assert {c.unit.kind for c in context.store.journal.changes(1) if c.unit} == {"sqlite"}
        tree.undo(context, 1)
    assert fingerprint(tree.work) == before


def test_a_tree_that_survives_is_not_left_linked_to_the_store(tree):
    numbers = inodes(tree)
    tree.run("rm -ri lib </dev/null 2>/dev/null")
    assert (inodes(tree), held(tree)) == (numbers, 0)


def test_a_rollback_knows_a_held_file_by_its_bytes(tree):
    before = fingerprint(tree.work)
    tree.run("echo new > lib/made; printf 'a\\0' >> lib/1")
    bash("touch -d 2020-01-01 lib/made; cp -p lib/1 copy; mv copy lib/1", cwd=tree.work)
    tree.run("rm -r lib")
    with tree.history() as context:
        assert rollback(context, Selection(1), str(tree.work)).exit_status == 0
    assert fingerprint(tree.work) == before


def test_forget_purges_a_link(tree):
    tree.run("rm -r lib")
    with tree.history() as context:
        forget_path(context, str(tree.work / "lib/2"))
        assert held(tree) == 4 and check(context).is_sound


def test_an_undo_that_was_cut_off_leaves_no_file_linked_to_the_store(tree, monkeypatch):
    before, link = fingerprint(tree.work), apply.disk.link
    tree.run("rm -r lib")

    def interrupted(source, destination):
        if destination.endswith("/3"):
            raise KeyboardInterrupt
        link(source, destination)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt), tree.history() as context:
        patch.setattr(apply.disk, "link", interrupted)
        tree.undo(context, 1)
    with tree.history() as context:
        assert fingerprint(tree.work) == before
        assert {links for _, links in inodes(tree).values()} == {1}
        Path(tree.work, "lib/0").write_text("edited")
        assert check(context).is_sound


@pytest.mark.parametrize("fault", ["lasting error", "power cut that keeps removals"])
def test_a_fault_while_links_are_packed_or_put_back_loses_nothing(tree, fault):
    """Invariants 1, 3, 4 and 5."""
    bash("mkdir two; rm lib/[0-2]; seq 3 | split -l 1 - two/", cwd=tree.work)
    before = fingerprint(tree.work)

    def operation(injector):
        for line in ("rm -r lib", "rm -r two"):
            tree.run(line, injector)
        with tree.history() as context:
            if not injector.has_struck:
                undo(context, Selection(2), str(tree.work), Options())
                prune(context)

    for context, _ in tree.after_each_fault(operation, fault, 15):
        for checkpoint in context.store.journal.find(Query(kinds=("command",))):
            tree.undo(context, checkpoint.id, all=True)
        assert fingerprint(tree.work) == before


def run_beside(tree, line, meanwhile):
    """Somebody else acts between the saving and the command."""
    place = {"cwd": str(tree.work), "env": tree.env}
    token = guard.begin(beginning(line, **place)).token
    bash(meanwhile, cwd=tree.work)
    bash(line, cwd=tree.work)
    return guard.finish(ending(token, **place))


def test_a_file_that_somebody_wrote_to_while_it_was_held_comes_back_as_it_was_deleted(tree):
    texts = {name: (tree.work / name).read_text() + "more\n" for name in ("lib/1", "held")}
    assert not run_beside(tree, "rm -r lib held", "echo more | tee -a lib/1 held").warnings
    with tree.history() as context:
        assert check(context).is_sound
        tree.undo(context, 1)
    assert {name: (tree.work / name).read_text() for name in texts} == texts


def test_a_small_file_that_gained_a_name_while_it_was_held_is_known_again_by_its_hash(tree):
    run_beside(tree, "rm -r lib", "ln lib/1 other")
    with tree.history() as context:
        tree.undo(context, 1)
        assert redo(context, str(tree.work)).exit_status == 0
    assert not (tree.work / "lib").exists()


def test_a_redo_that_was_cut_off_saves_the_tree_again(tree, monkeypatch):
    before = fingerprint(tree.work)
    tree.run("rm -r lib")

    def interrupted(_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt), tree.history() as context:
        tree.undo(context, 1)
        patch.setattr(apply.os, "rmdir", interrupted)
        redo(context, str(tree.work))
    with tree.history() as context:
        assert not (tree.work / "lib").exists()
        tree.undo(context, None)
    assert fingerprint(tree.work) == before


def test_a_rollback_of_an_undo_saves_the_tree_again(tree):
    before = fingerprint(tree.work)
    tree.run("rm -r lib")
    with tree.history() as context:
        tree.undo(context, 1)
        rollback(context, Selection(2), str(tree.work))
        tree.undo(context, 1)
    assert fingerprint(tree.work) == before


def test_a_pinned_command_keeps_its_link_when_a_redo_of_it_is_undone(tree):
    tree.run("rm held")
    with tree.history() as context:
        tree.undo(context, 1)
        redo(context, str(tree.work))
        set_pinned(context, 1, True)
        tree.undo(context, 3)
        assert not context.store.journal.changes(1)[0].before.gap


def test_a_repository_that_went_back_is_still_compared_by_meaning(tree):
    bash("git init -q --template=; git add .; git commit -qm one", cwd=tree.work / "lib")
    tree.run("rm -rf lib")
    with tree.history() as context:
        tree.undo(context, 1)
        bash("touch -d 2020-01-01 0; git status", cwd=tree.work / "lib")
        redo(context, str(tree.work))
    assert not (tree.work / "lib/.git").exists()


def test_an_older_version_is_found_once_the_file_that_went_back_is_gone(tree):
    text = (tree.work / "lib/1").read_bytes()
    tree.run("sed -i s/./z/ lib/1")
    bash("echo more >> lib/1", cwd=tree.work)
    tree.run("rm -r lib")
    with tree.history() as context:
        tree.undo(context, 2)
        (tree.work / "lib/1").unlink()
        assert b"".join(cat(context, "lib/1", str(tree.work), None)) == b"z" + text[1:]


def test_upkeep_does_not_link_to_a_file_that_an_undo_has_just_put_back(tree, monkeypatch):
    tree.run("rm held")
    hashed = tending.large_key

    def hashed_during_an_undo(*arguments):
        (link,) = tree.store.glob("held/*")
        os.link(link, tree.work / "held")
        return hashed(*arguments)

    monkeypatch.setattr(tending, "large_key", hashed_during_an_undo)
    monkeypatch.setattr(tending, "GRACE_SECONDS", -1)
    with tree.history() as context:
        prune(context)
    assert (tree.work / "held").stat().st_nlink == 2 and not list(tree.store.glob("large/*"))


def test_a_file_that_a_script_cannot_remove_is_saved_from_its_overwriting(project, home, unprivileged):  # noqa: F811
    (folder := home / "shared").mkdir()
    with open(folder / "model", "wb") as file:
        file.truncate(LARGE_BYTES)
    folder.chmod(0o555)
    Path("train.sh").write_text("rm -f ~/shared/model; echo new > ~/shared/model")
    unprivileged("run", "--", "sh", "train.sh")
    unprivileged("undo")
    assert (folder / "model").stat().st_size == LARGE_BYTES


def test_a_file_that_went_back_is_known_again_after_it_was_restored_as_a_copy(tree):
    tree.run("cp -r lib made")
    before = fingerprint(tree.work)
    tree.run("rm -r made")
    with tree.history() as context:
        tree.undo(context, 2)
        # Or their numbers might be given to the copies.
        with ExitStack() as inodes_in_use:
            for path in tree.work.glob("made/[0-9]"):
                inodes_in_use.enter_context(open(path))
            tree.undo(context, 1)
            assert [redo(context, str(tree.work)).exit_status for _ in range(2)] == [0, 0]
        tree.undo(context, 2)
    assert fingerprint(tree.work) == before
