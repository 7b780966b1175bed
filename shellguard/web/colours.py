"""Syntax colours, as pieces of text with a class each. No markup leaves the server."""

from collections.abc import Sequence
from functools import lru_cache

from pygments import token
from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename

# A class of diff.css, and a text.
Piece = tuple[str, str]

MAX_CHARACTERS = 150_000
# Some lexers take quadratic time in the length of a line.
_MAX_LINE = 2000
_CLASSES = {
    token.Comment: "comment",
    token.Comment.Preproc: "keyword",
    token.Generic.Heading: "constant",
    token.Generic.Subheading: "constant",
    token.Keyword: "keyword",
    token.Keyword.Constant: "constant",
    token.Name.Attribute: "constant",
    token.Name.Builtin: "constant",
    token.Name.Class: "entity",
    token.Name.Constant: "constant",
    token.Name.Decorator: "entity",
    token.Name.Exception: "entity",
    token.Name.Function: "entity",
    token.Name.Tag: "tag",
    token.Number: "constant",
    token.Operator: "keyword",
    token.String: "string",
}


def coloured(name: str, lines: Sequence[str]) -> list[list[Piece]]:
    """The pieces of each line. Joined, they are always the line itself."""
    text = "".join(line + "\n" for line in lines)
    plain = [[("", line)] for line in lines]
    if len(text) > MAX_CHARACTERS or any(len(line) > _MAX_LINE for line in lines) or not (lexer := _lexer(name)):
        return plain
    tokens = [(_class_of(kind), value) for _, kind, value in lexer.get_tokens_unprocessed(text)]
    if "".join(value for _, value in tokens) != text:
        return plain
    pieces: list[list[Piece]] = [[]]
    for style, value in tokens:
        for number, part in enumerate(value.split("\n")):
            if number:
                pieces.append([])
            if pieces[-1] and pieces[-1][-1][0] == style:
                pieces[-1][-1] = style, pieces[-1][-1][1] + part
            elif part:
                pieces[-1].append((style, part))
    return pieces[:-1]


@lru_cache(maxsize=256)
def _lexer(name: str) -> Lexer | None:
    found = find_lexer_class_for_filename(name.rpartition("/")[2])
    return found() if found else None


def _class_of(kind: "token._TokenType | None") -> str:
    while kind is not None and kind not in _CLASSES:
        kind = kind.parent
    return "" if kind is None else _CLASSES[kind]
