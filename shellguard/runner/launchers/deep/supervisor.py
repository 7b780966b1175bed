"""The process between `run` and a traced command. It adopts every orphan, and stays until the last one has ended.

One thread receives the calls and answers most at once. It never waits for the disk, because a signal can interrupt
a call until it has been received. The main thread does the saving.
"""

import errno
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue

from shellguard import guard
from shellguard.capture.closing import Ending, close
from shellguard.capture.touches.descriptors import files_exposed
from shellguard.capture.touches.saver import CheckpointGone
from shellguard.capture.touches.seen import StoreTouched
from shellguard.capture.touches.tracker import is_forbidden
from shellguard.errors import ShellguardError
from shellguard.model.touch import Touch
from shellguard.runner.launchers.deep import channel
from shellguard.runner.launchers.deep.caller import CallFails, TrappedThread, descendants
from shellguard.runner.launchers.deep.calls import Untraceable, touches
from shellguard.runner.launchers.deep.connections import Address, Connections
from shellguard.runner.launchers.deep.listener import Listener, Trap
from shellguard.runner.launchers.deep.speaker import Speaker
from shellguard.store.records import Unsaved
from shellguard.system.bugs import record_bug
from shellguard.system.processes import identify, is_alive, program_name
from shellguard.system.traced import PROBE

_BATCH_SECONDS = 0.5
# How long the receiving thread may have to wait while the other one computes.
_TURN_SECONDS = 0.0002


