"""The data folder of a database server, in the workspace."""

import fcntl
import os
import subprocess
import sys
import tempfile

import pytest

from shellguard.operations.selection import Selection
from tests.core.servers import MariaDB, Postgres, Redis
from tests.support import bash, fingerprint, log

SCRIPT = "perl -e 1"
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the servers run under bwrap")


@pytest.fixture
def serve(project, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_SNAPSHOT_SECONDS", "100")
    monkeypatch.setenv("SHELLGUARD_TRUST_SECONDS", "1000")
    started = []
    # A socket's path has to be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as sockets:

        def start(kind, container=False):
            started.append(server := kind(project / "data", sockets, container))
            server.start()
            server.add(1)
            return server

        yield start
        for server in started:
            server.stop()


def results(report):
    return {os.path.basename(entry.path): entry.result for entry in report.paths}


def during(guard, line, *actions):
    begun = guard.begin(line)
    bash(line)
    for action in actions:
        action()
    return Selection(guard.finish(begun))


@pytest.mark.parametrize("container", [False, True], ids=["plain", "container"])
@pytest.mark.parametrize("kind", [Postgres, MariaDB, Redis])
def test_a_live_server_keeps_every_row(serve, guard, kind, container):
    server = serve(kind, container)
    chosen = during(guard, f"{SCRIPT}; rm draft.txt", lambda: server.add(2))
    server.add(3)
    assert results(guard.undo(chosen, all=True)) == {"draft.txt": "restored"}
    guard.rollback(chosen.id, all=True)
    server.stop()
    if kind is not Redis:
        guard.rollback(chosen.id, all=True)
    server.start()
    assert server.numbers() == [1, 2, 3]


@pytest.mark.parametrize("kind", [Postgres, MariaDB])
def test_stopping_or_starting_a_server_claims_none_of_its_writes(serve, guard, kind):
    server = serve(kind)
    assert during(guard, SCRIPT, lambda: server.add(2), server.stop).id is None
    assert during(guard, SCRIPT, server.start, lambda: server.add(3)).id is None


def test_a_server_that_outlives_its_command_is_not_claimed_when_it_ends(serve, guard):
    server = serve(Postgres)
    server.stop()
    begun = guard.begin(SCRIPT)
    server.start(SHELLGUARD_CHECKPOINT=begun.token)
    guard.finish(begun)
    server.add(2)
    server.stop()
    assert not log()


def test_a_server_that_ran_for_long_within_a_command_is_unsure(project, guard, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_TRUST_SECONDS", "0")
    bash("mkdir -p db/global; echo 15 | tee db/PG_VERSION db/global/pg_control")
    guard.run("echo used > db/global/pg_control")
    assert [(entry.result, entry.remedy) for entry in guard.undo().paths] == [("kept", "inferred")]
    assert results(guard.undo(inferred=True)) == {"db": "restored"}


def test_an_open_sqlite_file_is_kept_even_with_all(project, guard):
    bash("sqlite3 a.db 'create table t(x)'")
    chosen = Selection(guard.run("sqlite3 a.db 'drop table t'"))
    with subprocess.Popen(["sqlite3", "a.db"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as client:
        client.stdin.write(b"pragma user_version;\n")
        client.stdout.readline()
        assert results(guard.undo(chosen, all=True)) == {"a.db": "kept"}
    assert results(guard.undo(chosen)) == {"a.db": "restored"}


def test_what_was_named_in_a_live_folder_returns_once_the_server_has_stopped(serve, guard):
    server = serve(Postgres, container=True)
    table = server.ask("select pg_relation_filepath('t');")
    chosen = during(guard, f"rm data/{table}")
    [entry] = guard.undo(chosen, all=True).paths
    assert (entry.path, entry.result, entry.reason.split()[0]) == (str(server.data), "kept", "postgres")
    server.stop()
    assert guard.undo(chosen).exit_status == 0
    server.start()
    assert server.numbers() == [1]


def test_a_folder_that_was_set_up_afresh_comes_back_whole_or_not_at_all(serve, guard):
    server = serve(Postgres)
    server.stop()
    chosen = during(guard, f"{SCRIPT}; rm -r data/*", server.set_up, server.start)
    server.add(7)
    assert results(guard.undo(chosen, all=True)) == {"data": "kept"}
    server.stop()
    afresh = fingerprint(server.data)
    assert results(guard.undo(chosen)) == {"data": "kept"} and fingerprint(server.data) == afresh
    assert results(guard.undo(chosen, all=True)) == {"data": "restored"}
    guard.redo()
    assert fingerprint(server.data) == afresh
    guard.undo(chosen, all=True)
    server.start()
    assert server.numbers() == [1]


def test_a_dump_beside_the_sources_does_not_make_them_the_servers(project, guard):
    bash("printf 'REDIS0011\\0' > dump.rdb")
    guard.run("rm dump.rdb draft.txt")
    bash("printf 'REDIS0011\\0new' > dump.rdb")
    assert results(guard.undo()) == {"dump.rdb": "kept", "draft.txt": "restored"}


def test_a_lock_shows_a_server_that_cannot_be_seen(project, guard, monkeypatch):
    bash("mkdir db; cd db; echo old | tee WiredTiger WiredTiger.lock WiredTiger.turtle collection.wt")
    chosen = Selection(guard.run("echo new > db/collection.wt"))
    monkeypatch.setattr("shellguard.system.folder_users.open_writers", dict)
    hold = (
        f"import fcntl; fcntl.lockf(f := open('db/WiredTiger.lock', 'r+'), {fcntl.LOCK_EX}); print(flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", hold], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        assert results(guard.undo(chosen, all=True)) == {"db": "kept"}
        holder.communicate(b"\n")
    assert results(guard.undo(chosen)) == {"db": "restored"}


@pytest.mark.parametrize(("folder", "result"), [("$PWD", "restored"), ("/var/lib/postgresql/data", "kept")])
def test_a_pid_file_is_stale_only_if_its_pid_can_be_looked_up(project, guard, folder, result):
    bash(
        f'mkdir -p db/global; cd db; echo 15 | tee PG_VERSION global/1; printf "4194305\\n{folder}\\n" > postmaster.pid'
    )
    guard.run("rm db/global/1")
    assert results(guard.undo()) == {"db": result}


def test_a_server_that_came_later_is_not_written_either(project, guard):
    bash("mkdir db; echo old > db/notes")
    guard.run("rm db/notes")
    bash(f"mkdir db/global; echo 15 > db/PG_VERSION; echo {os.getpid()} > db/postmaster.pid")
    assert results(guard.undo(all=True)) == {"notes": "kept"}


def test_the_settings_of_a_stopped_server_are_plain_files(project, guard):
    bash("mkdir -p db/global; cd db; echo 15 | tee PG_VERSION global/pg_control; seq 9 > postgresql.conf")
    guard.run("sed -i 1d db/postgresql.conf")
    bash("echo used > db/global/pg_control; echo mine >> db/postgresql.conf")
    assert results(guard.undo()) == {"postgresql.conf": "merged"}


def test_a_folder_is_moved_back_only_once_its_server_has_stopped(project, guard):
    bash(f"mkdir -p db/global; echo 15 > db/PG_VERSION; echo {os.getpid()} > db/postmaster.pid")
    chosen = Selection(guard.run("mv db moved"))
    moved = fingerprint(project)
    assert guard.undo(chosen, all=True).exit_status == 3 and fingerprint(project) == moved
    bash("rm moved/postmaster.pid")
    assert guard.undo(chosen).exit_status == 0 and sorted(os.listdir("db")) == ["PG_VERSION", "global"]


def test_the_folder_above_a_live_server_is_not_moved_back(project, guard):
    bash("mkdir -p var/db; cd var/db; echo old | tee WiredTiger WiredTiger.lock WiredTiger.turtle")
    chosen = Selection(guard.run("mv var moved"))
    with open("moved/db/WiredTiger.lock", "a") as lock:
        server = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=lock)
    with server:
        assert results(guard.undo(chosen, all=True)) == {"moved": "kept", "var": "kept"}
    assert guard.undo(chosen).exit_status == 0 and os.path.isdir("var/db")


def test_a_database_is_not_moved_from_the_log_that_a_reader_has_open(project, guard):
    bash("sqlite3 a.db 'pragma journal_mode = wal; create table t(x)'")
    chosen = Selection(guard.run("mv a.db b.db"))
    with subprocess.Popen(["sqlite3", "b.db"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as client:
        client.stdin.write(b"select count(*) from t;\n")
        client.stdout.readline()
        assert [guard.undo(chosen, all=is_all).exit_status for is_all in (False, True)] == [3, 3]
        client.stdin.write(b"insert into t values (7);\n")
    assert guard.undo(chosen).exit_status == 0
    assert bash("sqlite3 a.db 'select x from t'").split() == ["7"]
