"""Lets a task await work that blocks."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")


async def in_thread(work: Callable[[], T], stop: Callable[[], object] | None = None) -> T:
    """A cancelled task calls `stop`, and still waits for the work to end, so that no checkpoint is left open.

    The thread is not the loop's executor's, whose few workers long commands would use up.
    """
    import asyncio
    from concurrent.futures import Future

    outcome: Future[T] = Future()

    def carry_out() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=carry_out).start()
    done = asyncio.wrap_future(outcome)
    try:
        await asyncio.wait([done])
    except asyncio.CancelledError:
        if stop:
            threading.Thread(target=stop).start()
        while not done.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([done])
        # Taken, so that asyncio does not log it: the cancellation is what the caller hears of.
        done.exception()
        raise
    return done.result()
