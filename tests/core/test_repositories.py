"""A repository is as sound after an undo as before it, whatever it is called and whichever program keeps it."""

import os
import shutil

import pytest

from shellguard.operations.selection import Selection
from shellguard.store.journal.units_by_name import with_unit_by_name
from shellguard.store.records import Change
from shellguard.store.state import State
from tests.support import NEW_TOOLS, bash, fingerprint, log, shellguard

# For each: how it is made, how a file is committed, how it is verified, and how its commits are listed.
GIT = ("git add {0}; git commit -qm {0}", "git fsck --no-dangling", "git log --format=%s")
HG = ("hg -q commit -Am {0}", "hg -q verify", "hg log -T '{desc}\\n'")
JJ = ("jj --quiet commit -m {0}", "jj op log; jj status", "jj log --no-graph -r ::@- -T description")
SYSTEMS = {
    "separate": ("git init -q --separate-git-dir ../elsewhere", *GIT),
    "bare": (
        "git init -q --bare -b main hub; git clone -q hub w",
        "mv {0} w; cd w; git add {0}; git commit -qm {0}; git -C ../hub fetch -q ../w +HEAD:main",
        "git -C hub fsck --no-dangling",
        "git -C hub log --format=%s",
    ),
    "mercurial": ("hg init", *HG),
    "jujutsu": ("jj --quiet git init --no-colocate", *JJ),
    "colocated": ("jj --quiet git init --colocate", JJ[0], f"{JJ[1]}; {GIT[1]}", JJ[2]),
}


class Repository:
    def __init__(self, name):
        self.init, self._commit, self._verify, self._list = SYSTEMS[name]
        if not shutil.which(self.init.split()[0]):
            pytest.skip(f"needs {self.init.split()[0]}")

    def commit(self, name):
        return f"perl -e 1; echo {name} > {name}; {self._commit.format(name)}"

    def commits(self):
        bash(self._verify)
        return "".join(bash(self._list).split())


