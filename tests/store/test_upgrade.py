"""What the release of format 1 stored opens whole. Invariant 6 of docs/store.md."""

import json
import os
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from shellguard.errors import StoreError
from shellguard.store import locks, open_store
from shellguard.store.journal import migration
from shellguard.store.version import FORMAT_VERSION
from tests.store import released
from tests.store.keeping import flip, is_anywhere
from tests.support import PROGRAM, bash, guarded, log, shellguard


@pytest.fixture(autouse=True)
def store(home, monkeypatch):
    released.unpack(home)
    monkeypatch.setenv("SHELLGUARD_HOME", str(home / "store"))
    monkeypatch.setenv("SHELLGUARD_RETENTION_DAYS", "100000")
    monkeypatch.chdir(home / "app")
    return home / "store"


def sql(journal, script):
    with closing(sqlite3.connect(journal, isolation_level=None)) as db:
        return [db.execute(query).fetchall() for query in script.split(";")][-1]


def assert_includes(new, old):
    """JSON may only grow."""
    if isinstance(old, dict):
        for key in old:
            assert_includes(new[key], old[key])
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_includes(*pair)
    else:
        assert new == old


def test_its_history_reads_as_it_did(home, store):
    newest, *rest = log()
    assert (newest["id"], newest["state"]) == (7, "interrupted")
    assert_includes(rest, json.loads((home / "log.json").read_text()))
    assert [effect["destructive"] for effect in rest[-1]["effects"]] == [True, False]
    assert "old.txt" in shellguard("inbox", "--session", "one").stdout
    shellguard("check")
    assert (store / "format").read_text() == f"{FORMAT_VERSION}\n"
    assert sql(store / "before-upgrade/journal-1.db", "SELECT count(*), max(state) FROM checkpoints") == [
        (7, "running")
    ]


def test_all_of_it_can_be_undone(either_way):
    guarded("rm old.txt")
    shellguard("prune")
    for checkpoint_id, status in ((8, 0), (7, 3), (4, 3), (3, 0), (2, 0), (1, 3)):
        shellguard("undo", checkpoint_id, status=status)
    assert bash("cat old.txt draft.txt notes.txt .env; tail -1 main.py; git fsck; git show idea:idea.py").split() == [
        *("old", "draft", "notes", "TOKEN=sample-secret", "uncommitted", "idea")
    ]
    assert not Path("made.txt").exists()


def test_a_store_of_format_2_is_upgraded_too(store, either_way):
    with closing(sqlite3.connect(store / "journal.db", isolation_level=None)) as db:
        migration.take_steps(db, 1, 2)
    (store / "format").write_text("2\n")
    guarded("rm old.txt")
    assert len(log()) == 8 and os.listdir(store / "before-upgrade") == ["journal-2.db"]
    shellguard("undo")
    shellguard("check")
    assert Path("old.txt").read_text() == "old\n"


def test_its_export_imports(home, tmp_path, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_HOME", str(tmp_path / "store"))
    shellguard("import", home / "history.bundle", "--root", ".")
    assert [len(entry["effects"]) for entry in log()] == [0, 0, 0, 0, 0, 2]
    shellguard("undo", 3)
    shellguard("undo", 1, status=3)
    assert bash("cat notes.txt; git show idea:idea.py") == "notes\nidea\n"


def test_many_commands_at_once_upgrade_it_once():
    names = [f"file-{n}" for n in range(6)]
    bash(f"touch {' '.join(names)}")
    running = [subprocess.Popen([PROGRAM, "run", "--", "rm", name]) for name in names]
    assert [process.wait() for process in running] == [0] * 6
    assert len(log()) == 13


@pytest.mark.parametrize("purge", ["forget 1", "forget .env", "clear --yes"])
def test_a_purge_reaches_the_copy(store, purge):
    shellguard("log")
    # The hash of a short secret gives it away.
    key = bash("echo TOKEN=sample-secret | git hash-object --stdin").strip().encode()
    assert key in (store / "before-upgrade/journal-1.db").read_bytes()
    shellguard(*purge.split(), status=None)
    assert not is_anywhere(key) and not is_anywhere(b"sample-secret")


def test_the_copy_goes_after_a_week(store):
    shellguard("prune")
    assert (store / "before-upgrade").exists()
    os.utime(store / "before-upgrade", (1, 1))
    shellguard("prune")
    assert not (store / "before-upgrade").exists()


def test_it_waits_for_an_old_process_that_is_saving(store, monkeypatch):
    monkeypatch.setattr(migration, "_WAIT_SECONDS", 0.1)
    with locks.shared(str(store)), pytest.raises(StoreError, match="busy"), open_store(str(store)):
        pass
    assert (store / "format").read_text() == "1\n"
    assert len(log()) == 7


def test_a_row_that_an_old_process_adds_too_late_is_no_damage(store):
    shellguard("log")
    late = """'[["cloud", "why", true, ""]]'"""
    sql(store / "journal.db", f"UPDATE checkpoints SET effects = {late} WHERE id = 7")
    shellguard("check")
    assert log()[0]["effects"][0]["reason"] == "why"


def test_repair_finds_no_damage_in_an_old_store(store):
    assert "is sound" in shellguard("check", "--repair").stdout
    assert not (store / "damaged").exists()


@pytest.mark.parametrize(
    ("harm", "left"),
    [
        ("UPDATE checkpoints SET effects = '[[1' WHERE id = 1", [7, 6, 5, 4, 3, 2]),
        ("DROP TABLE targets", [6, 5, 4, 3, 2, 1]),
    ],
)
def test_an_old_store_that_is_damaged_is_salvaged(store, harm, left):
    sql(store / "journal.db", harm)
    shellguard("check", "--repair", status=3)
    assert [entry["id"] for entry in log()] == left
    shellguard("undo", 3)
    shellguard("check")


def test_an_old_journal_that_is_no_database_stops_no_command(store):
    sql(store / "journal.db", "SELECT 1 FROM checkpoints")
    flip(store / "journal.db", 0)
    assert "damaged" in guarded("rm old.txt").stderr
    shellguard("undo")
    assert Path("old.txt").exists()
