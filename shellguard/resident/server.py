"""Listens on the store's socket, and answers each caller on a thread of its own."""

import gc
import importlib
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

from shellguard.capture.touches.attendant import ATTENDANTS
from shellguard.capture.watch import WATCHERS
from shellguard.model.reply import ResidentStatus
from shellguard.resident.chores import Chores
from shellguard.resident.freshness import Freshness
from shellguard.resident.handlers import handle
from shellguard.resident.launch import ATTEMPT_MARKER
from shellguard.settings import load_settings
from shellguard.store import disk
from shellguard.system.paths import PACKAGE
from shellguard.wire.codec import VERSION, reply_message
from shellguard.wire.frames import END, Message, decode, encode
from shellguard.wire.transport import open_private, run_folder, socket_address, view

_TICK_SECONDS = 0.4
_IDLE_SECONDS = 1800
_MAX_CALLERS = 256


class _Peer:
    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self._lock = threading.Lock()

    def receive(self) -> Message:
        data = bytearray()
        while not data.endswith(END):
            if not (piece := self.connection.recv(1 << 16)):
                raise ConnectionError
            data += piece
        return decode(data)

    def send(self, message: Message) -> None:
        with self._lock:
            self.connection.sendall(encode(message))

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
        self._path = os.path.join(run_folder(home), "socket")
        self._inode = os.stat(self._path).st_ino
        self._view, self._freshness = view(), Freshness()
        self._started = time.time()
        self._served = 0
        self._callers: set[_Peer] = set()
        self._chores = Chores(home, lambda: bool(self._callers) or ATTENDANTS.are_busy())
        self._stopping = threading.Event()

    def serve(self) -> None:
        signal.signal(signal.SIGTERM, lambda *_: self._retire())
        threading.Thread(target=self._chores.work, daemon=True).start()
        next_tick = 0.0
        with ThreadPoolExecutor(_MAX_CALLERS) as pool:
            while self._callers or not self._stopping.is_set():
                if select.select([self._listener], [], [], _TICK_SECONDS / 4 if self._callers else _TICK_SECONDS)[0]:
                    caller = _Peer(self._listener.accept()[0])
                    self._callers.add(caller)
                    pool.submit(self._serve_one, caller)
                if time.monotonic() > next_tick:
                    next_tick = time.monotonic() + _TICK_SECONDS / 2
                    self._tick()
        ATTENDANTS.hand_over()

    def _tick(self) -> None:
        ATTENDANTS.beat()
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

    def _serve_one(self, caller: _Peer) -> None:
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

    def _answer(self, message: Message, caller: _Peer) -> Message:
        if message.get("op") in (["status"], ["stop"]):
            if message["op"] == ["stop"]:
                self._retire()
            return reply_message(ResidentStatus(os.getpid(), self._started, self._served, tuple(WATCHERS.roots())))
        if self._is_outdated(message):
            self._retire()
            return {"outdated": ["1"]}
        env = {name: value for name, _, value in (item.partition("=") for item in message.get("env", ()))}
        if reason := self._reason_to_decline(message, env):
            return {"declined": [reason]}
        self._served += 1
        self._chores.note_request(env)
        return handle(message, caller.progress)

    def _is_outdated(self, message: Message) -> bool:
        # A command that this code began is finished by it too, which spares the look.
        return message.get("build") != [PACKAGE] or (message.get("op") != ["finish"] and self._freshness.is_stale())

    def _reason_to_decline(self, message: Message, env: dict[str, str]) -> str | None:
        if message.get("version") != [VERSION]:
            return "version"
        if message.get("view") != [self._view]:
            return "view"
        return None if load_settings(env).resident else "settings"


def main(home: str) -> None:
    os.umask(0o077)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    folder = run_folder(home)
    address = socket_address(folder, open_private(folder))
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
    # Now, while the files are still those of this build.
    importlib.import_module("shellguard.capture.touches.reports")
    WATCHERS.enabled = ATTENDANTS.are_kept = True
    # Saving makes very many small tuples and no cycles, so frequent collection would only cost time.
    gc.set_threshold(50_000)
    server.serve()


if __name__ == "__main__":
    main(sys.argv[1])
