"""Starts a command as `subprocess.run` does, as a child of a host program."""

import os
import shutil
import signal
import subprocess
import threading
import time
from contextlib import suppress
from typing import Any

from shellguard.errors import ShellguardError
from shellguard.model.reply import Begun
from shellguard.model.request import Command, Ended, Line, Observed
from shellguard.runner.guarded_run import GuardedRun
from shellguard.runner.launchers import FIRST_SAMPLE_SECONDS, Launcher
from shellguard.runner.process import argv_of
from shellguard.system.processes import carrying, identify
from shellguard.system.variables import CHECKPOINT_VARIABLE

_LAST_SAMPLE_SECONDS, _KILL_SECONDS = 2, 5


class Child(Launcher):
    """Any thread may stop it. `popen` holds more arguments for `subprocess.Popen`."""

    def __init__(
        self, guarded: GuardedRun, popen: dict[str, Any], given: str | bytes | None = None, timeout: float | None = None
    ) -> None:
        self._client, self._token = guarded.client, guarded.token
        self._popen, self._given, self._timeout = popen, given, timeout
        self._lock = threading.Lock()
        self._process: subprocess.Popen[Any] | None = None
        self._is_stopped = False
        self._is_over = threading.Event()
        self._sampler: threading.Thread | None = None
        self._seen: tuple[Observed, ...] = ()
        self.stdout: Any = None
        self.stderr: Any = None

    def run(self, command: Command, begun: Begun) -> int:
        with self._lock:
            if self._is_stopped:
                raise InterruptedError
            self._process = process = self._spawn(command, begun)
        with process:
            try:
                if begun.watch:
                    self._sampler = threading.Thread(target=self._sample, args=[identify(process.pid)], daemon=True)
                    self._sampler.start()
                self.stdout, self.stderr = process.communicate(self._given, self._timeout)
            except BaseException:
                self.stop()
                process.wait()
                raise
            finally:
                self._is_over.set()
        return process.returncode

    def ended(self) -> Ended:
        if self._sampler:
            self._sampler.join(_LAST_SAMPLE_SECONDS)
        return Ended(self._process.returncode, self._seen) if self._process else Ended(cancelled=True)

    def stop(self) -> None:
        """Kill the command and all that it started, so that nothing changes files after the checkpoint closes."""
        with self._lock:
            self._is_stopped = True
            if self._process and not self._is_over.is_set():
                _kill_all(self._process, self._token)

    def _spawn(self, command: Command, begun: Begun) -> "subprocess.Popen[Any]":
        caller = self._client.caller
        # Even with no checkpoint, the token is how `stop` knows the command's orphans.
        env = {CHECKPOINT_VARIABLE: self._token, **begun.environment(caller.env)}
        search = f"{env.get('PATH', os.defpath)}:/bin:/usr/bin"
        program = shutil.which("bash", path=search) if isinstance(command, Line) else None
        return subprocess.Popen(argv_of(command), executable=program, cwd=caller.cwd, env=env, **self._popen)

    def _sample(self, process: str | None) -> None:
        """The resident process does it, so that the host need not import the analysis."""
        if process and not self._is_over.wait(FIRST_SAMPLE_SECONDS):
            with suppress(ShellguardError):
                self._seen = tuple(Observed(**seen) for seen in self._client.operate("observe", process=process))


def _kill_all(process: "subprocess.Popen[Any]", token: str) -> None:
    """The command shares the host's process group, as it would have, so its family is found by descent and token."""
    import psutil

    family = []
    with suppress(psutil.Error):
        if process.poll() is None:
            family = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    for member in family:
        with suppress(psutil.Error):
            member.kill()
    deadline = time.monotonic() + _KILL_SECONDS
    while (left := carrying(token, None)) and time.monotonic() < deadline:
        for identity in left:
            with suppress(OSError):
                os.kill(int(identity.partition(":")[0]), signal.SIGKILL)
        time.sleep(0.01)
