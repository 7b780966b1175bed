"""Shell arithmetic. It can set variables, and through a subscript in a variable's text it can run commands."""

import operator
import re
from collections.abc import Callable

from shellguard.analysis.call import Unknown
from shellguard.analysis.shell.shell_state import Number, ShellState, is_number

# Stands in an expression for a number that is not known.
SOME_NUMBER = "0#0"
MAX_TOKENS = 200

_TOKEN = r"[0-9][\w#@]*|[A-Za-z_]\w*|<<=|>>=|\+\+|--|\*\*|<<|>>|&&|\|\||[-+*/%&|^<>=!]=|\S"
_ASSIGNING = {"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "++", "--"}


def _divide(left: int, right: int) -> int:
    return abs(left) // abs(right) * (-1 if (left < 0) != (right < 0) else 1)


_BINARY: dict[str, tuple[int, Callable[[int, int], int]]] = {
    "||": (1, lambda left, right: bool(left or right)),
    "&&": (2, lambda left, right: bool(left and right)),
    "|": (3, operator.or_),
    "^": (4, operator.xor),
    "&": (5, operator.and_),
    "==": (6, operator.eq),
    "!=": (6, operator.ne),
    "<": (7, operator.lt),
    ">": (7, operator.gt),
    "<=": (7, operator.le),
    ">=": (7, operator.ge),
    "+": (8, operator.add),
    "-": (8, operator.sub),
    "*": (9, operator.mul),
    "/": (9, _divide),
    "%": (9, lambda left, right: left - _divide(left, right) * right),
}


class MayRunCommands(Exception):
    """The expression holds text that is not known to be a number."""


def evaluate(expression: str, state: ShellState) -> tuple[int | None, ShellState]:
    """The value, or None when it is not known, and the state afterwards."""
    tokens: list[str] = re.findall(_TOKEN, expression)
    if "$" in tokens or "`" in tokens:
        raise MayRunCommands
    names = {token for token in tokens if token.isidentifier()}
    read = {token for token, following in zip(tokens, [*tokens[1:], ""], strict=False) if following != "="}
    for name in names & read:
        value = state.variable(name).value
        if not all(item in (None, "") or is_number(item) for item in (value if isinstance(value, tuple) else [value])):
            raise MayRunCommands
    try:
        return _statement(tokens or ["0"], state)
    except (ValueError, IndexError, ZeroDivisionError):
        if not _ASSIGNING.isdisjoint(tokens):
            for name in names:
                is_array = isinstance(state.variable(name).value, tuple) or "[" in tokens
                state = state.assign(name, (Unknown if is_array else Number)("$" + name))
        return None, state


def _statement(tokens: list[str], state: ShellState) -> tuple[int, ShellState]:
    if len(tokens) > MAX_TOKENS:
        raise ValueError
    match tokens:
        case [name, "++" | "--" as sign] if name.isidentifier():
            return _expression([name], state), _statement([name, sign[0] + "=", "1"], state)[1]
        case ["++" | "--" as sign, name]:
            return _statement([name, sign[0] + "=", "1"], state)
        case [name, sign, *rest] if sign in _ASSIGNING and name.isidentifier():
            if isinstance(state.variable(name).value, tuple):
                raise ValueError
            value = _expression(rest if sign == "=" else [name, sign[:-1], "(", *rest, ")"], state)
            return value, state.assign(name, str(value))
    return _expression(tokens, state), state


def _expression(tokens: list[str], state: ShellState) -> int:
    pending = tokens[::-1]
    value = _binary(pending, state, 0)
    if pending:
        raise ValueError
    return value


def _binary(pending: list[str], state: ShellState, above: int) -> int:
    value = _operand(pending, state)
    while pending and pending[-1] in _BINARY and _BINARY[pending[-1]][0] > above:
        level, function = _BINARY[pending.pop()]
        value = int(function(value, _binary(pending, state, level)))
        if abs(value) >> 63:
            raise ValueError
    return value


def _operand(pending: list[str], state: ShellState) -> int:
    token = pending.pop()
    if token == "(":
        value = _binary(pending, state, 0)
        if pending.pop() != ")":
            raise ValueError
        return value
    if token in ("-", "+", "!", "~"):
        value = _operand(pending, state)
        return {"-": -value, "+": value, "!": int(not value), "~": ~value}[token]
    if token.isidentifier():
        token = state.text(token) or "0"
    if isinstance(token, Number) or not is_number(token):
        raise ValueError
    return int(token, 8 if token.lstrip("-").startswith("0") else 10)
