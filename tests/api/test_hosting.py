"""What the API does to the process that hosts it, and how it copes when the resident process fails."""

import os
import re
import signal
import sqlite3
from pathlib import Path

import pytest

import shellguard
from shellguard import Guard, ResidentError, ShellguardError, api
from shellguard.resident import operations
from shellguard.runner import client
from shellguard.system.processes import identify
from shellguard.wire.transport import UNANSWERED
from tests.support import resident_pid, wait_until

EVERYTHING = """
import sys
from shellguard import Guard
guard = Guard(session="s").start_turn()
events = guard.events()
first = guard.run("rm draft.txt").checkpoint
guard.run([sys.executable, "-c", "import time; time.sleep(0.3)"])
guard.edit("settings.conf", [("slow", "fast")], verify="true")
with guard.protect():
    guard.write("new", "text")
guard.explain("rm x"), guard.log(), guard.diff(first), guard.undo(), guard.redo(), guard.rollback(first)
assert guard.inbox() and events.poll()
print(sorted({"bashlex", "dulwich", "typer", "shellguard.guard"} & set(sys.modules)))
"""
IS_LOCKED = """
import sqlite3
try:
    sqlite3.connect("app.db", timeout=0).execute("BEGIN IMMEDIATE")
except sqlite3.OperationalError as error:
    print(error)
"""


def test_importing_the_package_loads_nothing(python):
    script = "import sys; known = set(sys.modules); import shellguard; print(set(sys.modules) - known)"
    assert python(script) == "{'shellguard'}\n"


def test_the_public_names_are_those_of_the_api_and_of_its_manual():
    assert api.__all__ == shellguard.__all__
    manual = (Path(__file__).parents[2] / "docs/api.md").read_text()
    for name in shellguard.__all__:
        assert getattr(shellguard, name) is getattr(api, name) and f"`{name}`" in manual
    assert all(f"`{name}(" in manual for name, value in vars(Guard).items() if callable(value) and name[0] != "_")


def test_the_example_in_the_manual_prints_what_it_says(python, project):
    manual = (Path(__file__).parents[2] / "docs/api.md").read_text()
    example, printed = re.search(r"```python\n(.*?)```.*?```text\n(.*?)```", manual, re.DOTALL).groups()
    assert python(example) == printed


def test_from_a_cold_start_the_host_never_loads_the_heavy_parts(served, python):
    assert python(EVERYTHING) == "[]\n"


def test_the_hosts_own_sqlite_lock_survives_a_snapshot(served, python):
    database = sqlite3.connect("app.db", isolation_level=None)
    database.executescript("CREATE TABLE t (x); BEGIN IMMEDIATE")
    served.run("$(echo touch) new")
    assert python(IS_LOCKED) == "database is locked\n"
    database.close()


def test_without_fallback_nothing_runs_unless_the_resident_serves(project, no_resident):
    with pytest.raises(ResidentError):
        Guard(fallback=False).run("rm draft.txt")
    assert (project / "draft.txt").exists()


def test_a_resident_that_died_is_replaced_in_the_middle_of_work(served, project):
    with Guard(fallback=False).protect(paths="draft.txt") as work:
        os.remove("draft.txt")
        os.kill(pid := resident_pid(), signal.SIGKILL)
        wait_until(lambda: not identify(pid))
    assert served.undo(work.checkpoint).complete and resident_pid() not in (None, pid)


def test_a_restore_whose_answer_is_lost_is_not_done_twice(served, project, monkeypatch):
    served.run("rm HISTORY")
    served.run("rm draft.txt")
    ask = client.ask_resident
    monkeypatch.setattr(client, "ask_resident", lambda *arguments: ask(*arguments) and UNANSWERED)
    with pytest.raises(ResidentError, match="may or may not"):
        served.undo()
    monkeypatch.setattr(client, "ask_resident", ask)
    assert (project / "draft.txt").exists() and not (project / "HISTORY").exists()
    assert [checkpoint.kind for checkpoint in served.log()] == ["undo", "command", "command"]


def test_a_bug_in_an_operation_is_an_answer_and_not_a_reason_to_try_again(project, monkeypatch, no_resident):
    monkeypatch.setitem(operations._OPERATIONS, "undo", lambda *_, **__: 1 / 0)
    with pytest.raises(ShellguardError, match="hit a bug"):
        Guard().undo()
