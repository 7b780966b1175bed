import os
import runpy
import subprocess
from pathlib import Path

from tests.deep.support import python_argv
from tests.support import PROGRAM, shellguard

CHECKOUT = Path(__file__).parents[2]
BUILD = runpy.run_path(str(CHECKOUT / "shims/native/build.py"))
REPORT = "'documents/report.txt'"
REMOVE = "#include <unistd.h>\nint main(int n, char **words) { return unlink(words[1]); }"


def python(code, *flags, **options):
    return shellguard("run", *flags, "--", *python_argv(code), **options)


def start_python(code, *flags, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([PROGRAM, "run", *flags, "--", *python_argv(code)], text=True, **pipes | options)


def stations():
    folder = Path(os.environ["SHELLGUARD_HOME"], "run", "touches")
    return sorted(path.name for path in folder.glob("*"))
