"""Runs a command as `subprocess.run` does, as a child of the host."""

import os
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any, Generic, TypedDict, TypeVar

from shellguard.api.work import Span
from shellguard.errors import ShellguardError, UsageError
from shellguard.runner.process import argv_of, shell_status
from shellguard.system.processes import CHECKPOINT_VARIABLE, carrying, identify

Output = TypeVar("Output", str, bytes)
Path = str | os.PathLike[str]
Command = str | Sequence[Path]
Stream = int | IO[Any] | None

_FIRST_SAMPLE_SECONDS, _LAST_SAMPLE_SECONDS, _KILL_SECONDS = 0.1, 2, 5
_FOR_POPEN = ("stdin", "stdout", "stderr", "errors")


class RunOptions(TypedDict, total=False):
    cwd: Path | None
    env: Mapping[str, str] | None
    input: str | bytes | None
    capture_output: bool
    stdin: Stream
    stdout: Stream
    stderr: Stream
    # For `text`.
    errors: str | None
    timeout: float | None
    check: bool
    # The user has agreed to the effects that `on_effect` asks about.
    approved: bool
    # Run even if a target cannot be saved.
    unprotected: bool


class CommandFailed(subprocess.CalledProcessError):
    checkpoint: int | None = None
    warnings: tuple[str, ...] = ()


class CommandTimedOut(subprocess.TimeoutExpired):
    checkpoint: int | None = None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Completed(Generic[Output]):
    """Like `subprocess.CompletedProcess`. A stream that was not captured is None."""

    args: str | tuple[str, ...]
    returncode: int
    stdout: Output
    stderr: Output
    # None if there was no change and no effect.
    checkpoint: int | None
    # What was not saved, or cannot be undone.
    warnings: tuple[str, ...]

    def check_returncode(self) -> None:
        if self.returncode:
            failure = CommandFailed(self.returncode, self.args, self.stdout, self.stderr)
            failure.checkpoint, failure.warnings = self.checkpoint, self.warnings
            raise failure


def plain(command: Command) -> str | tuple[str, ...]:
    if isinstance(command, str):
        return command
    if isinstance(command, os.PathLike):
        return (os.fsdecode(command),)
    if isinstance(command, bytes) or not command:
        raise UsageError("a command is a line of bash as a str, or a list of a program and its arguments")
    return tuple(map(os.fsdecode, command))


class Job:
    """One run. Any thread may stop it."""

    def __init__(self, span: Span, command: Command, text: bool, options: RunOptions) -> None:
        if unknown := options.keys() - RunOptions.__annotations__.keys():
            raise TypeError(f"run() got an unexpected keyword argument {min(unknown)!r}")
        self._span, self._command, self._options = span, plain(command), options
        self._popen = {"text": text or None, **_streams(options)}
        self._lock = threading.Lock()
        self._process: subprocess.Popen[Any] | None = None
        self._is_stopped = False
        self._ended = threading.Event()
        self._sampler: threading.Thread | None = None
        self._seen: list[list[str]] = []

    def run(self) -> Completed[Any]:
        span, options = self._span, self._options
        try:
            span.begin(self._command, approved=options.get("approved"), unprotected=options.get("unprotected"))
            code, stdout, stderr = self.execute()
        except BaseException as error:
            ended = self._process.returncode if self._process else None
            span.abandon(None if ended is None else shell_status(ended), self._effects())
            if not isinstance(error, subprocess.TimeoutExpired):
                raise
            late = CommandTimedOut(self._command, error.timeout, error.output, error.stderr)
            late.checkpoint, late.warnings = span.checkpoint, span.warnings
            raise late from None
        span.finish(shell_status(code), self._effects())
        completed: Completed[Any] = Completed(
            args=self._command,
            returncode=code,
            stdout=stdout,
            stderr=stderr,
            checkpoint=span.checkpoint,
            warnings=span.warnings,
        )
        if options.get("check"):
            completed.check_returncode()
        return completed

    def execute(self) -> tuple[int, Any, Any]:
        """The command itself, within a checkpoint that has begun: its exit code and its two outputs."""
        with self._lock:
            if self._is_stopped:
                raise InterruptedError
            self._process = process = self._spawn()
        with process:
            try:
                if self._span.is_opaque:
                    self._sampler = threading.Thread(target=self._sample, args=[identify(process.pid)], daemon=True)
                    self._sampler.start()
                stdout, stderr = process.communicate(self._options.get("input"), self._options.get("timeout"))
            except BaseException:
                self.stop()
                process.wait()
                raise
            finally:
                self._ended.set()
        return process.returncode, stdout, stderr

    def stop(self) -> None:
        """Kill the command and all that it started, so that nothing changes files after the checkpoint closes."""
        with self._lock:
            self._is_stopped = True
            if self._process and not self._ended.is_set():
                _kill_all(self._process, self._span.token)

    def _spawn(self) -> "subprocess.Popen[Any]":
        # Even with no checkpoint, the token is how `stop` knows the command's orphans.
        env = {CHECKPOINT_VARIABLE: self._span.token, **self._span.env}
        search = f"{env.get('PATH', os.defpath)}:/bin:/usr/bin"
        program = shutil.which("bash", path=search) if isinstance(self._command, str) else None
        return subprocess.Popen(
            argv_of(self._command), executable=program, cwd=self._span.link.cwd, env=env, **self._popen
        )

    def _sample(self, process: str | None) -> None:
        if process and not self._ended.wait(_FIRST_SAMPLE_SECONDS):
            with suppress(ShellguardError):
                self._seen = self._span.link.ask("observe", process=process)

    def _effects(self) -> list[list[str]]:
        if self._sampler:
            self._sampler.join(_LAST_SAMPLE_SECONDS)
        return self._seen


def _streams(options: RunOptions) -> dict[str, Any]:
    streams: dict[str, Any] = {key: value for key, value in options.items() if key in _FOR_POPEN and value is not None}
    if options.get("input") is not None:
        if "stdin" in streams:
            raise ValueError("stdin and input may not both be given")
        streams["stdin"] = subprocess.PIPE
    if options.get("capture_output"):
        if "stdout" in streams or "stderr" in streams:
            raise ValueError("stdout and stderr may not be given with capture_output")
        streams.update(stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    return streams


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
