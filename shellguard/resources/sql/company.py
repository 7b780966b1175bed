"""Whether another client may have written to a database while a command ran. No server tells who wrote a row."""

import json
import os
import re
from collections import Counter

from shellguard.analysis.logins.login import Location
from shellguard.resources.sql.link import Vitals
from shellguard.store.records import Checkpoint
from shellguard.store.state import State

# The connections that this process has opened itself, by where the server counts them.
OWN_SESSIONS = Counter[str]()
# A client that has just said goodbye is still listed for a moment.
_LEAVING_SECONDS = 0.1
# Each of these connects once.
_CLIENTS = re.compile(r"(?<![\w.=:-])(?:psql|mysql|mariadb|mysqladmin|mariadb-admin|dropdb|createdb)(?=\s|$)")
_REPEATS = re.compile(r"\b(?:for|while|until|xargs|parallel|find|function)\b|\(\)|\\c")


def sign_of(vitals: Vitals, counted_at: str) -> State:
    """A part that has no content, and is never a change."""
    sign = [vitals.writes, vitals.sessions, vitals.clients, os.getpid(), OWN_SESSIONS[counted_at]]
    return State("symlink", target=json.dumps(sign))


def own_connections(checkpoint: Checkpoint, address: str) -> int | None:
    """How many connections the command has opened to the server. None if that is not known."""
    place = Location.parse(address).place
    if seen := sum(number for where, number in checkpoint.connections if where == place):
        return seen
    return None if _REPEATS.search(checkpoint.command) else len(_CLIENTS.findall(checkpoint.command)) or None


def had_company(before: State, after: State, expected: int | None, *, is_long: bool) -> bool:
    writes, sessions, clients, reader, own = json.loads(before.target)
    later_writes, later_sessions, later_clients, later_reader, later_own = json.loads(after.target)
    if 0 <= later_writes - writes <= 1:
        return False
    for client, (mark, idle) in clients.items():
        if later_clients[client][0] != mark if client in later_clients else idle > _LEAVING_SECONDS:
            return True
    if sessions is None or later_sessions is None:
        return is_long
    newcomers: int = later_sessions - sessions - later_own + (own if reader == later_reader else 0)
    return is_long and newcomers > 1 if expected is None else newcomers > expected
