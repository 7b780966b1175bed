"""Listens on the store's socket, and answers each caller on a thread of its own."""

import gc
import os
import select
import signal
import socket
import struct
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from shellguard.capture.watch import WATCHERS
from shellguard.resident.chores import Chores
from shellguard.resident.handlers import environment, handle
from shellguard.resident.launch import ATTEMPT_MARKER
from shellguard.settings import load_settings
from shellguard.store import disk
from shellguard.system.bugs import record_bug
from shellguard.wire import protocol
from shellguard.wire.protocol import Message, to_message

_TICK_SECONDS = 0.4
_IDLE_SECONDS = 1800
_MAX_CALLERS = 256
_DECLINED = {"declined": ["1"]}


class _Caller:
    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self._lock = threading.Lock()

    def receive(self) -> Message:
        data = bytearray()
        while not data.endswith(b"\0\0"):
            if not (piece := self.connection.recv(1 << 16)):
                raise ConnectionError
            data += piece
        return protocol.decode(data)

    def send(self, message: Message) -> None:
        with self._lock:
            self.connection.sendall(protocol.encode(message))

    def progress(self, text: str) -> None:
        """A caller that has gone, after Ctrl-C perhaps, ends the work that it asked for."""
        try:
            self.send({"progress": [text]})
        except OSError as error:
            raise BrokenPipeError from error

    def is_writable(self) -> bool:
        return not self._lock.locked() and bool(select.select([], [self.connection], [], 0)[1])

    def has_left(self) -> bool:
        return bool(select.select([self.connection], [], [], 0)[0])

    def is_same_user(self) -> bool:
        if sys.platform == "linux":
            _, uid, _ = struct.unpack("3I", self.connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
        else:
            # LOCAL_PEERCRED: a version, then the user id.
            _, uid = struct.unpack_from("2I", self.connection.getsockopt(0, 1, 76))
        return bool(uid == os.geteuid())


class Server:
    def __init__(self, home: str, listener: socket.socket) -> None:
        self._listener = listener
        self._path = os.path.join(protocol.run_folder(home), "socket")
        self._inode = os.stat(self._path).st_ino
        self._view, self._build = protocol.view(), protocol.build()
        self._started = time.time()
        self._served = 0
        self._callers: set[_Caller] = set()
        self._chores = Chores(home, lambda: bool(self._callers))
        self._stopping = threading.Event()

    def serve(self) -> None:
        signal.signal(signal.SIGTERM, lambda *_: self._retire())
        threading.Thread(target=self._chores.work, daemon=True).start()
        next_tick = 0.0
        with ThreadPoolExecutor(_MAX_CALLERS) as pool:
            while self._callers or not self._stopping.is_set():
                if select.select([self._listener], [], [], _TICK_SECONDS / 4 if self._callers else _TICK_SECONDS)[0]:
                    caller = _Caller(self._listener.accept()[0])
                    self._callers.add(caller)
                    pool.submit(self._serve_one, caller)
                if time.monotonic() > next_tick:
                    next_tick = time.monotonic() + _TICK_SECONDS / 2
                    self._tick()

    def _tick(self) -> None:
        for caller in list(self._callers):
            with suppress(OSError, ValueError):
                if caller.is_writable():
                    caller.progress("")
        if not self._owns_socket() or self._chores.idle_seconds() > _IDLE_SECONDS:
            self._retire()

    def _owns_socket(self) -> bool:
        try:
            return os.stat(self._path).st_ino == self._inode
        except OSError:
            return False

    def _retire(self) -> None:
        """Take no more callers, and exit once those that are here have their answers."""
        if not self._stopping.is_set() and self._owns_socket():
            disk.remove(self._path)
        self._stopping.set()

    def _serve_one(self, caller: _Caller) -> None:
        with caller.connection, suppress(OSError):
            try:
                caller.connection.settimeout(30)
                if caller.is_same_user():
                    message = caller.receive()
                    # A caller that gave up waiting has done the work itself by now.
                    if not caller.has_left():
                        caller.send(self._answer(message, caller))
            finally:
                self._callers.discard(caller)

    def _answer(self, message: Message, caller: _Caller) -> Message:
        env = environment(message)
        if message.get("op") == ["stop"] or message.get("build", [self._build]) != [self._build]:
            self._retire()
            return to_message(ok=True, pid=os.getpid()) if message.get("op") == ["stop"] else {"outdated": ["1"]}
        if message.get("op") == ["status"]:
            return to_message(
                ok=True, pid=os.getpid(), started=self._started, served=self._served, roots=WATCHERS.roots()
            )
        if message.get("view") != [self._view] or not load_settings(env).resident:
            return _DECLINED
        self._served += 1
        self._chores.note_request(env)
        try:
            return handle(message, caller.progress)
        except BrokenPipeError:
            raise
        except Exception as error:
            record_bug(error, env)
            return _DECLINED


def main(home: str) -> None:
    os.umask(0o077)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    folder = protocol.run_folder(home)
    address = protocol.socket_address(folder, protocol.open_private(folder))
    listener = socket.socket(socket.AF_UNIX)
    with disk.locked(os.path.join(folder, "lock")), socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1)
        if probe.connect_ex(address) == 0:
            return
        disk.remove(address)
        listener.bind(address)
        listener.listen(_MAX_CALLERS)
        server = Server(home, listener)
    disk.remove(os.path.join(folder, ATTEMPT_MARKER))
    WATCHERS.enabled = True
    # Saving makes very many small tuples and no cycles, so frequent collection would only cost time.
    gc.set_threshold(50_000)
    server.serve()


if __name__ == "__main__":
    main(sys.argv[1])
