"""The command runs as it would have."""

import os
import signal
import subprocess

import pytest

from shellguard.system.processes import identify
from tests.support import PROGRAM, bash, guarded, log, resident_pid, shellguard, start_resident, wait_until
from tests.terminal import Terminal

PROBE = "grep -E '^(Sig[BI]|Umask)' /proc/self/status; ls /proc/self/fd; env | grep -Ev '^(SHELLGUARD_|_=)' | sort; cat"


def start(line, **options):
    process = subprocess.Popen([PROGRAM, "run", "-c", line], stdin=subprocess.DEVNULL, **options)
    wait_until(lambda: not os.path.exists("draft.txt"))
    return process


@pytest.mark.parametrize("line", [PROBE, PROBE + "; rm -f draft.txt"])
def test_the_command_sees_what_it_would_have(project, either_way, line):
    caller = 'unset LANG LC_ALL LC_CTYPE; umask 027; trap "" USR1; f() { :; }; export -f f; echo in | "$@" 7</dev/null'
    outputs = [
        subprocess.check_output(["bash", "-c", caller, "caller", *way, "-c", line], stderr=subprocess.STDOUT)
        for way in (["bash"], [PROGRAM, "run"])
    ]
    assert outputs[0] == outputs[1]


def test_exit_statuses(project, either_way):
    guarded("rm draft.txt; exit 9", status=9)
    guarded("rm HISTORY; kill -USR2 $$", status=-signal.SIGUSR2)
    assert [entry["exit"] for entry in log()] == [128 + signal.SIGUSR2, 9]
    shellguard("run", "--", "./settings.conf", status=126)
    assert "-c 'ls | wc'" in shellguard("run", "--", "ls | wc", status=127).stderr
    shellguard("run", status=2)


def test_it_runs_with_closed_streams(project, either_way):
    bash(f"{PROGRAM} run -- rm draft.txt <&- >&- 2>&-")
    shellguard("undo")
    assert os.path.exists("draft.txt")


def test_a_signal_reaches_the_command(project, either_way):
    process = start("trap 'exit 5' TERM; rm draft.txt; while :; do sleep 0.05; done")
    process.send_signal(signal.SIGTERM)
    assert process.wait(60) == 5


def test_killing_the_guard_kills_the_command_and_can_be_undone(project, either_way):
    process = start("echo $$ > ../pid; rm draft.txt; exec sleep 600")
    process.kill()
    process.wait()
    wait_until(lambda: not identify(int(bash("cat ../pid"))))
    assert log()[0]["state"] == "interrupted"
    shellguard("undo", status=None)
    assert os.path.exists("draft.txt")


def test_a_late_after_state_does_not_claim_edits(project):
    process = start("echo x > HISTORY; rm draft.txt; exec sleep 600")
    process.kill()
    process.wait()
    bash("echo mine > HISTORY")
    assert "--all" in shellguard("undo", status=3).stdout
    assert bash("cat HISTORY draft.txt") == "mine\ndraft\n"


def test_a_background_child_is_not_waited_for_but_is_recorded(project, either_way):
    os.mkfifo("../go")
    guarded("echo x > HISTORY; (read < ../go; rm -r lib) >/dev/null 2>&1 &")
    bash("echo mine > HISTORY; echo > ../go")
    wait_until(lambda: not os.path.exists("lib"))
    shellguard("undo", status=3)
    assert bash("cat HISTORY lib/inner/helper.txt") == "mine\nhelper\n"


def test_job_control_and_the_one_line_on_a_terminal(project, either_way):
    with Terminal(["bash", "--norc", "-i"]) as terminal:
        terminal.send("shellguard run -c 'rm draft.txt; echo wait''ing; read x; echo got $x'\n")
        assert "secrets included" in terminal.expect("waiting")
        terminal.send("\x1a")
        terminal.expect("Stopped")
        terminal.send("fg\n")
        terminal.expect("got $x")
        terminal.send("typed\n")
        terminal.expect("got typed")
        terminal.expect("saved draft.txt; to take it back: shellguard undo 1")


def test_verify_puts_everything_back(project, either_way):
    guarded("rm draft.txt", "--verify", "touch litter; exit 4", status=4)
    assert os.path.exists("draft.txt") and not os.path.exists("litter")
    assert [(entry["kind"], entry["state"]) for entry in log()] == [("undo", "done"), ("command", "rolled-back")]


def test_secrets_in_a_command_are_not_stored(project, tmp_path):
    guarded("API_TOKEN=sesame123 rm draft.txt")
    assert "sesame123" not in log()[0]["command"]
    assert bash(f"grep -rl sesame123 {tmp_path}/store", check=False) == ""


class TestResident:
    @pytest.fixture(autouse=True)
    def pid(self, project):
        return start_resident()

    def test_it_holds_nothing_of_the_callers(self, pid):
        assert {os.readlink(f"/proc/{pid}/fd/{number}") for number in range(3)} == {"/dev/null"}
        assert (os.readlink(f"/proc/{pid}/cwd"), os.getsid(pid) == os.getsid(0)) == ("/", False)

    def test_the_client_stays_thin(self, monkeypatch):
        monkeypatch.setenv("SHELLGUARD_NATIVE", "false")
        imported = guarded("rm draft.txt", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}).stderr
        assert not {"typing", "typer", "sqlite3", "json"} & set(imported.split())

    def test_settings_come_with_each_request(self):
        guarded("rm draft.txt", env={**os.environ, "SHELLGUARD_ENABLED": "false"})
        assert log() == []

    @pytest.mark.parametrize("native", ["true", "false"])
    def test_a_wedged_one_is_passed_over(self, pid, native, monkeypatch):
        monkeypatch.setenv("SHELLGUARD_NATIVE", native)
        os.kill(pid, signal.SIGSTOP)
        try:
            guarded("rm draft.txt")
        finally:
            os.kill(pid, signal.SIGCONT)
        wait_until(lambda: not identify(pid))
        assert [entry["state"] for entry in log()] == ["done"]

    def test_status_and_stop(self, pid):
        assert f"pid {pid}" in shellguard("daemon", "status").stdout
        shellguard("daemon", "stop")
        assert resident_pid() is None
        shellguard("daemon", "status", status=1)
