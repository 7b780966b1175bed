"""A stream of checkpoints and restores as they end, whichever process made them."""

import os
import threading
import time
from collections import deque
from contextlib import suppress
from typing import Any, Self

from shellguard.api.results import Event, from_json
from shellguard.api.threads import in_thread
from shellguard.runner.client import Client

_TICK_SECONDS = 0.1
# A commit shows in the journal's timestamps a moment before it can be read, and timestamps can mislead.
_SETTLE_SECONDS, _QUIET_SECONDS = 1, 5


class Events:
    """What `Guard.events` returns. `for` and `async for` wait for each event until `close`; `poll` never waits."""

    def __init__(self, client: Client, after: int | None, everywhere: bool) -> None:
        self._client, self._everywhere = client, everywhere
        self._position: dict[str, Any] = {"after": after, "waiting": []}
        self._ready: deque[Event] = deque()
        self._lock, self._closed = threading.RLock(), threading.Event()
        self._asked = 0.0
        self._fetch()

    def poll(self) -> tuple[Event, ...]:
        """The events that have not been given yet, oldest first."""
        with self._lock:
            self._fetch()
            events = tuple(self._ready)
            self._ready.clear()
        return events

    def close(self) -> None:
        """End the iteration. Any thread may call it."""
        self._closed.set()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Event:
        while not self._closed.is_set():
            if self._is_due():
                self._fetch()
            with suppress(IndexError):
                return self._ready.popleft()
            self._closed.wait(_TICK_SECONDS)
        raise StopIteration

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event:
        import asyncio

        while not self._closed.is_set():
            if self._is_due():
                await in_thread(self._fetch)
            with suppress(IndexError):
                return self._ready.popleft()
            await asyncio.sleep(_TICK_SECONDS)
        raise StopAsyncIteration

    def _is_due(self) -> bool:
        """An idle stream only looks at timestamps, which leaves the resident process to its chores."""
        if self._ready:
            return False
        for name in ("journal.db", "journal.db-wal"):
            with suppress(OSError):
                if os.stat(f"{self._client.home}/{name}").st_mtime > self._asked - _SETTLE_SECONDS:
                    return True
        return not 0 <= time.time() - self._asked < _QUIET_SECONDS

    def _fetch(self) -> None:
        with self._lock:
            self._asked = time.time()
            answer = self._client.operate("events", everywhere=self._everywhere, **self._position)
            self._ready.extend(from_json(Event, event) for event in answer.pop("events"))
            self._position = answer
