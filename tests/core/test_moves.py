"""A rename saves no bytes, and is taken back as one move."""

import os
import random
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from shellguard.capture.touches.library import SHIPPED
from shellguard.errors import NothingToDo
from shellguard.operations.finding.recall import cat
from shellguard.operations.forget import forget_path
from shellguard.operations.selection import Selection
from shellguard.resources.files import survey
from shellguard.store import disk
from tests.support import bash, fingerprint, guarded, log, shellguard

FILES = "mkdir -p d/sub e; for name in a b c d/x d/y d/sub/z e/x; do seq -f $name%g 9 > $name; done"
ONLY_MOVES = [
    "mv a new",
    "mv d new",
    "mv a b d",
    "mv -t d/sub a e",
    "mv -T d new",
    "mv -n a b; mv -n c new",
    "mv -b a b",
    "mv --backup=numbered a b",
    "mv a t; mv t u; mv u d/",
    "mv d t; mv e d; mv t e",
    "mv d new; mv new/x y",
    "mv d/sub sub; mv d sub/d",
    "mv d t; mkdir d; mv t d/d",
    "for name in a b d; do mkdir -p out/deep; mv $name out/deep/; done",
    "mv a new; chmod 600 new",
    "mkdir out; mv a b d out",
    "mv a missing/new; mv b new",
]
ALSO_DESTROYS = [
    "mv a b",
    "mv a t; mv b a; mv t b",
    "mv b c; mv a b; echo fresh > a",
    "mv a new; mv b new",
    "mv a new; echo more >> new",
    "mv a new; sed -i 1d new",
    "mv a new; rm new",
    "mv a new; touch new",
    "mv d new; rm -r new",
    "mv d new; rm new/x; echo more >> new/y; cp -r e new/sub/",
    "mv d new; mv a new/x",
    "mv d new; chmod -R go= new",
    "mkdir out; mv d out/; echo x > out/d/x; mkdir out/d/made; touch out/d/made/file",
    "mkdir out; mv a d out/; rm -r out",
    "mv e/x t; rmdir e; mv t e",
    "mv e/x x; rmdir e; touch e",
    "echo more >> d/x; mv d new",
    "rm -r e; mv d e",
    "mkdir out; mv a b d out/; rm out/a out/d/x",
    "false && mkdir out; mv a out; mv b out",
    "mv d old; mkdir d; mv old/x d/",
    "mkdir out; mv a out; rm out/a",
    "mv a missing/a; mv b a",
]


@pytest.fixture
def work(home, monkeypatch):
    (folder := home / "work").mkdir()
    monkeypatch.chdir(folder)
    bash(FILES)
    return folder


@pytest.fixture(params=["listed", "unentered"])
def either_size(request, monkeypatch):
    monkeypatch.setattr(survey, "MOST_LISTED", 1000 if request.param == "listed" else 1)


def results(report):
    return {os.path.relpath(entry.path): entry.result for entry in report.paths if entry.result != "unchanged"}


def shortfalls(report):
    return [
        f"{entry.path}: {entry.reason}".replace(os.getcwd(), ".")
        for entry in report.paths
        if entry.result in ("kept", "unsaved")
    ]


def round_trip(work, guard, line):
    before = fingerprint(work)
    checkpoint = guard.run(line)
    after = fingerprint(work)
    for restore, expected in ((guard.undo, before), (guard.redo, after), (guard.undo, before)):
        assert not shortfalls(restore())
        assert fingerprint(work) == expected
    return checkpoint


@pytest.mark.parametrize("line", ONLY_MOVES)
def test_a_move_needs_no_room_in_the_store(work, guard, either_size, line):
    inodes = bash("find . -printf '%i %p\\n' | sort")
    checkpoint = round_trip(work, guard, line)
    assert bash("find . -printf '%i %p\\n' | sort") == inodes
    with guard.history() as context:
        states = [state for change in context.store.journal.changes(checkpoint) for state in change[1:3] if state]
    assert not any(state.content for state in states)


