"""`find`, `cat` and `restore`."""

import json
import os
import random
import sqlite3
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest

from shellguard import Guard, NothingToDo, UsageError
from shellguard.store.content.objects import LARGE_BYTES
from tests.support import bash, fingerprint, log, shellguard

api = Guard(fallback=True)


def names(*arguments, **options):
    return sorted({os.path.relpath(version.path) for version in api.find(*arguments, **options)})


@pytest.mark.parametrize("source", ["checkpoint", "snapshot"])
def test_globs(project, guard, source):
    bash("cd lib; touch A.JPG é.jpg 'x[1].txt' 50%.txt inner/b.jpg $'\\xff.bin'")
    if source == "snapshot":
        api.snapshot()
        bash("rm -r lib")
    else:
        guard.run("rm -r lib")
    for glob, expected in {
        "*.jpg": ["A.JPG", "inner/b.jpg", "é.jpg"],
        "É.*": ["é.jpg"],
        "inner": ["inner/b.jpg", "inner/helper.txt"],
        "inn*": [],
        "inn*/": ["inner/b.jpg", "inner/helper.txt"],
        "lib/**/[ab].jpg": ["A.JPG", "inner/b.jpg"],
        "./lib/main.txt": ["main.txt"],
        "~/project/lib/m*": ["main.txt"],
        "ain.txt": [],
        "x[[]1].txt": ["x[1].txt"],
        "50%*": ["50%.txt"],
        "\udcff.b?n": ["\udcff.bin"],
    }.items():
        assert names(glob, deleted=True) == [f"lib/{name}" for name in expected], glob


def test_find_keeps_to_the_workspace_and_out_of_repositories(project, guard, home, monkeypatch):
    bash("mkdir ~/other; echo far > ~/other/far.txt")
    guard.run("rm -rf .git ~/other/far.txt")
    assert names() == ["../other/far.txt"]
    assert ".git/config" in names(".git/config")
    (home / "third").mkdir()
    monkeypatch.chdir(home / "third")
    assert (names(), names(everywhere=True)) == ([], ["../other/far.txt"])
    assert "--everywhere" in shellguard("find", "far.txt", status=1).stderr


def test_every_spelling_of_the_options_gives_the_same(project, guard):
    guard.run("rm -r lib draft.txt")
    plain = shellguard("find", "*.txt", "--grep", "line", "--deleted").stdout
    assert "lib/main.txt" in plain and plain == shellguard("find", "--grep=line", "--deleted", "--", "*.txt").stdout
    assert shellguard("summary", "--since", "1h").stdout == shellguard("summary", "--since=1h").stdout
    assert not bash("{ shellguard find --json | true; } 2>&1")


def test_grep_reads_large_and_wide_files(project, guard):
    Path("large").write_bytes(b"x" * (LARGE_BYTES - 3) + b"Needle")
    Path("wide").write_text("a needle", encoding="utf-16")
    guard.run("rm large wide draft.txt")
    assert names(grep="needle") == ["large", "wide"]
    assert len(api.cat("large")) == LARGE_BYTES + 3


@pytest.mark.parametrize("seed", range(2))
def test_every_moment_gives_what_the_file_held(project, guard, seed):
    chance, held, file = random.Random(seed), {}, Path("draft.txt")
    for step in range(12):
        # Some versions are named by a time, and a file's own time is only as fine as the kernel's tick.
        time.sleep(0.02)
        if chance.random() < 0.3:
            file.write_text(f"by hand {step}\n")
        before = file.read_bytes() if file.exists() else None
        line = chance.choice([f"echo {step} > draft.txt", "rm -f draft.txt", f"echo {step} >> draft.txt", "true"])
        Path("../script").write_text(line)
        command = chance.choice([line, "sh ../script"])
        number = guard.run(f"{command}; echo {step} > other")
        if command != "true":
            held[number] = before
    for number, content in held.items():
        if content is None:
            with pytest.raises(NothingToDo):
                api.cat(file, at=number)
        else:
            assert api.cat(file, at=number) == content
    listed = [api.cat(file, at=version.at) for version in api.find("draft.txt")]
    assert len(set(listed)) == len(listed) and set(held.values()) - {None} <= set(listed)


