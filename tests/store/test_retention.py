import os
import time
from pathlib import Path

import pytest

from shellguard.errors import NothingToDo
from shellguard.operations import undo
from shellguard.operations.selection import Selection
from shellguard.settings import Settings, load_settings
from shellguard.store import disk
from shellguard.store.activity import Activity, read_activity, write_activity
from shellguard.store.upkeep import is_due, limits_in_doubt
from tests.store.keeping import (
    MB,
    age,
    before,
    begin,
    check,
    delete,
    destroy,
    disk_usage,
    finish,
    flip,
    ids,
    limit,
    noise,
    opaque,
    opened,
    prune,
    run,
    saved,
    sql,
    store,
    stored_files,
    work,  # noqa: F401
)
from tests.support import bash, guarded, shellguard, wait_until


def edits(number, name="f"):
    return [destroy(name, b"version %d" % n) for n in range(number)]


def test_max_snapshots_counts_for_each_workspace(home, monkeypatch):
    first = edits(2)
    (home / "other").mkdir()
    monkeypatch.chdir(home / "other")
    second = edits(6)
    limit("max_snapshots", 3)
    assert prune().removed == 3
    assert ids() == first + second[3:]


def test_the_last_copy_of_a_deleted_file_outlasts_max_snapshots():
    older_twin, deleted = delete("thesis", b"years of work"), delete("thesis", b"years of work")
    Path("a").write_text("only moved")
    moved = run("mv a b")
    later = edits(3)
    limit("max_snapshots", 2)
    prune()
    assert ids() == [deleted, *later[1:]]
    assert {older_twin, moved}.isdisjoint(ids())
    assert saved(deleted, "thesis") == b"years of work"
    age(31)
    prune()
    assert ids() == later[2:]


def test_age_spares_the_pinned_the_running_and_the_newest():
    pinned, _, unpinned = edits(3)
    Path("g").write_text("in danger")
    running = begin("rm g")
    newest = destroy("f", b"newest")
    for command, checkpoint_id in (("pin", pinned), ("pin", unpinned), ("unpin", unpinned)):
        shellguard(command, checkpoint_id)
    age(29)
    assert prune().removed == 0
    age(2)
    prune()
    os.remove("g")
    closed = finish(running)
    assert ids() == [pinned, closed, newest]
    assert saved(closed, "g") == b"in danger"


def test_a_vanished_project_ages_out_like_any_other(home, monkeypatch):
    Path("only").write_text("copy")
    gone = opaque(f"rm -r {home}/work")
    monkeypatch.chdir(home)
    newest = edits(1)
    age(29)
    prune()
    assert saved(gone, "work/only") == b"copy"
    age(2)
    prune()
    assert ids() == newest
    assert sql("SELECT * FROM roots") == sql("SELECT * FROM files") == []


def test_the_cap_takes_the_oldest_and_no_more_than_it_must():
    made = [destroy("f", noise(MB, n)) for n in range(8)]
    shellguard("pin", made[0])
    limit("max_total_size_mb", 4.5)
    prune()
    assert ids() == [made[0], *made[5:]]
    assert disk_usage() <= 4.5 * MB
    assert check().is_sound


def test_the_newest_of_a_quiet_workspace_goes_last(home, monkeypatch):
    quiet = destroy("f", noise(MB, 99))
    monkeypatch.chdir(home)
    busy = [destroy("f", noise(MB, n)) for n in range(4)]
    limit("max_total_size_mb", 3.5)
    prune()
    assert ids() == [quiet, *busy[2:]]


def test_rebuildable_content_goes_before_any_checkpoint():
    oldest = destroy("f", noise(MB))
    bash("mkdir -p app/node_modules app/env; echo work > app/main.js; touch app/env/pyvenv.cfg")
    Path("app/node_modules/big").write_bytes(noise(2 * MB, 1))
    Path("app/env/big").write_bytes(noise(2 * MB, 2))
    removal = run("rm -r app")
    newest = destroy("f", b"small")
    limit("max_total_size_mb", 2)
    prune()
    assert ids() == [oldest, removal, newest]
    assert saved(removal, "app/node_modules/big") == saved(removal, "app/env/big") == "expired"
    assert saved(removal, "app/main.js") == b"work\n"
    assert "cap" in shellguard("undo", removal, status=3).stdout + shellguard("show", removal).stdout


def test_a_held_file_may_exceed_the_cap_for_a_day():
    limit("max_total_size_mb", 2)
    small, big = destroy("f", b"small"), delete("video", noise(5 * MB))
    newest = destroy("f", b"later")
    prune()
    assert ids() == [small, big, newest]
    assert saved(big, "video") == noise(5 * MB)
    age(1.1)
    prune()
    assert ids() == [small, big, newest]
    assert saved(big, "video") == "expired"
    assert disk_usage() < 2 * MB


def test_a_few_links_buy_a_big_checkpoint_no_time():
    bash("git init -q old; cd old; echo a > a; git add a")
    Path("old/data").write_bytes(noise(3 * MB))
    removal = run("rm -rf old")
    newer = [destroy("f", noise(MB, n)) for n in (1, 2)]
    limit("max_total_size_mb", 4)
    prune()
    assert ids() == [removal, *newer]
    assert saved(removal, "old/data") == "expired"


def test_garbage_in_a_damaged_pack_does_not_push_history_out():
    for name, data in (("small", noise(5000)), ("big", noise(4 * MB, 1))):
        destroy(name, data)
    prune()
    sql("DELETE FROM checkpoints WHERE id = 2")
    (pack,) = stored_files("store/objects/pack/*.pack")
    flip(pack, pack.stat().st_size - 2000)
    edits(3)
    limit("max_total_size_mb", 2)
    pruned = prune()
    flip(pack, pack.stat().st_size - 2000)
    assert (pruned.removed, len(pruned.warnings)) == (0, 1)


