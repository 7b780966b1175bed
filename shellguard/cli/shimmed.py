"""The entrance of a shim, for a call that its shell script could not prove safe."""

import os

from shellguard.runner.process import caller_environment, replace_with
from shellguard.runner.run import run
from shellguard.runner.shims import is_shim

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn


def main(program: str, arguments: list[str]) -> "NoReturn":
    """Guard one call of the real `program`."""
    folder, name = os.path.split(program)
    env = _before_sh(caller_environment())
    # As in the script: git hands PATH to its children, and the others put argv[0] in their messages.
    if name == "git":
        argv = [program, *arguments]
    else:
        argv, env["PATH"] = [name, *arguments], ":".join(filter(None, (folder, env.get("PATH"))))
    if is_shim(program):
        # A stray copy of a shim will guard the call itself.
        replace_with(argv, env)
    unprotected = env.get("SHELLGUARD_UNPROTECTED") == env.get("SHELLGUARD_CHECKPOINT", "")
    run([name, *arguments], argv=argv, env=env, unprotected=unprotected)


def _before_sh(env: dict[str, str]) -> dict[str, str]:
    """The environment that the shim was given, where it could pass that on, as hexadecimal."""
    given = bytes.fromhex(env.pop("SHELLGUARD_SHIM_ENVIRONMENT", ""))
    if not given:
        return env
    items = (os.fsdecode(item).partition("=") for item in given.split(b"\0"))
    ours = {name: value for name, value in env.items() if name == "SHELLGUARD_SHIM_TRIED"}
    return {name: value for name, equals, value in items if name and equals} | ours
