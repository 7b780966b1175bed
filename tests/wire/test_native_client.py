"""The native client, built with warnings as errors and under the sanitizers, which end it at any fault."""

import fcntl
import json
import os
import runpy
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from shellguard.capture.shims import ensure_shims
from shellguard.system.paths import NATIVE, NATIVE_CLIENT
from shellguard.system.processes import identify
from shellguard.wire.transport import resident_status
from tests.agents.senders import Sender
from tests.support import bash, log, resident_pid, shellguard, start_resident, wait_until
from tests.terminal import Terminal

BUILD = runpy.run_path(str(Path(__file__).parents[2] / "shims/native/build.py"))
CHECKED = "-Werror", "-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"
HELD = "rm draft.txt; read x"

pytestmark = pytest.mark.skipif(not os.path.exists(NATIVE_CLIENT), reason="the native client is not built")


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    client = tmp_path_factory.mktemp("checked") / "shellguard-client"
    assert BUILD["compile_client"](["cc"], client, Path(NATIVE, "stamp").read_text(), *CHECKED) is None
    return client


@pytest.fixture
def launchers(checked, project, tmp_path, monkeypatch):
    """First on PATH, in a folder with a space, and with a resident process to talk to."""
    (folder := tmp_path / "my bin").mkdir()
    BUILD["install_launchers"](folder, checked)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    start_resident()
    return folder


@pytest.fixture
def no_python(launchers):
    (launchers / "shellguard-python").unlink()


def call(*argv, **options):
    done = subprocess.run(argv, capture_output=True, timeout=60, **{"input": b"", **options})
    return done.returncode, done.stdout, done.stderr


def start(*argv):
    return subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def served():
    return resident_status(os.environ["SHELLGUARD_HOME"]).served


def payload(event, line, **more):
    return json.dumps({**Sender().payload(event, ("Bash", {"command": line}, "call")), **more}).encode()


def kill_resident():
    os.kill(pid := resident_pid(), signal.SIGKILL)
    wait_until(lambda: not identify(pid))


@contextmanager
def store_held():
    """Inside, a save waits. The function that it gives returns once one does."""
    shellguard("run", "--", "touch", "first")
    with open(os.environ["SHELLGUARD_HOME"] + "/locks/content") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        resident = psutil.Process(resident_pid())
        yield lambda: wait_until(lambda: lock.name in [file.path for file in resident.open_files()])


def test_each_entrance_does_without_python(no_python, home):
    first = served()
    assert call("shellguard", "run", "--", "cat", "draft.txt") == (0, b"draft\n", b"")
    assert call("shellguard", "run", "-c", "rm draft.txt; exit 3") == (3, b"", b"")
    assert call("shellguard-bash", "-ec", 'rm "$0"', "HISTORY") == (0, b"", b"")
    assert call("shellguard", "hook", "claude", input=payload("PreToolUse", "rm .secret")) == (0, b"", b"")
    os.remove(".secret")
    assert call("shellguard", "hook", "claude", input=payload("PostToolUse", "rm .secret")) == (0, b"", b"")
    assert call(ensure_shims(os.environ) + "/rm", "settings.conf") == (0, b"", b"")
    assert served() - first == 9 and len(log()) == 4
    assert b"shellguard-python: No such file" in call("shellguard", "status")[2]


def test_the_preload_library_follows_it_through_a_shim(project, home):
    (home / "essay").write_text("the only copy")
    Path("tidy.sh").write_text("git branch -D side; rm ~/essay; shellguard run -- rm HISTORY")
    start_resident()
    assert shellguard("run", "--", "sh", "tidy.sh").stderr == ""
    assert [entry["coverage"] for entry in log("--everywhere")] == ["traced"]


def test_the_command_has_the_callers_signals_and_all_of_its_words(no_python):
    def set_up():
        for number in (signal.SIGPIPE, signal.SIGCHLD, signal.SIGINT):
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

    env = {**os.environb, b"odd.name": b"\xff=\n", **{b"LONG%d" % n: b"x" * 100_000 for n in range(5)}}
    for tail in ("", "w out.txt"):
        probe = ["sed", "-n", "-e", "/^Sig[BI]/p", "-e", tail, "/proc/self/status"]
        assert call("shellguard", "run", "--", *probe, preexec_fn=set_up) == call(*probe, preexec_fn=set_up)
    for words in (["printf", "%s,", "", b"\xfe", *map(str, range(3000))], ["printenv", "odd.name", "LONG4"]):
        assert call("shellguard", "run", "--", *words, env=env) == call(*words, env=env)


@pytest.mark.parametrize("program", ["./script", "./settings.conf", "./missing", "missing", "ls | wc", "lib", "\x1b"])
def test_a_program_is_found_or_missed_as_python_would(launchers, monkeypatch, program):
    bash("echo 'echo $0 $1' > script; chmod +x script")
    monkeypatch.setenv("PATH", os.environ["PATH"] + ":")
    native = call("shellguard", "run", "--", program, "word")
    monkeypatch.setenv("SHELLGUARD_NATIVE", "false")
    assert native == call("shellguard", "run", "--", program, "word")


