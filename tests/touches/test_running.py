"""The library never breaks a program, and the checkpoint admits what it missed."""

import os
import platform
import shutil
import signal
import subprocess

import psutil
import pytest

from tests.deep.support import changed, checkpoints, python_argv
from tests.support import bash, fingerprint, resident_pid, shellguard, start_resident, wait_until
from tests.touches.support import REMOVE, REPORT, python, start_python, stations

X86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86_64")
RAW_REMOVE = """int main(int n, char **words) {
    long result; asm volatile("mov $87, %%eax; syscall" : "=a"(result) : "D"(words[1]) : "rcx", "r11"); return result;
}"""
REMOVE_32 = 'void _start() { asm("int $0x80" :: "a"(10), "b"("draft.txt")); asm("int $0x80" :: "a"(1), "b"(0)); }'
# Its filter kills the process at socket(2), which it never calls itself.
CONFINED = """#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(int n, char **words) {
    struct sock_filter code[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_socket, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code}) || unlink(words[1]);
}"""
OWN_OPTIONS = REMOVE + '\nconst char *__asan_default_options(void) { return "detect_leaks=0"; }'
ESCAPES = {
    "static": (REMOVE, "-static"),
    "static, at any address": (REMOVE, "-static-pie"),
    "Go": (REMOVE + '\nconst char mark[] = "\\xff Go buildinf:";',),
    "its own system calls": pytest.param((RAW_REMOVE,), marks=X86),
    "32 bits": pytest.param((REMOVE_32, "-m32", "-static", "-nostdlib", "-fno-pic"), marks=X86),
    "a seccomp filter": (CONFINED,),
    "sanitizer options of its own": (OWN_OPTIONS, "-fsanitize=address"),
}
WAITS_TO_REMOVE = f"open('early', 'w'); print(flush=True); input(); os.remove({REPORT}); os.remove('project/draft.txt')"


@pytest.mark.parametrize("build", ESCAPES.values(), ids=ESCAPES)
def test_a_program_that_escapes_is_left_to_the_snapshot(home, project, compile_c, build):
    program, before = compile_c(*build), fingerprint(home)
    if subprocess.run([program, "draft.txt"], cwd=home).returncode < 0:
        pytest.skip("it does not run here")
    for way in ([], ["sh", "-c", '"$@"; true', "sh"]):
        assert shellguard("run", "--", *way, program, "draft.txt").stderr == ""
        assert (checkpoints()[0].coverage, changed()) == ("workspace", ["project/draft.txt"])
        shellguard("undo")
        assert fingerprint(home) == before


def test_an_escape_where_there_is_no_snapshot_is_told(home, documents, compile_c):
    done = python(f"os.system('{compile_c(REMOVE, '-static')} documents/report.txt')", cwd=home)
    assert "could not be followed" in done.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_another_user_and_a_setuid_program_run_in_silence(project, compile_c):
    program = compile_c(REMOVE)
    os.chown(program, 65534, 65534)
    program.chmod(0o4755)
    for line in (f"{program} /nowhere", "setpriv --reuid=65534 --regid=65534 --clear-groups /bin/true"):
        assert python(f"os.system({line!r}); open('new', 'a').write('x')").stderr == ""
        assert checkpoints()[0].coverage == "workspace"


