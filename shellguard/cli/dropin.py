"""`shellguard-bash`: takes bash's arguments, guards what they run, and hands them to bash unchanged."""

import os
import sys

from shellguard.model.request import Caller
from shellguard.runner.process import Found, caller_environment, replace_with
from shellguard.runner.run import run
from shellguard.system.ancestry import is_hooked_agent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

_TAKES_A_FILE = ("--rcfile", "--init-file")
# With only these, the line means what it means to `bash -c`.
_PLAIN = {"c", "l", "--login", "--noprofile", "--norc"}


def main() -> "NoReturn":
    arguments, env = sys.argv[1:], caller_environment()
    flags, operands = read_arguments(arguments)
    argv = [_real_bash(env), *arguments]
    is_login = not flags.isdisjoint(("l", "--login"))
    if not flags.isdisjoint(("--help", "--version")) or ("c" in flags and not operands):
        replace_with(argv, env)
    if "c" not in flags and ("s" in flags or not operands):
        # A session is many commands, and none of them is in sight. The shims guard what they can.
        from shellguard.capture.instructions import opaque_additions
        from shellguard.settings import load_settings

        replace_with(argv, opaque_additions(Caller("/", env), load_settings(env)).environment(env))
    is_plain = "c" in flags and flags <= _PLAIN and len(operands) == 1
    command = operands[0] if is_plain else ["bash", *arguments]
    run(command, argv=argv, env=env, login=is_login, standing="adopt" if is_hooked_agent(os.getppid(), env) else "own")


def read_arguments(arguments: list[str]) -> tuple[set[str], list[str]]:
    """bash's long options and option letters, and its operands."""
    flags: set[str] = set()
    at = 0
    while at < len(arguments) and arguments[at].startswith(("-", "+")):
        word = arguments[at]
        at += 1
        if word in ("-", "--"):
            break
        if word.startswith("--") or word in ("-login", "-noprofile", "-norc"):
            flags.add("--" + word.lstrip("-"))
            at += word in _TAKES_A_FILE
        else:
            flags.update(word[1:])
            at += word.count("o") + word.count("O")
    return flags, arguments[at:]


def _real_bash(env: dict[str, str]) -> str:
    """The first bash on PATH that is not a link to this program."""
    places = (os.path.join(folder, "bash") for folder in (*env.get("PATH", "").split(":"), "/bin", "/usr/bin"))
    others = (path for path in places if os.access(path, os.X_OK) and not os.path.samefile(path, sys.argv[0]))
    return Found(next(others, "/bin/bash"))
