"""`Guard`: everything that the command line does, for a program."""

import base64
import errno
import os
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from datetime import date
from typing import Any, Literal, Self, Unpack, overload

from shellguard.api.editing import Warn, change, encoded
from shellguard.api.events import Events
from shellguard.api.results import Checkpoint, Explanation, Notice, Restore, Summary, Version, from_json
from shellguard.api.running import Command, Completed, Job, Path, RunOptions, plain
from shellguard.api.threads import in_thread
from shellguard.api.work import Work
from shellguard.errors import NothingToDo, UsageError
from shellguard.model import request
from shellguard.runner.audience import Audience
from shellguard.runner.client import Client
from shellguard.runner.guarded_run import GuardedRun
from shellguard.system.paths import config_file, current_folder, store_home

Paths = Path | Iterable[Path]
# Text is read as on the command line.
Time = date | str


@dataclass(frozen=True)
class Guard:
    """Where work happens, and whose it is. It holds no state, so threads and tasks may share one."""

    # None means this process's own, at each call.
    cwd: Path | None = None
    _: KW_ONLY
    # For commands, and for finding the store and the settings.
    env: Mapping[str, str] | None = field(default=None, repr=False, hash=False)
    agent: str | None = None
    session: str | None = None
    turn: str | None = None
    # The folder to snapshot and whose history counts, wherever a command runs.
    workspace: Path | None = None
    # Whether this process may do the saving and restoring itself when no resident process can be had.
    fallback: bool = True

    def start_turn(self, name: str | None = None, *, workspace: Path | None = None) -> Self:
        """A guard that labels its work with a turn, and keeps today's folder and workspace whatever happens later."""
        client = self._client()
        cwd, pinned = client.caller.cwd, client.caller.workspace
        pinned = os.path.realpath(os.path.join(cwd, workspace)) if workspace else pinned or client.operate("workspace")
        return replace(self, cwd=cwd, turn=name or os.urandom(4).hex(), workspace=pinned)

    @overload
    def run(
        self, command: Command, *, text: Literal[False] = ..., **options: Unpack[RunOptions]
    ) -> Completed[bytes]: ...
    @overload
    def run(self, command: Command, *, text: Literal[True], **options: Unpack[RunOptions]) -> Completed[str]: ...
    def run(self, command: Command, *, text: bool = False, **options: Unpack[RunOptions]) -> Completed[Any]:
        """Save what a command may destroy, then run it like `subprocess.run`. A str is a line of bash."""
        return self._job(command, text, options).run()

    @overload
    async def run_async(
        self, command: Command, *, text: Literal[False] = ..., **options: Unpack[RunOptions]
    ) -> Completed[bytes]: ...
    @overload
    async def run_async(
        self, command: Command, *, text: Literal[True], **options: Unpack[RunOptions]
    ) -> Completed[str]: ...
    async def run_async(self, command: Command, *, text: bool = False, **options: Unpack[RunOptions]) -> Completed[Any]:
        """`run` for asyncio. Cancelling it kills the command, and closes its checkpoint."""
        job = self._job(command, text, options)
        return await in_thread(job.run, job.stop)

    def protect(
        self,
        command: Command | None = None,
        *,
        paths: Paths | None = None,
        description: str = "work in Python",
        approved: bool = False,
        unprotected: bool = False,
    ) -> Work:
        """A checkpoint around a block. It saves what `command` may destroy, or `paths`, or else the workspace."""
        guarded = GuardedRun(self._client(), Audience(), approved=approved, unprotected=unprotected)
        if command is None:
            names = tuple(self._absolute(() if paths is None else paths))
            return Work(guarded, request.Paths(description, names, recursive=True))
        if paths is not None:
            raise UsageError("protect takes either a command or paths", "to name work on paths, give a description")
        return Work(guarded, request.command_of(plain(command)))

    def edit(
        self,
        path: Path,
        replacements: Iterable[tuple[str, str]],
        *,
        verify: str | None = None,
        timeout: float | None = None,
        warn: Warn | None = None,
    ) -> int | None:
        """Apply every (old, new) or none. If the line `verify` then fails, roll back. Returns the checkpoint's id."""
        pairs = list(replacements)
        if not pairs or any(
            isinstance(p, str | Mapping) or [isinstance(s, str) for s in p] != [True] * 2 for p in pairs
        ):
            raise UsageError("replacements must be pairs of strings", 'edit(path, [("old text", "new text")])')
        return change(self._client(), "edit", _names(path)[0], verify, timeout, warn, replacements=pairs)

    def write(
        self,
        path: Path,
        content: str | bytes,
        *,
        allow_empty: bool = False,
        verify: str | None = None,
        timeout: float | None = None,
        warn: Warn | None = None,
    ) -> int | None:
        """Replace or create a file atomically. A str is written as UTF-8. Returns the checkpoint's id."""
        arguments = {"content": encoded(content), "allow_empty": allow_empty}
        return change(self._client(), "write", _names(path)[0], verify, timeout, warn, **arguments)

    def explain(self, command: Command, *, measure: bool = False) -> Explanation:
        """What would be saved and flagged, and with `measure` how much is at stake. It runs none of the command."""
        return from_json(Explanation, self._client().operate("explain", command=plain(command), measure=measure))

    def log(
        self,
        paths: Paths = (),
        *,
        agent: str | None = None,
        session: str | None = None,
        turn: str | None = None,
        everywhere: bool = False,
        limit: int | None = None,
        since: Time | None = None,
        grep: str = "",
        deleted: bool = False,
    ) -> tuple[Checkpoint, ...]:
        """The workspace's checkpoints, newest first."""
        selection = self._selection("newest", paths, agent, session, turn)
        filters: dict[str, Any] = {"since": _time(since), "grep": grep, "deleted": deleted}
        found = self._history().operate("log", selection=selection, everywhere=everywhere, limit=limit, **filters)
        return tuple(from_json(Checkpoint, checkpoint) for checkpoint in found)

    def show(
        self,
        checkpoint: int | Literal["newest"] | None = "newest",
        paths: Paths = (),
        *,
        agent: str | None = None,
        session: str | None = None,
        turn: str | None = None,
    ) -> str:
        """What one checkpoint changed, or all that carry some labels together, as a patch."""
        selection = self._selection(checkpoint, paths, agent, session, turn)
        return str(self._history().operate("patch", selection=selection, to_now=False))

    def diff(
        self,
        checkpoint: int | Literal["newest"] | None = "newest",
        paths: Paths = (),
        *,
        agent: str | None = None,
        session: str | None = None,
        turn: str | None = None,
    ) -> str:
        """What has changed from before a checkpoint, a turn or a session to now, as a patch."""
        selection = self._selection(checkpoint, paths, agent, session, turn)
        return str(self._history().operate("patch", selection=selection, to_now=True))

    def summary(
        self,
        *,
        agent: str | None = None,
        session: str | None = None,
        turn: str | None = None,
        since: Time | None = None,
        everywhere: bool = False,
    ) -> Summary:
        """What happened, and what is lost. With no arguments, in the workspace's latest stretch of work."""
        selection = self._selection("newest", (), agent, session, turn)
        found = self._history().operate("summary", selection=selection, since=_time(since), everywhere=everywhere)
        return from_json(Summary, found)

    def find(
        self,
        glob: str | None = None,
        *,
        deleted: bool = False,
        grep: str | None = None,
        everywhere: bool = False,
        limit: int | None = None,
    ) -> tuple[Version, ...]:
        """Saved versions of files, newest first."""
        search: dict[str, Any] = {
            "glob": glob,
            "deleted": deleted,
            "grep": grep,
            "everywhere": everywhere,
            "limit": limit,
        }
        return tuple(from_json(Version, version) for version in self._history().operate("find", **search))

    def cat(self, path: Path, *, at: int | Time | None = None) -> bytes:
        """A file just before a checkpoint, or at a time, or else its newest saved version."""
        return base64.b64decode(self._history().operate("cat", path=self._absolute(path)[0], at=_time(at)))

    def restore(
        self,
        paths: Paths,
        *,
        at: int | Time | None = None,
        to: Path | None = None,
        all: bool = False,
        dry_run: bool = False,
    ) -> Restore:
        """Bring back the version that `cat` gives, of files or folders. What it replaces is saved first."""
        wanted = {"paths": self._absolute(paths), "at": _time(at), "to": None if to is None else self._absolute(to)[0]}
        return self._restore("restore", all, False, False, dry_run, False, **wanted)

    def snapshot(self, message: str = "") -> Checkpoint:
        """Save the whole workspace, as a point to roll back to."""
        return from_json(Checkpoint, self._history().operate("snapshot", once=True, message=message))

    def undo(
        self,
        checkpoint: int | Literal["newest"] | None = "newest",
        paths: Paths = (),
        *,
        agent: str | None = None,
        session: str | None = None,
        turn: str | None = None,
        all: bool = False,
        inferred: bool = False,
        effects: bool = False,
        merge: bool = True,
        dry_run: bool = False,
    ) -> Restore:
        """Take back a checkpoint, all that carry some labels, or else this session's newest command."""
        selection = self._selection(checkpoint, paths, agent, session, turn)
        return self._restore("undo", all, inferred, merge, dry_run, effects, selection=selection)

    def rollback(
        self,
        checkpoint: int | None,
        paths: Paths = (),
        *,
        agent: str | None = None,
        session: str | None = None,
        turn: str | None = None,
        all: bool = False,
        inferred: bool = False,
        effects: bool = False,
        merge: bool = True,
        dry_run: bool = False,
    ) -> Restore:
        """Take back a checkpoint and every later command in its workspace."""
        selection = self._selection(_id(checkpoint), paths, agent, session, turn)
        return self._restore("rollback", all, inferred, merge, dry_run, effects, selection=selection)

    def rewind(
        self,
        turn: str,
        *,
        session: str | None = None,
        all: bool = False,
        inferred: bool = False,
        effects: bool = False,
        merge: bool = True,
        dry_run: bool = False,
    ) -> Restore:
        """Go back to just before a turn: a rollback to its first checkpoint."""
        if not turn:
            raise UsageError("rewind needs the name of a turn", 'rewind("last")')
        selection = self._selection("newest", (), None, session, turn)
        return self._restore("rewind", all, inferred, merge, dry_run, effects, selection=selection)

    def redo(self, *, all: bool = False, merge: bool = True, dry_run: bool = False) -> Restore:
        """Take back the latest undo or rollback."""
        return self._restore("redo", all, False, merge, dry_run, False)

    def inbox(self, *, keep: bool = False) -> tuple[Notice, ...]:
        """What this guard's session has yet to be told about restores. Unless kept, each is given once."""
        return tuple(from_json(Notice, notice) for notice in self._client().operate("inbox", once=not keep, keep=keep))

    def events(self, *, after: int | None = None, everywhere: bool = False) -> Events:
        """The workspace's checkpoints and restores as they end: from now on, or from those `after` an id."""
        return Events(self._history(), after, everywhere)

    def _job(self, command: Command, text: bool, options: RunOptions) -> Job:
        client = self._client(options.get("cwd"), options.get("env"))
        if not os.path.isdir(cwd := client.caller.cwd):
            code = errno.ENOTDIR if os.path.exists(cwd) else errno.ENOENT
            raise OSError(code, os.strerror(code), cwd)
        return Job(client, command, text, options)

    def _client(self, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> Client:
        own_env, here = dict(os.environ if self.env is None else self.env), current_folder()
        if env is not None:
            # A command's own environment must not lead its checkpoint to another store, or past the user's settings.
            ours = {name: value for name, value in own_env.items() if name.startswith("SHELLGUARD_")}
            env = {**ours, "SHELLGUARD_CONFIG": config_file(own_env), **env}
        caller = request.Caller(
            os.path.realpath(os.path.join(here, self.cwd or "", cwd or "")),
            {**(own_env if env is None else env), "SHELLGUARD_HOME": store_home(own_env)},
            os.getpid(),
            self.agent,
            self.session,
            self.turn,
            os.path.realpath(os.path.join(here, self.cwd or "", self.workspace)) if self.workspace else None,
        )
        return Client(caller, patient=True, fallback=self.fallback)

    def _history(self) -> Client:
        return self._client(self.workspace)

    def _absolute(self, paths: Paths) -> list[str]:
        cwd = self._client().caller.cwd
        return [os.path.join(cwd, name) for name in _names(paths)]

    def _selection(
        self, checkpoint: object, paths: Paths, agent: str | None, session: str | None, turn: str | None
    ) -> dict[str, object]:
        # Two sessions may each have a turn "1".
        session = session or (self.session if turn else None)
        chosen = None if checkpoint == "newest" else _id(checkpoint)
        return {"id": chosen, "paths": self._absolute(paths), "agent": agent, "session": session, "turn": turn}

    def _restore(
        self,
        name: str,
        all: bool,
        inferred: bool,
        merge: bool,
        dry_run: bool,
        effects: bool,
        **arguments: object,
    ) -> Restore:
        options = {"all": all, "inferred": inferred, "merge": merge, "dry_run": dry_run, "effects": effects}
        return from_json(Restore, self._history().operate(name, once=not dry_run, options=options, **arguments))


def _names(paths: Paths) -> list[str]:
    names = [os.fsdecode(path) for path in ([paths] if isinstance(paths, str | bytes | os.PathLike) else paths)]
    if any(not name or "\0" in name for name in names):
        raise UsageError("a path is empty, or holds a NUL")
    return names


def _time(given: int | Time | None) -> str | None:
    return given.isoformat() if isinstance(given, date) else None if given is None else str(given)


def _id(checkpoint: object) -> int:
    """`undo(done.checkpoint)` after a command that changed nothing must not take back the command before it."""
    if checkpoint is None:
        raise NothingToDo("there is no checkpoint, because nothing was changed")
    if not isinstance(checkpoint, int) or isinstance(checkpoint, bool) or not 0 < checkpoint < 2**63:
        raise UsageError(f"{checkpoint!r} is not the id of a checkpoint", "give paths as paths=[...]")
    return checkpoint
