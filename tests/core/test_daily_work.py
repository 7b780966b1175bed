"""A project in which a server, agents and a person all work."""

import os
import subprocess
import sys

import pytest

from shellguard.capture.watch import WATCHERS
from shellguard.guard import begin, finish
from tests.support import bash, beginning, ending, log, shellguard
from tests.terminal import Terminal

SERVER = """
import sqlite3, sys
db = sqlite3.connect("shop.db", isolation_level=None)
db.executescript("pragma journal_mode=wal; create table hits(n)")
print(flush=True)
for _ in sys.stdin:
    db.execute("insert into hits values (1)")
    print(flush=True)
"""
MIGRATION = f"""{sys.executable} -c 'import sqlite3; sqlite3.connect("shop.db").executescript("delete from hits")'"""
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs inotify and /proc")


@pytest.fixture
def serve(project):
    """Makes a running server write to its database."""
    with subprocess.Popen([sys.executable, "-c", SERVER], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:

        def hit():
            os.write(server.stdin.fileno(), b"\n")
            server.stdout.readline()

        server.stdout.readline()
        hit.pid = server.pid
        yield hit


def notes_after(guard, line):
    begun = guard.begin(line, terminal=True)
    bash(line)
    return tuple(remark.text for remark in finish(ending(begun.token)).remarks if remark.level == "note")


@linux_only
def test_a_servers_database_is_not_every_commands_change(serve, guard, monkeypatch):
    monkeypatch.setattr(WATCHERS, "enabled", True)
    guard.run("perl -e 1")
    begun = guard.begin("perl -e 1")
    serve()
    assert guard.finish(begun) is None
    assert guard.run(MIGRATION)
    assert "shop.db-wal" in [os.path.basename(change["path"]) for change in log()[0]["changes"]]


@linux_only
def test_a_caller_that_keeps_its_database_open_is_no_server(serve, guard, monkeypatch):
    monkeypatch.setattr(WATCHERS, "enabled", True)
    guard.run("perl -e 1")
    begun = begin(beginning("perl -e 1", pid=serve.pid))
    serve()
    assert guard.finish(begun)


def test_an_undo_that_an_open_file_stops_says_so(serve, guard):
    serve()
    guard.run("echo x >> shop.db")
    lines = shellguard("undo", status=3).stdout.splitlines()
    assert lines[0].startswith("Could not undo 1: ")
    assert lines[-1].endswith(", stop that program, then: shellguard undo 1")


@linux_only
def test_a_server_that_still_writes_to_a_deleted_file_is_named(serve, guard):
    guard.run("rm shop.db*")
    assert "  restored  shop.db: restart python" in shellguard("undo", status=None).stdout


def test_a_long_report_is_folded_by_folder(project, guard):
    bash("mkdir -p a/deep; touch a/deep/{1..50}")
    guard.run("rm -r a draft.txt")
    assert "a/deep/50" in shellguard("undo", "--dry-run").stdout
    assert shellguard("undo").stdout.splitlines()[1:3] == ["  restored  50 paths in a/deep/", "  restored  draft.txt"]


def test_ones_own_last_command_needs_no_preview(project, guard):
    guard.run("rm HISTORY", agent="a", session="one")
    guard.run("rm .secret", agent="b", session="two")
    guard.run("rm draft.txt")
    with Terminal(["shellguard", "undo"]) as terminal:
        assert "Go ahead" not in terminal.expect("To take this back")


def test_bare_undo_asks_before_it_takes_an_agents_command_for_ones_own(project, guard):
    guard.run("rm draft.txt")
    guard.run("touch made{1..50}", agent="a", session="one")
    with Terminal(["shellguard", "undo"]) as terminal:
        assert "and 30 more paths" in terminal.expect("Go ahead?")
        terminal.send("n\n")
        terminal.rest()
    assert os.path.exists("made1")


@pytest.mark.parametrize(
    ("line", "what"),
    [
        ("echo x > draft.txt", "draft.txt"),
        ("rm draft.txt HISTORY; git branch -D side", "2 files and git state"),
        ("chmod 604 draft.txt HISTORY", "the attributes of 2 files"),
    ],
)
def test_the_note_says_what_was_saved(project, guard, line, what):
    assert notes_after(guard, line) == (f"saved {what}; to take it back: shellguard undo 1",)


def test_the_loss_of_installed_packages_is_told_at_once(project, guard):
    bash("mkdir -p node_modules/left-pad; touch node_modules/left-pad/index.js")
    assert notes_after(guard, "perl -MFile::Path -e 'rmtree q(node_modules)'") == (
        "node_modules is gone and was not saved, because it can be rebuilt: npm ci",
    )


def test_show_spells_out_what_a_snapshot_cannot_see(project, guard):
    checkpoint = guard.run("perl -e 'unlink q(draft.txt)'")
    assert "[" not in shellguard("log").stdout
    assert f"not seen: what it may have changed outside {project} " in shellguard("show", checkpoint).stdout


def test_status_lists_neither_caches_nor_a_git_folder(project, guard):
    bash("mkdir -p __pycache__ node_modules")
    guard.run("git branch -D side")
    guard.run("perl -e 'unlink q(draft.txt)'")
    shown = shellguard("status").stdout
    assert "node_modules" in shown and "__pycache__" not in shown and "/.git" not in shown


def test_a_test_run_does_not_claim_a_git_command_that_is_just_ending(project, guard):
    tests = guard.begin("perl -e 1", agent="a", session="one")
    branch = guard.begin("git branch -D side")
    bash("git branch -D side")
    assert guard.finish(tests) is None
    assert guard.finish(branch)


def test_an_agents_notice_is_not_crowded_by_packages_or_commands(project, guard):
    bash("mkdir node_modules; touch node_modules/{1..50}")
    guard.run("rm -r node_modules", session="s")
    for number in range(11):
        guard.run(f"touch z{number}", session="s")
    for _ in range(12):
        guard.undo()
    notice = shellguard("inbox", "--session", "s").stdout
    assert f"- {project}/node_modules/\n" in notice and "more file" not in notice
    assert notice.count("Taken back") == 10 and "After 2 other commands:" in notice


@pytest.mark.parametrize("command", ["show", "diff"])
def test_the_newest_checkpoint_needs_no_id(project, guard, command):
    assert "no checkpoints here" in shellguard(command, status=1).stderr
    guard.run("rm HISTORY")
    assert shellguard(command).stdout == shellguard(command, 1).stdout
    guard.run("rm draft.txt")
    assert shellguard(command).stdout == shellguard(command, 2).stdout