@pytest.mark.parametrize("line", ALSO_DESTROYS)
def test_what_the_line_destroys_as_well_is_saved(work, guard, either_size, line):
    round_trip(work, guard, line)


@pytest.mark.parametrize("line", ONLY_MOVES + ALSO_DESTROYS)
def test_moves_are_found_between_snapshots(work, guard, line):
    Path("../script").write_text(line)
    round_trip(work, guard, "sh ../script")


def test_later_edits_go_along(work, guard, either_size):
    guard.run("mv d new; mv a b")
    bash("echo mine > new/made; rm new/y; echo mine >> new/x; sed -i 1d b")
    assert results(guard.undo()) == {"d": "restored", "new": "removed", "a": "restored", "b": "restored"}
    assert bash("ls d; tail -1 d/x; head -qn1 a b").split() == ["made", "sub", "x", "mine", "a2", "b1"]


@pytest.mark.parametrize(
    ("line", "later"),
    [
        ("mv a b", "echo mine > a"),
        ("mv d new", "mkdir d; touch d/mine"),
        ("mv a new; echo fresh > a", "echo mine >> a"),
        ("mv d old; mkdir d; touch d/made", "touch d/mine"),
        ("mv b c; mv a b", "touch a"),
        ("mv e/x x", "rmdir e; ln -s d e"),
        ("mv a app.db", "echo newer > app.db-wal"),
    ],
)
def test_both_ends_stay_or_neither(work, guard, line, later):
    guard.run(line)
    bash(later)
    now = fingerprint(work)
    assert set(results(guard.undo()).values()) == {"kept"}
    assert fingerprint(work) == now


def test_all_takes_the_old_name_back_and_saves_what_had_it(work, guard):
    before = fingerprint(work)
    guard.run("mv d new")
    bash("mkdir d; echo mine > d/x")
    now = fingerprint(work)
    assert guard.undo().exit_status == 3
    assert guard.undo(all=True).exit_status == 0
    assert fingerprint(work) == before
    guard.redo()
    assert fingerprint(work) == now


def test_a_moved_folder_that_is_gone_is_not_faked_and_returns_once_it_is_back(work, guard, either_size):
    before = fingerprint(work)
    move, removal = guard.run("mv d new"), guard.run("rm -r new")
    assert results(guard.undo(Selection(move))) == {"d": "unsaved"}
    assert not os.path.exists("d")
    guard.undo(Selection(removal))
    assert guard.undo(Selection(move)).exit_status == 0
    assert fingerprint(work) == before


def test_a_second_undo_does_not_move_what_the_first_put_back(work, guard):
    before = fingerprint(work)
    checkpoint = guard.run("mv a b; mv d t; mv e d; mv t e")
    for _ in range(2):
        assert guard.undo(Selection(checkpoint), all=True).exit_status == 0
        assert fingerprint(work) == before


@pytest.mark.parametrize("path", ["d", "new", "new/x", "d/sub"])
def test_naming_one_end_takes_back_both(work, guard, path):
    guard.run("mv d new; rm a")
    assert results(guard.undo(Selection(paths=(f"work/{path}",)))) == {"d": "restored", "new": "removed"}
    assert results(guard.undo()) == {"a": "restored"}


def test_a_move_that_fails_half_way_is_taken_back(work, guard, monkeypatch):
    guard.run("mv d t; mv e d; mv t e; mv a b")
    now, rename, calls = fingerprint(work), disk.rename, []

    def fail_once(source, destination):
        calls.extend([source] if source.startswith(str(work)) else [])
        if len(calls) == 4 and source == calls[-1]:
            raise OSError(5, "Input/output error")
        rename(source, destination)

    monkeypatch.setattr(disk, "rename", fail_once)
    assert set(results(guard.undo()).values()) == {"kept"}
    assert fingerprint(work) == now


