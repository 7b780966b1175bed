"""Exact replacements in the text of a file, which keeps its encoding and line ends."""

import json
import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from shellguard.errors import EditFailed
from shellguard.system.encoding import Decoded, decode
from shellguard.system.text import printable, shorten

# Letters and marks that draw nothing, though Unicode does not class them as spaces or formatting.
_BLANK_GLYPHS = "\u115f\u1160\u2800\u3164\uffa0"
_FORM = 'give a JSON list such as [{"old": "text to find", "new": "its replacement"}]'
_AS_BYTES = "convert the file to UTF-8, or change it with shellguard run -- sed -i"
# Below this, legacy encodings are mistaken for each other, and for UTF-8 with a stray byte.
_CONFIDENT = 0.1


class Replacement(NamedTuple):
    old: str
    new: str


def parse_replacements(data: bytes) -> list[Replacement]:
    try:
        items = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise EditFailed(f"the input is not valid JSON ({error})", _FORM) from error
    items = [items] if isinstance(items, dict) else items
    if not isinstance(items, list) or not items:
        raise EditFailed("the input holds no edits", _FORM)
    for number, item in enumerate(items, 1):
        if not isinstance(item, dict) or not all(isinstance(item.get(key), str) for key in Replacement._fields):
            raise EditFailed(f'edit {number} needs the strings "old" and "new"', _FORM)
    return [Replacement(item["old"], item["new"]) for item in items]


def is_blank(content: bytes) -> bool:
    def is_invisible(character: str) -> bool:
        return unicodedata.category(character) in ("Cc", "Cf", "Mn", "Zl", "Zp", "Zs") or character in _BLANK_GLYPHS

    try:
        return all(map(is_invisible, decode(content).text))
    except ValueError:
        return all(is_invisible(chr(byte)) for byte in content)


def replaced(data: bytes, replacements: Sequence[Replacement]) -> bytes:
    decoded = _editable(data)
    spans = sorted(_locate(decoded, number, replacement) for number, replacement in enumerate(replacements, 1))
    for (_, end, first, _), (start, _, second, _) in pairwise(spans):
        if start < end:
            raise EditFailed(f"edits {first} and {second} overlap", "make them one edit")
    _refuse_guesswork(decoded, replacements)
    pieces, position = [], 0
    for start, end, _, new in spans:
        pieces += [decoded.text[position:start], new]
        position = end
    try:
        return decoded.encode("".join([*pieces, decoded.text[position:]]))
    except UnicodeError as error:
        cause = f"the new text cannot be written in the file's encoding ({decoded.encoding})"
        raise EditFailed(cause, _AS_BYTES) from error


def _editable(data: bytes) -> Decoded:
    try:
        decoded = decode(data)
    except ValueError as error:
        raise EditFailed(f"the file cannot be edited: {error}", _AS_BYTES) from error
    if decoded.encode(decoded.text) != data:
        cause = f"writing the file back as {decoded.encoding} would change bytes outside the edit"
        raise EditFailed(cause, _AS_BYTES)
    return decoded


def _is_guessed(decoded: Decoded) -> bool:
    return decoded.confidence < _CONFIDENT


def _refuse_guesswork(decoded: Decoded, replacements: Sequence[Replacement]) -> None:
    """An "old" beyond ASCII that matched shows the encoding to be right. Without one, bring in no new letter."""
    if not _is_guessed(decoded) or not all(old.isascii() for old, _ in replacements):
        return
    for letter in sorted({letter for _, new in replacements for letter in new}):
        if not letter.isascii() and letter not in decoded.text:
            cause = f"the file is not valid UTF-8, and too little of it shows which encoding to write {letter!r} in"
            raise EditFailed(cause, _AS_BYTES)


def _locate(decoded: Decoded, number: int, replacement: Replacement) -> tuple[int, int, int, str]:
    """An edit may be written with either line end. The file keeps the one that it has at that place."""
    text = decoded.text
    old, new = replacement.old.removeprefix("\ufeff"), replacement.new.removeprefix("\ufeff").replace("\r\n", "\n")
    if not old:
        raise EditFailed(f'edit {number} has an empty "old"', "to replace the whole file, use shellguard write")
    plain = old.replace("\r\n", "\n")
    spelling = next((form for form in (old, plain.replace("\n", "\r\n"), plain) if form in text), None)
    excerpt = shorten(printable(old), 60)
    if spelling is None:
        hints = ["read the file again, and copy the text exactly"]
        if _is_guessed(decoded) and not old.isascii():
            hints.append(f"the file is not UTF-8, and was read as {decoded.encoding}")
        raise EditFailed(f"edit {number} matches nothing: {excerpt}", *hints)
    start = text.find(spelling)
    if text.find(spelling, start + 1) >= 0:
        raise EditFailed(f"edit {number} matches more than once: {excerpt}", "include more of the text around it")
    end = start + len(spelling)
    line_end = found if (found := text.find("\n", start)) >= 0 else text.rfind("\n")
    if line_end > 0 and text[line_end - 1] == "\r":
        start -= line_end == start
        new = new.replace("\n", "\r\n")
    return start, end, number, new
