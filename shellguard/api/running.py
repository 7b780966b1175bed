"""Runs a command as `subprocess.run` does."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Any, Generic, TypedDict, TypeVar

from shellguard.errors import UsageError
from shellguard.model.request import command_of
from shellguard.runner.audience import Audience
from shellguard.runner.client import Client
from shellguard.runner.guarded_run import GuardedRun
from shellguard.runner.launchers.child import Child

Output = TypeVar("Output", str, bytes)
Path = str | os.PathLike[str]
Command = str | Sequence[Path]
Stream = int | IO[Any] | None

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

    def __init__(self, client: Client, command: Command, text: bool, options: RunOptions) -> None:
        if unknown := options.keys() - RunOptions.__annotations__.keys():
            raise TypeError(f"run() got an unexpected keyword argument {min(unknown)!r}")
        self._command, self._must_succeed = plain(command), options.get("check")
        approved, unprotected = bool(options.get("approved")), bool(options.get("unprotected"))
        self._guarded = GuardedRun(client, Audience(), approved=approved, unprotected=unprotected)
        popen = {"text": text or None, **_streams(options)}
        self._child = Child(self._guarded, popen, options.get("input"), options.get("timeout"))
        self.stop = self._child.stop

    def run(self) -> Completed[Any]:
        guarded = self._guarded
        try:
            code = guarded.run(command_of(self._command), self._child)
        except subprocess.TimeoutExpired as error:
            late = CommandTimedOut(self._command, error.timeout, error.output, error.stderr)
            late.checkpoint, late.warnings = guarded.checkpoint, guarded.audience.warnings
            raise late from None
        completed: Completed[Any] = Completed(
            args=self._command,
            returncode=code,
            stdout=self._child.stdout,
            stderr=self._child.stderr,
            checkpoint=guarded.checkpoint,
            warnings=guarded.audience.warnings,
        )
        if self._must_succeed:
            completed.check_returncode()
        return completed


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
