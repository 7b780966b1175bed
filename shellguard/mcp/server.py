"""The MCP server: guarded commands and edits, and their history. No tool deletes history or skips the guard."""

import os
import subprocess
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from importlib.metadata import version
from typing import Annotated, Any, Literal

from mcp.server.mcpserver import Context, MCPServer
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import BaseModel, Field

from shellguard.api import Checkpoint, CommandTimedOut, Completed, Guard, Restore
from shellguard.api.editing import Warn
from shellguard.api.threads import in_thread
from shellguard.errors import EditFailed, Refused, ShellguardError
from shellguard.mcp.output import Collector, clipped
from shellguard.model.labels import Labels, find_labels
from shellguard.model.request import shell_status
from shellguard.runner.process import caller_environment
from shellguard.system.bugs import record_bug
from shellguard.system.text import count, printable, relative, shorten

_INSTRUCTIONS = (
    "Commands and edits made with these tools can be undone: shellguard first saves whatever they may destroy. "
    "Undo cannot take back changes to databases, remote services or the system; results say when there are any."
)
_SHOWN_CHANGES = 5
# The command line's ways past a refusal are the user's to take.
_ASK_THE_USER = "nothing was run; tell the user, who can decide to run it"

Call = Context[Any, Any]
File = Annotated[str, Field(description="Absolute, or relative to the server's folder.")]
Paths = Annotated[tuple[str, ...], Field(description="Only these paths.")]
Turn = Annotated[str | None, Field(description="A turn of this session, or `last`.")]
Since = Annotated[str | None, Field(description="Only from this time on, such as 2h or 2026-03-01T14:30:00Z.")]
At = Annotated[int | str | None, Field(description="Just before this checkpoint, or at this time. Else the newest.")]
Limit = Annotated[int, Field(ge=1, le=200)]
Effects = Annotated[bool, Field(description="Also take back saved databases, volumes, pushes and crontabs.")]
DryRun = Annotated[bool, Field(description="Say what would happen, and change nothing.")]
Verify = Annotated[str | None, Field(description="A bash line to run next. If it fails, the change is rolled back.")]
Timeout = Annotated[float, Field(gt=0, le=3600, description="Seconds until the command or check is killed.")]


class TextEdit(BaseModel):
    old: str = Field(description="Text that occurs exactly once in the file.")
    new: str


class _Failed(Exception):
    """Carries the whole text of a result that is an error."""


