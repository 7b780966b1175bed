"""Which calls stay in sh. Both Python and the real programs are stand-ins here, so nothing is changed."""

import os
import random
import re
import shlex
import shutil
import subprocess

import pytest

from shellguard import guard
from shellguard.analysis import analyze
from shellguard.capture.shims import PROGRAMS, ensure_shims
from shellguard.system.paths import is_within
from tests.support import bash, beginning, ending

WORLD = """
mkdir -p node_modules/a deps/node_modules private lib/empty "$TMPDIR/old" ../project-old
touch node_modules/a/b.js private/key app.db "$TMPDIR/old/file" "$TMPDIR/note" ../project-old/file 'odd * [name]'
head -c 200000 /dev/zero > out/big.bin
ln -s ../papers away; ln -s ../papers/essay.txt pointer; ln -s project ../shortcut; mkfifo pipe
"""
HARMLESS = [
    "rm -f missing ../papers/missing",
    "sed -n 1p ../papers/essay.txt",
    "sed -e 's/show me/new one/g' -e '/^ *we /d' -f script --quiet",
    "dd if=../papers/essay.txt of=/dev/null",
    "cp --version",
    "git status -sb",
    "git -C .. --no-pager log --oneline -3",
    "git branch --show-current",
    "git config --get user.name",
    "git symbolic-ref --short HEAD",
]
COVERED = [
    "rm -rf lib draft.txt 'odd * [name]'",
    "rm -- lib/../draft.txt $PWD/HISTORY",
    "rm ../project/draft.txt ../shortcut/HISTORY",
    "rm away pointer out/result.txt",
    "rmdir lib/empty/",
    "unlink draft.txt",
    "mv -f draft.txt HISTORY",
    "mv draft.txt HISTORY lib/",
    "cp -a ../papers copy",
    "cp ../papers/essay.txt .",
    "sed -i.bak -e s/a/b/ draft.txt",
    "sed -i /a/d draft.txt",
    "truncate -s 0 draft.txt",
    "dd of=draft.txt",
    "rm -r $TMPDIR/new",
    "cp draft.txt $TMPDIR/another",
    "mv $TMPDIR/new/file draft.txt",
]
DOUBTFUL = [
    "rm -r .",
    "rm -r $PWD",
    "rm -r ../project/",
    "rm -r $HOME",
    "rm ../project-old/file",
    "rm draft.txt ../papers/essay.txt",
    "rm -r node_modules",
    "rm node_modules/a/b.js",
    "rm -r deps",
    "rm -r out",
    "rm out/big.bin",
    "rm private/key",
    "rm .git/HEAD",
    "rm -r .git",
    "rm -r away/",
    "rm -r away/.",
    "rm away/essay.txt",
    "rm away/../project-old/file",
    "rmdir -p lib/empty",
    "rm $TMPDIR/note",
    "rm $TMPDIR/old/file",
    "rm -r $TMPDIR",
    "rm $TMPDIR/moved",
    "rm $TMPDIR/new/away/essay.txt",
    "cp draft.txt pointer",
    "cp draft.txt away",
    "cp draft.txt pipe",
    "cp draft.txt app.db",
    "cp -r lib/. out",
    "cp -t ../papers draft.txt",
    "cp draft.txt HISTORY --backup",
    "cp draft.txt ..",
    "mv ../papers .",
    "mv node_modules elsewhere",
    "mv draft.txt /dev/null",
    "sed -ni p ../papers/essay.txt",
    "sed s/a/b/ ../papers/essay.txt --in-pl",
    "sed -n -i '' ../papers/essay.txt",
    "sed -i -e p ../papers/essay.txt",
    "sed -i ../papers/essay.txt -e p",
    "sed -i../papers/* p draft.txt",
    "sed -i --follow-symlinks p pointer",
    "sed 's/a/b/gw ../papers/essay.txt' draft.txt",
    "sed -n -e '/a/w ../papers/essay.txt' draft.txt",
    "sed '1e rm x' draft.txt",
    "sed 's/a/rm x/e' draft.txt",
    "truncate -s 0 pointer",
    "dd of=pointer",
    "shred draft.txt",
    "git reset --hard",
    "git diff --output=HISTORY",
    "git -c core.pager=./x log",
    "git branch -D side",
    "git config user.name x",
    "git symbolic-ref HEAD refs/heads/side",
    "git stash",
]


