"""A command, then undo, and everything is as it was."""

import os
import random
import shlex

import pytest

from tests.support import bash, fingerprint, guarded, log, shellguard

KINDS = {
    "absent": ":",
    "file": "echo {0} > it; chmod 640 it",
    "folder": "mkdir -m 750 it; echo {0} > it/{0}",
    "symlink": "ln -s {0} it",
    "fifo": "mkfifo it",
}


def unreadable(line):
    """The same line, in a form that only a snapshot can follow."""
    return f"printf %s {shlex.quote(line)} | rev | rev | bash"


def test_the_main_job(project, either_way):
    before = fingerprint(project)
    assert shellguard("run", "--", "rm", "-rf", "lib", ".secret").stderr == ""
    assert not (project / "lib").exists()
    assert [entry["coverage"] for entry in log()] == ["complete"]
    assert "lib/main.txt" in shellguard("undo").stdout
    assert fingerprint(project) == before
    shellguard("undo", status=1)


@pytest.mark.usefixtures("no_library")
def test_a_script_is_undone_from_the_snapshot(project, either_way):
    before = fingerprint(project)
    for _ in range(2):
        guarded("""perl -e 'unlink "draft.txt"; open F, ">out/result.txt"; mkdir "new"; open G, ">new/file"'""")
        assert log()[0]["coverage"] == "workspace"
        shellguard("undo")
        assert fingerprint(project) == before


@pytest.mark.parametrize("old", KINDS)
@pytest.mark.parametrize("new", KINDS)
@pytest.mark.parametrize("spell", [str, unreadable])
def test_every_kind_can_take_the_place_of_every_other(home, guard, monkeypatch, old, new, spell):
    bash("mkdir work; cd work; " + KINDS[old].format("old"))
    monkeypatch.chdir("work")
    before = fingerprint(home)
    guard.run(spell("rm -rf it; touch other; " + KINDS[new].format("new")))
    after = fingerprint(home)
    assert guard.undo().exit_status == 0
    assert fingerprint(home) == before
    assert guard.redo().exit_status == 0
    assert fingerprint(home) == after


@pytest.mark.parametrize(
    ("setup", "line"),
    [
        ("ln draft.txt ../twin", "rm draft.txt"),
        ("ln draft.txt ../twin", "sed -i s/draft/final/ draft.txt"),
        ("ln draft.txt lib/twin", "echo x > lib/twin; rm draft.txt"),
        ("cp -p draft.txt same", "ln -f draft.txt same"),
        ("head -c 20M /dev/urandom > big", "rm big"),
        ("head -c 20M /dev/urandom > big", "mv big moved"),
        ("head -c 20M /dev/urandom > big", "chmod 600 big"),
        ("truncate -s 40M sparse; echo end >> sparse", "echo x > sparse"),
        ("chmod 2750 lib; chmod 4755 draft.txt", "chmod -R a=rwx lib draft.txt"),
        ("touch $'lib/caf\\xe9' $'lib/two\\nlines'", "rm -r lib"),
        ("sqlite3 a.db 'pragma journal_mode=wal; create table t(x)'", "sqlite3 a.db 'drop table t'"),
        (":", "git checkout -qb topic && git commit -qam work"),
        ("git pack-refs --all", "git branch -D side"),
        (":", "git stash -qu; git gc -q"),
        (":", "git clone -q . ../copy"),
        (":", "git tag v1; git pack-refs --all"),
        ("git commit -qam a; git checkout -q side; echo b >> lib/main.txt; git commit -qam b", "git merge main"),
        ("git commit -qam a; git checkout -q side; echo b >> lib/main.txt; git commit -qam b", "git rebase main"),
        (
            "git init -q ../sub; git -C ../sub commit -q --allow-empty -m a; git -c protocol.file.allow=always "
            "submodule -q add ../sub sub; echo wip > sub/wip; git -C sub add wip",
            "git -C sub reset -q --hard",
        ),
    ],
)
def test_exactly_back_and_forth(project, home, guard, setup, line):
    bash(setup)
    before = fingerprint(home)
    guard.run(line)
    after = fingerprint(home)
    assert after != before
    assert guard.undo().exit_status == 0
    assert fingerprint(home) == before
    assert guard.redo().exit_status == 0
    assert fingerprint(home) == after


def test_a_big_file_that_survives_its_rm_is_not_left_linked(project, guard):
    bash("head -c 20M /dev/zero > big")
    assert guard.run("test -e nothing && rm big") is None
    assert os.stat("big").st_nlink == 1


def test_deleted_files_get_their_old_time_and_overwritten_ones_the_present(project, guard):
    bash("touch -d @1000000000 draft.txt settings.conf")
    guard.run("rm draft.txt; echo x > settings.conf")
    guard.undo()
    assert os.stat("draft.txt").st_mtime == 1e9 < os.stat("settings.conf").st_mtime


NAMES = ["a", "b", "c d", "-e", "é", "f*"]
COMMANDS = [
    "rm -rf {0}", "mv {0} {1}", "cp -a {0} {1}", "echo new > {0}", "echo more >> {0}", "sed -i s/1/2/ {0}",
    "ln -sfn {0} {1}", "ln -f {0} {1}", "chmod -R g+w {0}", "truncate -s 3 {0}", "mkdir -p {0}", "gzip {0}",
    "find {0} -type f -delete", "rmdir {0}",
]  # fmt: skip


@pytest.mark.parametrize("seed", range(20))
def test_random_commands_on_random_trees(home, guard, monkeypatch, either_snapshot, seed):
    chance = random.Random(seed)

    def path():
        return shlex.quote("./" + "/".join(chance.choices(NAMES, k=chance.choice([1, 1, 2, 3]))))

    (home / "work").mkdir()
    monkeypatch.chdir("work")
    makers = [
        "mkdir -p {0}",
        "mkdir -p {0}",
        "seq 20 > {0}",
        "seq 9 > {0}",
        "ln -s {0} {1}",
        "ln {0} {1}",
        "chmod 750 {0}",
    ]
    bash("set +e\n" + "\n".join(chance.choice(makers).format(path(), path()) for _ in range(60)), check=False)
    history = []
    for _ in range(6):
        line = "; ".join(chance.choice(COMMANDS).format(path(), path()) for _ in range(chance.randint(1, 3)))
        before = fingerprint(home)
        if guard.run(chance.choice([str, unreadable])(line)):
            history.append((line, before))
        else:
            assert fingerprint(home) == before, line
    for line, before in reversed(history):
        assert guard.undo().exit_status == 0, line
        assert fingerprint(home) == before, line