@pytest.fixture(autouse=True)
def work(home, monkeypatch):
    settings = {"HGUSER": "user", "JJ_USER": "user", "JJ_EMAIL": "user@example.com", "SHELLGUARD_TRUST_SECONDS": "999"}
    for name, value in (settings | {"SHELLGUARD_SNAPSHOT_SECONDS": "100"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{NEW_TOOLS}")
    (home / "work").mkdir()
    monkeypatch.chdir(home / "work")
    return home / "work"


@pytest.fixture(params=SYSTEMS)
def repository(request):
    repository = Repository(request.param)
    bash(f"{repository.init}; {repository.commit('a')}")
    return repository


def results(report):
    return {os.path.basename(entry.path): entry.result for entry in report.paths}


def test_commits_are_undone_and_redone_one_by_one(repository, guard):
    guard.run(repository.commit("b"))
    guard.run(repository.commit("c"))
    assert repository.commits() == "cba"
    for step, commits in [(guard.undo, "ba"), (guard.undo, "a"), (guard.redo, "ba")]:
        assert step().exit_status == 0
        assert repository.commits() == commits


def test_a_later_commit_keeps_it_whole_and_all_takes_it_back_whole(repository, guard):
    chosen = Selection(guard.run(repository.commit("b")))
    bash(repository.commit("c").replace("; echo c", "; echo more >> a; echo c"))
    assert guard.undo(chosen).exit_status == 3
    assert repository.commits() == "cba"
    assert guard.undo(chosen, all=True).exit_status == 0
    assert repository.commits() == "a"


@pytest.mark.parametrize("name", ["bare", "mercurial", "jujutsu", "colocated"])
def test_a_new_repository_stays_once_it_has_a_commit(guard, name):
    repository = Repository(name)
    guard.run(repository.init)
    bash(repository.commit("a"))
    assert guard.undo().exit_status == 3
    assert repository.commits() == "a"


def test_a_deleted_repository_is_one_entry_and_returns(work, guard):
    repository = Repository("mercurial")
    bash(f"{repository.init}; {repository.commit('a')}")
    before = fingerprint(work)
    guard.run("rm -rf .hg")
    assert [(change["type"], change["change"]) for change in log()[0]["changes"]] == [("mercurial", "deleted")]
    assert "restored  .hg (Mercurial repository)" in shellguard("undo").stdout
    assert fingerprint(work) == before


def test_a_bookmark_on_a_commit_keeps_it(guard):
    repository = Repository("mercurial")
    bash(repository.init)
    guard.run(repository.commit("a"))
    bash("hg bookmark --inactive mine")
    assert results(guard.undo())[".hg"] == "kept"


def test_all_does_not_guess_what_it_has_no_copy_of(guard):
    repository = Repository("mercurial")
    bash(f"{repository.init}; {repository.commit('a')}")
    guard.run("echo >> .hg/store/phaseroots")
    bash(f"sed -i '/^$/d' .hg/store/phaseroots; {repository.commit('b')}; hg -q phase --public 0")
    assert results(guard.undo(all=True)) == {".hg": "kept"}
    assert repository.commits() == "ba"


def test_a_removed_worktree_returns_with_its_submodule(project, guard):
    bash("""git init -q ../lib; git -C ../lib commit -q --allow-empty -m lib; git worktree add -q ../review side
        cd ../review; git -c protocol.file.allow=always submodule -q add ../lib vendor/lib; git commit -qm vendor
        git -C vendor/lib commit -q --allow-empty -m unpushed""")
    guard.run("git worktree remove --force ../review")
    assert guard.undo().exit_status == 0
    assert bash("cd ../review/vendor/lib; git fsck --no-dangling; git log -1 --format=%s") == "unpushed\n"


def test_a_work_tree_inside_a_bare_repository_is_plain_files(project, guard):
    bash("git clone -q --bare . ../all; git -C ../all worktree add -q main main")
    guard.run("sed -i 1d ../all/main/lib/main.txt")
    bash("echo mine >> ../all/main/lib/main.txt")
    assert results(guard.undo()) == {"main.txt": "merged"}


def test_a_name_makes_no_repository(work, guard):
    name = "objects/ab/" + "c" * 38
    bash(f"mkdir -p notes.git/objects/ab .hg; seq 9 | tee .hg/a notes.git/{name}")
    guard.run(f"perl -e 1; sed -i 1d .hg/a; echo x 1<> notes.git/{name}")
    bash("echo mine >> .hg/a")
    assert results(guard.undo()) == {"a": "merged", "c" * 38: "restored"}


@pytest.mark.parametrize(
    ("path", "unit"),
    [
        ("/p/.git/refs/heads/x", "git:/p/.git"),
        ("/p/.git/modules/a/b/refs/heads/x", "git:/p/.git/modules/a/b"),
        ("/p/.git/worktrees/w/HEAD", "git:/p/.git"),
        ("/p/.git/worktrees/w/modules/a/HEAD", "git:/p/.git/worktrees/w/modules/a"),
        ("/p/b.git/objects/ab/c", "git:/p/b.git"),
        ("/p/.hg/dirstate", "mercurial:/p/.hg"),
        ("/p/a.db-wal", "sqlite:/p/a.db"),
        ("/p/sub/.git", "None"),
        ("/p/b.git/main/a.py", "None"),
    ],
)
def test_checkpoints_of_the_first_format_get_their_units_by_name(path, unit):
    assert str(with_unit_by_name(Change(path, State("file"), None)).unit) == unit


def test_a_repository_that_was_moved_aside_goes_back(work, guard):
    repository = Repository("mercurial")
    bash(f"{repository.init}; {repository.commit('a')}")
    before = fingerprint(work)
    guard.run("mv .hg aside")
    assert guard.undo().exit_status == 0 and fingerprint(work) == before


def test_a_moved_repository_goes_back_with_its_later_commits(guard, monkeypatch):
    repository = Repository("mercurial")
    bash(f"mkdir here; cd here; {repository.init}; {repository.commit('a')}")
    guard.run("mv here there")
    bash(f"cd there; {repository.commit('b')}")
    assert guard.undo().exit_status == 0
    monkeypatch.chdir("here")
    assert repository.commits() == "ba"