@pytest.fixture(params=["sh", "bash --posix -p", "busybox sh"])
def stays_in_sh(request, project, papers, tmp_path, monkeypatch):
    """Begins an opaque command, and tells whether a call inside it does without Python."""
    shell, *options = request.param.split()
    if not (shell := shutil.which(shell)):
        pytest.skip(f"needs {request.param}")
    bash(WORLD)
    monkeypatch.setenv("SHELLGUARD_MAX_FILE_SIZE_MB", "0.1")
    monkeypatch.setenv("SHELLGUARD_EXCLUDE", "private")
    folder, stand_ins = ensure_shims(os.environ), tmp_path / "stand-ins"
    stand_ins.mkdir()
    for name in os.listdir(folder):
        if name in PROGRAMS:
            shim = tmp_path / "store/shims" / name
            shim.write_text(re.sub("(?m)^(sg_python|sg_client)=.*", r"\1=/bin/echo", shim.read_text()))
            (stand_ins / name).write_text("#!/bin/sh\necho direct\n")
            (stand_ins / name).chmod(0o755)
    guard.begin(beginning("./build", "token"))
    bash('cd "$TMPDIR"; mkdir new; touch new/file; ln -s ~/papers new/away; touch -d 2001-01-01 moved')

    def ask(call, **variables):
        name, *arguments = shlex.split(os.path.expandvars(call)) if isinstance(call, str) else call
        env = {**os.environ, "PATH": f"{folder}:{stand_ins}", "SHELLGUARD_CHECKPOINT": "token", **variables}
        done = subprocess.run(
            [shell, *options, f"{folder}/{name}", *arguments], env=env, capture_output=True, timeout=60
        )
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout == b"direct\n"

    monkeypatch.setenv("PWD", str(project))
    return ask


def test_harmless_calls_need_no_command_around_them(stays_in_sh, project):
    assert [call for call in HARMLESS if not stays_in_sh(call, SHELLGUARD_CHECKPOINT="")] == []
    queries = [call for call in HARMLESS if call.startswith("git")]
    assert {analyze(call, str(project), os.environ).verdict for call in queries} == {"read-only"}


def test_covered_calls_stay_in_sh(stays_in_sh):
    assert [call for call in COVERED if not stays_in_sh(call)] == []


def test_any_doubt_goes_to_python(stays_in_sh):
    assert [call for call in DOUBTFUL if stays_in_sh(call)] == []


@pytest.mark.parametrize("stays_in_sh", ["bash --posix -p"], indirect=True)
def test_under_bash_a_gap_is_known_in_any_case(stays_in_sh):
    assert not stays_in_sh("cp draft.txt out/BIG.bin")


def test_the_working_directory_counts_by_its_real_name(stays_in_sh, project, monkeypatch):
    monkeypatch.chdir("away")
    assert not stays_in_sh("rm essay.txt", PWD=f"{project}/away")


def test_nothing_is_covered_once_the_command_has_ended(stays_in_sh):
    guard.finish(ending("token"))
    assert [call for call in COVERED if stays_in_sh(call)] == []


def test_nothing_is_covered_once_the_command_has_died(stays_in_sh, project):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as owner:
        guard.begin(beginning("./build", "other", pid=owner.pid))
        assert stays_in_sh("rm draft.txt", SHELLGUARD_CHECKPOINT="other")
    assert not stays_in_sh("rm draft.txt", SHELLGUARD_CHECKPOINT="other")


def test_a_hooked_command_is_found_by_its_session(stays_in_sh, project):
    env = dict(os.environ)
    guard.begin(beginning("./build", "hook-1", env=env, agent="claude", session="abc"))
    assert stays_in_sh("rm draft.txt", SHELLGUARD_CHECKPOINT="", CLAUDE_CODE_SESSION_ID="abc")
    assert not stays_in_sh("rm draft.txt", SHELLGUARD_CHECKPOINT="", CLAUDE_CODE_SESSION_ID="other")
    # The file is temporary to the command around the agent, but older than the agent's own.
    assert not stays_in_sh("rm $TMPDIR/new/file", CLAUDE_CODE_SESSION_ID="abc")
    guard.finish(ending("hook-1", env=env))
    assert not stays_in_sh("rm draft.txt", SHELLGUARD_CHECKPOINT="", CLAUDE_CODE_SESSION_ID="abc")


@pytest.mark.parametrize("stays_in_sh", ["sh"], indirect=True)
def test_whatever_stays_in_sh_changes_only_what_was_saved(stays_in_sh, project, tmp_path):
    """The analysis, which has its own way of resolving paths, is the judge of random calls."""
    choose = random.Random(6).choice
    parts = [".", "..", "", "lib", "inner", "away", "pointer", "project", "shortcut", "papers", "essay.txt", "out"]
    parts += ["draft.txt", "node_modules", "deps", "big.bin", "fresh", ".git"]
    starts = ["rm -rf", "rmdir", "mv", "cp", "cp -a", "sed -i p", "sed -i.bak p", "truncate -s0"]
    gaps = [str(project / name) for name in ("node_modules", "deps/node_modules", "out/big.bin", "private", ".git")]
    direct = 0
    for _ in range(600):
        paths = ["./" + "/".join(choose(parts) for _ in range(choose((1, 1, 2, 3)))) for _ in range(2)]
        argv = [*choose(starts).split(), *paths]
        # A program can do nothing with a path whose folder is missing.
        if not all(os.path.isdir(os.path.dirname(path.rstrip("/")) or ".") for path in paths) or not stays_in_sh(argv):
            continue
        direct += 1
        for target in analyze(argv, str(project), os.environ).targets:
            if target.action != "delete" or os.path.lexists(target.path):
                assert target.path.startswith(f"{project}/"), argv
                assert not any(is_within(target.path, gap) or is_within(gap, target.path) for gap in gaps), argv
    assert direct > 30
