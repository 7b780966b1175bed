"""`edit` and `write`."""

import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from shellguard.model.request import MAX_EDIT_BYTES, Caller
from shellguard.runner.process import caller_environment
from shellguard.runner.voice import Voice
from shellguard.system.paths import current_folder

app = typer.Typer()

File = Annotated[str, typer.Argument(metavar="FILE", help="The file to change.")]
Verify = Annotated[str | None, typer.Option(metavar="LINE", help="A check to run next. If it fails, roll back.")]


@app.command()
def edit(file: File, verify: Verify = None) -> None:
    """Apply exact replacements to a file, all or none.

    Standard input is a JSON list such as [{"old": "a", "new": "b"}]. Each "old" must match exactly once.
    """
    from shellguard.operations import edit as operations
    from shellguard.operations.replacing import parse_replacements

    replacements = parse_replacements(_input())
    _guard("edit", file, lambda caller: operations.edit(caller, file, replacements), verify)


@app.command()
def write(
    file: File,
    allow_empty: Annotated[bool, typer.Option("--allow-empty", help="Accept empty or blank content.")] = False,
    verify: Verify = None,
) -> None:
    """Replace a file with standard input, atomically."""
    from shellguard.operations import edit as operations
    from shellguard.runner.editing import within_limit

    content = within_limit(_input(), "use shellguard run -c 'cat > FILE' instead")
    _guard("write", file, lambda caller: operations.write(caller, file, content, allow_empty=allow_empty), verify)


def _input() -> bytes:
    if os.isatty(0):
        Voice().say("reading standard input; end it with Ctrl-D")
    return sys.stdin.buffer.read(MAX_EDIT_BYTES + 1) if sys.stdin else b""


def _guard(verb: str, file: str, act: Callable[[Caller], None], verify: str | None) -> None:
    from shellguard.runner.client import Client
    from shellguard.runner.editing import change_file, failed_check
    from shellguard.runner.guarded_run import GuardedRun
    from shellguard.runner.launchers.fork import Fork

    voice = Voice()
    caller = Caller(current_folder(), caller_environment(), os.getpid(), terminal=voice.is_terminal, tracing="can")
    guarded = GuardedRun(Client(caller), voice)
    if verify is not None:
        _set_streams_for_check()
    if code := change_file(guarded, verb, file, lambda: act(caller), Fork(caller, voice), verify):
        raise failed_check(guarded, code)
    if voice.is_terminal and guarded.checkpoint is None:
        voice.say("nothing changed", "2")


def _set_streams_for_check() -> None:
    """It gets no input, and its output goes to stderr, because stdout may be carrying a protocol."""
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(2 if sys.stderr else nothing, 1)
