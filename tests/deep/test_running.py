"""A traced command runs as it would have, and so do the children that outlive it."""

import errno
import os
import platform
import pty
import select
import signal
import subprocess
import sys

import pytest

from shellguard.system.processes import identify
from tests.deep.support import changed, checkpoints, deep_python, python_argv, start_deep, without_root
from tests.support import PROGRAM, bash, fingerprint, guarded, shellguard, wait_until

PORTRAIT = """
print([(d, os.get_inheritable(int(d))) for d in sorted(os.listdir('/proc/self/fd')) if os.path.exists('/dev/fd/' + d)])
print(os.umask(0), os.getsid(0), os.getpgrp(), sys.stdin.read(), sys.argv)
print([line for line in open('/proc/self/status') if line.startswith(('SigBlk', 'SigIgn'))])
print(sorted(item for item in os.environ.items() if not item[0].startswith(('SHELLGUARD_', '_'))))
"""
NATIVE = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86_64")


def state_of(pid):
    with open(f"/proc/{pid}/stat") as file:
        return file.read().rpartition(")")[2].split()[0]


def test_the_command_sees_what_it_would_have(project):
    def portrait(*prefix):
        line = "trap '' USR1 CHLD; umask 027; exec \"$@\" 7</dev/null 2>&- <<<typed"
        return subprocess.check_output(["bash", "-c", line, "bash", *prefix, *python_argv(PORTRAIT), "a b"], text=True)

    assert portrait(PROGRAM, "run", "--deep", "--") == portrait()


def test_exit_statuses(project):
    deep_python("sys.exit(42)", status=42)
    deep_python("os.kill(os.getpid(), signal.SIGTERM)", status=-signal.SIGTERM)
    assert "not found" in shellguard("run", "--deep", "--", "no-such-program", status=127).stderr


def test_a_signal_for_run_reaches_the_command(documents):
    code = "signal.signal(15, lambda *_: os.remove('documents/report.txt') or sys.exit(7)); print(flush=True); input()"
    with start_deep(*python_argv(code)) as command:
        command.stdout.readline()
        command.terminate()
        assert command.wait(60) == 7
    assert changed() == ["documents/report.txt"]


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_a_killed_run_takes_the_command_along_and_is_recorded(documents, kill):
    code = "os.remove('documents/report.txt'); open('new', 'w'); print(os.getpid(), flush=True); time.sleep(60)"
    with start_deep(*python_argv(code), start_new_session=True) as command:
        pid = int(command.stdout.readline())
        kill(command.pid, signal.SIGKILL)
    wait_until(lambda: not identify(pid) and checkpoints()[0].token is None)
    assert (checkpoints()[0].state, changed()) == ("interrupted", ["documents/report.txt", "new"])


def test_a_killed_supervisor_loses_nothing(home, documents):
    code = """
os.remove('documents/report.txt'); os.remove('project/draft.txt'); print(os.getppid(), flush=True); input()
try: os.remove('documents/letters/first.txt')
except OSError: sys.exit(9)
"""
    before = fingerprint(home)
    with start_deep(*python_argv(code)) as command:
        os.kill(int(command.stdout.readline()), signal.SIGKILL)
        assert "supervisor was killed" in command.stderr.readline()
        command.communicate("\n")
    assert (command.returncode, checkpoints()[0].coverage) == (9, "workspace")
    shellguard("undo")
    assert fingerprint(home) == before


def test_job_control_on_a_terminal(documents, project):
    (project / "ask.py").write_text(
        "import os, time\nprint('one', os.isatty(0)); os.remove(input()); print('two'); time.sleep(60)"
    )
    pid, terminal = pty.fork()
    if pid == 0:
        os.execvp("bash", ["bash", "--norc", "--noediting", "-i"])

    def type_and_expect(keys, wanted):
        os.write(terminal, keys.encode())
        seen = b""
        while wanted.encode() not in seen:
            assert select.select([terminal], [], [], 60)[0], seen
            seen += os.read(terminal, 4096)

    try:
        type_and_expect(f"shellguard run --deep -- {sys.executable} ask.py\n", "one True")
        type_and_expect("\x1a", "Stopped")
        type_and_expect("fg\n", "ask.py")
        type_and_expect("../documents/report.txt\n", "two")
        type_and_expect("\x03", "shellguard undo")
        type_and_expect("echo status $?\n", "status 130")
    finally:
        os.close(terminal)
        os.waitpid(pid, 0)
    assert changed() == ["documents/report.txt"]


