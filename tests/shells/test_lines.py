"""What holds in all three shells."""

import fcntl
import os
import shutil
from pathlib import Path

import psutil
import pytest

from shellguard.capture.shims import shipped
from shellguard.system.paths import NATIVE_CLIENT
from tests.shells.terminal import LOAD
from tests.support import log, shellguard, wait_until


def commands():
    return [entry["command"] for entry in reversed(log("--everywhere")) if entry["kind"] == "command"]


def status(terminal):
    return terminal.value("$status" if terminal.shell == "fish" else "$?")


def test_each_line_is_a_checkpoint_and_undo_is_not(start, shell, work):
    terminal = start(shell, after=LOAD[shell])
    assert "shellguard" not in terminal.greeting + terminal.type("cat a")
    assert "shellguard undo 1" in terminal.type("echo oops > a")
    terminal.type("cd ..")
    terminal.type(LOAD[shell])
    terminal.type("rm outside; false")
    assert status(terminal) == "1"
    assert [(entry["exit"], entry["coverage"]) for entry in log("--everywhere")] == [(1, "complete"), (0, "complete")]
    terminal.type("shellguard undo && cd work && shellguard undo")
    assert ((work / "a").read_text(), (work.parent / "outside").read_text()) == ("a", "outside")
    assert commands() == ["echo oops > a", "rm outside; false"]
    assert terminal.exported("SHELLGUARD_CHECKPOINT") == ""


def test_aliases_variables_and_functions_are_the_shells_own(start, shell, home):
    definitions = {
        "fish": "alias zap 'rm -f'; alias drop zap; set name ../outside; function cat; command rm b; end",
    }.get(shell, "alias zap='rm -f' drop=zap; name=../outside; cat() { command rm b; }")
    terminal = start(shell, definitions)
    terminal.type("true && drop $name")
    terminal.type("cat a")
    assert [entry["coverage"] for entry in log()] == ["workspace", "complete"]
    shellguard("rollback", 1)
    assert (home / "outside").exists() and (home / "work/b").exists()


def test_a_command_of_several_lines_is_one_checkpoint(start, shell, home):
    terminal = start(shell)
    loop = "for f in a ../outside\r{} rm $f\r{}".format(*(("", "end") if shell == "fish" else ("do", "done")))
    terminal.type(loop)
    assert not (home / "outside").exists() and len(commands()) == 1
    shellguard("undo")
    assert (home / "outside").exists() and (home / "work/a").exists()


def test_an_opaque_line_has_the_shims_and_keeps_its_own_path(start, shell, home, work):
    (work / "script").write_text("rm ../outside")
    (work / "activate").write_text(
        "set -g old $PATH; set PATH /new $PATH" if shell == "fish" else "old=$PATH PATH=/new:$PATH"
    )
    terminal = start(shell)
    path = terminal.exported("PATH")
    terminal.type("sh script")
    terminal.type("source ./activate")
    assert terminal.exported("PATH") == "/new:" + path
    terminal.type("set PATH $old" if shell == "fish" else "PATH=$old")
    assert terminal.exported("PATH") == path
    assert commands() == ["sh script"]
    shellguard("undo")
    assert (home / "outside").exists()


def test_a_refusal_stops_the_whole_line(start, shell, work):
    terminal = start(shell, "" if shell == "fish" else "trap 'echo caught' INT")
    terminal.send("echo oops > a; rm -r $SHELLGUARD_HOME; rm b\r")
    terminal.expect("refused")
    if shell == "fish":
        terminal.expect("hint")
        terminal.send("\x15")
    else:
        terminal.prompt()
        assert "echo caught" in terminal.type("trap")
    assert (work / "a").read_text() == "a" and (work / "b").exists()
    terminal.type("rm b")
    assert commands() == ["rm b"]


