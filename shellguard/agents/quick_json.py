"""Reads and writes a hook's JSON. Importing `json` would take as long as a save, twice for each tool call."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, TypeAlias

    Reply: TypeAlias = "dict[str, str | Reply]"

_SPACED = {ord(mark): f" {mark} " for mark in "{}[]:,"}
_CONSTANTS = {"true": True, "false": False, "null": None}


def parse(source: str) -> "Any":
    """The value, or None if the text is not JSON."""
    tokens = _tokens(source.lstrip("\ufeff"))
    try:
        return _value(next(tokens), tokens)
    except (StopIteration, ValueError, RecursionError):
        return None


def dump(value: "str | Reply") -> str:
    if not isinstance(value, str):
        return "{" + ", ".join(f"{dump(key)}: {dump(item)}" for key, item in value.items()) + "}"
    # A lone surrogate, from a name that is not UTF-8, makes strict parsers reject the whole reply.
    return '"' + "".join(map(_escaped, value.encode(errors="replace").decode())) + '"'


def _escaped(letter: str) -> str:
    if " " <= letter <= "~" and letter not in '"\\':
        return letter
    return "".join("\\u" + unit for unit in letter.encode("utf-16-be").hex(" ", 2).split())


def _tokens(source: str) -> "Iterator[str]":
    """A string keeps its opening quote. Once escaped quotes are respelt, every other piece between quotes is one."""
    pieces = source.replace("\\\\", "\\u005c").replace('\\"', "\\u0022").replace("\\/", "/").split('"')
    for place, piece in enumerate(pieces):
        if place % 2 == 0:
            yield from piece.translate(_SPACED).split()
        elif place + 1 < len(pieces):
            yield '"' + piece


def _value(token: str, rest: "Iterator[str]") -> "Any":
    if token == "[":
        return [_value(first, rest) for first in _members(rest, "]")]
    if token == "{":
        return dict(_pair(first, rest) for first in _members(rest, "}"))
    if token[0] == '"':
        return _unescaped(token[1:])
    if token in _CONSTANTS:
        return _CONSTANTS[token]
    return int(token) if token.lstrip("-").isdecimal() else float(token)


def _members(rest: "Iterator[str]", end: str) -> "Iterator[str]":
    """The first token of each member. The caller takes the others."""
    token = next(rest, "")
    while token != end:
        if not token:
            raise ValueError
        yield token
        if (token := next(rest, "")) == ",":
            token = next(rest, "")
        elif token != end:
            raise ValueError


def _pair(key: str, rest: "Iterator[str]") -> "tuple[str, Any]":
    if key[0] != '"' or next(rest, "") != ":":
        raise ValueError
    return _unescaped(key[1:]), _value(next(rest, ","), rest)


def _unescaped(text: str) -> str:
    if "\\" not in text:
        return text
    halves = text.encode("ascii", "backslashreplace").decode("unicode_escape")
    return halves.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
