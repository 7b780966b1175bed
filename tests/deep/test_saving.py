"""What a traced command changes comes back, and nothing else is claimed."""

import os
import random
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.deep.support import changed, checkpoints, complaints, deep_python, python_argv, start_deep, without_root
from tests.support import PROGRAM, bash, fingerprint, guarded, shellguard

R = "'documents/report.txt'"
CHANGES = {
    "remove a tree": "shutil.rmtree('documents')",
    "truncate by name": f"os.truncate({R}, 1)",
    "truncate while opening to read": f"os.open({R}, os.O_RDONLY | os.O_TRUNC)",
    "map": f"f = open({R}, 'r+b'); mmap.mmap(f.fileno(), 0)[0] = 35",
    "write through a symlink": "open('documents/latest', 'w')",
    "write through a dangling symlink": "os.symlink('made', 'documents/to'); open('documents/to', 'w')",
    "dots after a symlink": "os.symlink('documents/letters', 'in'); open('in/../report.txt', 'w')",
    "reopen by /dev/fd": f"open('/dev/fd/%d' % os.open({R}, os.O_RDONLY), 'w')",
    "by /proc/self/cwd": "open('/proc/self/cwd/documents/report.txt', 'w')",
    "from a descriptor": "os.unlink('first.txt', dir_fd=os.open('documents/letters', os.O_PATH))",
    "openat2": "how = (ctypes.c_uint64 * 3)(os.O_WRONLY | os.O_TRUNC, 0, 0x10)\n"
    "assert ctypes.CDLL(None).syscall(437, os.open('documents', os.O_PATH), b'/../report.txt', how, 24) > 0",
    "exchange": "assert ctypes.CDLL(None).renameat2(-100, b'documents', -100, b'project/lib', 2) == 0",
    "rename a folder and empty it": "os.rename('documents', 'd'); os.remove('d/report.txt'); open('d/new', 'w')",
    "rename there and back": "os.rename('documents', 'd'); open('d/report.txt', 'w'); os.rename('d', 'documents')",
    "replace a folder by a symlink": "shutil.rmtree('documents/letters'); os.symlink('.', 'documents/letters')\n"
    "open('documents/letters/report.txt', 'w')",
    "write through a new link": f"os.link({R}, 'twin'); open('twin', 'w').write('x'); os.remove('twin')",
    "name a nameless file": "f = os.open('.', os.O_TMPFILE | os.O_WRONLY)\n"
    "os.link(f'/proc/self/fd/{f}', 'named', src_dir_fd=f, follow_symlinks=True)",
    "mode": "os.chmod('documents/latest', 0o600); os.fchmod(os.open('documents', os.O_RDONLY), 0o700)",
    "mode and then content": f"os.chmod({R}, 0o600); open({R}, 'w')",
    "mode and then removal": "os.chmod('documents/letters/empty', 0o700); os.rmdir('documents/letters/empty')",
    "a new folder with a cache in it": "os.makedirs('project/a/__pycache__'); open('project/a/__pycache__/a.pyc', 'w')",
    "special files": "os.mkfifo('documents/pipe'); os.makedirs('a/b/c'); os.remove('documents/latest')",
    "odd names": "os.rename(b'documents/report.txt', b'documents/\\xff\\n' + b'x' * 250)",
    "from a thread": f"import threading; threading.Thread(target=os.remove, args=[{R}]).start()",
    "in the workspace": "shutil.rmtree('project/lib'); open('project/.secret', 'w'); os.rename('project/out', 'o')",
    "git": "os.system('cd project; git stash -qu; git branch -qD side; git reset -q --hard @~; git stash clear;"
    " git reflog expire --expire=now --all; git gc -q --prune=now')",
    "the repository": "shutil.rmtree('project/.git')",
}


@pytest.mark.parametrize("code", CHANGES.values(), ids=CHANGES)
def test_a_change_is_undone(home, documents, code):
    before = fingerprint(home)
    assert not complaints(deep_python(code).stderr)
    assert fingerprint(home) != before
    assert checkpoints()[0].coverage == "traced"
    shellguard("undo")
    assert fingerprint(home) == before


RANDOM_CALLS = """
import random
choose = random.Random({seed}).choice
names = [f'{{top}}/{{name}}' for top in ('documents', 'project/lib') for name in
         ('report.txt', 'latest', 'letters', 'letters/first.txt', 'letters/x', 'inner', 'inner/helper.txt', 'x', 'x/x')]
calls = [os.rename, os.rename, lambda a, b: os.link(a, b, follow_symlinks=False), lambda a, b: os.remove(a),
         lambda a, b: os.symlink(os.path.abspath(a), b), lambda a, b: os.mkdir(a), lambda a, b: shutil.rmtree(a),
         lambda a, b: open(a, 'w').write(b), lambda a, b: open(a, 'a').write(b), lambda a, b: os.chmod(a, 0o750)]
for _ in range(80):
    try:
        choose(calls)(choose(names), choose(names))
    except OSError:
        pass
"""


