"""Server-sent events that tell the page when to look again."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Mapping

from starlette.concurrency import run_in_threadpool

from shellguard.errors import ShellguardError
from shellguard.guard import open_context
from shellguard.operations.timeline import Pulse, pulse

DEBOUNCE_SECONDS = 0.5
# The resident process closes a dead command more exactly than a late look can, so it gets the first chance.
_ORPHAN_SECONDS = 3
# A suspended server keeps its connections open, so only the silence tells. An event with a name is no change.
_BEAT = "event: beat\ndata:\n\n"


async def events(env: Mapping[str, str], cwd: str, is_stopping: Callable[[], bool]) -> AsyncIterator[str]:
    """One event at once, for whatever happened while the page was away, and then at most one each half second."""
    yield "retry: 1000\n\n"
    seen, quiet_since = None, time.monotonic()
    while not is_stopping():
        digest, has_orphans = await run_in_threadpool(_look, env, cwd)
        if not has_orphans:
            quiet_since = time.monotonic()
        if digest != seen or time.monotonic() - quiet_since > _ORPHAN_SECONDS:
            seen, quiet_since = digest, time.monotonic()
            yield "data: changed\n\n"
        yield _BEAT
        await asyncio.sleep(DEBOUNCE_SECONDS)


def _look(env: Mapping[str, str], cwd: str) -> Pulse:
    try:
        with open_context(env, cwd) as context:
            return pulse(context)
    except ShellguardError as error:
        # The page will ask, and be told.
        return Pulse((error.message,), False)
