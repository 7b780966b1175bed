"""Helpers for tests that drive the real program."""

import json
import os
import signal
import stat
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from shellguard.model.request import Begin, Caller, Ended, Finish, Line
from shellguard.system.paths import current_folder
from shellguard.system.processes import identify
from shellguard.wire.transport import resident_status

PROGRAM = Path(sys.executable).parent / "shellguard"
# Programs that are newer than the system's. `.ci/run` installs them.
NEW_TOOLS = Path(sys.prefix) / "tools/bin"
PROJECT = """
git init -q -b main
mkdir -p lib/inner out
printf '%s\\n' .secret out/ node_modules/ > .gitignore
seq -f 'line %g' 30 > lib/main.txt
echo helper > lib/inner/helper.txt
echo 'speed = slow' > settings.conf
git add -A && git commit -qm one
git branch side
echo two > HISTORY && git add -A && git commit -qm two
echo unsaved >> lib/main.txt
echo draft > draft.txt
echo KEY=sample > .secret && chmod 600 .secret
echo result > out/result.txt
"""
_GIT_STATE = """
git symbolic-ref -q HEAD; git for-each-ref; git ls-files -s; git stash list; git config --local -l
git rev-parse -q --verify HEAD MERGE_HEAD; git worktree list; git fsck --no-dangling >/dev/null 2>&1; echo $?
"""


def bash(script, check=True, **options):
    done = subprocess.run(["bash", "-ec", script], capture_output=True, errors="replace", timeout=120, **options)
    assert not check or done.returncode == 0, done.stderr
    return done.stdout


def shellguard(*arguments, status=0, **options):
    """Run the installed program, and check its exit status unless that is None."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run(
        [PROGRAM, *map(str, arguments)], capture_output=True, errors="replace", timeout=120, **options
    )
    assert status is None or done.returncode == status, done.stdout + done.stderr
    return done


def guarded(line, *flags, **options):
    return shellguard("run", *flags, "-c", line, **options)


def caller(**fields):
    return Caller(**{"cwd": current_folder(), "env": dict(os.environ), "pid": os.getpid(), **fields})


def beginning(line, token=None, *, approved=False, unprotected=False, **fields):
    """The request for `guard.begin`. `fields` are the caller's."""
    return Begin(token or os.urandom(8).hex(), caller(**fields), Line(line), approved=approved, unprotected=unprotected)


def ending(token, **fields):
    """The request for `guard.finish`, after a command that succeeded."""
    return Finish(token, caller(**fields), Ended(0))


def log(*flags):
    return json.loads(shellguard("log", "--json", *flags).stdout)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


def resident_pid(store=None):
    status = resident_status(str(store or os.environ["SHELLGUARD_HOME"]))
    return status and status.pid


def start_resident():
    # The `home` fixture puts the variable back.
    os.environ.pop("SHELLGUARD_RESIDENT", None)
    shellguard("run", "--", "true")
    return wait_until(resident_pid)


def _serves(pid, store):
    """One in a sandbox reports the pid that it has there, which is another process's here. It ends with its sandbox."""
    try:
        return psutil.Process(pid).cmdline()[-1:] == [os.path.realpath(store)]
    except psutil.Error:
        return False


def stop_resident(store):
    # One that is still starting would otherwise appear after the test has gone.
    with suppress(AssertionError):
        wait_until(lambda: not os.path.exists(f"{store}/run/starting"), seconds=5)
    if (pid := resident_pid(store)) and _serves(pid, store):
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not identify(pid))


def fingerprint(root):
    """Everything that undo promises to bring back, by path. A repository is what git reports of it."""
    found, first_names = {}, {}

    def visit(path):
        info, name = path.lstat(), str(path.relative_to(root))
        xattrs = [(key, os.getxattr(path, key)) for key in os.listxattr(path, follow_symlinks=False)]
        found[name] = [oct(info.st_mode), info.st_uid, sorted(xattrs)]
        if stat.S_ISLNK(info.st_mode):
            found[name].append(os.readlink(path))
        elif stat.S_ISREG(info.st_mode):
            found[name] += [path.read_bytes(), first_names.setdefault(info.st_ino, name)]
        elif path.name == ".git":
            found[name].append(bash("set +e" + _GIT_STATE, cwd=path.parent, env={**os.environ, "GIT_DIR": ".git"}))
        elif stat.S_ISDIR(info.st_mode):
            for child in sorted(path.iterdir()):
                visit(child)

    visit(Path(root))
    return found