@pytest.mark.parametrize("seed", range(6))
def test_random_calls_are_undone(home, documents, seed):
    if seed % 2:
        os.link(documents / "report.txt", documents / "x")
    before = fingerprint(home)
    assert not complaints(deep_python(RANDOM_CALLS.format(seed=seed)).stderr)
    shellguard("undo")
    assert fingerprint(home) == before


def test_a_static_program_is_caught(home, documents, compile_c):
    program = compile_c("#include <unistd.h>\nint main(int n, char **words) { return unlink(words[1]); }", "-static")
    shellguard("run", "--deep", "--", program, documents / "report.txt")
    assert not (documents / "report.txt").exists()
    shellguard("undo")
    assert (documents / "report.txt").read_text() == "report\n"


def test_the_setting_turns_it_on(documents, monkeypatch, either_way):
    monkeypatch.setenv("SHELLGUARD_DEEP", "true")
    shellguard("run", "--", *python_argv(f"os.remove({R})"))
    assert changed() == ["documents/report.txt"]


def test_the_home_folder_needs_no_snapshot(home, documents):
    assert deep_python(f"os.remove({R})", cwd=home).stderr == ""
    assert (checkpoints()[0].coverage, checkpoints()[0].unsaved) == ("traced", ())


def test_what_others_do_meanwhile_is_left_alone(project, documents):
    code = """
os.rename('documents', 'moved'); open('project/HISTORY', 'w')
os.path.exists('project/new') or os.system('rm -f project/new'); os.makedirs('project/lib', exist_ok=True)
print(flush=True); input()
open('project/settings.conf', 'w'); os.remove('project/theirs')
"""
    with start_deep(*python_argv(code)) as command:
        command.stdout.readline()
        bash("echo edit >> draft.txt; echo new > new; rm out/result.txt; echo new > ../moved/new; chmod 700 lib")
        bash("echo newer > settings.conf; echo theirs > theirs")
        assert not complaints(command.communicate("\n")[1])
    shellguard("undo")
    assert (
        bash("cat draft.txt new ../documents/new HISTORY; ls out; stat -c %a lib")
        == "draft\nedit\nnew\nnew\ntwo\n700\n"
    )
    assert bash("cat settings.conf theirs ../documents/report.txt") == "newer\ntheirs\nreport\n"


def make_tree(folder):
    pick = random.Random(1)
    for number in range(400):
        path = folder / str(pick.randrange(6)) / str(pick.randrange(6)) / f"{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{number}\n")


def test_a_large_tree_is_saved_in_few_batches(home, documents, tmp_path):
    make_tree(documents)
    before = fingerprint(home)
    deep_python("time.sleep(0.05); shutil.rmtree('documents')")
    assert len(list((tmp_path / "store/store/objects").glob("??/*"))) < 100
    shellguard("undo")
    assert fingerprint(home) == before


def test_files_saved_on_a_guess_are_neither_claimed_nor_trusted_once_changed(home, documents):
    for number in range(16):
        (documents / f"{number}.txt").write_text("old")
    code = """
time.sleep(0.05)
for n in range(8): os.remove(f'documents/{n}.txt')
for n in range(8, 12): os.chmod(f'documents/{n}.txt', 0o600)
print(flush=True); input()
for n in range(10, 14): os.remove(f'documents/{n}.txt')
"""
    mode = (documents / "8.txt").stat().st_mode
    with start_deep(*python_argv(code)) as command:
        command.stdout.readline()
        for number in range(10, 16):
            (documents / f"{number}.txt").write_text("theirs")
        command.communicate("\n")
    shellguard("undo")
    assert [(documents / f"{n}.txt").read_text() for n in range(16)] == ["old"] * 10 + ["theirs"] * 6
    assert {(documents / f"{n}.txt").stat().st_mode for n in range(16)} == {mode}


def test_a_wrong_guess_keeps_what_the_line_itself_named(home, documents):
    for number in range(16):
        (documents / f"{number}.txt").write_text("old")
    before = fingerprint(home)
    guarded("chmod -R go-r ../documents; sleep 0.05; $(echo rm) ../documents/[0-7].txt", "--deep")
    shellguard("undo")
    assert fingerprint(home) == before


@pytest.mark.parametrize(
    "code",
    [
        "shutil.rmtree('documents')",
        f"open({R}, 'w').write('new'); os.remove('documents/twin')",
        f"os.chmod({R}, 0o700); os.remove('documents/twin')",
    ],
)
def test_hard_links_come_back_as_a_group(home, documents, code):
    os.link(documents / "report.txt", documents / "twin")
    before = fingerprint(home)
    deep_python(code)
    shellguard("undo")
    assert fingerprint(home) == before


def test_a_change_left_behind_in_an_unused_hard_link_is_named(documents):
    os.link(documents / "report.txt", documents / "twin")
    assert "other hard links" in deep_python(f"open({R}, 'w'); os.remove({R})").stderr
    assert checkpoints()[0].coverage == "partial"


