"""Listens on the store's socket, and answers each caller on a thread of its own."""

import gc
import importlib
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

from shellguard.capture.touches.attendant import ATTENDANTS
from shellguard.capture.watch import WATCHERS
from shellguard.model.reply import Orders, ResidentStatus
from shellguard.model.request import Enter
from shellguard.resident.catching_up import keep_up
from shellguard.resident.chores import Chores
from shellguard.resident.freshness import Freshness
from shellguard.resident.handlers import handle
from shellguard.resident.launch import ATTEMPT_MARKER
from shellguard.resident.peer import Peer
from shellguard.settings import load_settings
from shellguard.store import disk
from shellguard.store.version import log_path
from shellguard.system.backlog import BACKLOG
from shellguard.system.bugs import record_bug
from shellguard.system.paths import PACKAGE
from shellguard.wire.codec import VERSION, from_message, mapping_of, reply_message
from shellguard.wire.frames import Message
from shellguard.wire.transport import open_private, run_folder, socket_address, view

_TICK_SECONDS, _LAST_TICK_SECONDS = 0.3, 0.02
_IDLE_SECONDS = 1800
_MAX_CALLERS = 256

# Runs an entrance for a native client. They are a layer above, so the program that serves is given them.
Entrances = Callable[[Enter, Peer, str], Orders | None]


class Server:
    def __init__(self, home: str, listener: socket.socket, entrances: Entrances) -> None:
        self._home, self._listener, self._entrances = os.path.realpath(home), listener, entrances
        self._path = os.path.join(run_folder(home), "socket")
        self._inode = os.stat(self._path).st_ino
        self._view, self._freshness = view(), Freshness()
        self._started = time.time()
        self._served = self._workers = 0
        self._callers: set[Peer] = set()
        self._chores = Chores(home, lambda: bool(self._callers) or ATTENDANTS.are_busy())
        self._is_stopping = False
        # Held to take a caller on, and for good once the last has been answered.
        self._door = threading.Lock()
        # Unlike an event, a signal handler can use it.
        self._alarm: SimpleQueue[None] = SimpleQueue()

    def serve(self) -> None:
        signal.signal(signal.SIGTERM, lambda *_: self._retire())
        threading.Thread(target=self._chores.work, daemon=True).start()
        threading.Thread(target=keep_up, args=[self._home], daemon=True).start()
        with self._door:
            self._hire()
        while not (self._is_stopping and self._close_door()):
            with suppress(Empty):
                self._alarm.get(timeout=_LAST_TICK_SECONDS if self._is_stopping else _TICK_SECONDS)
            self._tick()
        ATTENDANTS.hand_over()
        with suppress(OSError):
            disk.sync_path(log_path(self._home))

    def _close_door(self) -> bool:
        self._door.acquire()
        if self._callers:
            self._door.release()
            return False
        return True

    def _hire(self) -> None:
        self._workers += 1
        threading.Thread(target=self._work, daemon=True).start()

    def _work(self) -> None:
        """Each worker waits for a caller itself, since passing one on would mean waking a second thread."""
        try:
            while True:
                caller = Peer(self._listener.accept()[0])
                with self._door:
                    if len(self._callers) + 1 == self._workers < _MAX_CALLERS:
                        self._hire()
                    self._callers.add(caller)
                self._serve_one(caller)
        finally:
            self._retire()

    def _tick(self) -> None:
        ATTENDANTS.beat()
        for caller in list(self._callers):
            caller.beat()
        if not self._owns_socket() or self._chores.idle_seconds() > _IDLE_SECONDS:
            self._retire()

    def _owns_socket(self) -> bool:
        try:
            return os.stat(self._path).st_ino == self._inode
        except OSError:
            return False

    def _retire(self) -> None:
        """Take no more callers, and exit once those that are here have their answers."""
        if not self._is_stopping:
            self._is_stopping = True
            if self._owns_socket():
                disk.remove(self._path)
            self._alarm.put(None)

    def _serve_one(self, caller: Peer) -> None:
        try:
            if caller.admit():
                message = caller.receive()
                # A caller that gave up waiting has done the work itself by now.
                if "interrupted" not in message and not caller.has_left():
                    caller.send(self._answer(message, caller))
        except OSError:
            pass
        except Exception as error:
            record_bug(error, {"SHELLGUARD_HOME": self._home})
        finally:
            self._callers.discard(caller)
            caller.close()
            BACKLOG.ring()

    def _answer(self, message: Message, caller: Peer) -> Message:
        if message.get("op") in (["status"], ["stop"]):
            if message["op"] == ["stop"]:
                self._retire()
            return reply_message(ResidentStatus(os.getpid(), self._started, self._served, tuple(WATCHERS.roots())))
        is_native = message.get("op") == ["enter"]
        # Whether this process must make way is for the Python of that installation to find.
        if is_native and not self._freshness.is_own_client(message.get("build", [""])[0]):
            return {"declined": ["build"]}
        if (not is_native and message.get("build") != [PACKAGE]) or self._is_stale(message):
            self._retire()
            return {"outdated": ["1"]}
        if reason := self._reason_to_decline(message):
            return {"declined": [reason]}
        request = from_message(Enter, message) if is_native else None
        env = request.env if request else mapping_of(message.get("env", []))
        if not load_settings(env).resident:
            return {"declined": ["settings"]}
        self._served += 1
        self._chores.note_request({**env, "SHELLGUARD_HOME": self._home})
        if request is None:
            return handle(message, caller.progress)
        orders = self._entrances(request, caller, self._home)
        return reply_message(orders) if orders else {"declined": ["unusual"]}

    def _is_stale(self, message: Message) -> bool:
        # A command that this code began is finished by it too, which spares the look.
        is_ending = message.get("op") == ["finish"] or message.get("entrance") == ["ended"]
        return not is_ending and self._freshness.is_stale()

    def _reason_to_decline(self, message: Message) -> str | None:
        if message.get("version") != [VERSION]:
            return "version"
        return None if message.get("view") == [self._view] else "view"


def main(home: str, entrances: Entrances) -> None:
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
        server = Server(home, listener, entrances)
    disk.remove(os.path.join(folder, ATTEMPT_MARKER))
    # Now, while the files are still those of this build.
    for module in ("opening", "touches.reports"):
        importlib.import_module(f"shellguard.capture.{module}")
    WATCHERS.enabled = ATTENDANTS.are_kept = BACKLOG.is_kept = True
    # Saving makes very many small tuples and no cycles, so frequent collection would only cost time.
    gc.set_threshold(50_000)
    server.serve()


if __name__ == "__main__":
    from shellguard.cli import hosted
    from shellguard.runner import sampling

    main(sys.argv[1], hosted.enter)
    sampling.hand_over()