def test_a_time_sees_edits_made_by_hand(project, guard):
    def now():
        time.sleep(0.03)
        moment = datetime.now()
        time.sleep(0.03)
        return moment

    guard.run("echo one > f")
    first = now()
    bash("echo two > f")
    second = now()
    guard.run("rm f")
    assert [api.cat("f", at=moment) for moment in (first, second)] == [b"one\n", b"two\n"]
    for moment in (now(), "1 week ago"):
        with pytest.raises(NothingToDo, match="no version of f from that time"):
            api.cat("f", at=moment)


def test_restore_goes_back_once_and_can_be_taken_back(project, guard):
    guard.run("echo junk > draft.txt")
    assert "restored  draft.txt" in shellguard("restore", "draft.txt").stdout
    assert "Nothing to restore" in shellguard("restore", "draft.txt").stdout
    assert Path("draft.txt").read_text() == "draft\n"
    assert [entry["command"] for entry in log()] == ["restore draft.txt", "echo junk > draft.txt"]
    shellguard("redo")
    assert Path("draft.txt").read_text() == "junk\n"


@pytest.mark.parametrize("guarded", [True, False])
def test_a_whole_project_comes_back_without_what_had_gone_before(project, guard, home, monkeypatch, guarded):
    api.snapshot()
    guard.run("rm lib/inner/helper.txt")
    guard.run("git commit -qam three; sh -c 'touch made' $RANDOM; python3 -c pass")
    before = fingerprint(project)
    monkeypatch.chdir(home)
    (guard.run if guarded else bash)("rm -rf project")
    assert api.restore("project", to="copy").complete and api.restore("project").complete
    assert fingerprint(project) == before
    bash("diff -r project copy")


@pytest.mark.parametrize("removal", ["rm -r lib", "rm -r lib/*", "rm -r lib; mkdir lib"])
def test_a_folder_comes_back_whatever_was_saved_since(project, guard, removal):
    before = fingerprint(project)
    api.snapshot()
    guard.run(removal)
    api.snapshot()
    api.restore("lib")
    assert fingerprint(project) == before
    assert "Undid 4: restore" in api.redo().text and not Path("lib/main.txt").exists()
    api.restore("lib")
    assert fingerprint(project) == before


def test_a_repository_that_is_there_is_left_alone(project, guard):
    taken = api.snapshot()
    bash("git commit -qam three; rm draft.txt")
    head = bash("git rev-parse HEAD")
    assert api.restore(".", at=taken.id).complete and Path("draft.txt").exists()
    assert "--to" in api.restore(".git", at=taken.id).text
    assert bash("git rev-parse HEAD") == head


def test_a_database_comes_back_without_a_later_log(project, guard):
    with closing(sqlite3.connect("data.db")) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (x); INSERT INTO t VALUES (1)")
    taken = api.snapshot()
    with closing(sqlite3.connect("data.db")) as db:
        db.executescript("INSERT INTO t VALUES (2); PRAGMA wal_checkpoint; INSERT INTO t VALUES (3)")
        bash("cp data.db later; cp data.db-wal later-wal")
        assert "open for writing" in shellguard("restore", "data.db", "--at", taken.id, "--all", status=3).stdout
    bash("mv later data.db; mv later-wal data.db-wal")
    assert api.restore("data.db", at=taken.id).complete and not Path("data.db-wal").exists()
    with closing(sqlite3.connect("data.db")) as db:
        assert db.execute("SELECT x FROM t").fetchall() == [(1,)]


def test_part_of_a_servers_folder_is_never_restored(project):
    bash("mkdir -p pg/base pg/global; echo 15 > pg/PG_VERSION; echo 1 > pg/base/1; echo 1 > pg/global/pg_control")
    taken = api.snapshot()
    bash("echo 2 > pg/base/1; echo 2 > pg/global/pg_control")
    before = fingerprint(project)
    assert not any(api.restore(path, at=taken.id).complete for path in ("pg/base/1", "pg", "."))
    assert fingerprint(project) == before