def test_an_inherited_descriptor_is_covered_but_output_is_not_claimed(documents):
    with open(documents / "report.txt", "r+") as report, open("output", "w") as output:
        argv = python_argv("os.write(0, b'x'); print('out')")
        subprocess.run([PROGRAM, "run", "--deep", "--", *argv], stdin=report, stdout=output, check=True)
    assert changed() == ["documents/report.txt"]


def test_caches_make_no_checkpoint(project):
    (project / "module.py").write_text("")
    for _ in range(2):
        deep_python("import py_compile; py_compile.compile('project/module.py')")
    assert list(project.glob("__pycache__/*.pyc"))
    assert checkpoints() == []


def test_a_marker_excuses_no_loss(home, project):
    bash("mkdir target; echo Signature > target/CACHEDIR.TAG; echo old > target/a")
    before = fingerprint(home)
    deep_python("open('project/target/a', 'w'); open('project/target/b', 'w'); open('project/new', 'w')")
    shellguard("undo")
    assert fingerprint(home) == before


def test_dependencies_and_large_files_are_saved(home, project, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_MAX_FILE_SIZE_MB", "0.01")
    bash("mkdir -p node_modules/a; echo patched > node_modules/a/i.js; seq 20000 > large; seq 30000 > untouched")
    before = fingerprint(home)
    deep_python(
        "shutil.rmtree('project/node_modules/a'); open('project/node_modules/b', 'w'); open('project/large', 'w')"
    )
    assert (checkpoints()[0].coverage, checkpoints()[0].unsaved) == ("traced", ())
    shellguard("undo")
    assert fingerprint(home) == before


def test_an_excluded_file_is_named_but_never_copied(documents, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_EXCLUDE", "*.txt")
    assert "excluded" in deep_python(f"os.remove({R}); open('new.txt', 'w')").stderr
    assert (changed(), checkpoints()[0].coverage) == (["documents/report.txt"], "partial")


def test_what_cannot_be_saved_is_refused_and_the_command_goes_on(documents, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_MAX_TOTAL_SIZE_MB", "1")
    for name in "ab":
        (documents / name).write_bytes(os.urandom(600_000))
    code = "for name in 'ab':\n try: open('documents/' + name, 'w')\n except PermissionError: print(name)"
    done = deep_python(code)
    assert done.stdout == "b\n"
    assert f"may not change {documents}/b" in done.stderr
    assert "--unprotected" in done.stderr
    assert (documents / "b").stat().st_size == 600_000


def test_what_cannot_be_read_is_refused(documents):
    (documents / "report.txt").chmod(0o200)
    (documents / "letters").chmod(0o300)
    (documents / "locked").touch(0)
    code = f"""
for call in (lambda: open({R}, 'w'), lambda: os.rename('documents/letters', 'l'),
             lambda: open('documents/locked', 'w')):
    try: call()
    except OSError as error: print(error.strerror)
"""
    done = without_root(code)
    assert done.stdout.splitlines() == ["Operation not permitted", "Operation not permitted", "Permission denied"]
    assert done.stderr.count("could not be read") == 2


def test_unprotected_runs_it_and_says_so(documents, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_MAX_TOTAL_SIZE_MB", "1")
    (documents / "big").write_bytes(os.urandom(2_000_000))
    assert "not saved" in deep_python("open('documents/big', 'w')", "--unprotected").stderr
    assert checkpoints()[0].coverage == "partial"


def test_a_database_that_another_process_has_open_is_an_effect(documents):
    with closing(sqlite3.connect(documents / "app.db", isolation_level=None)) as db:
        db.execute("CREATE TABLE t (x)")
        deep_python("import sqlite3; sqlite3.connect('documents/app.db').executescript('DROP TABLE t')")
    assert [effect.kind for effect in checkpoints()[0].effects] == ["database"]


def test_a_failed_check_puts_back_both_commands(home, documents):
    before = fingerprint(home)
    check = "$(command -v rm) ../documents/letters/first.txt; false"
    guarded("echo > ../documents/report.txt", "--deep", "--verify", check, status=1)
    assert fingerprint(home) == before


def test_a_sandbox_with_mounts_of_its_own_is_followed(documents):
    sandbox = ["bwrap", "--ro-bind", "/", "/", "--tmpfs", "/mnt", "--bind", documents, "/mnt/my files"]
    if not shutil.which("bwrap") or subprocess.run([*sandbox, "true"]).returncode:
        pytest.skip("needs bubblewrap")
    line = "echo > /mnt/private; cd '/mnt/my files' && echo > latest && rm letters/first.txt"
    assert shellguard("run", "--deep", "--", *sandbox, "sh", "-c", line).stderr == ""
    assert changed() == ["documents/letters/first.txt", "documents/report.txt"]


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_a_changed_root_is_followed(documents):
    deep_python("os.symlink('/../report.txt', 'documents/up'); os.chroot('documents'); open('/up', 'w')")
    assert changed() == ["documents/report.txt", "documents/up"]