def test_stopping_and_waking_the_whole_group(project):
    with start_deep(*python_argv("print(os.getpid(), flush=True); input()"), process_group=0) as command:
        pid = int(command.stdout.readline())
        for stop in (signal.SIGTSTP, signal.SIGSTOP):
            os.killpg(command.pid, stop)
            wait_until(lambda: state_of(pid) == state_of(command.pid) == "T")
            os.killpg(command.pid, signal.SIGCONT)
        command.communicate("\n", timeout=60)
    assert command.returncode == 0


BACKGROUND = """
open('foreground', 'w').write('command')
log = open('log', 'w')
if os.fork():
    print(os.getppid()); sys.exit()
os.setsid(); os.closerange(0, 3); os.environ.clear()
open('gate').read()
os.remove('documents/report.txt'); open('late', 'w'); log.write('line'); log.close()
"""


def test_a_background_child_works_on_and_is_recorded(home, documents, either_way):
    os.mkfifo(home / "gate")
    supervisor = int(deep_python(BACKGROUND).stdout)
    try:
        held = {os.readlink(entry) for entry in os.scandir(f"/proc/{supervisor}/fd")}
        assert not any(name.startswith(("pipe:", str(home))) for name in held)
        assert os.readlink(f"/proc/{supervisor}/cwd") == "/"
        assert changed() == ["foreground", "log"]
        (home / "foreground").write_text("the user's edit")
    finally:
        (home / "gate").write_text("")
    wait_until(lambda: not identify(supervisor))
    assert changed() == ["documents/report.txt", "foreground", "late", "log"]
    assert (checkpoints()[0].state, checkpoints()[0].coverage, checkpoints()[0].token) == ("done", "traced", None)
    shellguard("undo", status=3)
    assert sorted(os.listdir(home)) == ["documents", "foreground", "gate", "project"]
    assert (documents / "report.txt").read_text() == "report\n"


def test_undo_takes_in_what_a_living_child_has_done_so_far(home, documents):
    os.mkfifo(home / "gate")
    supervisor = int(deep_python(BACKGROUND + "os.mkfifo('second'); open('second').read()").stdout)
    (home / "gate").write_text("")
    wait_until((home / "second").exists)
    try:
        assert "left a program running" in shellguard("undo", "1", documents / "report.txt").stdout
        assert (documents / "report.txt").read_text() == "report\n"
    finally:
        (home / "second").write_text("")
    wait_until(lambda: not identify(supervisor))


def test_a_background_child_outlives_the_store(home, documents, tmp_path):
    os.mkfifo(home / "gate")
    supervisor = int(deep_python(BACKGROUND).stdout)
    (tmp_path / "store").rename(tmp_path / "put-away")
    (home / "gate").write_text("")
    wait_until(lambda: not identify(supervisor))
    assert (home / "log").read_text() == "line"
    assert not (tmp_path / "store").exists()


def test_the_store_is_write_protected(project, tmp_path, monkeypatch):
    store = tmp_path / "data" / "store"
    monkeypatch.setenv("SHELLGUARD_HOME", str(store))
    code = """
store = os.environ['SHELLGUARD_HOME']
for call in (lambda: os.remove(store + '/format'), lambda: open(store + '/journal.db', 'w'), lambda: os.chmod(store, 0),
             lambda: os.mkdir(store + '/x'), lambda: os.link(store + '/format', 'x'), lambda: os.rename(store, 'x'),
             lambda: os.rename(os.path.dirname(store), 'x'), lambda: os.rename('project/HISTORY', store + '/format')):
    try: call()
    except OSError as error: print(error.errno)
"""
    done = deep_python(code)
    assert done.stdout.split() == [str(errno.EROFS)] * 8
    assert "write-protected" in done.stderr


