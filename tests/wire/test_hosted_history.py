"""`log` and a small `undo`, as the resident process runs them for the native client."""

import os
import signal
import socket
import subprocess
from pathlib import Path

from tests.support import bash, guarded, log, resident_pid
from tests.terminal import Terminal
from tests.wire.test_native_client import call, checked, launchers, no_python, pytestmark  # noqa: F401

# ruff: noqa: F811


def in_python(*words):
    return call("shellguard", *words, env={**os.environ, "SHELLGUARD_NATIVE": "false"})


def test_they_need_no_python_and_say_the_same(launchers):
    guarded("rm draft.txt")
    guarded("echo new > made.txt")
    questions = (["log"], ["log", "-n", "1"], ["log", "draft.txt"], ["log", "--since", "never"])
    expected = [in_python(*words) for words in questions]
    (launchers / "shellguard-python").unlink()
    assert [call("shellguard", *words) for words in questions] == expected
    status, out, _ = call("shellguard", "undo", "draft.txt")
    assert status == 0 and b"restored" in out and Path("draft.txt").exists() and Path("made.txt").exists()
    Path("made.txt").write_text("mine")
    with Terminal(["shellguard", "undo"]) as terminal:
        terminal.expect("--all")
    assert Path("made.txt").read_text() == "mine"


def test_an_agent_takes_back_only_its_own(no_python):
    own = {**os.environ, "SHELLGUARD_AGENT": "bot", "SHELLGUARD_SESSION": "s"}
    call("shellguard", "run", "-c", "rm draft.txt", env=own)
    call("shellguard", "run", "-c", "echo new > made.txt")
    assert call("shellguard", "undo", env=own)[0] == 0
    assert Path("draft.txt").exists() and Path("made.txt").exists()


def test_a_large_undo_and_another_time_zone_are_left_to_python(no_python):
    bash("mkdir many; touch many/{1..200}")
    call("shellguard", "run", "-c", "rm -r many")
    assert b"shellguard-python" in call("shellguard", "undo")[2] and not Path("many").exists()
    assert b"shellguard-python" in call("shellguard", "log", env={**os.environ, "TZ": "Asia/Tokyo"})[2]


def test_a_wedged_resident_process_neither_stops_an_undo_nor_repeats_it(launchers):
    guarded("rm draft.txt")
    guarded("echo new > made.txt")
    os.kill(pid := resident_pid(), signal.SIGSTOP)
    try:
        assert call("shellguard", "undo")[0] == 0
    finally:
        os.kill(pid, signal.SIGCONT)
    assert [entry["kind"] for entry in log()] == ["undo", "command", "command"]


def test_an_undo_that_may_have_begun_is_not_repeated(launchers, monkeypatch):
    guarded("rm draft.txt")
    call("shellguard", "daemon", "stop")
    with monkeypatch.context() as patch, socket.socket(socket.AF_UNIX) as listener:
        patch.chdir(Path(os.environ["SHELLGUARD_HOME"], "run"))
        listener.bind("socket")
        listener.listen()
        patch.undo()
        client = subprocess.Popen(["shellguard", "undo"], stdin=subprocess.DEVNULL, stderr=subprocess.PIPE)
        with listener.accept()[0] as connection:
            connection.sendall(b"progress=\0claim=1\0\0")
            received = b""
            while b"input=" not in received and (piece := connection.recv(1 << 16)):
                received += piece
        os.unlink(Path(os.environ["SHELLGUARD_HOME"], "run/socket"))
    assert b"stopped answering during the undo" in client.communicate()[1]
    assert client.returncode and not Path("draft.txt").exists()
