"""What the parts of the interpreter may ask of the whole. They import this, and only `interpreter` imports them all."""

from collections.abc import Iterator, Sequence
from typing import Protocol, TypeAlias

from shellguard.analysis.call import Call, Findings, Unknown
from shellguard.analysis.shell.forecast import Forecast
from shellguard.analysis.shell.limits import Limits
from shellguard.analysis.shell.shell_state import ShellState
from shellguard.syntax.nodes import Command, Part, Word

# What may still happen to a piece of a word: nothing, globbing, splitting and globbing; or it parts two words.
QUOTED, BARE, LOOSE, BREAK = range(4)
Piece: TypeAlias = tuple[str, int]


class ShellExits(Exception):
    """An expansion ends the shell, as `${name:?}` does."""


class Shell(Protocol):
    """A method that runs something returns all the states that it may end in."""

    findings: Findings
    limits: Limits
    forecast: Forecast
    # Files opened by `<`, which a write to /dev/stdin or /dev/fd/N would reach.
    opened: dict[str, None]
    # What the latest `<(…)` prints.
    substituted: str
    # The functions that are running, and the loops around the current command.
    calling: list[str]
    loops: int

    def doubt(self, reason: str, state: ShellState) -> None: ...

    def call(self, argv: Sequence[str], state: ShellState) -> Call: ...

    def step(self, command: Command, state: ShellState) -> list[ShellState]: ...

    def each(self, command: Command, states: Sequence[ShellState]) -> list[ShellState]:
        """Run a command from each state that is not skipping commands."""

    def test(self, command: Command, states: Sequence[ShellState]) -> list[ShellState]:
        """Run a command whose failure does not end the shell under `set -e`."""

    def invoke(self, argv: Sequence[str], state: ShellState, *, functions: bool = True) -> list[ShellState]:
        """Run the function, builtin or program that expanded words name."""

    def source(self, text: str, state: ShellState, *, outermost: bool = False) -> list[ShellState]:
        """Run text in the current shell."""

    def output_of(self, command: Command, state: ShellState) -> str:
        """What a command prints in a subshell."""

    def run_traps(self, state: ShellState) -> None: ...

    def leave(self, states: Sequence[ShellState]) -> list[ShellState]:
        """End a shell, which runs its traps."""


class Expansion(Protocol):
    """What a `${…}` form may ask of the expansion that it is part of."""

    shell: Shell
    state: ShellState

    def doubt(self, reason: str) -> None: ...

    def bash_only(self, what: str, dialects: Sequence[str] = ...) -> None: ...

    def text(self, word: Word) -> str: ...

    def pattern(self, word: Word | None) -> str: ...

    def number(self, expression: Word | str) -> int | None: ...

    def pieces(self, parts: Sequence[Part]) -> Iterator[Piece]: ...


def joined(pieces: Sequence[Piece]) -> str:
    texts = [text for text, _ in pieces if text]
    if len(texts) == 1:
        return texts[0]
    whole = "".join(texts)
    return Unknown(whole) if any(isinstance(text, Unknown) for text in texts) else whole