def test_an_effect_can_be_asked_about(start, shell, work, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_ON_EFFECT", "ask")
    terminal = start(shell)
    for name, agrees in (("a", False), ("b", True)):
        terminal.send(f"rm {name}; test -e nothing && git push\r")
        terminal.expect("Enter again" if shell == "fish" else r"\[y/N\]")
        terminal.type(("" if agrees else "\x15") if shell == "fish" else "y" if agrees else "n")
    assert os.listdir(work) == ["a"] and len(commands()) == 1


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_an_interrupt_before_the_line_drops_it(start, shell, work, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_ON_EFFECT", "ask")
    terminal = start(shell)
    terminal.send("rm a; test -e nothing && git push\r")
    terminal.expect(r"\[y/N\]")
    terminal.send("\x03")
    terminal.prompt()
    assert "shellguard undo" in terminal.type("rm b")
    assert os.listdir(work) == ["a"]


def test_a_background_job_stays_covered(start, shell, work, home):
    terminal = start(shell)
    os.mkfifo(home / "gate")
    terminal.type("cat ../gate > a &")
    (home / "gate").write_text("late")
    terminal.type("wait")
    assert (work / "a").read_text() == "late"
    shellguard("undo")
    assert (work / "a").read_text() == "a"


def test_a_suspended_job_stays_covered(start, shell, work):
    terminal = start(shell)
    terminal.send("cat > a\r")
    wait_until(lambda: not (work / "a").read_text())
    terminal.send("first\r")
    wait_until((work / "a").read_text)
    terminal.send("\x1a")
    terminal.prompt()
    terminal.send("fg\r")
    terminal.expect("cat > a")
    terminal.send("second\r\x04")
    terminal.prompt()
    assert "second" in (work / "a").read_text()
    shellguard("undo")
    assert (work / "a").read_text() == "a"


@pytest.mark.parametrize("ending", ["exit 3", "exec"])
def test_a_line_that_ends_the_shell_is_closed(start, shell, work, ending):
    terminal = start(shell)
    if ending == "exec":
        terminal.type("true")
        terminal.type(f"echo oops > a; exec {shell}")
        assert (terminal.exported("PATH"), terminal.exported("SHELLGUARD_CHECKPOINT")) == (os.environ["PATH"], "")
    else:
        terminal.send(f"echo oops > a; {ending}\r")
        assert terminal.process.wait(60) == 3
    assert [entry["state"] for entry in log()] == ["done"]
    shellguard("undo")
    assert (work / "a").read_text() == "a"


def test_a_nested_shell_has_checkpoints_of_its_own(start, shell):
    terminal = start(shell)
    for line in (shell, "rm a", "rm b", "exit"):
        terminal.type(line)
    assert commands() == ["rm a", "rm b"]


def test_a_standing_warning_is_given_once(start, shell):
    terminal = start(shell)
    terminal.type("cd")
    assert "never snapshotted" in terminal.type("sh -c : script; ./missing")
    assert "never snapshotted" not in terminal.type("./missing")


def test_the_shell_goes_on_silently_once_shellguard_is_gone(start, shell, work, tmp_path):
    copy = Path(shutil.copy(shipped("shells/start.py"), tmp_path))
    swap = {"bash": "__shellguard_program[2]=", "zsh": "__shellguard_program[3]="}.get(
        shell, "set __shellguard_program[3] "
    )
    terminal = start(shell, after=swap + str(copy))
    assert "shellguard undo" in terminal.type("rm a")
    copy.unlink()
    assert "shellguard" not in terminal.type("rm b")
    assert not os.listdir(work) and status(terminal) == "0"


@pytest.mark.skipif(not os.path.exists(NATIVE_CLIENT), reason="Python would wait for the store to take it back")
def test_an_interrupted_save_drops_the_line(start, shell, work, tmp_path):
    terminal = start(shell)
    terminal.type("rm b")
    with open(tmp_path / "store/locks/content") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        terminal.send("rm a\r")
        terminal.expect("saving…")
        terminal.send("\x03")
        wait_until(lambda: not psutil.Process(terminal.process.pid).children())
    terminal.send("\x15echo o''k\r")
    terminal.expect(r"ok\n")
    assert (work / "a").exists()
    wait_until(lambda: [entry["command"] for entry in log()] == ["rm b"], 10)
