"""`shellguard-bash`: takes bash's arguments, guards what they run, and hands them to bash unchanged."""

import os
import sys

from shellguard.model.request import Caller, Standing
from shellguard.runner.invoked import Invocation
from shellguard.runner.process import Found, replace_with
from shellguard.runner.run import Errand
from shellguard.system.ancestry import is_hooked_agent
from shellguard.system.own_modules import prefer_own_modules

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

_TAKES_A_FILE = ("--rcfile", "--init-file")
# With only these, the line means what it means to `bash -c`.
_PLAIN = {"c", "l", "--login", "--noprofile", "--norc"}


def main() -> "NoReturn":
    prefer_own_modules()
    invocation, (own, *arguments) = Invocation(), sys.argv
    if errand := errand_for(invocation, own, arguments):
        errand.run()
    env = invocation.env
    if not _runs_nothing(*read_arguments(arguments)):
        # A session is many commands, and none of them is in sight. The shims guard what they can.
        from shellguard.capture.instructions import opaque_additions
        from shellguard.settings import load_settings

        env = opaque_additions(Caller("/", env), load_settings(env)).environment(env)
    replace_with([_real_bash(invocation, own), *arguments], env)


def errand_for(invocation: Invocation, own: str, arguments: list[str]) -> Errand | None:
    """None if the arguments name no command. `own` is the path by which this program was started."""
    flags, operands = read_arguments(arguments)
    if _runs_nothing(flags, operands) or ("c" not in flags and ("s" in flags or not operands)):
        return None
    is_plain = "c" in flags and flags <= _PLAIN and len(operands) == 1
    command, argv = operands[0] if is_plain else ["bash", *arguments], [_real_bash(invocation, own), *arguments]
    standing: Standing = "adopt" if is_hooked_agent(invocation.parent, invocation.env) else "own"
    return Errand(invocation, command, argv=argv, login=not flags.isdisjoint(("l", "--login")), standing=standing)


def _runs_nothing(flags: set[str], operands: list[str]) -> bool:
    return not flags.isdisjoint(("--help", "--version")) or ("c" in flags and not operands)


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


def _real_bash(invocation: Invocation, own: str) -> str:
    """The first bash on PATH that is not a link to this program."""
    for folder in (*invocation.env.get("PATH", "").split(":"), "/bin", "/usr/bin"):
        path = os.path.join(invocation.cwd, folder, "bash")
        if os.access(path, os.X_OK) and not os.path.samefile(path, os.path.join(invocation.cwd, own)):
            return Found(path)
    return Found("/bin/bash")
