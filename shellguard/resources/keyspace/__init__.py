"""The keys of a Redis or Valkey server on this machine, each as the server's own DUMP of it."""

import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from shellguard.resources.files.verdicts import Options, Verdict
from shellguard.resources.service import Parts, Service, Unreachable, Visit
from shellguard.store.records import Change, Checkpoint
from shellguard.store.state import State

if TYPE_CHECKING:
    from shellguard.resources.keyspace.conversation import Conversation

# A part that is no key. Its `inode` counts the clients that the server has ever had.
CALLERS = "callers"
# So short a command is not held to have had company merely because a client came and went.
_MOMENT_SECONDS = 1
_NOT_HERE = "no Redis server on this machine listens there"


class Keyspace(Service):
    """A part is named by its database and its key, as in `0:cart`. Its `date_ns` is when it expires."""

    kind, title, noun = "redis", "Redis server", "key"

    def missing(self, env: Mapping[str, str]) -> tuple[str, str] | None:
        from importlib.util import find_spec

        return None if find_spec("redis") else ("its driver is not installed", "install shellguard's extra `redis`")

    def obstacle(self, address: str, env: Mapping[str, str]) -> str:
        from shellguard.resources.listeners import server_at
        from shellguard.system.ports import address_of

        if _is_in_container(address):
            return super().obstacle(address, env)
        server = server_at(address_of(address), env)
        return super().obstacle(address, env) if server and server.kind == self.kind else _NOT_HERE

    def locate(self, visit: Visit) -> Sequence[str]:
        from shellguard.resources.listeners import published_place

        if _is_in_container(visit.address):
            label, _, port = visit.address.rpartition(":")
            return [published_place(label, int(port), visit)]
        is_named = visit.address.startswith("localhost:")
        numeric = visit.address.replace("localhost", "127.0.0.1", 1)
        return [numeric if is_named and not self.obstacle(numeric, visit.context.env) else visit.address]

    def name(self, address: str, part: str = "") -> str:
        number, _, key = part.partition(":")
        place = f"Redis at {address}" if number in ("", "0") else f"database {number} of Redis at {address}"
        return f"{key} in {place}" if part else place

    def read(self, visit: Visit) -> Parts:
        with self._talk(visit) as server:
            keys, callers = server.read(), server.callers
        return {**keys, CALLERS: State("file", inode=callers, content=visit.batch.add(b""))}

    def write(self, visit: Visit, steps: Sequence[Change]) -> None:
        with self._talk(visit) as server:
            server.write(steps)

    def compare(self, before: Parts, after: Parts) -> Iterable[Change]:
        return (change for change in super().compare(before, after) if change.after or not _has_expired(change.before))

    def had_company(self, visit: Visit, after: Parts, checkpoint: Checkpoint) -> bool:
        seconds = time.time() - checkpoint.started
        own = dict(checkpoint.connections).get(visit.address) or checkpoint.command.count("-cli")
        # One of the callers was the look that gave `after`.
        callers = after[CALLERS].inode - (visit.earlier or after)[CALLERS].inode - 1
        with self._talk(visit) as server:
            return (callers > own and seconds > _MOMENT_SECONDS) or server.has_active_client(seconds)

    def judge(self, visit: Visit, changes: Sequence[Change], now: Parts, options: Options) -> dict[str, Verdict]:
        keys = [change for change in changes if change.path != CALLERS]
        # A key whose time is over would be gone by now anyway.
        keys = [change._replace(before=None) if _has_expired(change.before) else change for change in keys]
        keys = [c._replace(after=None) if _has_expired(c.after) and c.path not in now else c for c in keys]
        return super().judge(visit, keys, now, options)

    def _talk(self, visit: Visit) -> "AbstractContextManager[Conversation]":
        # The port may have become a tunnel since it was saved.
        if obstacle := self.obstacle(visit.address, visit.context.env):
            raise Unreachable(obstacle)
        from shellguard.resources.keyspace.conversation import opened

        return opened(visit)


def _is_in_container(address: str) -> bool:
    return address.startswith(("docker+", "podman+"))


def _has_expired(state: State | None) -> bool:
    return bool(state and state.date_ns and state.date_ns <= time.time_ns())
