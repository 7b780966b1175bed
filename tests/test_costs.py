"""What a command costs, in counts that a busy machine cannot change. Times are for `benchmarks/`."""

import json
import os
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from shellguard import guard
from shellguard.capture.watch import WATCHERS
from shellguard.system.backlog import BACKLOG
from shellguard.system.paths import config_file
from shellguard.wire.transport import resident_status
from tests.support import bash, beginning, ending, shellguard, start_resident

pytestmark = pytest.mark.usefixtures("project")
CHECKOUT = Path(__file__).parents[1]
SLOW = {"typing", "re", "json", "enum", "subprocess", "contextlib", "sqlite3", "tomllib", "hashlib"}
LINES = {"read-only": "cat draft.txt", "targeted": "echo x >> draft.txt", "opaque": "perl -e 1"}


def imports_of(*arguments, **options):
    """Beyond what Python itself starts with here."""
    env = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
    bare = subprocess.run([sys.executable, "-c", "pass"], env=env, capture_output=True, text=True)
    ours, theirs = (
        {line.rpartition("|")[2].strip() for line in done.stderr.splitlines() if line.startswith("import time")}
        for done in (shellguard(*arguments, env=env, **options), bare)
    )
    return ours - theirs


def hook_input(event, line):
    call = {"tool_name": "Bash", "tool_use_id": "c", "tool_input": {"command": line}}
    return json.dumps({"session_id": "s", "prompt_id": "t", "cwd": os.getcwd(), "hook_event_name": event, **call})


def served():
    return resident_status(os.environ["SHELLGUARD_HOME"]).served


@pytest.fixture
def configured():
    path = Path(config_file(os.environ))
    path.parent.mkdir()
    path.write_text("max_snapshots = 500\n")


@pytest.mark.parametrize(("kind", "trips", "hook_trips"), [("read-only", 1, 3), ("targeted", 2, 4), ("opaque", 2, 4)])
def test_the_client_of_the_resident_process_stays_thin(configured, monkeypatch, kind, trips, hook_trips):
    monkeypatch.setenv("SHELLGUARD_NATIVE", "false")
    start_resident()
    first = served()
    loaded = [imports_of("run", "-c", LINES[kind])]
    second = served()
    loaded += [imports_of("hook", "claude", input=hook_input(e, LINES[kind])) for e in ("PreToolUse", "PostToolUse")]
    assert (second - first, served() - second) == (trips, hook_trips)
    assert [modules & SLOW for modules in loaded] == [set()] * 3
    assert max(map(len, loaded)) <= 55


@pytest.mark.parametrize("kind", LINES)
def test_a_command_on_its_own_loads_no_heavy_library(configured, monkeypatch, kind):
    monkeypatch.setenv("SHELLGUARD_RESIDENT", "false")
    for _ in range(2):
        shellguard("run", "-c", LINES["opaque"])
    heavy = {"chardet", "typer", "yaml", "dulwich.ignore", "dulwich.repo", "urllib3", "difflib", "asyncio"}
    assert not imports_of("run", "-c", LINES[kind]) & heavy


def test_a_command_that_only_reads_loads_nothing_that_saves(monkeypatch):
    monkeypatch.setenv("SHELLGUARD_RESIDENT", "false")
    assert not imports_of("run", "-c", LINES["read-only"]) & {"shellguard.capture.before", "shellguard.resources.table"}


def calls_for(line, monkeypatch, function, work="echo $RANDOM >> draft.txt"):
    """How often the guard calls a function of `os` around one command, and how often it commits."""
    calls, statements, real = [], [], getattr(os, function)

    def traced_connect(*arguments, connect=sqlite3.connect, **options):
        db = connect(*arguments, **options)
        db.set_trace_callback(statements.append)
        return db

    monkeypatch.setattr(sqlite3, "connect", traced_connect)
    monkeypatch.setattr(os, function, lambda what, **options: calls.append(str(what)) or real(what, **options))
    for _ in range(3):
        calls.clear(), statements.clear()
        begun = guard.begin(beginning(line))
        bash(work)
        if begun.token:
            guard.finish(ending(begun.token))
    monkeypatch.setattr(os, function, real)
    # What other programs on the machine have open is not ours to count.
    return sum(not what.startswith("/proc/") for what in calls), statements.count("COMMIT")


@pytest.mark.parametrize(("kind", "syncs", "commits"), [("read-only", 0, 0), ("targeted", 5, 3), ("opaque", 5, 5)])
def test_a_small_command_syncs_only_a_few_times(monkeypatch, kind, syncs, commits):
    counted = calls_for(LINES[kind], monkeypatch, "fsync")
    assert counted[0] <= syncs and counted[1] <= commits, counted
    assert all(counted) == (kind != "read-only")


@pytest.mark.parametrize("kind", ["targeted", "opaque"])
def test_the_resident_process_syncs_once_before_a_small_command_and_not_after_it(monkeypatch, no_library, kind):
    monkeypatch.setattr(BACKLOG, "is_kept", True)
    steps = []

    def traced_connect(*arguments, connect=sqlite3.connect, **options):
        db = connect(*arguments, **options)
        db.set_trace_callback(steps.append)
        return db

    def syncs(action):
        steps.clear()
        action()
        return steps.count("fsync") + steps.count("BEGIN IMMEDIATE") - steps.count("PRAGMA synchronous = NORMAL")

    monkeypatch.setattr(sqlite3, "connect", traced_connect)
    monkeypatch.setattr(os, "fsync", lambda _: steps.append("fsync"))
    for _ in range(3):
        bash("echo $RANDOM >> draft.txt")
        before = syncs(lambda: guard.begin(beginning(LINES[kind], "token")))
        bash("echo $RANDOM >> draft.txt")
        after = syncs(lambda: guard.finish(ending("token")))
    assert (before, after) == (1, 0)


def test_many_files_are_not_synced_one_by_one(monkeypatch):
    make = "mkdir -p many; for n in {1..300}; do echo $n $RANDOM > many/$n; done"
    bash(make)
    assert calls_for("sed -i s/a/b/ many/*", monkeypatch, "fsync", work=make)[0] <= 6


def test_a_watched_snapshot_looks_only_at_what_changed(monkeypatch):
    monkeypatch.setattr(WATCHERS, "enabled", True)
    few = calls_for(LINES["opaque"], monkeypatch, "lstat")[0]
    bash("mkdir many; touch many/{1..500}")
    assert calls_for(LINES["opaque"], monkeypatch, "lstat")[0] < few + 50


def test_every_benchmark_fails_when_it_misses_a_target():
    script = "from benchmarks.targets import *; judge(lambda: [row('a', '', {}, 1, ''), row('b', '', 0, 1, '')])"
    runs = [subprocess.run([sys.executable, "-c", script.format(n)], cwd=CHECKOUT, capture_output=True) for n in (1, 2)]
    assert [(done.returncode, done.stdout.count(b"\n")) for done in runs] == [(0, 2), (1, 2)]
    sources = {path.name: path.read_text() for path in (CHECKOUT / "benchmarks").glob("*.py")}
    assert not [name for name, text in sources.items() if "def main" in text and "judge(" not in text]
