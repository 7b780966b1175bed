"""One checkpoint around any work: `begin` on the way in, and `finish` on every way out."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

from shellguard.api.link import Link
from shellguard.api.threads import in_thread
from shellguard.errors import ShellguardError, UsageError
from shellguard.model.plan import Target
from shellguard.runner.client import Reply, new_token
from shellguard.runner.run import child_environment
from shellguard.system.paths import parents, resolve
from shellguard.system.traced import is_traced

_NOT_TRACED = "the deep setting does not apply to the Python API, so this is covered by its workspace snapshot"


class Span:
    """A checkpoint from its opening to its closing."""

    def __init__(self, link: Link) -> None:
        self.link, self.token = link, new_token()
        # For the processes that do the work.
        self.env = dict(link.env)
        self.warnings: tuple[str, ...] = ()
        self.checkpoint: int | None = None
        self.is_opaque = False
        # It is, or may be: a request that is interrupted may still have been carried out.
        self.is_open = False

    def begin(self, command: str | Sequence[str], **fields: Any) -> None:
        """Takes the fields of `request.Request`. A second call adds to the same checkpoint."""
        link, was_open = self.link, self.is_open
        fields["command" if isinstance(command, str) else "argv"] = command
        fields.update(zip(("agent", "session", "turn"), link.labels, strict=True))
        fields.update(workspace=link.workspace, traced=is_traced(link.env["SHELLGUARD_HOME"]))
        self.is_open = True
        try:
            begun = Reply(link.send("begin", token=self.token, owner=os.getpid(), **fields))
        except ShellguardError:
            self.is_open = was_open
            raise
        self.is_open, self.is_opaque = was_open or begun.token is not None, begun.opaque
        self.warnings += (*begun.warnings, *([_NOT_TRACED] if begun.deep and begun.opaque else []))
        self.env = child_environment(link.env, begun)
        if fields.get("unprotected"):
            self.env["SHELLGUARD_UNPROTECTED"] = begun.token or ""

    def finish(self, status: int | None, seen: Sequence[Sequence[str]] = ()) -> None:
        """`seen` is the kind and the reason of each effect that was observed."""
        if self.is_open:
            effects = [(kind, True, reason) for kind, reason in seen]
            finished = Reply(self.link.send("finish", token=self.token, exit=status, effects=effects))
            self.is_open, self.checkpoint = False, finished.id
            self.warnings += finished.warnings

    def abandon(self, status: int | None, seen: Sequence[Sequence[str]] = ()) -> None:
        """Finish while another exception is on its way, which must not be hidden."""
        with suppress(ShellguardError):
            self.finish(status, seen)


def targets_of(paths: Sequence[str], cwd: str) -> list[Target]:
    """Each path with all below it, the file behind it if it is a symlink, and the folders that it still lacks."""
    names = dict.fromkeys(name for path in paths for name in (resolve(path, cwd), os.path.realpath(resolve(path, cwd))))
    missing = dict.fromkeys(folder for name in names for folder in parents(name) if not os.path.lexists(folder))
    return [*(Target(name, "write", recursive=True) for name in names), *(Target(name, "write") for name in missing)]


class Work:
    """What `Guard.protect` returns. It is entered once, by `with` or `async with`."""

    def __init__(self, link: Link, command: str | Sequence[str], fields: Mapping[str, object]) -> None:
        self._span, self._command, self._fields = Span(link), command, fields
        self._is_used = False
        # Set it to log an exit status. An exception is otherwise logged as 1, and a quiet end as 0.
        self.exit: int | None = None

    @property
    def env(self) -> Mapping[str, str]:
        """The environment for processes that the work starts, with which what they change joins the checkpoint."""
        return self._span.env

    @property
    def checkpoint(self) -> int | None:
        """Its id, once the block has ended. None if there was no change and no effect."""
        return self._span.checkpoint

    @property
    def warnings(self) -> tuple[str, ...]:
        return self._span.warnings

    def __enter__(self) -> Self:
        if self._is_used:
            raise UsageError("this work has been entered already", "call protect() again")
        self._is_used = True
        try:
            self._span.begin(self._command, **self._fields)
        except BaseException:
            self._span.abandon(None)
            raise
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self._span.finish(self.exit or 0)
        else:
            self._span.abandon(1 if self.exit is None else self.exit)

    async def __aenter__(self) -> Self:
        from asyncio import CancelledError

        try:
            return await in_thread(self.__enter__)
        except CancelledError:
            await in_thread(lambda: self._span.abandon(None))
            raise

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        await in_thread(lambda: self.__exit__(kind))
