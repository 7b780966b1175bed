"""Adds to and removes from a JSON document, comments allowed, and leaves every other character as it was."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Path = Sequence[str | int]

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|(//[^\r\n]*|/\*(?s:.*?)(?:\*/|\Z))')
_SEPARATORS = re.compile(r"[\s,:]*")


class _Item(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


def load(text: str) -> Any:
    """Raises ValueError."""
    try:
        return json.loads(_without_comments(text))
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno}: {error.msg}") from None


def dump(value: Any) -> str:
    return json.dumps(value)


def add(text: str, path: Path, key: str | None, value: Any) -> str:
    """Append a member to the object at `path`, or with no key an item to the list there."""
    plain = _without_comments(text)
    start, end = _span(plain, path)
    items = _items(plain, start)
    last = len(text[: end - 1].rstrip())
    label = "" if key is None else json.dumps(key) + ": "
    if items and "\n" not in text[start:end]:
        addition = " " + label + json.dumps(value, ensure_ascii=False)
    else:
        unit = found[1] if (found := re.search(r'\n([ \t]+)"', text)) else "  "
        outer = _indent_at(text, start)
        inner = _indent_at(text, items[-1].start) if items else outer + unit
        addition = ("\n" + label + json.dumps(value, indent=unit, ensure_ascii=False)).replace("\n", "\n" + inner)
        addition += "" if "\n" in text[last:end] or items else "\n" + outer
        addition = addition.replace("\n", "\r\n") if "\r\n" in text else addition
    comma = items[-1].end if items else last
    return text[:comma] + "," * bool(items) + text[comma:last] + addition + text[last:]


def remove(text: str, path: Path) -> str:
    plain = _without_comments(text)
    start, end = _span(plain, path[:-1])
    items = _items(plain, start)
    item = _find(items, path[-1])
    before = text[: item.start].rstrip()
    # What follows must not end up inside a comment.
    if _without_comments(before + "x")[-1] != "x" and not text[item.end :].lstrip(", \t").startswith(("\r", "\n")):
        before = text[: item.start]
    if item is not items[-1]:
        comma = plain.index(",", item.end)
        return before + text[item.end : comma] + text[comma + 1 :]
    if len(items) > 1:
        comma = plain.index(",", items[-2].end)
        return before[:comma] + before[comma + 1 :] + text[item.end :]
    is_bare = len(before) == start + 1 and not text[item.end : end - 1].strip()
    return before + text[end - 1 if is_bare else item.end :]


def _without_comments(text: str) -> str:
    """Of the same length and with the same lines."""
    return _STRING_OR_COMMENT.sub(lambda found: re.sub(r"[^\r\n]", " ", found[1]) if found[1] else found[0], text)


def _span(plain: str, path: Path) -> tuple[int, int]:
    start, end = len(plain) - len(plain.lstrip()), len(plain.rstrip())
    for key in path:
        _, _, start, end = _find(_items(plain, start), key)
    return start, end


def _find(items: list[_Item], key: str | int) -> _Item:
    # Of a key that is given twice, the last counts.
    return next(item for item in reversed(items) if item.key == key)


def _items(plain: str, opening: int) -> list[_Item]:
    decode = json.JSONDecoder().raw_decode

    def skip(position: int) -> int:
        return found.end() if (found := _SEPARATORS.match(plain, position)) else position

    items: list[_Item] = []
    start = skip(opening + 1)
    while plain[start] not in "]}":
        key, key_end = decode(plain, start) if plain[opening] == "{" else (len(items), start)
        value_start = skip(key_end)
        items.append(_Item(key, start, value_start, decode(plain, value_start)[1]))
        start = skip(items[-1].end)
    return items


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]