class _Tools:
    """Each public method is a tool, and its docstring is what the model reads."""

    def __init__(self, labels: Labels) -> None:
        self._labels, self._env = labels, caller_environment()
        self._own_session = f"mcp-{os.urandom(4).hex()}"

    async def run(
        self,
        call: Call,
        command: Annotated[str, Field(description="A line of bash. It gets no input.")],
        cwd: Annotated[str | None, Field(description="Where to run it. The default is the server's folder.")] = None,
        timeout: Timeout = 120,
    ) -> CallToolResult:
        """Run a bash command, after saving whatever it may destroy. Of long output, both ends are returned."""
        return await self._answer(call, lambda guard: _run(guard, command, cwd, timeout))

    async def edit(
        self, call: Call, path: File, edits: list[TextEdit], verify: Verify = None, timeout: Timeout = 120
    ) -> CallToolResult:
        """Apply exact replacements to a file: all of them, or none."""
        pairs = [(edit.old, edit.new) for edit in edits]
        return await self._change(
            call, lambda guard, warn: guard.edit(path, pairs, verify=verify, timeout=timeout, warn=warn)
        )

    async def write(
        self,
        call: Call,
        path: File,
        content: str,
        allow_empty: Annotated[bool, Field(description="Accept empty or blank content.")] = False,
        verify: Verify = None,
        timeout: Timeout = 120,
    ) -> CallToolResult:
        """Create a file, or replace all of it. Missing folders are made."""
        return await self._change(
            call,
            lambda guard, warn: guard.write(
                path, content, allow_empty=allow_empty, verify=verify, timeout=timeout, warn=warn
            ),
        )

    async def log(
        self,
        call: Call,
        paths: Paths = (),
        limit: Limit = 20,
        since: Since = None,
        grep: Annotated[str, Field(description="Only with this in the command or a changed path.")] = "",
        deleted: Annotated[bool, Field(description="Only checkpoints that deleted something.")] = False,
    ) -> CallToolResult:
        """List the workspace's checkpoints, newest first, whoever made them."""

        def listing(guard: Guard) -> str:
            found = guard.log(paths, limit=limit, since=since, grep=grep, deleted=deleted)
            lines = (line for checkpoint in found for line in _log_lines(checkpoint, guard))
            return "\n".join(lines) or "There are no checkpoints here."

        return await self._do(call, listing)

    async def diff(
        self, call: Call, checkpoint: int | None = None, paths: Paths = (), turn: Turn = None
    ) -> CallToolResult:
        """Show what has changed from before a checkpoint or a turn to now, as a patch."""
        chosen: Any = "newest" if checkpoint is None else checkpoint
        return await self._do(call, lambda guard: guard.diff(chosen, paths, turn=turn) or "Nothing differs.")

    async def summary(self, call: Call, turn: Turn = None, since: Since = None) -> CallToolResult:
        """Say what recent work in the workspace changed and lost, whoever did it, and how to get each loss back."""
        return await self._do(call, lambda guard: guard.summary(turn=turn, since=since).text)

    async def find(
        self,
        call: Call,
        glob: Annotated[str | None, Field(description="A name, a path or a pattern such as *.jpg.")] = None,
        deleted: Annotated[bool, Field(description="Only files that are gone now.")] = False,
        grep: Annotated[str | None, Field(description="Only versions that hold this text.")] = None,
        limit: Limit = 20,
    ) -> CallToolResult:
        """List saved versions of the workspace's files, newest first."""

        def listing(guard: Guard) -> str:
            found = guard.find(glob, deleted=deleted, grep=grep, limit=limit)
            lines = (f"{printable(v.path)}  {v.size} bytes  at {v.at}{'' if v.exists else '  [gone]'}" for v in found)
            return "\n".join(lines) or "No saved version matches."

        return await self._do(call, listing)

    async def cat(self, call: Call, path: File, at: At = None) -> CallToolResult:
        """Read a saved version of a file, without changing anything."""
        return await self._do(call, lambda guard: guard.cat(path, at=at).decode(errors="replace") or "It is empty.")

    async def restore(
        self,
        call: Call,
        paths: Annotated[tuple[str, ...], Field(min_length=1, description="Files or folders.")],
        at: At = None,
        to: Annotated[str | None, Field(description="Put it here instead.")] = None,
        dry_run: DryRun = False,
    ) -> CallToolResult:
        """Bring back a saved version. What it replaces is saved first, and it can be undone."""
        return await self._do(call, lambda guard: _told(guard.restore(paths, at=at, to=to, dry_run=dry_run), "restore"))

    async def snapshot(self, call: Call, message: str = "") -> CallToolResult:
        """Save the whole workspace now, so that any file can later be restored as it is."""
        return await self._do(call, lambda guard: f"Saved; checkpoint {guard.snapshot(message).id}.")

    async def rewind(
        self,
        call: Call,
        turn: Annotated[str, Field(description="A turn of this session, or `last`.")],
        effects: Effects = False,
        dry_run: DryRun = False,
    ) -> CallToolResult:
        """Take back a turn and all later work of agents in the workspace. The user's own edits are kept."""
        return await self._do(call, lambda guard: _told(guard.rewind(turn, effects=effects, dry_run=dry_run), "rewind"))

    async def undo(
        self,
        call: Call,
        checkpoint: Annotated[int | None, Field(description="The default is this session's newest change.")] = None,
        paths: Paths = (),
        inferred: Annotated[bool, Field(description="Also take back changes whose author is unsure.")] = False,
        effects: Effects = False,
        dry_run: DryRun = False,
    ) -> CallToolResult:
        """Take back one checkpoint. Later edits are merged or kept, never overwritten. An undo can be undone too."""

        def restore(guard: Guard) -> str:
            chosen: int | Literal["newest"] = "newest" if checkpoint is None else checkpoint
            return _told(guard.undo(chosen, paths, inferred=inferred, effects=effects, dry_run=dry_run), "undo")

        return await self._do(call, restore)

    async def _change(self, call: Call, change: Callable[[Guard, Warn], int | None]) -> CallToolResult:
        def reported(guard: Guard) -> str:
            warnings: list[str] = []
            try:
                checkpoint = change(guard, lambda warning: warnings.append(f"warning: {warning}"))
            except EditFailed as failure:
                raise _Failed(clipped("\n".join([_error_text(failure), *warnings]))) from None
            done = f"Done; checkpoint {checkpoint}." if checkpoint else "Done; no change was recorded."
            return "\n".join([done, *warnings])

        return await self._do(call, reported)

    async def _do(self, call: Call, work: Callable[[Guard], str]) -> CallToolResult:
        async def bounded(guard: Guard) -> str:
            return clipped(await in_thread(lambda: work(guard)))

        return await self._answer(call, bounded)

    async def _answer(self, call: Call, work: Callable[[Guard], Awaitable[str]]) -> CallToolResult:
        guard, is_error = self._guard(call), True
        try:
            text, is_error = await work(guard), False
        except _Failed as failure:
            text = str(failure)
        except Refused as refusal:
            text = clipped(f"refused: {refusal.message}\n{_ASK_THE_USER}")
        except ShellguardError as error:
            text = clipped(_error_text(error))
        except OSError as error:
            text = clipped(f"error: {printable(str(error.filename or 'the command'))}: {error.strerror}")
        except ValueError as error:
            text = clipped(f"error: {error}")
        except Exception as error:
            text = clipped(f"error: {record_bug(error, self._env)}")
        texts = [text]
        with suppress(ShellguardError):
            if notices := await in_thread(guard.inbox):
                texts.append(clipped("\n\n".join(notice.text for notice in notices)))
        return CallToolResult(content=[TextContent(type="text", text=text) for text in texts], is_error=is_error)

    def _guard(self, call: Call) -> Guard:
        """An agent with hooks too announces each new session and turn, so they are looked up at every call."""
        agent, session, turn = find_labels(self._labels, self._env, os.getpid())
        client = call.session.client_params
        agent = agent or (client and shorten(client.client_info.name, 40)) or "mcp"
        return Guard(env=self._env, agent=agent, session=session or self._own_session, turn=turn)