def test_pins_that_fill_the_cap_leave_room_for_recent_history():
    shellguard("pin", destroy("f", noise(4 * MB)))
    edits(3)
    limit("max_total_size_mb", 2)
    assert prune().removed == 0
    assert "over its cap" in shellguard("prune").stderr


def test_an_idle_snapshot_cache_goes_before_history(home, monkeypatch):
    Path("big").write_bytes(noise(3 * MB))
    assert opaque("true") is None
    monkeypatch.chdir(home)
    history = edits(2)
    age(1)
    limit("max_total_size_mb", 2)
    prune()
    assert ids() == history
    assert disk_usage() < MB
    monkeypatch.chdir(home / "work")
    limit("max_total_size_mb", 100)
    assert saved(opaque("rm big"), "big") == noise(3 * MB)


def test_the_floor_of_free_space_sheds_history_but_not_all(monkeypatch):
    made = [destroy("f", noise(12 * MB, n)) for n in range(5)]
    monkeypatch.setattr(disk, "free_bytes", lambda _: MB)
    prune()
    assert ids() == made[2:]


@pytest.mark.parametrize(
    ("line", "is_in_doubt"),
    [
        ("retention_dys = 365", True),
        ("retention_days = 1 year", True),
        ("retention_days = 'long'", True),
        ("deep = 7", False),
    ],
)
def test_a_slip_that_may_hide_a_limit_removes_nothing(line, is_in_doubt):
    edits(2)
    age(60)
    config = Path(os.environ["XDG_CONFIG_HOME"], "shellguard/config.toml")
    config.parent.mkdir()
    config.write_text(line)
    assert limits_in_doubt(load_settings(os.environ)) == is_in_doubt
    pruned = prune()
    assert (pruned.removed, len(pruned.warnings)) == ((0, 1) if is_in_doubt else (1, 0))


def test_a_held_file_whose_name_came_back_is_copied():
    limit("max_total_size_mb", 0.5)
    removal = delete("f", noise(MB))
    limit("max_total_size_mb", 100)
    os.link(store() / "held" / before(removal, "f").content, "again")
    prune()
    Path("again").write_text("written through the other name")
    assert saved(removal, "f") == noise(MB)
    assert stored_files("held/*") == []


def test_a_held_file_that_was_written_to_is_not_passed_off_as_the_old_one():
    limit("max_total_size_mb", 0.5)
    removal = delete("f", noise(MB))
    os.link(store() / "held" / before(removal, "f").content, "again")
    Path("again").write_bytes(noise(MB, 1))
    assert list(check().affected) == [removal]
    prune()
    assert saved(removal, "f") == "changed"


def test_identical_held_files_are_stored_once():
    data = noise(17 * MB)
    removals = {name: delete(name, data) for name in "abc"}
    prune()
    assert disk_usage() < 18 * MB
    assert all(saved(removal, name) == data for name, removal in removals.items())


@pytest.mark.parametrize(
    ("fields", "is_expected"),
    [
        ({}, False),
        ({"created": 0, "grown": 100 * MB, "last_id": 100}, False),
        ({"last_id": 5000, "grown": MB}, False),
        ({"created": 0, "last_id": 5000}, True),
        ({"created": 0, "upkept": 0}, True),
        ({"grown": 300 * MB}, True),
        ({"size": 2000 * MB, "grown": 200 * MB}, True),
        # What has to stay keeps it over the cap, and trying after every command would not help.
        ({"size": 3000 * MB, "grown": MB}, False),
    ],
)
def test_when_upkeep_is_due(tmp_path, fields, is_expected):
    assert is_due(str(tmp_path), Settings(), Activity(time.time(), time.time())._replace(**fields)) == is_expected


def test_retention_runs_by_itself(either_way):
    edits(4)
    limit("max_snapshots", 2)
    write_activity(str(store()), read_activity(str(store()))._replace(created=0, upkept=0))
    # Were the background process to keep the pipes, this would wait for it, and it for the lock.
    with disk.locked(str(store() / "locks/upkeep")):
        guarded("echo last > f")
        assert len(ids()) == 5
    wait_until(lambda: len(ids()) == 2 and not stored_files("store/objects/??/*"))
    with disk.locked(str(store() / "locks/upkeep")):
        assert check().is_sound


def test_pinning_what_is_not_there():
    assert "no checkpoint 7" in shellguard("pin", 7, status=1).stderr
    assert "no checkpoint" in shellguard("unpin", "9" * 30, status=1).stderr
    shellguard("pin", "x", status=2)


def test_rollback_says_when_commands_in_between_were_dropped():
    pinned = destroy("first", b"pinned")
    shellguard("pin", pinned)
    destroy("dropped", b"in between")
    destroy("last", b"newest")
    limit("max_snapshots", 1)
    prune()
    report = shellguard("rollback", pinned, status=3)
    assert "dropped from history" in report.stdout + report.stderr
    assert [Path(name).read_bytes() for name in ("first", "dropped", "last")] == [b"pinned", b"", b"newest"]


def test_undo_of_a_checkpoint_that_has_just_expired_does_not_pass_for_done(monkeypatch):
    destroy("f", b"data")
    layers = undo.Layers
    monkeypatch.setattr(undo, "Layers", lambda *given: (sql("DELETE FROM checkpoints"), layers(*given))[1])
    with pytest.raises(NothingToDo, match="dropped from history"), opened() as context:
        undo.undo(context, Selection(), os.getcwd())