@pytest.mark.parametrize("done", range(7))
def test_a_restore_that_is_killed_between_its_moves_is_finished(work, guard, done):
    before = fingerprint(work)
    guard.run("mv d t; mkdir d; mv t d/d; mv e/x x; rmdir e; mv b c; mv a b; echo fresh > a")
    if not (child := os.fork()):
        rename, left = disk.rename, iter(range(done + done // 2))
        disk.rename = lambda *ends: os._exit(0) if "/work/" in ends[0] and next(left, None) is None else rename(*ends)
        with suppress(BaseException):
            guard.undo()
        os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    assert "cut off" in shellguard("log").stderr
    assert fingerprint(work) == before


@pytest.fixture
def elsewhere(work):
    if not os.access("/dev/shm", os.W_OK) or os.stat("/dev/shm").st_dev == work.stat().st_dev:
        pytest.skip("there is no second filesystem")
    yield (folder := tempfile.mkdtemp(dir="/dev/shm"))
    shutil.rmtree(folder)


def test_a_move_to_another_filesystem_is_a_copy_whose_ends_go_together(work, guard, elsewhere):
    round_trip(work, guard, f"mv a t; mv t d {elsewhere}")
    assert not os.listdir(elsewhere)
    guard.run(f"mv a {elsewhere}")
    bash("echo mine > a")
    assert set(results(guard.undo()).values()) == {"kept"}
    assert os.listdir(elsewhere) == ["a"]


@pytest.mark.parametrize("seed", range(10))
def test_any_history_of_moves_rolls_back_and_forth(work, guard, either_size, seed):
    chance, before, first = random.Random(seed), fingerprint(work), None

    def step():
        paths = sorted(str(path.relative_to(work)) for path in work.rglob("*"))
        old, other = chance.choice(paths or ["a"]), chance.choice([*paths, "t", "u", "d/t", "t/x", "a", "d", "e"])
        destroying = [f"rm -rf {old}", f"echo {seed} >> {other}", f"mkdir {other}", f"sed -i 1d {other}"]
        return chance.choice([f"mv {old} {other}", f"mv -T {old} {other}", chance.choice(destroying)])

    for _ in range(6):
        line = "; ".join(step() for _ in range(chance.randint(1, 4)))
        Path("../script").write_text(line)
        print(line := chance.choice([line, line, f"sh ../script # {line}"]))
        checkpoint = guard.run(line)
        first = first or checkpoint
    after = fingerprint(work)
    with suppress(NothingToDo):
        assert not shortfalls(guard.rollback(first, all=seed % 3 == 0))
        assert fingerprint(work) == before
        assert not shortfalls(guard.redo())
    assert fingerprint(work) == after


def test_a_move_is_shown_as_one(work):
    before = fingerprint(work)
    guarded("mv d new; mv a b; mv c 'c 2'; sed -i 1d 'c 2'")
    changes = {os.path.relpath(change["path"]): change for change in log()[0]["changes"]}
    assert (changes["d"]["moved_to"], changes["b"]["moved_from"]) == (str(work / "new"), str(work / "a"))
    patch = shellguard("show").stdout
    assert "rename from d/x\nrename to new/x\n" in patch
    bash("shellguard diff | git apply -R")
    assert fingerprint(work) == before


def test_git_mv_of_more_than_the_store_may_hold(project, monkeypatch):
    bash("head -c 3M /dev/urandom > lib/data; git add lib/data; git gc -q")
    before = fingerprint(project)
    monkeypatch.setenv("SHELLGUARD_MAX_TOTAL_SIZE_MB", "2")
    assert not guarded("git mv lib source").stderr
    shellguard("undo")
    assert fingerprint(project) == before


def test_a_copied_move_stays_until_it_has_been_written_back(work, guard, elsewhere):
    bash("head -c 3M /dev/urandom > d/x")
    guard.run(f"mv d {elsewhere}")
    bash("ulimit -f 2048; shellguard undo || [ $? = 3 ]")
    assert os.path.getsize(f"{elsewhere}/d/x") == 3 << 20


@pytest.mark.parametrize("flags", [["--deep"], *[[]] * os.path.exists(SHIPPED)])
@pytest.mark.parametrize(
    ("script", "is_copied"),
    [
        ("mv ../data ../moved", False),
        ("python3 -c \"import os; os.rename('../data', '../moved'); os.rename('../moved/big', '../big')\"", False),
        ("mv ../data ../moved; rm ../moved/big", True),
        ("mv ../data ../moved; echo x > ../moved/big", True),
        ("mv ../data/big ../t; mv ../t ../data/big; echo x > ../data/big", True),
        ("touch ../t; mv ../data/big ../t; echo x > ../t", True),
    ],
)
def test_what_a_program_renames_is_saved_only_if_it_is_then_destroyed(home, work, flags, script, is_copied):
    bash("mkdir ../data; head -c 3M /dev/urandom > ../data/big; echo small > ../data/small")
    Path("script").write_text(script)
    before = fingerprint(home)
    assert not guarded("sh script", *flags).stderr
    assert bool(bash("find $SHELLGUARD_HOME -size +2M ! -name '*-wal'")) == is_copied
    shellguard("undo")
    assert fingerprint(home) == before


@pytest.mark.parametrize("name", ["a", "d"])
def test_a_move_outlives_the_copies_that_it_never_needed(work, guard, name):
    before = fingerprint(work)
    guard.run(f"perl -e 'rename q({name}), q(new)'")
    with guard.history() as context:
        forget_path(context, str(work / name))
    assert guard.undo().exit_status == 0 and fingerprint(work) == before


@pytest.mark.parametrize("later", ["rm -r new", "mv new newer"])
def test_the_command_that_took_a_moved_thing_away_is_named(work, guard, either_size, later):
    first, second = guard.run("mv d new"), guard.run(later)
    [note] = guard.undo(Selection(first)).notes
    assert note.endswith(f"shellguard undo {second}")
    assert [guard.undo(Selection(number)).exit_status for number in (second, first)] == [0, 0]


def test_an_older_copy_of_what_was_moved_and_lost_is_pointed_out(work, guard):
    guard.run("perl -e 1; rm b")
    guard.run("mv a new")
    bash("rm new")
    [note] = guard.undo().notes
    assert "shellguard restore" in note


def test_a_file_that_went_back_itself_is_found_in_a_later_copy(work, guard):
    bash("truncate -s 17M big; echo end >> big")
    first = guard.run("rm big")
    guard.undo()
    second = guard.run("rm big")
    assert guard.undo(Selection(first)).notes[0].endswith(f"shellguard undo {second}")
    with guard.history() as context:
        assert b"".join(cat(context, "big", str(work), first)).endswith(b"end\n")


@pytest.mark.parametrize(
    ("lines", "heir"), [(["cp a new && rm a"], "new"), (["gzip a"], "a.gz"), (["cp a new", "rm a"], "new")]
)
def test_what_is_left_of_a_file_that_cannot_come_back_stays(work, guard, lines, heir):
    first, *_ = [guard.run(f"{line}; echo made > other") for line in lines]
    with guard.history() as context:
        forget_path(context, str(work / "a"))
    assert guard.rollback(first).exit_status == 3
    assert os.path.exists(heir) and not os.path.exists("other")


def test_a_rollback_does_not_move_the_file_that_has_taken_a_name_on_the_way(home):
    bash("echo work > first")
    guarded("mv first second")
    guarded("mv second third")
    bash("echo other > second")
    assert "Undid" not in shellguard("rollback", 1, status=3).stdout
    assert bash("grep . *") == "second:other\nthird:work\n"
    shellguard("rollback", 1, "--all")
    assert bash("grep -H . *") == "first:work\n"


def test_older_changes_wait_for_a_folder_that_cannot_move_back(home):
    bash("mkdir src; cd src; echo a > a; echo b > b; git init -q; git add .; git commit -qm first")
    before = fingerprint(home)
    guarded("cd src; echo more >> a; git commit -qam second; rm b")
    guarded("mv src lib")
    bash("mkdir src; echo mine > src/other")
    assert "Undid" not in shellguard("rollback", 1, status=3).stdout
    assert os.listdir("src") == ["other"]
    bash("rm -r src")
    shellguard("rollback", 1)
    assert fingerprint(home) == before
