"""Permissions that bite, hard links through several restores, damaged repositories and look-alikes."""

import os
import shutil
import subprocess

import pytest

from shellguard.operations.selection import Selection
from shellguard.resources.files.lines import merge
from tests.core.test_later_work import results
from tests.core.test_round_trip import unreadable
from tests.support import PROGRAM, bash, fingerprint


def as_a_user(*arguments):
    """The program's exit status when permissions apply to it, as they do not to root."""
    limits = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    if limits and (not shutil.which("setpriv") or subprocess.call([*limits, "true"])):
        pytest.skip("root cannot give up its rights here")
    return subprocess.call([*limits, PROGRAM, *arguments], stdin=subprocess.DEVNULL)


@pytest.mark.parametrize(
    ("setup", "line"),
    [
        ("chmod 555 lib", "echo x > lib/main.txt"),
        (":", "rm lib/main.txt; chmod -R a-w ."),
        (":", "rm lib/main.txt; echo x > lib/inner/helper.txt; echo x > lib/new; chmod 000 lib/inner lib"),
        (":", unreadable("rm lib/main.txt; echo x > lib/inner/helper.txt; chmod 000 lib/inner lib")),
        (":", "echo x > draft.txt; touch made; chmod 000 draft.txt made"),
        (":", "echo x > lib/main.txt; chmod 000 lib/main.txt lib"),
        (":", "find lib -depth -exec chmod 600 {} +"),
        (":", "rm draft.txt; mkdir draft.txt; touch draft.txt/x; chmod 555 draft.txt; mkdir -m 000 shut"),
    ],
)
def test_locked_and_read_only_folders(project, home, setup, line):
    bash(setup)
    before = fingerprint(home)
    assert as_a_user("run", "-c", line) == 0
    assert as_a_user("undo") == 0
    assert fingerprint(home) == before


def test_what_changed_in_a_folder_that_the_user_unlocked_needs_all(project):
    as_a_user("run", "-c", "rm lib/main.txt; echo x > lib/inner/helper.txt; chmod 000 lib")
    bash("chmod 755 lib; echo mine > lib/inner/helper.txt")
    assert as_a_user("undo") == 3
    assert bash("cat lib/inner/helper.txt; tail -1 lib/main.txt") == "mine\nunsaved\n"


@pytest.mark.parametrize(
    ("setup", "lines"),
    [
        ("ln draft.txt twin", ["rm draft.txt", "rm twin; touch $(seq 5)"]),
        ("cp -p draft.txt same", ["ln -f draft.txt same", "rm draft.txt same; touch $(seq 5)"]),
        ("ln draft.txt twin", ["chmod 600 twin; rm draft.txt"]),
    ],
)
def test_hard_links_survive_several_undos(project, guard, setup, lines):
    bash(setup)
    before = fingerprint(project)
    for line in lines:
        guard.run(line)
    for _ in lines:
        assert guard.undo().exit_status == 0
    assert fingerprint(project) == before


@pytest.mark.parametrize(
    "lines",
    [
        ["ln -f draft.txt HISTORY", "echo more >> HISTORY"],
        ["echo one > draft.txt", "echo two > twin"],
        ["rm draft.txt", "rm twin"],
        ["echo one > draft.txt; rm draft.txt"],
        [unreadable("echo one > twin"), "chmod 600 draft.txt"],
        ["truncate -s 3 draft.txt", unreadable("chmod g+w twin")],
    ],
)
def test_a_rollback_follows_content_through_every_name(project, guard, lines):
    bash("ln draft.txt twin")
    before = fingerprint(project)
    first, *_ = [guard.run(line) for line in lines]
    after = fingerprint(project)
    assert guard.rollback(first).exit_status == 0
    assert fingerprint(project) == before
    assert guard.redo().exit_status == 0
    assert fingerprint(project) == after


def test_names_of_one_file_that_were_saved_with_different_content_stay_apart(project, guard):
    bash("ln draft.txt a; ln draft.txt b")
    first = guard.run("rm a")
    bash("echo mine > b")
    guard.run("rm b draft.txt")
    guard.rollback(first)
    assert bash("cat a b draft.txt") == "draft\nmine\nmine\n"


def test_all_does_not_write_into_a_file_that_the_name_was_linked_to_since(project, guard):
    guard.run("echo x > draft.txt")
    bash("ln -f HISTORY draft.txt")
    guard.undo(all=True)
    assert bash("cat draft.txt HISTORY") == "draft\ntwo\n"


def test_a_reused_inode_number_does_not_send_content_into_another_name(project, guard):
    lines = ["ln -f draft.txt HISTORY", "echo more >> draft.txt", "sed -i s/draft/final/ draft.txt"]
    history = [(guard.run(line), fingerprint(project)) for line in lines]
    for _ in history:
        guard.undo()
    for _, after in history:
        assert guard.redo().exit_status == 0
        assert fingerprint(project) == after


def test_an_agents_last_turn_is_its_own(project, guard, monkeypatch):
    own = guard.run("rm draft.txt", session="mine", turn="1")
    guard.run("rm HISTORY", session="theirs", turn="1")
    monkeypatch.setenv("SHELLGUARD_SESSION", "mine")
    assert [checkpoint.id for checkpoint in guard.undo(Selection(turn="last")).undid] == [own]


