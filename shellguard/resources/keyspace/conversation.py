"""What is said to a Redis server, through its driver."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from string import punctuation
from typing import Any
from urllib.parse import quote, unquote_to_bytes

import redis

from shellguard.resources.keyspace.passwords import logins
from shellguard.resources.service import Unreachable, Visit, same_part
from shellguard.store.records import Change
from shellguard.store.state import State
from shellguard.system.ports import address_of

Command = Sequence[bytes | str | int]

_PAGE = 500
# About as many as can be read and recorded.
_KEYS_PER_SECOND = 10_000
_SAFE = punctuation.replace("%", " ")
# Two DUMPs of one collection may differ in order and encoding, so collections are compared by their members.
_MEMBERS: dict[bytes, Command] = {
    b"hash": ("HGETALL",),
    b"set": ("SMEMBERS",),
    b"list": ("LRANGE", 0, -1),
    b"zset": ("ZRANGE", 0, -1, "WITHSCORES"),
}


@contextmanager
def opened(visit: Visit) -> Iterator["Conversation"]:
    address = address_of(visit.address)
    options: dict[str, Any] = {"protocol": 2, "socket_timeout": visit.seconds_left}
    if isinstance(address, str):
        options |= {"connection_class": redis.UnixDomainSocketConnection, "path": address}
    else:
        options |= {"host": address[0], "port": address[1]}
    # One connection, since SELECT and WATCH belong to it.
    connection: Any = redis.ConnectionPool(**options).make_connection()
    try:
        conversation = Conversation(visit, connection)
        conversation.log_in(logins(address, visit.context.env, visit.cwd))
        yield conversation
    except redis.RedisError as error:
        visit.check()
        raise Unreachable(str(error)) from None
    finally:
        connection.disconnect()


class Conversation:
    def __init__(self, visit: Visit, connection: Any) -> None:
        self._visit, self._connection = visit, connection
        self._facts: dict[str, str] = {}
        self._size = 0

    def log_in(self, candidates: Iterable[tuple[str, ...]]) -> None:
        for login in ((), *dict.fromkeys(candidates)):
            try:
                text = self._ask([*[("AUTH", *login)] * bool(login), ("INFO",)])[-1]
            except (redis.AuthenticationError, redis.ResponseError):
                self._connection.disconnect()
                continue
            self._facts = dict(line.split(":", 1) for line in text.decode(errors="replace").splitlines() if ":" in line)
            if self._facts.get("cluster_enabled") == "1":
                raise Unreachable("it is one node of a cluster")
            return
        raise Unreachable("no password for it was found; give one in REDISCLI_AUTH or REDIS_URL")

    @property
    def callers(self) -> int:
        return int(self._facts.get("total_connections_received", 0))

    def has_active_client(self, seconds: float) -> bool:
        own, listing = self._ask([("CLIENT", "ID"), ("CLIENT", "LIST")])
        clients = (dict(field.partition(b"=")[::2] for field in line.split()) for line in listing.splitlines())
        # Replicas, monitors and subscribers do not write.
        others = (c for c in clients if int(c[b"id"]) != own and set(c[b"flags"]).isdisjoint(b"SOP"))
        return any(int(client[b"idle"]) <= seconds for client in others)

    def read(self) -> dict[str, State]:
        if self._visit.only is not None:
            return self._read_named(self._visit.only)
        counts = {int(k[2:]): int(v.split(",")[0][5:]) for k, v in self._facts.items() if v.startswith("keys=")}
        if sum(counts.values()) > _KEYS_PER_SECOND * self._visit.context.settings.effect_seconds:
            raise Unreachable("it has more keys than can be saved within effect_seconds")
        self._visit.check(int(self._facts.get("used_memory_dataset", 0)) / 2)
        found: dict[str, State] = {}
        for number in counts:
            cursor = None
            while cursor != b"0":
                cursor, keys = self._ask([("SELECT", number), ("SCAN", cursor or 0, "COUNT", _PAGE)])[1]
                found |= self._read_page(number, keys)
        return found

    def write(self, steps: Sequence[Change]) -> None:
        now = self._watch(steps)
        if not all(same_part(now.get(step.path), step.before) for step in steps):
            raise Unreachable("a key changed just now, so none was written")
        replies = self._transact([(step.path, step.after) for step in steps])
        if failure := next((reply for reply in replies if isinstance(reply, Exception)), None):
            # Redis does not roll a transaction back by itself.
            self._transact([(step.path, step.before) for step in steps])
            raise Unreachable(str(failure))

    def _watch(self, steps: Sequence[Change]) -> dict[str, State]:
        for number, keys in _by_database(step.path for step in steps).items():
            self._ask([("SELECT", number), ("WATCH", *keys)])
        return self._read_named(step.path for step in steps)

    def _transact(self, goals: Sequence[tuple[str, State | None]]) -> list[Any]:
        commands: list[Command] = [("MULTI",)]
        for name, goal in goals:
            number, key = _split(name)
            commands.append(("SELECT", number))
            if goal:
                payload, expiry = self._visit.context.store.objects.read(goal.content), (goal.date_ns or 0) // 10**6
                commands.append(("RESTORE", key, expiry, payload, "REPLACE", "ABSTTL"))
            else:
                commands.append(("DEL", key))
        self._ask(commands)
        if (replies := self._ask([("EXEC",)])[0]) is None:
            raise Unreachable("a key changed just now, so none was written")
        return list(replies)

    def _read_named(self, names: Iterable[str]) -> dict[str, State]:
        found: dict[str, State] = {}
        for number, keys in _by_database(names).items():
            self._ask([("SELECT", number)])
            for start in range(0, len(keys), _PAGE):
                found |= self._read_page(number, keys[start : start + _PAGE])
        return found

    def _read_page(self, number: int, keys: Sequence[bytes]) -> dict[str, State]:
        is_old = int(self._facts.get("redis_version", "7").partition(".")[0]) < 7
        questions = ("TYPE", "DUMP", "PTTL" if is_old else "PEXPIRETIME")
        (seconds, micros), *answers = self._ask([("TIME",), *((verb, key) for key in keys for verb in questions)])
        rows = [row for row in zip(keys, answers[::3], answers[1::3], answers[2::3], strict=True) if row[2]]
        listings = [(_MEMBERS[kind][0], key, *_MEMBERS[kind][1:]) for key, kind, *_ in rows if kind in _MEMBERS]
        members, found = iter(self._ask(listings)), {}
        for key, kind, payload, expiry in rows:
            if is_old and expiry >= 0:
                expiry = round(expiry + int(seconds) * 1000 + int(micros) // 1000, -3)
            value = _in_order(kind, next(members)) if kind in _MEMBERS else payload
            self._size += len(payload)
            found[f"{number}:{quote(key, _SAFE)}"] = State(
                "file",
                size=len(payload),
                content=self._visit.batch.add(payload),
                target=hashlib.sha1(repr((kind, value, expiry)).encode()).hexdigest()[:24],
                date_ns=expiry * 10**6 if expiry > 0 else None,
            )
        self._visit.check(self._size)
        return found

    def _ask(self, commands: Sequence[Command]) -> list[Any]:
        self._connection.send_packed_command(self._connection.pack_commands(commands))
        return [self._connection.read_response() for _ in commands]


def _in_order(kind: bytes, members: list[bytes]) -> object:
    if kind == b"hash":
        return sorted(zip(members[::2], members[1::2], strict=True))
    return sorted(members) if kind == b"set" else members


def _split(name: str) -> tuple[int, bytes]:
    number, _, key = name.partition(":")
    return int(number), unquote_to_bytes(key)


def _by_database(names: Iterable[str]) -> dict[int, list[bytes]]:
    keys = defaultdict(list)
    for number, key in (_split(name) for name in names if ":" in name):
        keys[number].append(key)
    return keys
