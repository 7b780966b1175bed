"""A snapshot that is short of time or room saves first what git could not bring back."""

import itertools
import os
import random
import time
from types import SimpleNamespace

import pytest

from shellguard.capture import agenda, scan, snapshot, worth
from shellguard.capture.watch import WATCHERS
from shellguard.capture.worth import Rank, Worth
from shellguard.store.journal import trees
from shellguard.system.paths import parents
from tests.support import bash

pytestmark = pytest.mark.usefixtures("either_snapshot")


@pytest.fixture
def take(project, guard, monkeypatch):
    """Takes a snapshot on a clock that ticks once each time it is read. Returns each visible path with its gap."""
    clock = SimpleNamespace(monotonic=itertools.count(int(time.monotonic())).__next__)
    for module in (agenda, scan, worth):
        monkeypatch.setattr(module, "time", clock)

    def take(ticks, **options):
        with guard.history() as context:
            taken = snapshot.take_snapshot(context, str(project), clock.monotonic() + ticks, **options)
            states = trees.states(context.store.journal, taken)
        visible = (path for path in states if not any(states[up].gap for up in parents(path) if up in states))
        return {os.path.relpath(path, project): states[path].gap for path in visible}

    return take


def fill(folder, folders=20, files=30):
    bash(f"mkdir -p {folder}/{{1..{folders}}}; touch {folder}/{{1..{folders}}}/{{1..{files}}}")


def everything():
    return set(bash("find . | cut -c 3-").split()) | {"."}


@pytest.mark.parametrize("bulk", ["ignored", "committed", "untracked", "nested"])
def test_work_comes_before_the_bulk(take, bulk):
    fill("a"), fill("z")
    bash(
        {
            "ignored": "printf 'a/\\nz\\n' >> .gitignore",
            "committed": "git add a z; git commit -qm bulk a z",
            "untracked": "true",
            "nested": "echo '*' > a/.gitignore; git init -q z; echo '/*' > z/.git/info/exclude",
        }[bulk]
    )
    bash("echo more >> lib/inner/helper.txt; echo new > lib/inner/new.txt")
    gaps = take(100)
    assert [gaps.get(path) for path in ("draft.txt", "lib/inner/helper.txt", "lib/inner/new.txt")] == [""] * 3
    assert "late" in gaps.values()
    assert len(gaps) < 1000


def test_an_edit_is_found_among_committed_files(take):
    fill("a")
    bash("git add a; git commit -qm bulk a; echo edit > a/11/7")
    assert take(60)["a/11/7"] == ""


def test_without_git_one_huge_folder_does_not_starve_the_others(take):
    bash("rm -rf .git .gitignore")
    fill("a", 40), fill("z", 40)
    assert take(400)["lib/inner/helper.txt"] == ""


@pytest.mark.parametrize("layout", [(20, 30), (1, 500)], ids=["deep", "flat"])
def test_short_snapshots_catch_up_and_never_call_a_path_absent(take, layout, monkeypatch):
    monkeypatch.setattr(scan, "_ENTRIES_PER_STEP", 50)
    monkeypatch.setattr(agenda, "_MOST_WAITING", 60)
    fill("out", *layout)
    time.sleep(0.05)
    paths = everything()
    for _ in range(30):
        gaps = take(250)
        assert all(path in gaps or any(gaps.get(up[1:]) for up in parents("/" + path)) for path in paths)
        if "late" not in gaps.values():
            break
    assert gaps == dict.fromkeys(paths, "")


def test_what_was_late_is_taken_up_when_the_watcher_first_looks_after_a_command(take, monkeypatch):
    fill("out")
    is_watched = WATCHERS.enabled
    monkeypatch.setattr(WATCHERS, "enabled", False)
    assert "late" in take(200).values()
    monkeypatch.setattr(WATCHERS, "enabled", is_watched)
    take(10**6, is_after=True)
    assert take(10**6) == dict.fromkeys(everything(), "")


def test_ignored_data_makes_way_for_source(project, guard, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_MAX_TOTAL_SIZE_MB", "4")
    chance = random.Random(1)
    for number in range(50):
        (project / f"out/shard{number}").write_bytes(chance.randbytes(50_000))
    assert guard.run("perl -e 1") is None
    (project / "lib/new.py").write_bytes(source := chance.randbytes(1_500_000))
    guard.run("perl -e 1", meanwhile=": > lib/new.py")
    assert [(os.path.basename(entry.path), entry.result) for entry in guard.undo().paths] == [("new.py", "restored")]
    assert (project / "lib/new.py").read_bytes() == source


def test_a_row_that_changes_twice_in_one_scan_stays_in_the_older_snapshot(project, guard):
    with guard.history() as context:
        old = snapshot.take_snapshot(context, str(project), float("inf"))
        before, tree = trees.states(context.store.journal, old), trees.Tree(context.store.journal, str(project))
        for other in (b"HISTORY", b".gitignore"):
            row = trees.Row(b"", b"draft.txt", tree.state(b"", other), None, False)
            tree.write([(b"", b"draft.txt")], [row], [], tree.limits)
        assert trees.states(context.store.journal, old) == before


def test_a_bare_repository_is_ranked_as_git_state_and_a_work_tree_in_it_is_not(project):
    bash("git clone -q --bare . ../shared; git -C ../shared worktree add -q --detach inner")
    root = bytes(project.parent / "shared")
    worth = Worth(root, os.environ)
    assert worth.of_file(root + b"/packed-refs", 1, 0) == Rank.GIT_STATE
    assert worth.of_folder(root + b"/objects/pack") == Rank.GIT_OBJECT
    assert worth.of_file(root + b"/inner/new.txt", 1, 0) == Rank.NEW