def test_what_is_unusual_goes_to_python_with_the_same_input(launchers):
    line = "cat > copy; echo ${SHELLGUARD_HANDED-none}"
    assert call("shellguard", "run", "--verify", "true", "-c", line, input=b"text") == (0, b"none\n", b"")
    assert call("shellguard-bash", input=line.partition("; ")[2].encode()) == (0, b"none\n", b"")
    assert Path("copy").read_text() == "text"
    assert b"Usage: shellguard hook" in call("shellguard", "hook", "--help")[1]
    large = payload("PreToolUse", "rm draft.txt", padding="x" * 6_000_000)
    assert call("shellguard", "hook", "claude", input=large) == (0, b"", b"")
    assert log()[0]["command"] == "rm draft.txt"


def test_a_question_is_asked_once_by_python(launchers, fake_dropdb):
    with Terminal(["shellguard", "run", "-c", "dropdb shop; rm draft.txt"], SHELLGUARD_ON_EFFECT="ask") as terminal:
        assert terminal.expect("[y/N] ").count("cannot be undone") == 1
        terminal.send("y\n")
        assert "shellguard undo 1" in terminal.rest()


def test_the_client_of_another_build_leaves_the_resident_process_to_python(launchers, checked):
    stamp, pid = Path(NATIVE, "stamp").read_bytes(), resident_pid()
    (launchers / "shellguard").write_bytes(checked.read_bytes().replace(stamp, stamp[::-1]))
    first = served()
    assert call("shellguard", "run", "--", "rm", "draft.txt") == (0, b"", b"")
    assert (resident_pid(), served() - first) == (pid, 2)
    (launchers / "shellguard-python").unlink()
    assert call("shellguard", "run", "--", "true")[0] == 1


def test_python_records_a_command_that_outlives_the_resident_process(no_python):
    command = start("shellguard", "run", "-c", HELD + "; exit 7")
    wait_until(lambda: not os.path.exists("draft.txt"))
    kill_resident()
    assert (command.communicate(b"\n"), command.returncode) == ((b"", b""), 7)
    assert [(entry["state"], entry["exit"]) for entry in log()] == [("done", 7)]


def test_a_hook_whose_resident_process_dies_is_done_again(launchers):
    call("shellguard", "hook", "claude", input=payload("PreToolUse", "rm draft.txt"))
    os.remove("draft.txt")
    with store_held() as until_waiting:
        hook = start("shellguard", "hook", "claude")
        with hook.stdin:
            hook.stdin.write(payload("PostToolUse", "rm draft.txt"))
        until_waiting()
        kill_resident()
    assert hook.wait(60) == 0
    assert [entry["state"] for entry in log()] == ["done", "done"]


def test_a_hook_is_answered_though_the_resident_process_is_wedged(launchers):
    os.kill(pid := resident_pid(), signal.SIGSTOP)
    try:
        reply = call("shellguard", "hook", "claude", "--timeout=1", input=payload("PreToolUse", "rm draft.txt"))[1]
    finally:
        os.kill(pid, signal.SIGCONT)
    # It did not wait for the three seconds after which the socket is removed.
    assert b'"deny"' in reply and resident_pid() == pid


def test_an_interrupted_save_shows_progress_and_leaves_nothing_open(no_python, fake_dropdb):
    argv = ["env", "--default-signal", "shellguard", "run", "-c", "rm draft.txt; dropdb shop"]
    with store_held(), Terminal(argv) as terminal:
        terminal.expect("shellguard: saving…")
        terminal.send("\x03")
        assert terminal.rest().endswith("\r\x1b[K") and terminal.process.wait(60) == -signal.SIGINT
    pid = resident_pid()
    shellguard("daemon", "stop")
    wait_until(lambda: not identify(pid))
    assert os.path.exists("draft.txt") and len(log()) == 1


@pytest.mark.parametrize("is_stopped", [False, True])
def test_an_opaque_command_is_sampled_even_after_the_resident_process_has_gone(no_python, tmp_path, is_stopped):
    Path("job.py").write_text(
        "import socket; print(flush=True); input(); s = socket.socket(socket.AF_UNIX); s.connect('redis.sock'); input()"
    )
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("redis.sock")
        server.listen()
        command = start("env", "SHELLGUARD_PRELOAD=false", "shellguard", "run", "--", sys.executable, "job.py")
        command.stdout.readline()
        if is_stopped:
            pid = resident_pid()
            shellguard("daemon", "stop")
            wait_until(lambda: not identify(pid))
        os.write(command.stdin.fileno(), b"\n")
        with server.accept()[0]:
            wait_until(lambda: list(tmp_path.glob("store/tmp/sampled-*")), 15)
        assert b"connected to Redis" in command.communicate(b"\n")[1]
    assert not list(tmp_path.glob("store/tmp/sampled-*"))


@pytest.mark.parametrize("compiler", ["cc", "musl-gcc"])
def test_it_compiles_without_a_warning(tmp_path, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    assert BUILD["compile_client"]([compiler], tmp_path / "shellguard-client", "stamp", "-Werror") is None


def test_without_it_the_python_launchers_are_installed(project, tmp_path):
    BUILD["install_launchers"](tmp_path, tmp_path / "never-built")
    assert call(tmp_path / "shellguard-bash", "-c", "rm draft.txt") == (0, b"", b"")
    assert call(tmp_path / "shellguard", "undo")[0] == 0 and os.path.exists("draft.txt")
