"""Git's other formats: SHA-256, split and sparse indexes, shallow clones, reftables and linked work trees."""

import os
import random

import pytest

from shellguard.gitrepo.index import read_index
from shellguard.gitrepo.reftable import read_refs
from shellguard.operations.selection import Selection
from tests.support import NEW_TOOLS, bash, guarded, shellguard

COMMIT = 'commit() { echo "$1" > "$1"; git add "$1"; git commit -qm "$1"; }\n'
INDEXES = {
    "sha256": "git init -q -b main --object-format=sha256",
    "split": "git init -q -b main; git config core.splitIndex true",
    "split-v4": "git init -q -b main; git config core.splitIndex true; git config index.version 4",
}


@pytest.fixture(autouse=True)
def work(home, monkeypatch):
    (home / "work").mkdir()
    monkeypatch.chdir(home / "work")
    yield home / "work"
    if os.path.exists(".git"):
        bash("git fsck --no-dangling; git log --all")


def git(script):
    return bash(COMMIT + script).strip()


@pytest.fixture(params=INDEXES)
def indexed(request):
    git(f"{INDEXES[request.param]}; commit a; commit b")


@pytest.fixture
def new_git(monkeypatch):
    if not (NEW_TOOLS / "git").exists():
        pytest.skip("needs git 2.45 or newer")
    monkeypatch.setenv("PATH", f"{NEW_TOOLS}:{os.environ['PATH']}")


@pytest.fixture(params=["files", "reftable"])
def linked(request, home, monkeypatch):
    """The test runs in a linked work tree, which is on the branch `side`."""
    if request.param == "reftable":
        request.getfixturevalue("new_git")
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", request.param)
    git("git init -q -b main; commit a; git branch old; git worktree add -q ../linked -b side")
    monkeypatch.chdir(home / "linked")


@pytest.fixture(params=["sha1", "sha256"])
def reftable(request, new_git):
    git(f"git init -q -b main --ref-format=reftable --object-format={request.param}; commit a; git branch old")


def test_an_index_is_read_as_git_reads_it(indexed):
    chance = random.Random(1)
    git("git config splitIndex.maxPercentChange 100; touch f{100..400}; git add .; git update-index --split-index || :")
    for round_ in range(4):
        edited, removed = (" ".join(f"f{n}" for n in chance.sample(range(100, 400), size)) for size in (40, 9))
        git(
            f"echo {round_} | tee {edited} new{round_} {'f{1..2}{00..99}' * (round_ == 3)}; rm -f {removed}; git add -A"
        )
        read = [f"{e.meaning[0]:o} {e.meaning[1].hex()} 0\t{e.path.decode()}" for e in read_index(".git")]
        assert read == git("git ls-files -s").splitlines()


def test_a_refresh_is_no_edit_and_a_later_add_is_merged(indexed, guard):
    guard.run("echo c > c; git add c")
    git("touch -d yesterday a; git status")
    assert guard.undo().exit_status == 0 and git("git status -s") == ""
    guard.run("echo c > c; git add c")
    git("echo d > d; git add d; touch e; git add -N e; echo edited > a")
    assert guard.undo().exit_status == 0
    assert bash("git status -s").splitlines() == [" M a", "A  d", " A e"]


def test_a_sparse_index_merges(guard):
    git("git init -q; mkdir in out; commit in/a; commit out/b; git sparse-checkout set --cone --sparse-index in")
    guard.run("echo c > in/c; git add in/c")
    git("echo d > in/d; git add in/d")
    assert guard.undo().exit_status == 0
    assert git("git status -s; git ls-files").split() == ["A", "in/d", "in/a", "in/d", "out/b"]


def test_an_index_does_not_return_without_its_shared_part(guard):
    git(f"{INDEXES['split']}; git config splitIndex.sharedIndexExpire now; commit a; commit b")
    guard.run("git rm -q --cached b")
    git("sleep 1; git update-index --split-index")
    guard.undo(all=True)
    assert "a" in git("git ls-files").split()


def test_a_ref_never_points_at_a_commit_that_was_pruned(indexed, guard):
    guard.run("git reset -q --hard HEAD~")
    git("git reflog expire --expire=now --all; git gc -q --prune=now")
    report = guard.undo()
    assert git("git log -1 --format=%s") == ("b" if report.exit_status == 0 else "a")


def test_the_boundary_of_a_shallow_fetch_stays_with_its_commits(guard):
    git("""git init -q -b main ../up; (cd ../up; commit a; commit b); git clone -q --depth 1 "file://$HOME/up" .
        cd ../up; commit c; commit d""")
    guard.run("git fetch -q --depth 1 origin")
    git("git checkout -qb mine FETCH_HEAD; commit mine")
    guard.undo()
    assert git("git log --format=%s; git log --format=%s origin/main").split() == ["mine", "d", "b"]


def test_history_that_a_shallow_fetch_hid_is_shown_again(guard):
    git('git init -q -b main ../up; (cd ../up; commit a; commit b); git clone -q "file://$HOME/up" .')
    guard.run("git fetch -q --depth 1 origin")
    guard.undo()
    assert git("git log --format=%s").split() == ["b", "a"]


