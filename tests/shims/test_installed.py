"""Shims on a user's PATH, outside any guarded command."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from shellguard.capture.shims import PROGRAMS, ensure_shims
from tests.support import bash, fingerprint, log, shellguard


def call(*argv, **options):
    done = subprocess.run(argv, capture_output=True, timeout=60, **options)
    return done.returncode, done.stdout, done.stderr


def script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def point(shim, **facts):
    """Make a shim look for shellguard somewhere else."""
    for name, value in facts.items():
        shim.write_text(re.sub(f"(?m)^sg_{name}=.*", f"sg_{name}='{value}'", shim.read_text(), count=1))


def test_install_path_and_uninstall(home):
    folder = Path(shellguard("shims", "path").stdout.rstrip("\n"))
    assert not folder.exists()
    assert f"export PATH={folder}:" in shellguard("shims", "install", env={**os.environ, "SHELL": "bash"}).stderr
    assert {path.name for path in folder.glob("[a-z]*")} == set(filter(shutil.which, PROGRAMS))
    assert folder.parent.stat().st_mode & 0o777 == 0o700
    (folder / "mine").write_text("")
    shellguard("shims", "uninstall")
    assert os.listdir(folder) == ["mine"]
    assert "no shims" in shellguard("shims", "uninstall").stderr
    assert not os.listdir(home)


def test_a_folder_that_path_cannot_name_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_HOME", str(tmp_path / "a:b"))
    assert "colon" in shellguard("shims", "install", status=1).stderr


def test_shims_are_rewritten_only_when_one_is_missing_or_stale(shims):
    inode = (shims / "rm").stat().st_ino
    ensure_shims(os.environ)
    assert (shims / "rm").stat().st_ino == inode
    (shims / "mv").unlink()
    ensure_shims(os.environ)
    assert (shims / "mv").exists()


def test_the_shims_outlive_clear(shims):
    bash("rm draft.txt")
    shellguard("clear", "--yes")
    bash(f"{shims}/rm HISTORY")
    assert [entry["command"] for entry in log()] == ["rm HISTORY"]


@pytest.mark.parametrize(
    "line",
    [
        "rm -r lib",
        "rmdir hollow",
        "unlink draft.txt",
        "mv draft.txt HISTORY",
        "cp draft.txt HISTORY",
        "sed -i s/slow/fast/ settings.conf",
        "sed -n 'w HISTORY' draft.txt",
        "truncate -s 0 draft.txt",
        "dd if=/dev/null of=draft.txt",
        "shred -u .secret",
        "git reset -q --hard",
    ],
)
def test_each_program_can_be_undone(shims, home, line):
    os.mkdir("hollow")
    before = fingerprint(home)
    bash(line)
    assert fingerprint(home) != before
    assert [entry["command"] for entry in log()] == [line]
    shellguard("undo")
    assert fingerprint(home) == before


@pytest.mark.parametrize(
    "argv",
    [
        ["rm", "missing"],
        ["rm", "lib"],
        ["rm"],
        ["cp", "--nonsense", "draft.txt"],
        ["mv", "", "two words"],
        ["sed", "s/a"],
        ["sed", "s/piped/& */"],
        ["dd", "status=none", "conv=ucase"],
        ["git", "checkout", "nowhere"],
        ["git", "status", "-s"],
    ],
)
def test_output_and_status_are_the_real_programs(project, argv):
    folder = ensure_shims(os.environ)
    shimmed = {**os.environ, "PATH": f"{folder}:{os.environ['PATH']}"}
    assert call(*argv, input=b"piped\n", env=shimmed) == call(*argv, input=b"piped\n")


def test_input_reaches_a_program_that_is_guarded(shims):
    assert call("dd", "of=draft.txt", "status=none", input=b"piped\n") == (0, b"", b"")
    assert Path("draft.txt").read_text() == "piped\n"


def test_a_closed_pipe_ends_the_program_as_usual(shims):
    status = bash("dd if=/dev/zero status=none | true; echo ${PIPESTATUS[0]}")
    assert int(status) == 128 + signal.SIGPIPE


def test_copies_and_links_of_a_shim_make_no_loop_and_one_checkpoint(shims, tmp_path, monkeypatch):
    shutil.copytree(shims, tmp_path / "whole")
    for name in ("one", "two"):
        script(tmp_path / name / "rm", (shims / "rm").read_text())
    (tmp_path / "link").mkdir()
    (tmp_path / "link/rm").symlink_to(shims / "rm")
    others = ":".join(str(tmp_path / name) for name in ("one", "link", "whole", "two", "one"))
    assert call("rm", "draft.txt", env={**os.environ, "PATH": f"{others}:{os.environ['PATH']}"}) == (0, b"", b"")
    assert [entry["command"] for entry in log()] == ["rm draft.txt"]


@pytest.mark.parametrize("order", ["{wrapper}:{shims}", "{shims}:{wrapper}"])
def test_a_wrapper_that_searches_path_too_runs_once(shims, tmp_path, order):
    text = """#!/bin/sh
        echo wrapped; IFS=:
        for folder in $PATH; do [ -x $folder/git ] && [ $folder/git != $0 ] && exec $folder/git "$@"; done
    """
    wrapper = script(tmp_path / "wrapper/git", text).parent
    search = order.format(wrapper=wrapper, shims=shims) + ":" + os.environ["PATH"].partition(":")[2]
    assert call("git", "rev-parse", "--git-dir", env={**os.environ, "PATH": search}) == (0, b"wrapped\n.git\n", b"")


def test_a_recorded_path_works_with_no_environment(shims):
    assert call(shims / "sed", "s/draft/x/", "draft.txt", env={}) == (0, b"x\n", b"")


def test_a_program_that_has_gone_is_not_found(shims):
    point(shims / "rm", name="no-such-program")
    assert call("rm", "draft.txt") == (127, b"", b"no-such-program: command not found\n")


@pytest.mark.parametrize("damage", ["python removed", "python broken", "package removed", "package broken"])
def test_the_program_runs_when_shellguard_cannot(shims, tmp_path, damage):
    without_packages = script(tmp_path / "bare", f'#!/bin/sh\nexec {sys.executable} -S "$@"\n')
    facts = {
        "python removed": {"python": tmp_path / "gone"},
        "python broken": {"python": script(tmp_path / "broken", "#!/bin/sh\necho no library >&2\nexit 127\n")},
        "package removed": {"start": tmp_path / "gone"},
        "package broken": {"python": without_packages, "site": tmp_path},
    }
    point(shims / "rm", **facts[damage])
    status, output, complaint = call("rm", "draft.txt")
    assert (status, output, b"without undo" in complaint) == (0, b"", damage == "package broken")
    assert not os.path.exists("draft.txt")


def test_a_builds_python_settings_do_not_reach_shellguard(shims, project):
    Path("os.py").write_text("raise SystemExit(9)")
    Path("shellguard.py").write_text("raise SystemExit(9)")
    env = {**os.environ, "PYTHONHOME": "/nowhere", "PYTHONPATH": str(project)}
    assert call("rm", "draft.txt", env=env) == (0, b"", b"")
    assert len(log()) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux keeps the environment that sh was given")
def test_a_git_hook_gets_the_whole_environment_and_joins(shims, project, papers, home):
    hook = f'#!/bin/bash\ngreet\n{shutil.which("printenv")} odd.name PYTHONHOME\nrm "$HOME/papers/essay.txt"\n'
    script(project / ".git/hooks/pre-commit", hook)
    before = fingerprint(home)
    env = {**os.environ, "BASH_FUNC_greet%%": "() { echo hello; }", "odd.name": "kept", "PYTHONHOME": "/theirs"}
    assert call("git", "commit", "-qam", "three", env=env) == (0, b"", b"hello\nkept\n/theirs\n")
    assert len(log()) == 1
    shellguard("undo")
    assert fingerprint(home) == before


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to give a file away")
def test_another_users_shim_saves_nothing(shims):
    os.chown(shims / "rm", 12345, -1)
    bash("rm draft.txt")
    assert not os.path.exists("draft.txt")
    assert log() == []


def test_switched_off(shims):
    bash("SHELLGUARD_ENABLED=false rm draft.txt")
    assert not os.path.exists("draft.txt")
    assert log() == []


def test_a_store_with_an_awkward_name(project, tmp_path, monkeypatch, papers):
    monkeypatch.setenv("SHELLGUARD_HOME", str(tmp_path / "it's a $(store) *"))
    Path("tidy.sh").write_text("rm draft.txt ~/papers/essay.txt; rm HISTORY")
    assert shellguard("run", "--", "sh", "tidy.sh").stderr == ""
    assert len(log()[0]["changes"]) == 3


@pytest.mark.skipif(not shutil.which("shellcheck"), reason="needs shellcheck")
def test_the_scripts_pass_shellcheck(shims):
    # Every sh has -ef, -nt and -O (3013, 3017), bash is asked for first (3028, 3044), and the cover is data (1090).
    scripts = [shims / name for name in PROGRAMS if (shims / name).exists()]
    assert call("shellcheck", "-S", "warning", "-e", "3013,3017,3028,3044,1090", *scripts)[1].decode() == ""