def test_nothing_is_written_through_a_folder_that_became_a_symlink(project, guard, home):
    guard.run("rm -r lib")
    bash("mkdir ~/elsewhere; ln -s ~/elsewhere lib")
    assert "is now a symlink" in shellguard("restore", "lib/main.txt", status=3).stdout
    assert not list((home / "elsewhere").iterdir())


def test_a_copy_of_a_large_file_leaves_the_saved_version_alone(project, guard):
    Path("large").write_bytes(b"x" * LARGE_BYTES)
    guard.run("rm large")
    api.restore("large", to="copy")
    bash("echo changed > copy")
    assert api.restore("large").complete and Path("large").stat().st_size == LARGE_BYTES


def test_what_was_moved_is_not_brought_back_twice(project, guard):
    guard.run("mv out results")
    assert "moved out to results" in shellguard("restore", "out", status=1).stderr
    api.snapshot()
    number = guard.run("mv lib/main.txt lib/new.txt; mv lib/inner lib/deep")
    assert api.restore("lib").id is None
    assert api.cat("lib/main.txt", at=number) == Path("lib/new.txt").read_bytes()


def test_other_places(project, guard, home):
    bash("ln draft.txt twin; ln -s settings.conf link")
    api.snapshot()
    guard.run("rm draft.txt; echo x > link")
    api.restore("draft.txt", to=home / "a/b/copy")
    api.restore(["draft.txt", "lib"], to=home / "several")
    assert (home / "a/b/copy").stat().st_nlink == 1 and not Path("draft.txt").exists()
    assert sorted(os.listdir(home / "several")) == ["draft.txt", "lib"]
    assert api.cat("link") == b"speed = slow\n"
    with pytest.raises(UsageError, match="inside the store"):
        api.restore("draft.txt", to=os.environ["SHELLGUARD_HOME"])


@pytest.mark.parametrize("line", ['python3 -c \'open("made", "w")\'', "sh ../nothing"])
def test_undo_and_log_know_a_file_that_only_a_snapshot_holds(project, guard, line):
    bash("touch ../nothing")
    number = guard.run(line)
    assert log("draft.txt") == []
    bash("rm draft.txt")
    assert [entry["id"] for entry in log("draft.txt")] == [number] * bool(number)
    shellguard("undo", "draft.txt")
    assert Path("draft.txt").read_text() == "draft\n"


def test_undo_typed_twice_does_not_bring_back_what_it_removed(project, guard):
    guard.run("echo new > f")
    api.snapshot()
    shellguard("undo", "f")
    shellguard("undo", "f", status=1)
    assert not Path("f").exists()


def test_undo_of_a_path_still_means_the_command_that_made_it(project, guard):
    guard.run("echo new > f")
    bash("rm f")
    shellguard("undo", "f")
    assert not Path("f").exists()


def test_what_is_forgotten_is_not_found(project, guard):
    guard.run("rm -r .secret lib out")
    shellguard("forget", ".secret")
    assert json.loads(shellguard("find", "--grep", "KEY", "--json").stdout) == []
    assert "purged" in shellguard("cat", ".secret", status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["find", "[a"], 2, "never closed"),
        (["find", "[z-a]"], 2, "backwards"),
        (["find", "a", "b"], 2, "quotes"),
        (["cat", "draft.txt", "--at", "soonish"], 2, "as a time"),
        (["cat", "draft.txt", "--at", "99"], 1, "no checkpoint 99"),
        (["cat", "lib"], 1, "was a folder"),
        (["restore", "draft.txt", "unheard-of"], 1, "no version of unheard-of"),
        (["restore", "draft.txt", "--to", "/dev/stdout"], 2, "shellguard cat"),
        (["log", "--since", "2026-13-01"], 2, "as a time"),
    ],
)
def test_bad_input_is_named(project, guard, arguments, status, message):
    guard.run("rm -r draft.txt lib")
    assert message in shellguard(*arguments, status=status).stderr
    assert not Path("draft.txt").exists()