def refs():
    return git("git for-each-ref --format='%(refname:short)=%(subject)'").split()


def test_reftables_are_read_as_git_reads_them(reftable, work):
    git("""seq -f 'create refs/heads/b%g HEAD' 900 | git update-ref --stdin; git branch -D b7; git tag -am t t""")
    folder = work / ".git/reftable"
    read = read_refs((folder / name).read_bytes() for name in (folder / "tables.list").read_text().split())
    assert read.pop("HEAD") == b"ref: refs/heads/main"
    listed = git("git for-each-ref --format='%(refname) %(objectname) %(*objectname)'").splitlines()
    assert [f"{name} {value.decode()}" for name, value in sorted(read.items())] == [line.strip() for line in listed]


def test_other_refs_of_a_reftable_are_no_conflict(reftable, guard):
    git("git tag -am note annotated")
    guard.run("git branch -qD old; git tag -d annotated; git branch new")
    git("commit b; git tag v1; git pack-refs")
    assert guard.undo().exit_status == 0
    assert refs() == ["main=b", "old=a", "annotated=note", "v1=b"]
    assert guard.redo().exit_status == 0
    git("git tag v2; git pack-refs")
    assert refs() == ["main=b", "new=a", "v1=b", "v2=b"]


@pytest.mark.parametrize("line", ["git commit -q --allow-empty -m b", "git checkout -q old", "git checkout -qb new"])
def test_a_ref_that_has_moved_keeps_a_reftable_and_all_spares_the_other_refs(reftable, guard, line):
    chosen = Selection(guard.run(line))
    git("git commit -q --allow-empty -m mine; git tag v1")
    before = refs()
    assert guard.undo(chosen).exit_status == 3 and refs() == before
    assert guard.undo(chosen, all=True).exit_status == 0
    assert git("git branch --show-current; git log --format=%s").split() == ["main", "a"] and "v1=mine" in refs()


def test_the_stashes_of_a_reftable_return_only_with_their_log(reftable, guard):
    git("echo 1 > a; git stash -q; echo 2 > a; git stash -q")
    guard.run("git stash clear")
    assert guard.undo().exit_status == 0 and len(git("git stash list").splitlines()) == 2
    guard.run("git stash drop -q")
    git("git tag v1")
    assert guard.undo(all=True).exit_status == 3 and "v1=a" in refs()


def test_the_first_commit_in_a_reftable_is_undone(reftable, guard):
    git("git switch -q --orphan fresh")
    guard.run("echo b > b; git add b; git commit -qm first")
    git("git tag v1 main")
    assert guard.undo().exit_status == 0 and refs() == ["main=a", "old=a", "v1=a"]
    git("git switch -q main")


@pytest.mark.parametrize("later", ["git switch -q new", "git -C ../work switch -q new", "git worktree add ../more new"])
def test_a_branch_stays_that_any_work_tree_has_taken_up(linked, guard, later):
    guard.run("git branch new")
    git(later)
    assert guard.undo().exit_status == 3 and "new=a" in refs()


def test_a_linked_head_stays_on_a_branch_that_has_moved(linked, guard):
    guard.run("git switch -q old")
    git("git -C ../work commit -q --allow-empty -m elsewhere")
    assert guard.undo().exit_status == 0 and git("git branch --show-current") == "side"
    guard.run("git switch -q old")
    git("commit b")
    assert guard.undo().exit_status == 3 and git("git branch --show-current") == "old"


def test_all_takes_back_a_commit_in_a_linked_work_tree(linked, guard):
    guard.run("git commit -q --allow-empty -m theirs")
    git("git commit -q --allow-empty -m mine")
    assert guard.undo(all=True).exit_status == 0 and "side=a" in refs()


def test_a_new_work_tree_stays_joined_to_a_repository_that_is_kept(linked, guard):
    guard.run("git worktree add -q ../more -b more")
    git("cd ../more; git commit -q --allow-empty -m mine")
    assert guard.undo().exit_status == 3 and git("git -C ../more log -1 --format=%s") == "mine"


def test_a_linked_index_is_not_written_while_git_has_it_locked(linked, guard):
    guard.run("echo b > b; git add b")
    git('touch "$(git rev-parse --git-path index.lock)"')
    assert guard.undo().exit_status == 3 and git("git ls-files").split() == ["a", "b"]


def test_work_that_a_reset_discards_is_named_with_sha256_too():
    git(f"{INDEXES['sha256']}; commit a; echo mine >> a")
    guarded("git reset -q --hard")
    assert "uncommitted work" in shellguard("summary").stdout


@pytest.mark.parametrize("flags", [[], ["--all"]])
def test_a_rollback_moves_the_branch_of_its_own_work_tree_alone(linked, flags):
    guarded("echo x > a; git commit -qam x")
    git("cd ../work; git switch -q old; commit b")
    shellguard("rollback", "1", *flags)
    assert refs() == ["main=a", "old=b", "side=a"]
    assert git("git status -s; git -C ../work branch --show-current") == "old"