async def _run(guard: Guard, command: str, cwd: str | None, timeout: float) -> str:
    collector = Collector()
    ending: Completed[bytes] | CommandTimedOut
    try:
        ending = await guard.run_async(
            command,
            cwd=cwd,
            timeout=timeout,
            stdin=subprocess.DEVNULL,
            stdout=collector.descriptor,
            stderr=subprocess.STDOUT,
        )
        status = f"exit status {shell_status(ending.returncode)}"
    except CommandTimedOut as late:
        ending, status = late, f"killed after {timeout:g} seconds"
    finally:
        output = await in_thread(collector.close)
    status += f"; checkpoint {ending.checkpoint}" if ending.checkpoint else ""
    remarks = clipped("\n".join([f"[{status}]", *(f"warning: {warning}" for warning in ending.warnings)]))
    text = (output.removesuffix("\n") + "\n" if output else "") + remarks
    if isinstance(ending, CommandTimedOut) or ending.returncode:
        raise _Failed(text)
    return text


def _told(done: Restore, name: str) -> str:
    return done.text + (f"\nThis {name} is checkpoint {done.id}." if done.id else "")


def _error_text(error: ShellguardError) -> str:
    return "\n".join([f"error: {error.message}", *(f"hint: {hint}" for hint in error.hints)])


def _log_lines(checkpoint: Checkpoint, guard: Guard) -> Iterator[str]:
    author = "this session" if checkpoint.session == guard.session else checkpoint.agent or "the user"
    marks = [printable(author), checkpoint.state, f"coverage {checkpoint.coverage}"]
    marks += ["partly undone"] if checkpoint.partly_undone else ["undone"] * checkpoint.undone
    command = shorten(printable(checkpoint.command), 120)
    yield f"{checkpoint.id}  {checkpoint.time:%Y-%m-%d %H:%M:%S}  {command}  [{', '.join(marks)}]"
    for change in checkpoint.changes[:_SHOWN_CHANGES]:
        yield f"    {change.change} {printable(relative(change.path, checkpoint.workspace))}"
    if rest := checkpoint.changes[_SHOWN_CHANGES:]:
        yield f"    and {count(len(rest), 'more path')}"
    left = [path for path in checkpoint.remaining if isinstance(path, str) and checkpoint.partly_undone]
    for path in left[:_SHOWN_CHANGES]:
        yield f"    still in force: {printable(relative(path, checkpoint.workspace))}"
    for effect in checkpoint.effects:
        yield f"    {'saved for undo with effects' if effect.saved else 'cannot be undone'}: {printable(effect.reason)}"


def serve(labels: Labels) -> None:
    """Speak on stdin and stdout until the client hangs up."""
    server: MCPServer[Any] = MCPServer(
        "shellguard", instructions=_INSTRUCTIONS, version=version("shellguard"), log_level="WARNING"
    )
    tools = _Tools(labels)
    running, reading = ("run", "edit", "write"), ("log", "diff", "summary", "find", "cat")
    for name in (*running, *reading, "undo", "restore", "rewind", "snapshot"):
        hints = ToolAnnotations(read_only_hint=name in reading, open_world_hint=name in running)
        server.add_tool(getattr(tools, name), annotations=hints, structured_output=False)
    server.run()