class Supervisor:
    def __init__(
        self, speaker: Speaker, listener: Listener, token: str, env: dict[str, str], unprotected: bool, pid: int
    ) -> None:
        self._speaker, self._listener, self._pid = speaker, listener, pid
        self._tracker = guard.track(token, env)
        self._seen, self._connections = self._tracker.seen, Connections()
        self._force = unprotected or self._tracker.settings.on_unsaved == "warn"
        self._mounts = os.readlink("/proc/self/ns/mnt")
        self._jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._saw_all, self._has_children, self._is_run_there = True, True, True
        self._was_traced = False
        self._exit: int | None = None

    def prepare(self) -> None:
        """Keep the checkpoint open for as long as we live, and save what inherited descriptors can overwrite."""
        self._tracker.keep_open_for(identify(os.getpid()) or "")
        self._tracker.save_exposed(files_exposed(self._pid), self._pid)

    def work(self) -> None:
        for task in (self._receive, self._reap, self._wait_for_run):
            threading.Thread(target=task, daemon=True).start()
        flushed = time.monotonic()
        while self._has_children or self._is_run_there:
            with suppress(Empty):
                self._attempt(self._jobs.get(timeout=_BATCH_SECONDS))
            if time.monotonic() - flushed >= _BATCH_SECONDS:
                self._attempt(self._tracker.flush)
                self._attempt(self._tracker.tidy)
                flushed = time.monotonic()
        self._attempt(self._close)

    def _attempt(self, job: Callable[[], object]) -> bool:
        """Nothing may end this process: without it, every trapped call fails."""
        try:
            job()
        except CheckpointGone:
            self._seen.pending.clear()
        except Exception as error:
            self._speaker.warn(f"--deep could not record a change: {self._tracker.explain(error)}")
            return False
        return True

    def _receive(self) -> None:
        for call in self._listener.calls():
            try:
                if self._screen(call):
                    continue
            except CallFails:
                pass
            except StoreTouched as touched:
                self._protect_store(call, touched.args[0])
                continue
            except Untraceable as error:
                self._lose_sight(call, str(error))
            except OSError as error:
                is_hidden = isinstance(error, PermissionError)
                self._lose_sight(call, "it hides its memory" if is_hidden else str(error.strerror).lower())
            except Exception as error:
                self._lose_sight(call, self._tracker.explain(error))
            self._listener.answer(call)

    def _screen(self, call: Trap) -> bool:
        """Whether the call has been taken care of. If not, it may go on."""
        caller = TrappedThread(call.thread, self._mounts)
        if call.name in ("bind", "connect"):
            with suppress(OSError):
                if address := self._connections.screen(call, caller):
                    self._jobs.put(partial(self._judge, call, address))
                    return True
            return False
        touched = touches(call, caller)
        if touched and touched[0].path == self._tracker.home + PROBE:
            self._listener.answer(call, 0)
            return True
        if needed := self._seen.screen(touched, call.thread):
            self._jobs.put(partial(self._save, call, needed))
        return bool(needed)

    def _save(self, call: Trap, needed: list[Touch]) -> None:
        error: int | None = errno.EPERM
        try:
            with suppress(CheckpointGone):
                self._tell_losses(self._tracker.touch(needed, call.thread, force=self._force))
            error = None
        except Exception as failure:
            if is_forbidden(needed[0]):
                error = errno.EACCES
            else:
                self._speaker.refuse(call.thread, needed[0].path, self._tracker.explain(failure), has_way_out=True)
        finally:
            self._listener.answer(call, error)

    def _tell_losses(self, losses: Iterable[Unsaved]) -> None:
        for loss in losses:
            self._speaker.warn(f"changed, but not saved: {loss.path} ({loss.reason})")

    def _judge(self, call: Trap, address: Address) -> None:
        outcome = ""

        def hold() -> bool:
            nonlocal outcome
            outcome = self._tracker.connect(address, call.thread, lambda _: False)
            return outcome in ("database", "refused")

        try:
            if effect := self._connections.judge(address, call.thread, hold):
                self._tracker.effects.append(effect)
                if effect.kind == "container":
                    self._lose_sight(call, "a container engine works for it")
        finally:
            self._listener.answer(call, errno.EPERM if outcome == "refused" else None)

    def _protect_store(self, call: Trap, path: str) -> None:
        # SQLite tries to open its files for writing even to read them, as `shellguard log` does.
        if not (call.name.startswith(("open", "fchown")) and os.path.basename(path).startswith("journal.db")):
            self._speaker.refuse(call.thread, path, "the store is write-protected under --deep", has_way_out=False)
        self._listener.answer(call, errno.EROFS)

    def _lose_sight(self, call: Trap, reason: str) -> None:
        # A process that was killed meanwhile cannot be read either, but its call never happens.
        if not self._listener.is_waiting(call):
            return
        problem = f"--deep cannot see what {program_name(call.thread)} changes, because {reason}"
        if not self._seen.is_background:
            self._speaker.warn(f"{problem}; only the workspace snapshot covers that")
        elif self._saw_all:
            self._seen.unsaved.append(Unsaved("/", problem, changed=True))
        self._saw_all = False

    def _reap(self) -> None:
        with suppress(ChildProcessError):
            while True:
                pid, status = os.waitpid(-1, os.WUNTRACED)
                if pid == self._pid and self._exit is None:
                    self._speaker.send("status", status)
                    if not os.WIFSTOPPED(status):
                        code = os.waitstatus_to_exitcode(status)
                        self._exit = 128 - code if code < 0 else code
                        self._jobs.put(self._command_ended)
        self._jobs.put(self._children_ended)

    def _command_ended(self) -> None:
        try:
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            stays = True
        except ChildProcessError:
            stays = False
        saw_all, self._saw_all = self._saw_all, True
        saw_all &= self._attempt(lambda: self._tell_losses(self._tracker.end(descendants() if stays else ())))
        saw_all &= not self._seen.has_overflowed
        self._speaker.send("recorded", saw_all, stays, [tuple(effect) for effect in self._tracker.take_effects()])
        self._speaker.is_run_listening = False
        self._was_traced = saw_all
        if not self._is_run_there:
            self._close()

    def _children_ended(self) -> None:
        self._has_children = False

    def _wait_for_run(self) -> None:
        self._speaker.wait_until_closed()
        self._jobs.put(self._run_ended)

    def _run_ended(self) -> None:
        self._is_run_there = False
        if self._seen.is_background and self._has_children:
            self._close()

    def _close(self) -> None:
        """Close what `run` has not: a command whose `run` was killed, or what background children did since."""
        checkpoint = self._tracker.checkpoint()
        if self._has_children and checkpoint.state != "running":
            return
        self._tracker.end(())
        gone = (str(self._speaker.run), "" if self._has_children else str(os.getpid()))
        others = [
            p for p in checkpoint.processes if p.partition(":")[0] not in gone and is_alive(p, checkpoint.started)
        ]
        ending = Ending("interrupted", self._exit, self._tracker.effects, self._was_traced, survivors=others)
        with self._tracker.opened() as context:
            close(context, checkpoint, ending)


def _take_listener(link: socket.socket, pid: int) -> Listener:
    error, descriptors, _, _ = socket.recv_fds(link, 1, 1)
    if error == bytes([errno.EBUSY]):
        raise ShellguardError("another program supervises these processes already")
    if not descriptors:
        raise ShellguardError(
            f"the kernel refused the filter ({os.strerror(error[0]) if error else 'no reason given'})"
        )
    try:
        os.close(os.open(f"/proc/{pid}/mem", os.O_RDONLY))
    except OSError:
        raise ShellguardError("this system hides a process's memory from its parent") from None
    return Listener(descriptors[0])


def main(to_run: int, to_command: int, pid: int) -> None:
    sys.setswitchinterval(_TURN_SECONDS)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    speaker = Speaker(to_run)
    _, env, token, _, unprotected = channel.receive(to_run)
    with socket.socket(fileno=to_command) as link:
        try:
            listener = _take_listener(link, pid)
            supervisor = Supervisor(speaker, listener, token, env, unprotected, pid)
            supervisor.prepare()
        except Exception as error:
            speaker.send("failed", error.message if isinstance(error, ShellguardError) else record_bug(error, env))
            return
        if speaker.send("started", pid):
            with suppress(ConnectionError):
                link.send(b"\0")
    supervisor.work()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
    # The receiving thread may still wait in the kernel, and `run` is waiting for us.
    os._exit(0)
