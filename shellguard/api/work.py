"""One checkpoint around any work: `begin` on the way in, and `finish` on every way out."""

from collections.abc import Mapping
from typing import Self

from shellguard.api.threads import in_thread
from shellguard.errors import UsageError
from shellguard.model.request import Command, Ended, Paths
from shellguard.runner.guarded_run import GuardedRun


class Work:
    """What `Guard.protect` returns. It is entered once, by `with` or `async with`."""

    def __init__(self, guarded: GuardedRun, work: Command | Paths) -> None:
        self._guarded, self._work = guarded, work
        self._is_used = False
        # Set it to log an exit status. An exception is otherwise logged as 1, and a quiet end as 0.
        self.exit: int | None = None

    @property
    def env(self) -> Mapping[str, str]:
        """The environment for processes that the work starts, with which what they change joins the checkpoint."""
        env, parts = self._guarded.client.caller.env, self._guarded.parts
        return parts[0].environment(env) if parts else dict(env)

    @property
    def checkpoint(self) -> int | None:
        """Its id, once the block has ended. None if there was no change and no effect."""
        return self._guarded.checkpoint

    @property
    def warnings(self) -> tuple[str, ...]:
        return self._guarded.audience.warnings

    def __enter__(self) -> Self:
        if self._is_used:
            raise UsageError("this work has been entered already", "call protect() again")
        self._is_used = True
        self._guarded.begin(self._work)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is not None:
            self._guarded.abandon(Ended(1 if self.exit is None else self.exit))
        elif self._guarded.is_open:
            self._guarded.finish(Ended(self.exit or 0))

    async def __aenter__(self) -> Self:
        from asyncio import CancelledError

        try:
            return await in_thread(self.__enter__)
        except CancelledError:
            await in_thread(lambda: self._guarded.abandon(Ended(cancelled=True)))
            raise

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        await in_thread(lambda: self.__exit__(kind))
