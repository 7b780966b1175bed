"""The entrance of a shim, for a call that its shell script could not prove safe."""

import os

from shellguard.capture.shims import is_shim
from shellguard.runner.invoked import Invocation
from shellguard.runner.process import Found, replace_with
from shellguard.runner.run import Errand
from shellguard.system.paths import store_home
from shellguard.system.variables import CHECKPOINT_VARIABLE, UNPROTECTED_VARIABLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn


def main(store: str, program: str, arguments: list[str]) -> "NoReturn":
    """Guard one call of the real `program`, for a shim that lives in `store`."""
    invocation = Invocation()
    if errand := errand_for(invocation, store, program, arguments):
        errand.run()
    replace_with([Found(program), *arguments], _before_sh(invocation.env))


def errand_for(invocation: Invocation, store: str, program: str, arguments: list[str]) -> Errand | None:
    """None if `program` is a stray copy of a shim, which will guard the call itself."""
    if is_shim(os.path.join(invocation.cwd, program)):
        return None
    env = _before_sh(invocation.env)
    if _has_strayed(env, store):
        env["SHELLGUARD_HOME"] = store
    unprotected = env.get(UNPROTECTED_VARIABLE) == env.get(CHECKPOINT_VARIABLE, "")
    command, argv = [os.path.basename(program), *arguments], [Found(program), *arguments]
    return Errand(invocation, command, argv=argv, env=env, unprotected=unprotected)


def _has_strayed(env: dict[str, str], store: str) -> bool:
    """Whether the store's place has moved by accident, as when a test suite sets HOME to a temporary folder."""
    place = store_home(env)
    if place == store or env.get("SHELLGUARD_HOME", "").startswith("/"):
        return False
    return CHECKPOINT_VARIABLE in env or not os.path.isdir(place)


def _before_sh(env: dict[str, str]) -> dict[str, str]:
    """The environment that the shim was given, where it could pass that on, as hexadecimal."""
    env = dict(env)
    given = bytes.fromhex(env.pop("SHELLGUARD_SHIM_ENVIRONMENT", ""))
    if not given:
        return env
    items = (os.fsdecode(item).partition("=") for item in given.split(b"\0"))
    ours = {name: value for name, value in env.items() if name == "SHELLGUARD_SHIM_TRIED"}
    return {name: value for name, equals, value in items if name and equals} | ours
