"""`shellguard run`, which the shims and the drop-in shell use too."""

import os

from shellguard.errors import ShellguardError
from shellguard.model.request import Caller, Line, command_of
from shellguard.runner.client import Client
from shellguard.runner.guarded_run import GuardedRun
from shellguard.runner.invoked import Invocation
from shellguard.runner.launchers.fork import Fork
from shellguard.runner.process import exit_like
from shellguard.runner.voice import Voice

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import NoReturn

    from shellguard.model.request import Standing, Tracing


class Errand:
    """A line or an argv to guard. A shim or `shellguard-bash` also gives the exact `argv` that carries it out."""

    def __init__(
        self,
        invocation: Invocation,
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
    ) -> None:
        self.command, self.argv, self.verify = command_of(command), argv, None if verify is None else Line(verify)
        self.voice, self._review = Voice(invocation), review
        tracing: Tracing = "asked" if deep else "can"
        place = invocation.cwd, invocation.env if env is None else env, invocation.pid
        caller = Caller(*place, agent, session, turn, None, invocation.is_terminal, tracing, login)
        standing = standing or ("own" if agent or session or turn or verify or deep or review else "join")
        self.guarded = GuardedRun(
            Client(caller), self.voice, invocation.token, standing=standing, unprotected=unprotected
        )

    def run(self) -> "NoReturn":
        """Guard it, and end this process as the command ends."""
        guarded, voice = self.guarded, self.voice
        try:
            code = guarded.run(self.command, Fork(guarded.client.caller, voice, self.argv), self.verify)
            if self._review and guarded.shortfalls is None:
                self._review(guarded, voice)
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
