"""What is not saved is named, and never mistaken for absent."""

import os
import subprocess
import time

import pytest

from shellguard.capture import snapshot
from shellguard.capture.watch import WATCHERS
from shellguard.errors import NeedsApproval, Refused
from shellguard.operations.selection import Selection
from tests.support import bash, fingerprint, guarded, log, shellguard

REMOVE = "perl -MFile::Path -e 'rmtree $_ for qw({})'"


def test_the_store_and_what_holds_it_are_refused(project, tmp_path, guard):
    guard.run("rm draft.txt")
    for line in (f"rm -r {tmp_path}", f"rm {tmp_path}/store/journal.db"):
        with pytest.raises(Refused, match="store"):
            guard.begin(line)


def test_too_much_is_refused_unless_it_can_be_rebuilt_or_linked(project, guard, monkeypatch):
    bash(
        "mkdir -p node_modules/a; head -c 3M /dev/urandom | tee big > node_modules/a/big; ln node_modules/a/{big,twin}"
    )
    monkeypatch.setenv("SHELLGUARD_MAX_TOTAL_SIZE_MB", "1")
    assert "--unprotected" in guarded("echo > big", status=125).stderr
    assert "node_modules" in guarded("rm -r node_modules draft.txt").stderr
    assert "npm ci" in shellguard("undo").stdout
    assert os.path.exists("draft.txt") and not os.path.exists("node_modules")
    assert "not free yet" in guarded("rm big").stderr
    shellguard("undo")
    assert os.path.getsize("big") == 3 << 20


def test_excluded_paths_are_reported_and_never_stored(project, tmp_path, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_EXCLUDE", ".sec*")
    assert ".secret" in guarded("rm .secret draft.txt").stderr
    assert log()[0]["coverage"] == "partial"
    assert "never saved" in shellguard("undo", status=3).stdout
    assert "KEY=" not in bash(f"git --git-dir {tmp_path}/store/store cat-file --batch-all-objects --batch")


def test_a_large_file_is_unknown_to_the_snapshot(project, guard, monkeypatch, either_snapshot):
    bash("head -c 2M /dev/zero > big")
    monkeypatch.setenv("SHELLGUARD_MAX_FILE_SIZE_MB", "1")
    guard.run(REMOVE.format("draft.txt"))
    assert guard.undo().exit_status == 0
    moved = Selection(guard.run("perl -e 'rename qw(big moved)'"))
    assert [(entry.result, os.path.basename(entry.path)) for entry in guard.undo(moved).paths] == [
        ("restored", "big"),
        ("removed", "moved"),
    ]
    assert os.path.getsize("big") == 2 << 20


def test_git_saves_edits_in_a_large_tracked_file(project, guard, monkeypatch):
    bash("head -c 2M /dev/zero > big; git add big; git commit -qm big; echo edit >> big")
    monkeypatch.setenv("SHELLGUARD_MAX_FILE_SIZE_MB", "1")
    before = fingerprint(project)
    guard.run("git reset -q --hard")
    assert guard.undo().exit_status == 0
    assert fingerprint(project) == before


def test_rebuildable_folders_are_skipped_unless_git_tracks_them(project, guard, either_snapshot):
    bash("mkdir -p node_modules lib/.tox env; touch node_modules/a lib/.tox/b env/pyvenv.cfg; git add lib")
    guard.run(REMOVE.format("node_modules lib/.tox env"))
    report = guard.undo()
    assert (report.exit_status, len(report.notes)) == (0, 2)
    assert os.path.exists("lib/.tox/b") and not os.path.exists("env")


@pytest.mark.usefixtures("no_library")
def test_a_snapshot_that_runs_out_of_time_is_partial_and_removes_nothing(project, guard, monkeypatch, either_snapshot):
    monkeypatch.setenv("SHELLGUARD_SNAPSHOT_SECONDS", "0")
    begun = guard.begin("rm draft.txt; make")
    assert "partial snapshot" in begun.warnings[0]
    bash("rm draft.txt; echo x >> HISTORY")
    guard.finish(begun)
    assert guard.undo().exit_status == 3
    assert bash("cat draft.txt HISTORY") == "draft\ntwo\nx\n"
    monkeypatch.delenv("SHELLGUARD_SNAPSHOT_SECONDS")
    guard.run(REMOVE.format("lib"))
    assert guard.undo().exit_status == 0
    assert os.path.exists("lib/inner/helper.txt")


def test_a_missing_copy_leaves_the_path_alone(project, tmp_path, guard):
    guard.run("echo new > draft.txt")
    bash(f"find {tmp_path}/store/store/objects -type f -delete")
    assert [entry.result for entry in guard.undo().paths] == ["unsaved"]
    assert bash("cat draft.txt") == "new\n"


@pytest.mark.usefixtures("no_library")
def test_the_home_folder_is_never_snapshotted(home, guard):
    assert "never snapshotted" in guard.begin("make").warnings[0]


def test_a_store_inside_the_workspace_does_not_save_itself(project, guard, monkeypatch, either_snapshot):
    monkeypatch.setenv("SHELLGUARD_HOME", str(project / "kept"))
    guard.run("rm draft.txt")
    assert guard.run("perl -e 1") is None


def test_on_effect_and_its_allow_list(project, guard, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_ON_EFFECT", "network=refuse,database=ask")
    monkeypatch.setenv("SHELLGUARD_ALLOW_EFFECTS", "git push origin *")
    assert guard.begin("cd lib && git push origin main").warnings == ()
    with pytest.raises(Refused, match="cannot be undone"):
        guard.begin("git push origin main; git push backup main")
    with pytest.raises(NeedsApproval):
        guard.begin("dropdb shop")
    assert guard.begin("dropdb shop", approved=True).token


@pytest.mark.parametrize(
    "unheard",
    [
        "mv lib ../away; echo x > ../away/main.txt; mv ../away lib",
        "ln draft.txt lib/twin; echo x > lib/twin",
        "mkdir -p a/b/c; echo x > a/b/c/d; mv a z; echo y > z/b/c/e",
        "for n in $(seq 9000); do : > out/churn; : > out/other; done; rm HISTORY",
    ],
)
def test_the_watcher_misses_nothing(project, guard, monkeypatch, unheard):
    monkeypatch.setattr(WATCHERS, "enabled", True)
    before = fingerprint(project)
    guard.run("perl -e 1")
    guard.run("perl -e 1", meanwhile=unheard)
    assert guard.undo(inferred=True).exit_status == 0
    assert fingerprint(project) == before


def test_the_periodic_walk_finds_a_write_through_an_outside_link(project, guard, monkeypatch):
    monkeypatch.setattr(WATCHERS, "enabled", True)
    guard.run("perl -e 1")
    bash("ln draft.txt ../outside; echo newer > ../outside; rm ../outside")
    WATCHERS.peek(os.environ["SHELLGUARD_HOME"], str(project)).walked_at = time.monotonic() - 1000
    with guard.history() as context:
        while snapshot.keep_warm(context, str(project)):
            pass
    guard.run(REMOVE.format("draft.txt"))
    guard.undo()
    assert bash("cat draft.txt") == "newer\n"


def test_an_exclusion_holds_when_another_caller_closes_the_command(project, guard, tmp_path):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as owner:
        guard.begin("make", pid=owner.pid, env={**os.environ, "SHELLGUARD_EXCLUDE": ".secret"})
        bash("echo KEY=changed > .secret; rm draft.txt")
    assert [entry["state"] for entry in log()] == ["interrupted"]
    assert "KEY=" not in bash(f"git --git-dir {tmp_path}/store/store cat-file --batch-all-objects --batch")
