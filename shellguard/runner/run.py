"""`shellguard run`, which the shims and the drop-in shell use too."""

import os

from shellguard.errors import ShellguardError
from shellguard.model.request import Caller, Line, command_of
from shellguard.runner.client import Client
from shellguard.runner.guarded_run import GuardedRun
from shellguard.runner.launchers.fork import Fork
from shellguard.runner.process import caller_environment, exit_like
from shellguard.runner.voice import Voice
from shellguard.system.paths import current_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import NoReturn

    from shellguard.model.request import Standing, Tracing


def run(
    command: str | list[str],
    *,
    agent: str | None = None,
    session: str | None = None,
    turn: str | None = None,
    verify: str | None = None,
    deep: bool = False,
    unprotected: bool = False,
    argv: "Sequence[str] | None" = None,
    env: dict[str, str] | None = None,
    standing: "Standing | None" = None,
    login: bool = False,
    review: "Callable[[GuardedRun, Voice], None] | None" = None,
) -> "NoReturn":
    """Guard a line or an argv, and end this process as the command ends."""
    voice, env = Voice(), caller_environment() if env is None else env
    tracing: Tracing = "asked" if deep else "can"
    caller = Caller(current_folder(), env, os.getpid(), agent, session, turn, None, voice.is_terminal, tracing, login)
    standing = standing or ("own" if agent or session or turn or verify or deep or review else "join")
    guarded = GuardedRun(Client(caller), voice, standing=standing, unprotected=unprotected)
    try:
        code = guarded.run(command_of(command), Fork(caller, voice, argv), None if verify is None else Line(verify))
        if review and guarded.shortfalls is None:
            review(guarded, voice)
            exit_like(code)
    except ShellguardError as error:
        voice.error(error)
        os._exit(error.exit_status)
    except KeyboardInterrupt:
        voice.restart()
        exit_like(-2)
    if guarded.shortfalls is not None:
        voice.warn(f"it failed, so its changes were put back; to see them: shellguard show {guarded.checkpoint}")
        voice.tell(guarded.shortfalls)
    exit_like(code)