def test_a_sanitized_program_is_followed(documents, compile_c, monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")
    assert shellguard("run", "--", compile_c(REMOVE, "-fsanitize=address"), documents / "report.txt").stderr == ""
    assert changed() == ["documents/report.txt"]


def test_a_sandbox_with_no_way_to_the_store_runs_in_silence(project, tmp_path):
    sandbox = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", tmp_path / "store"]
    if not shutil.which("bwrap") or subprocess.run(["bwrap", "--dev-bind", "/", "/", "true"]).returncode:
        pytest.skip("needs bubblewrap")
    assert shellguard("run", "--", *sandbox, "sh", "-c", "/bin/rm draft.txt; perl -e 1").stderr == ""
    assert (checkpoints()[0].coverage, changed()) == ("workspace", ["project/draft.txt"])


@pytest.mark.parametrize("given", ["{}", "{'LD_PRELOAD': ''}", "{'LD_PRELOAD': 'libm.so.6', 'A': '1'}"])
def test_a_child_sees_the_environment_that_it_was_given(project, given):
    code = f"import subprocess; subprocess.run(['/usr/bin/env', '/usr/bin/env'], env={given})"
    assert sorted(python(code).stdout.split()) == sorted(subprocess.check_output(python_argv(code), text=True).split())


def test_another_preloaded_library_works_on(documents, compile_c, monkeypatch):
    source = """#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>
int unlink(const char *path) {
    return ((int (*)(const char *))dlsym(RTLD_NEXT, "unlink"))(strcmp(path, "alias") ? path : "documents/report.txt");
}"""
    python("os.remove('alias')", env={**os.environ, "LD_PRELOAD": str(compile_c(source, "-shared", "-fPIC"))})
    assert changed() == ["documents/report.txt"]


def test_bad_arguments_fail_as_they_would_have(project):
    code = """
libc = ctypes.CDLL(None, use_errno=True); os.symlink('loop', 'loop')
for name in (None, 1, ctypes.c_void_p(-1), b'', b'x' * 5000, b'x' * 300, b'loop', b'project/HISTORY/x', b'no/such'):
    for call in (lambda: libc.creat(name, 0), lambda: libc.unlinkat(999, name, 0), lambda: libc.rmdir(name),
                 lambda: libc.rename(name, name), lambda: libc.execve(name, None, None), lambda: libc.fchmod(999, 0)):
        print(call(), ctypes.get_errno())
os.remove('loop')
"""
    done = python(code)
    assert (done.stdout, done.stderr) == (subprocess.check_output(python_argv(code), text=True), "")
    assert checkpoints() == []


def test_a_record_lock_is_kept_and_no_descriptor_is_left(documents):
    code = f"""
import fcntl
held = open({REPORT}, 'r+'); fcntl.lockf(held, fcntl.LOCK_EX); os.chmod({REPORT}, 0o600); os.link({REPORT}, 'twin')
print(os.listdir('/proc/self/fd'), f' {{os.getpid()}} ' in open('/proc/locks').read()); os.remove('twin')
"""
    assert python(code).stdout == subprocess.check_output(python_argv(code), text=True)


def test_with_no_descriptor_to_spare_the_call_goes_on(project):
    python("import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3)); os.remove('project/draft.txt')")
    assert (checkpoints()[0].coverage, changed()) == ("workspace", ["project/draft.txt"])


@pytest.fixture
def resident():
    return start_resident()


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["dead", "stuck"])
def test_without_an_answer_the_program_goes_on_and_the_loss_is_named(documents, resident, monkeypatch, blow):
    with start_python(WAITS_TO_REMOVE) as command:
        command.stdout.readline()
        os.kill(resident, blow)
        try:
            _, said = command.communicate("\n", timeout=60)
        finally:
            if blow == signal.SIGSTOP:
                os.kill(resident, signal.SIGKILL)
    assert (command.returncode, said.count("\n"), f"not saved: {documents}/report.txt" in said) == (0, 1, True)
    assert (checkpoints()[0].coverage, "project/draft.txt" in changed(), stations()) == ("partial", True, [])


def test_a_resident_that_retires_hands_the_command_on(documents, resident):
    with start_python(WAITS_TO_REMOVE) as command:
        command.stdout.readline()
        shellguard("daemon", "stop")
        wait_until(lambda: not psutil.pid_exists(resident) or psutil.Process(resident).status() == "zombie")
        assert command.communicate("\n") == ("", "")
    assert (checkpoints()[0].coverage, changed()) == ("traced", ["documents/report.txt", "early", "project/draft.txt"])


def test_once_the_library_is_gone_children_start_in_silence(project, tmp_path):
    with start_python(
        "print(flush=True); input(); os.system('/bin/rm project/draft.txt'); os.execlp('perl', 'perl', '-e1')"
    ) as command:
        command.stdout.readline()
        shutil.rmtree(tmp_path / "store" / "native")
        assert command.communicate("\n") == ("", "")
    assert (checkpoints()[0].coverage, changed()) == ("workspace", ["project/draft.txt"])


def test_a_store_with_a_space_and_a_long_path_works(documents, tmp_path, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_HOME", f"{tmp_path}/my store/{'x' * 150}")
    assert python(f"os.remove({REPORT})").stderr == ""
    assert changed() == ["documents/report.txt"]


def attendants():
    folder = os.environ["SHELLGUARD_HOME"] + "/run/touches"
    words = (process.info["cmdline"] or () for process in psutil.process_iter(["cmdline"]))
    return [line for line in words if any(word.startswith(folder) for word in line)]


def test_without_the_resident_nothing_outlives_a_killed_run(documents, no_resident):
    with start_python(f"os.remove({REPORT}); print(flush=True); input()", start_new_session=True) as command:
        command.stdout.readline()
        assert attendants()
        os.killpg(command.pid, signal.SIGKILL)
    wait_until(lambda: not attendants())
    shellguard("undo", "1")
    assert (bash("cat ../documents/report.txt"), stations(), resident_pid()) == ("report\n", [], None)


def test_a_caller_with_closed_streams_is_followed(documents, no_resident):
    bash("""shellguard run -- perl -e 'unlink "../documents/report.txt"' <&- >&- 2>&-""")
    assert (checkpoints()[0].coverage, changed()) == ("traced", ["documents/report.txt"])


def test_with_no_room_for_a_station_the_snapshot_is_left(project, tmp_path):
    (tmp_path / "store/run").mkdir(mode=0o700, parents=True)
    (tmp_path / "store/run/touches").touch()
    assert python("os.remove('project/draft.txt')").stderr == ""
    assert (checkpoints()[0].coverage, changed()) == ("workspace", ["project/draft.txt"])


def test_the_store_holds_still_once_a_command_has_returned(documents, tmp_path, no_resident):
    def listing():
        return {path: path.stat().st_mtime_ns for path in (tmp_path / "store").rglob("*")}

    python(f"os.remove({REPORT})")
    at_first = listing()
    wait_until(lambda: not attendants())
    assert listing() == at_first and tmp_path / "store/journal.db-wal" in at_first
