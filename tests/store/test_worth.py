"""What can be had again goes before the last copy of anything that is gone, under every limit."""

import os
from pathlib import Path

import pytest

from shellguard.operations import maintenance, retention
from tests.store.keeping import (
    DAY,
    MB,
    age,
    begin,
    check,
    delete,
    destroy,
    disk_usage,
    finish,
    ids,
    limit,
    noise,
    opaque,
    prune,
    run,
    saved,
    sql,
    work,  # noqa: F401
)
from tests.support import bash, shellguard

THESIS = noise(MB, 99)


def rewrite(name, data):
    return run(f"echo > {name}", lambda: Path(name).write_bytes(data))


def build(name, seed, removing=()):
    def action():
        for path in removing:
            path.unlink()
        Path(name).write_bytes(noise(MB, seed))

    return run("some-build-tool", action)


def fit(megabytes):
    limit("max_total_size_mb", megabytes)
    prune()
    assert disk_usage() <= megabytes * MB
    assert check().is_sound


@pytest.fixture
def repository():
    bash("git init -q; mkdir dist; printf '%s\\n' dist '*.csv' > .gitignore; git add .; git commit -qm first")


@pytest.mark.parametrize("names", ["the same", "new each time"])
def test_builds_push_out_neither_a_last_copy_nor_an_edit(repository, names):
    removal = delete("thesis", THESIS)
    Path("source").write_bytes(noise(MB, 50))
    edits = [rewrite("source", noise(MB, seed)) for seed in (51, 52)]
    for n in range(6):
        build("dist/app" if names == "the same" else f"dist/app-{n}", n, list(Path("dist").iterdir()))
    fit(7)
    assert saved(removal, "thesis") == THESIS
    assert [saved(edit, "source") for edit in edits] == [noise(MB, 50), noise(MB, 51)]


def test_one_command_keeps_what_matters_of_it(repository):
    Path("thesis").write_bytes(THESIS)
    build("dist/app", 0)
    both = opaque("rm thesis dist/app")
    destroy("f", b"newest")
    fit(1.6)
    assert (saved(both, "thesis"), saved(both, "dist/app")) == (THESIS, "expired")


def test_middle_versions_go_oldest_first():
    removal, wiping = delete("thesis", THESIS), destroy("notes", noise(MB, 98))
    rewrite("notes", b"more")
    rewrite("notes", b"and more")
    Path("data").write_bytes(noise(MB))
    edits = [rewrite("data", noise(MB, n + 1)) for n in range(6)]
    fit(6.6)
    assert (saved(removal, "thesis"), saved(wiping, "notes")) == (THESIS, noise(MB, 98))
    assert [i for i in ids() if i in edits] == edits[3:]


@pytest.mark.parametrize(("then", "is_kept"), [("git commit -qm second", False), ("git stash; git stash drop", True)])
def test_what_git_holds_goes_first_if_a_branch_has_it(repository, then, is_kept):
    older = delete("thesis", THESIS)
    Path("tracked").write_bytes(noise(MB))
    bash(f"git add tracked; {then}")
    newer = delete("tracked", noise(MB))
    destroy("f", b"newest")
    fit(1.6)
    assert older not in ids() if is_kept else saved(older, "thesis") == THESIS
    assert saved(newer, "tracked") == (noise(MB) if is_kept else "expired")


def test_being_ignored_does_not_make_a_file_build_output(repository):
    removal = delete("measured.csv", THESIS)
    Path("data").write_bytes(noise(MB))
    for n in range(4):
        rewrite("data", noise(MB, n + 1))
    fit(3.6)
    assert saved(removal, "measured.csv") == THESIS


def test_snapshots_of_files_that_are_still_there_go_before_a_last_copy(home, monkeypatch):
    removal = delete("thesis", THESIS)
    for n in range(3):
        (home / f"{n}").mkdir()
        monkeypatch.chdir(home / f"{n}")
        Path("data").write_bytes(noise(MB, n))
        opaque("echo made > made")
    fit(1.6)
    assert saved(removal, "../work/thesis") == THESIS
    limit("max_total_size_mb", 100)
    assert saved(opaque("rm data"), "data") == noise(MB, 2)


def test_a_command_that_begins_during_a_prune_keeps_its_snapshot(monkeypatch):
    Path("data").write_bytes(noise(MB))
    opaque("echo made > made")
    to_shed, begun = retention.to_shed, []

    def and_then_a_command_begins(*given):
        shedding = to_shed(*given)
        limit("max_total_size_mb", 100)
        begun[:] = begun or [begin("some-build-tool")]
        return shedding

    monkeypatch.setattr(maintenance.retention, "to_shed", and_then_a_command_begins)
    limit("max_total_size_mb", 0.8)
    prune()
    os.remove("data")
    assert saved(finish(begun[0]), "data") == noise(MB)


def test_a_file_that_only_a_snapshot_holds_is_a_last_copy():
    Path("thesis").write_bytes(THESIS)
    witness = opaque("echo made > made")
    os.remove("thesis")
    Path("data").write_bytes(noise(MB))
    for n in range(4):
        build("data", n + 1)
    fit(3.6)
    shellguard("rollback", witness, "--all")
    assert Path("thesis").read_bytes() == THESIS


def test_small_things_stay_when_a_large_one_has_to_go_anyway():
    small = delete("notes", b"a few words")
    bash("mkdir both; echo more words > both/notes")
    Path("both/video").write_bytes(noise(MB, 9))
    mixed = run("rm -r both")
    large = [delete(f"video-{n}", noise(MB, n)) for n in range(4)]
    fit(2.6)
    assert ids() == [small, mixed, *large[2:]]
    assert (saved(mixed, "both/notes"), saved(mixed, "both/video")) == (b"more words\n", "expired")


def test_a_store_full_of_last_copies_still_keeps_the_latest_edits():
    for n in range(40):
        delete(f"file-{n}", noise(100_000, n))
    Path("source").write_bytes(noise(40_000, 50))
    edits = [rewrite("source", noise(40_000, 51 + n)) for n in range(6)]
    fit(3)
    assert ids()[-6:] == edits


def test_the_count_spares_as_many_last_copies_again(repository):
    removals = [delete(f"file-{n}", b"only copy %d" % n) for n in range(3)]
    delete(".gitignore", Path(".gitignore").read_bytes())
    edits = [destroy("f", b"version %d" % n) for n in range(4)]
    limit("max_snapshots", 2)
    prune()
    assert ids() == [*removals, *edits[2:]]
    age(8)
    prune()
    assert ids() == [*removals[1:], *edits[2:]]


def set_clock(checkpoint_ids, days):
    for i in checkpoint_ids:
        sql("UPDATE checkpoints SET started = started + ?1, ended = ended + ?1 WHERE id = ?2", days * DAY, i)


def test_the_cap_goes_by_id_whatever_the_clock_said():
    made = [destroy("f", noise(MB, n)) for n in range(6)]
    set_clock(made[:3], 1)
    fit(3.6)
    assert ids() == made[3:]


def test_a_wrong_clock_expires_nothing_early_and_keeps_nothing_for_ever():
    ahead, *rest = (destroy("f", b"version %d" % n) for n in range(5))
    set_clock([ahead], 3650)
    set_clock(rest[1:3], -3650)
    assert prune().removed == 0
    age(31)
    prune()
    assert ids() == rest[-1:]