def test_a_big_file_replaced_by_one_of_its_size_and_time(project, guard):
    bash("yes a | head -c 20M > big; yes b | head -c 20M > other; touch -r big other")
    before = fingerprint(project)
    guard.run("rm big; mv other big")
    assert guard.undo().exit_status == 0
    assert fingerprint(project) == before


def test_a_big_file_in_a_folder_called_objects_is_not_left_linked(project, guard):
    bash("mkdir objects; head -c 20M /dev/zero > objects/big")
    guard.run("mv objects/big moved")
    assert os.stat("moved").st_nlink == 1


def test_a_folder_that_was_made_to_look_rebuildable_comes_back(project, guard, either_snapshot):
    guard.run(unreadable("rm out/result.txt; touch out/pyvenv.cfg"))
    guard.undo()
    assert bash("cat out/result.txt") == "result\n"


@pytest.mark.parametrize(
    ("setup", "line"),
    [
        ("git pack-refs --all", "rm -r .git/refs"),
        ("git pack-refs --all", "echo nonsense > .git/packed-refs"),
        (":", "git branch -m side side/deeper"),
        ("git branch a/b", "git branch -m a/b a"),
    ],
)
def test_git_state_comes_back_from_odd_shapes(project, guard, setup, line):
    bash(setup)
    before = fingerprint(project)
    guard.run(line)
    assert guard.undo().exit_status == 0
    assert fingerprint(project) == before


def test_staged_content_returns_after_git_has_pruned_it(project, guard):
    bash("git add draft.txt")
    guard.run("git reset -q --hard")
    bash("git gc -q --prune=now")
    assert guard.undo().exit_status == 0
    assert bash("git show :draft.txt") == "draft\n"


def test_all_returns_from_a_branch_that_has_moved_on(project, guard):
    guard.run("git checkout -q side")
    bash("git commit -q --allow-empty -m mine")
    assert guard.undo(all=True).exit_status == 0
    assert bash("git branch --show-current; git log -1 --format=%s side") == "main\nmine\n"


def test_a_new_branch_stays_once_the_user_is_on_it(project, guard):
    guard.run("git branch topic")
    bash("git checkout -q topic")
    assert results(guard.undo()) == {".git": "kept"}
    assert bash("git log -1 --format=%s") == "two\n"


def test_git_state_is_kept_whole_if_part_of_it_cannot_be_saved_first(project, guard, monkeypatch):
    guard.run("git commit -qam work")
    monkeypatch.setenv("SHELLGUARD_EXCLUDE", "index")
    before = fingerprint(project)
    assert results(guard.undo()) == {".git": "kept"}
    assert fingerprint(project) == before


def test_a_held_file_that_was_written_to_is_not_passed_off_as_the_old_one(project, guard):
    bash("head -c 20M /dev/zero > big")
    with open("big", "r+b") as file:
        guard.run("rm big")
        file.write(b"later")
    assert results(guard.undo()) == {"big": "unsaved"}


def test_rollback_all_does_not_bring_back_edits_that_a_command_discarded(project, guard):
    before = fingerprint(project)
    first = guard.run("rm HISTORY", session="s", turn="1")
    bash("echo mine > settings.conf; echo mine > new")
    guard.run("git checkout -q settings.conf; rm new")
    assert guard.rollback(first, all=True).exit_status == 0
    assert fingerprint(project) == before


def test_a_file_that_came_and_went_is_not_reported_as_removed(project, guard):
    first = guard.run("touch brief")
    guard.run("rm brief")
    assert results(guard.rollback(first)) == {"brief": "unchanged"}


def test_a_diary_is_no_sqlite_journal(project, guard):
    bash("echo plans > travel; echo monday > travel-journal")
    guard.run("rm travel-journal")
    bash("echo more >> travel")
    assert results(guard.undo()) == {"travel-journal": "restored"}


def test_naming_a_log_takes_back_its_whole_database(project, guard):
    bash("sqlite3 a.db '.dbconfig no_ckpt_on_close on' 'pragma journal_mode=wal; create table t(x)'")
    before = fingerprint(project)
    guard.run("sqlite3 a.db 'drop table t'")
    assert guard.undo(Selection(paths=("project/a.db-wal",))).exit_status == 0
    assert fingerprint(project) == before


@pytest.mark.parametrize(
    ("before", "after", "now", "merged"),
    [
        ("a", "a x", "a x mine", "a mine"),
        ("a b c", "a c", "a C", "a b C"),
        ("a b", "x", "x mine", "a b mine"),
        ("a b c", "a c", "a mine c", None),
        ("a b", "b", "mine", None),
        ("a", "", "mine", None),
        ("a b c d", "a b x d", "a mine", None),
    ],
)
def test_edits_that_only_touch_are_merged(before, after, now, merged):
    def text(words):
        return "".join(word + "\n" for word in words.split()).encode()

    assert merge(text(after), text(before), text(now)) == (merged and text(merged))
