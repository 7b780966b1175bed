"""Turns the skeleton of one line into a command.

A line of plain commands and operators is folded here. One with keywords or parentheses gets its shape from bashlex.
"""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

from shellguard.syntax.nodes import (
    BadSyntax,
    Block,
    Chain,
    Command,
    For,
    Function,
    If,
    Pipeline,
    Redirected,
    Shape,
    Subshell,
    TooLarge,
    While,
)

MAX_SKELETON = 10_000

# A keyword or an operator, or what the scanner lifted out.
Token: TypeAlias = str | Command

_FLAT = frozenset(("&&", "||", "|", ";", "&", "!"))


def build(tokens: Sequence[Token]) -> Command:
    if all(token in _FLAT for token in tokens if isinstance(token, str)):
        return _fold(tokens)
    if len(tokens) > MAX_SKELETON:
        raise TooLarge(f"one compound command has over {MAX_SKELETON:,} parts")

    from shellguard.syntax.skeleton import shape_of

    lifted = [token for token in tokens if not isinstance(token, str)]
    numbers = iter(range(len(lifted)))
    skeleton = " ".join(token if isinstance(token, str) else f"c{next(numbers)}" for token in tokens)
    return _fold(list(_fill(shape_of(skeleton, len(lifted)), lifted)))


def _fill(shape: Shape, lifted: Sequence[Command]) -> Iterator[Token]:
    """Put what was lifted back in its place."""
    if not isinstance(shape, tuple):
        yield lifted[shape] if isinstance(shape, int) else shape
        return
    kind, *parts = shape
    tokens = [token for part in parts for token in _fill(part, lifted)]
    if kind == "pipeline":
        yield from tokens
    elif kind == "list":
        yield _fold(tokens)
    else:
        yield _compound(kind, tokens)


def _compound(kind: Shape, tokens: list[Token]) -> Command:
    commands = [token for token in tokens if not isinstance(token, str)]
    match kind, commands:
        case "command", [command]:
            return command
        case "compound", [*_, Redirected(Block(()), redirects)]:
            return Redirected(_compound(kind, tokens[:-1]), redirects)
        case "compound", [body]:
            return Subshell(body) if tokens[0] == "(" else body
        case "function", [Function(name), body]:
            return Function(name, body)
        case "for", [For() as head, body]:
            return head._replace(body=body)
        case "while" | "until", [condition, body]:
            return While(condition, body, until=kind == "until")
        case "if", _:
            otherwise = commands.pop() if len(commands) % 2 else None
            return If(tuple(zip(commands[::2], commands[1::2], strict=True)), otherwise)
    raise BadSyntax("its commands do not fit together")


def _fold(tokens: Sequence[Token]) -> Command:
    """Join commands by `|`, then by `&&` and `||`, then by `;` and `&`."""
    commands: list[Command] = []
    links: list[tuple[str, Command]] = []
    piped: list[Command] = []
    joiner, negated, wanted = "", False, True
    for token in tokens if tokens[-1] in (";", "&") else (*tokens, ";"):
        if token == "!" and not piped:
            negated = not negated
        elif isinstance(token, str) == wanted or token == "!":
            raise BadSyntax(f"a command is missing near {token}" if wanted else "an operator is missing")
        elif not isinstance(token, str):
            piped.append(token)
            wanted = False
        else:
            wanted = True
            if token == "|":
                continue
            links.append((joiner, Pipeline(tuple(piped), negated) if negated or len(piped) > 1 else piped[0]))
            piped, joiner, negated = [], token, False
            if token in (";", "&"):
                chain = Chain(links[0][1], tuple(links[1:])) if len(links) > 1 else links[0][1]
                commands.append(Subshell(chain, background=True) if token == "&" else chain)
                links = []
    return commands[0] if len(commands) == 1 else Block(tuple(commands))
