"""The typed tree that a line becomes."""

from typing import TYPE_CHECKING, NamedTuple, Self, TypeAlias, dataclass_transform

if TYPE_CHECKING:
    # mypy never finishes comparing recursive tuples, so it is shown plain records.
    @dataclass_transform()
    class Node:
        def _replace(self, **changes: object) -> Self: ...

else:
    Node = NamedTuple


# What bashlex makes of a line: the number of a placeholder, a keyword or an operator, or a kind of node and its parts.
Shape: TypeAlias = "int | str | tuple[Shape, ...]"


class BadSyntax(Exception):
    """The text is not shell that can be read. The message is for people."""


class TooLarge(BadSyntax):
    """The text is past a limit of size or nesting."""


class Text(Node):
    value: str
    quoted: bool


class Parameter(Node):
    """`$name`, or `${PREFIX name [subscript] OPERATOR operand}`."""

    name: str
    quoted: bool
    source: str
    prefix: str = ""
    subscript: "Word | None" = None
    operator: str = ""
    operand: "Word | None" = None


class Substitution(Node):
    """`$(…)` or backquotes."""

    body: "Command"
    quoted: bool
    source: str


class ProcessSubstitution(Node):
    """`<(…)` or `>(…)`."""

    body: "Command"
    source: str


class Arithmetic(Node):
    """`$((…))` in a word, or `((…))` as a command."""

    expression: "Word"
    source: str


class Array(Node):
    """The `(a b)` of `name=(a b)`."""

    items: "tuple[Word, ...]"
    source: str


Part: TypeAlias = Text | Parameter | Substitution | ProcessSubstitution | Arithmetic | Array


class Word(Node):
    parts: tuple[Part, ...]
    source: str

    @property
    def bare(self) -> str | None:
        """The word's text, if it has no quote and no `$`."""
        if len(self.parts) == 1 and isinstance(part := self.parts[0], Text) and not part.quoted:
            return part.value
        return None


class Heredoc:
    """A here-document. Its body follows the end of the line, so it is filled in late."""

    def __init__(self, delimiter: str, quoted: bool, strips_tabs: bool) -> None:
        self.delimiter = delimiter
        self.quoted = quoted
        self.strips_tabs = strips_tabs
        self.body = Word((), "")


class Redirect(Node):
    # "", "2" or "{name}".
    descriptor: str
    operator: str
    operand: Word | Heredoc


class Simple(Node):
    assignments: tuple[Word, ...]
    words: tuple[Word, ...]
    redirects: tuple[Redirect, ...]


class Pipeline(Node):
    commands: "tuple[Command, ...]"
    negated: bool


class Chain(Node):
    """Commands joined by `&&` and `||`."""

    first: "Command"
    rest: "tuple[tuple[str, Command], ...]"


class Block(Node):
    commands: "tuple[Command, ...]"


class Subshell(Node):
    body: "Command"
    background: bool = False


class Redirected(Node):
    body: "Command"
    redirects: tuple[Redirect, ...]


class If(Node):
    branches: "tuple[tuple[Command, Command], ...]"
    otherwise: "Command | None"


class While(Node):
    condition: "Command"
    body: "Command"
    until: bool


class For(Node):
    """`for` or `select` over words (None: the arguments), or `for ((…))`, which has no name."""

    keyword: str
    name: str
    items: tuple[Word, ...] | Arithmetic | None
    body: "Command"


class Case(Node):
    subject: Word
    # Patterns, body, and one of `;;`, `;&` and `;;&`.
    arms: "tuple[tuple[tuple[Word, ...], Command, str], ...]"


class Condition(Node):
    """`[[ … ]]`, as its words and operators."""

    words: tuple[Word, ...]


class Function(Node):
    name: str
    body: "Command"


Compound: TypeAlias = Block | Subshell | If | While | For | Case | Condition | Arithmetic
Command: TypeAlias = Simple | Pipeline | Chain | Redirected | Function | Compound
NOTHING = Block(())


class Script(Node):
    """The complete lines of a text. The shell runs those even when a later one is wrong."""

    body: Block
    error: str | None = None
