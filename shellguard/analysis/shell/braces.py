"""Brace expansion: `a{b,c}` and `{1..9}`."""

import re
from collections.abc import Sequence
from typing import TypeAlias

from shellguard.analysis.shell.limits import MAX_BRACE_WORDS
from shellguard.syntax.nodes import Parameter, Part, Text

MAX_BRACES = 100
MAX_PIECES = 500_000

_RANGE = r"(?:([-+]?[0-9]{1,18})\.\.([-+]?[0-9]{1,18})|([a-zA-Z])\.\.([a-zA-Z]))(?:\.\.([-+]?[0-9]{1,18}))?"
# Unquoted text, cut at braces and commas, or any other part.
_Piece: TypeAlias = str | Part


class HardBraces(Exception):
    """They make too many words, or words that bash would read anew."""


def expand_braces(parts: Sequence[Part]) -> list[Sequence[Part]]:
    pieces: list[_Piece] = []
    for part in parts:
        if isinstance(part, Text) and not part.quoted:
            pieces += filter(None, re.split("([{},])", part.value))
        else:
            pieces.append(part)
    if "{" not in pieces:
        return [parts]
    if pieces.count("{") > MAX_BRACES:
        raise HardBraces
    return [_rejoined(word) for word in _expand(pieces)]


def _expand(pieces: list[_Piece]) -> list[list[_Piece]]:
    for start, piece in enumerate(pieces):
        # As in `find -exec`, a leading `{}` opens nothing.
        if piece == "{" and pieces[: start + 2] != ["{", "}"] and (group := _group(pieces, start)):
            choices, end = group
            middles: list[list[_Piece]] = []
            for choice in choices:
                middles += _expand(choice)
                _check(len(middles), 1)
            tails = _expand(pieces[end:])
            _check(len(middles) * len(tails), start + max(map(len, middles)) + max(map(len, tails)))
            return [pieces[:start] + middle + tail for middle in middles for tail in tails]
    return [pieces]


def _check(words: int, pieces_each: int) -> None:
    if words > MAX_BRACE_WORDS or words * pieces_each > MAX_PIECES:
        raise HardBraces


def _group(pieces: list[_Piece], start: int) -> tuple[list[list[_Piece]], int] | None:
    choices: list[list[_Piece]] = [[]]
    level = 0
    for end in range(start + 1, len(pieces)):
        piece = pieces[end]
        if piece == "}" and not level:
            if len(choices) > 1:
                return choices, end + 1
            if len(choices[0]) == 1 and isinstance(text := choices[0][0], str) and (words := _range(text)):
                return [[word] for word in words], end + 1
            if any(isinstance(inner, str) and ".." in inner for inner in choices[0]):
                if "," in pieces[start:]:
                    raise HardBraces
                return None
        elif piece in ("{", "}"):
            level += 1 if piece == "{" else -1
        if piece == "," and not level:
            choices.append([])
        else:
            choices[-1].append(piece)
    return None


def _range(text: str) -> list[str]:
    found = re.fullmatch(_RANGE, text)
    if not found:
        return []
    first, last = (int(found[1]), int(found[2])) if found[1] else (ord(found[3]), ord(found[4]))
    step = abs(int(found[5] or 1)) or 1
    values = range(first, last + 1, step) if first <= last else range(first, last - 1, -step)
    _check(len(values), 1)
    if found[3]:
        if found[3].islower() != found[4].islower():
            raise HardBraces
        return [chr(value) for value in values]
    padded = any(re.match("-?0[0-9]", end) for end in found.group(1, 2))
    width = max(len(found[1]), len(found[2])) if padded else 0
    return [f"{value:0{width}}" for value in values]


def _rejoined(pieces: list[_Piece]) -> list[Part]:
    parts: list[Part] = []
    run: list[str] = []
    for piece in (*pieces, None):
        if isinstance(piece, str):
            run.append(piece)
            continue
        if text := "".join(run):
            last = parts[-1] if parts else None
            # `$a{b,c}` names the variables `ab` and `ac`, and `{$,x}a` names `a`.
            grows = isinstance(last, Parameter) and not last.quoted and last.source[1] != "{"
            if "$" in text[:-1] or (grows and (text[0].isalnum() or text[0] == "_")):
                raise HardBraces
            parts.append(Text(text, False))
            run = []
        if piece is not None:
            parts.append(piece)
    return parts
