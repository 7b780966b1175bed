"""A real Redis server on a free port of loopback."""

import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress

import pytest
import redis

from tests.support import wait_until


@contextmanager
def redis_server(folder):
    """Gives a client, whose `port` and `socket` lead to the server."""
    if not shutil.which("redis-server"):
        pytest.skip("needs redis-server")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["--bind", "127.0.0.1", "--port", str(port), "--unixsocket", f"{folder}/r", "--save", "", "--dir", folder]
    client = redis.Redis("127.0.0.1", port, protocol=2, retry=None)
    client.port, client.socket = port, f"{folder}/r"

    def answers():
        with suppress(redis.ConnectionError):
            return client.ping()

    with subprocess.Popen(["redis-server", *options], stdout=subprocess.DEVNULL) as server:
        try:
            wait_until(answers)
            yield client
        finally:
            server.kill()


def stock(client):
    """Fill it, and hang up, since a client that stays is company."""
    client.flushall()
    client.mset({"count": 7, b"odd \0\xff%": b"\0"})
    client.rpush("jobs", "a", "b")
    client.hset("user", mapping={f"field {number}": "x" * 99 for number in range(20)})
    client.sadd("tags", *(f"tag {number}" for number in range(200)))
    client.zadd("ranks", {"a": 1.5})
    client.xadd("events", {"a": 1}, id="1-1")
    client.set("session", "x", ex=5000)
    client.set("other", 1)
    client.move("other", 2)
    return contents(client)


def contents(client):
    readers = {b"string": client.get, b"hash": client.hgetall, b"set": client.smembers}
    keys = client.keys("*")
    found = {key: (readers.get(client.type(key), client.dump)(key), client.pexpiretime(key)) for key in keys}
    found["databases"] = {name: facts["keys"] for name, facts in client.info("keyspace").items()}
    client.connection_pool.disconnect()
    return found
