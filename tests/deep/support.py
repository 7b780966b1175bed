import os
import subprocess
import sys

from shellguard.guard import open_context
from shellguard.store.journal.query import Query
from tests.support import PROGRAM, shellguard

PRELUDE = "import ctypes, mmap, os, shutil, signal, socket, sys, time\nos.chdir(os.environ['HOME'])\n"


def python_argv(code):
    """Python that starts in the home folder, while the workspace is the folder in which the test stands."""
    return [sys.executable, "-S", "-c", PRELUDE + code]


def deep_python(code, *flags, **options):
    return shellguard("run", "--deep", *flags, "--", *python_argv(code), **options)


def complaints(stderr):
    """What was said, but for the remark on files that were emptied, as many here are."""
    return [line for line in stderr.splitlines() if " now empty; " not in line]


def without_root(code):
    powerless = ["setpriv", "--bounding-set=-all"] if os.geteuid() == 0 else []
    argv = [*powerless, PROGRAM, "run", "--deep", "--", *python_argv(code)]
    return subprocess.run(argv, capture_output=True, text=True, check=True, timeout=120)


def start_deep(*argv, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([PROGRAM, "run", "--deep", "--", *argv], text=True, **pipes | options)


def checkpoints():
    """Newest first, the open ones included."""
    with open_context(os.environ, "/") as context:
        return context.store.journal.find(Query())


def changed():
    """The paths that the newest checkpoint claims, from the home folder."""
    with open_context(os.environ, "/") as context:
        changes = context.store.journal.changes(checkpoints()[0].id)
    return sorted(os.path.relpath(change.path, os.environ["HOME"]) for change in changes if change.author != "witness")
