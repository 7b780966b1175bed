"""`edit` and `write`."""

import os
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from shellguard.runner.process import caller_environment
from shellguard.runner.voice import Voice
from shellguard.system.paths import current_folder

if TYPE_CHECKING:
    from shellguard.operations.edit import Caller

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

    _tell(operations.edit(_caller(), file, parse_replacements(_input()), verify))


@app.command()
def write(
    file: File,
    allow_empty: Annotated[bool, typer.Option("--allow-empty", help="Accept empty or blank content.")] = False,
    verify: Verify = None,
) -> None:
    """Replace a file with standard input, atomically."""
    from shellguard.operations import edit as operations

    _tell(operations.write(_caller(), file, _input(), allow_empty=allow_empty, verify=verify))


def _caller() -> "Caller":
    from shellguard.operations.edit import Caller

    return Caller(current_folder(), caller_environment())


def _input() -> bytes:
    from shellguard.operations.edit import MAX_BYTES

    if os.isatty(0):
        Voice().say("reading standard input; end it with Ctrl-D")
    return sys.stdin.buffer.read(MAX_BYTES + 1) if sys.stdin else b""


def _tell(checkpoint_id: int | None) -> None:
    if (voice := Voice()).is_terminal:
        voice.say(f"to take it back: shellguard undo {checkpoint_id}" if checkpoint_id else "nothing changed", "2")
