"""Samples a native client's command for effects. They are kept in a file, since another process may finish it."""

import _thread
import sys
import time
from collections.abc import Mapping

from shellguard.analysis.requests import storable
from shellguard.model.plan import Effect
from shellguard.model.request import Ended, Observed
from shellguard.runner.launchers import FIRST_SAMPLE_SECONDS
from shellguard.store import spool
from shellguard.system.detach import start_detached
from shellguard.system.processes import identify

# The client of each command that is being sampled, by store and token.
_clients: dict[tuple[str, str], int] = {}


def start(home: str, token: str, client: int, env: Mapping[str, str]) -> None:
    _clients[home, token] = client
    _thread.start_new_thread(_follow, (home, token, client, env))


def take(home: str, token: str) -> tuple[Observed, ...]:
    """The command has ended."""
    _clients.pop((home, token), None)
    return tuple(seen for each in spool.take_all(_path(home, token), Ended) for seen in each.effects)


def hand_over() -> None:
    """This process is about to exit. Each command that still runs gets one of its own."""
    for (home, token), client in list(_clients.items()):
        start_detached(__name__, home, token, str(client))


def _follow(home: str, token: str, client: int, env: Mapping[str, str]) -> None:
    def note(effect: Effect) -> None:
        spool.leave(_path(home, token), Ended(effects=(Observed.of(storable(effect, env)),)))

    time.sleep(FIRST_SAMPLE_SECONDS)
    if (home, token) not in _clients:
        return
    if identity := identify(client):
        from shellguard.capture.observe import Observer

        Observer(client, note).follow(lambda: identify(client) == identity)
    # The client outlives its checkpoint, so what is left now will never be asked for.
    take(home, token)


def _path(home: str, token: str) -> str:
    return f"{home}/tmp/sampled-{token}"


if __name__ == "__main__":
    _clients[sys.argv[1], sys.argv[2]] = int(sys.argv[3])
    _follow(sys.argv[1], sys.argv[2], int(sys.argv[3]), {})