def test_shellguard_inside_it_joins_and_can_read(documents, either_way):
    guarded("rm draft.txt")
    shims = shellguard("shims", "path").stdout.strip()
    shellguard("shims", "install")
    inner = f"shellguard run -- rm ../documents/latest; env -u SHELLGUARD_TRACED {shims}/rm ../documents/report.txt"
    done = guarded(f"{inner}; {shims}/rm ../documents/letters/*.txt; $(echo shellguard) log", "--deep")
    assert (done.stderr, "rm draft.txt" in done.stdout) == ("", True)
    assert len(checkpoints()) == 2
    assert changed() == ["documents/latest", "documents/letters/first.txt", "documents/report.txt"]


def test_inside_it_edits_work_and_undo_says_why_it_cannot(project):
    guarded("rm draft.txt")
    done = guarded("$(echo shellguard) write new <<<text && shellguard undo", "--deep", status=1)
    assert "do this outside it" in done.stderr
    assert changed() == ["project/new"]


def test_under_another_supervisor_it_falls_back_with_one_warning(documents, tmp_path):
    inner = ["env", f"SHELLGUARD_HOME={tmp_path}/other", PROGRAM, "run", "--deep", "--", *python_argv("print('ran')")]
    done = shellguard("run", "--deep", "--", *inner)
    assert done.stdout == "ran\n"
    assert done.stderr.count("\n") == done.stderr.count("another program supervises") == 1


@pytest.mark.usefixtures("no_library")
def test_a_line_with_sudo_falls_back_with_one_warning(project):
    done = guarded("$(echo rm) draft.txt; test -e never && sudo make; grep NoNewPrivs /proc/self/status", "--deep")
    assert done.stdout.split() == bash("grep NoNewPrivs /proc/self/status").split()
    assert done.stderr.count("without --deep") == 1
    assert (checkpoints()[0].coverage, changed()) == ("workspace", ["project/draft.txt"])


def test_io_uring_is_reported_missing(project):
    code = "ctypes.CDLL(None, use_errno=True).syscall(425, 1, 0); print(ctypes.get_errno())"
    assert deep_python(code).stdout == f"{errno.ENOSYS}\n"


def test_bad_arguments_fail_as_they_would_have(project):
    code = """
libc = ctypes.CDLL(None, use_errno=True); os.symlink('loop', 'loop')
for name in (None, 1, ctypes.c_void_p(-1), b'', b'x' * 5000, b'x' * 300, b'loop', b'project/HISTORY/x', b'project'):
    print(libc.creat(name, 0), ctypes.get_errno(), libc.unlinkat(999, name, 0), ctypes.get_errno())
os.remove('loop')
"""
    done = deep_python(code)
    assert (done.stdout, done.stderr) == (subprocess.check_output(python_argv(code), text=True), "")
    assert checkpoints() == []


def test_a_process_that_hides_its_memory_is_left_to_the_snapshot(project):
    done = without_root("ctypes.CDLL(None).prctl(4, 0, 0, 0, 0); os.remove('project/draft.txt')")
    assert done.stderr.count("hides its memory") == 1
    assert (checkpoints()[0].coverage, changed()) == ("workspace", ["project/draft.txt"])


@NATIVE
def test_a_32_bit_program_is_left_to_the_snapshot(project, compile_c):
    source = 'void _start() { asm("int $0x80" :: "a"(10), "b"("draft.txt")); asm("int $0x80" :: "a"(1), "b"(0)); }'
    program = compile_c(source, "-m32", "-static", "-nostdlib", "-fno-pic")
    done = shellguard("run", "--deep", "--", program, status=None)
    if done.returncode:
        pytest.skip("this kernel runs no 32-bit programs")
    assert "32-bit" in done.stderr
    assert (checkpoints()[0].coverage, changed()) == ("workspace", ["project/draft.txt"])
