"""Shell patterns, without exponential backtracking. In a pattern, a backslash marks a character that was quoted."""

import functools
import re
from collections.abc import Callable
from typing import TypeAlias

MAX_PATTERN_LENGTH = 1_000
MAX_GROUPS = 8

_CLASSES = {
    "alpha": r"[^\W\d_]",
    "alnum": r"[^\W_]",
    "word": r"\w",
    "digit": "[0-9]",
    "xdigit": "[0-9a-fA-F]",
    "upper": "[A-Z]",
    "lower": "[a-z]",
    "space": r"\s",
    "blank": r"[ \t]",
    "punct": r"[!-/:-@\[-`{-~]",
    "print": r"[^\x00-\x1f\x7f]",
    "graph": r"[^\x00-\x20\x7f]",
    "cntrl": r"[\x00-\x1f\x7f]",
}
_ESCAPES = {ord(char): "\\" + char for char in "\\*?[]()|!^-+@"}

# "*", a regular expression for one character, or an extended group: its sign and its alternatives.
_Item: TypeAlias = "str | tuple[str, list[list[_Item]]]"


class HardPattern(Exception):
    """The pattern is too large, or its meaning depends on the locale."""


def escape(text: str) -> str:
    return text.translate(_ESCAPES)


def unescape(pattern: str) -> str:
    return re.sub(r"(?s)\\(.)", r"\1", pattern) if "\\" in pattern else pattern


def has_wildcard(pattern: str) -> bool:
    bare = re.sub(r"(?s)\\.", "", pattern) if "\\" in pattern else pattern
    return "*" in bare or "?" in bare or "(" in bare or "]" in bare.partition("[")[2]


@functools.lru_cache(maxsize=256)
def matcher(pattern: str, ignore_case: bool = False, extended: bool = False) -> Callable[[str], object]:
    if len(pattern) > MAX_PATTERN_LENGTH or (extended and pattern.count("(") > MAX_GROUPS):
        raise HardPattern
    flags = re.DOTALL | (re.IGNORECASE if ignore_case else 0)
    items, _ = _items(pattern, 0, extended, nested=False)
    if any(isinstance(item, tuple) for item in items):
        return lambda text: len(text) in _GroupMatcher(text, flags).ends(items, 0)
    runs = [""]
    for item in items:
        if item == "*":
            runs.append("")
        else:
            runs[-1] += str(item)
    # Between two stars the earliest match is as good as any, so it is never tried again.
    middle = "".join(f"(?>.*?{run})" for run in runs[1:-1])
    return re.compile(runs[0] + middle + (f".*{runs[-1]}" if len(runs) > 1 else ""), flags).fullmatch


def _items(pattern: str, at: int, extended: bool, nested: bool) -> tuple[list[_Item], int]:
    items: list[_Item] = []
    while at < len(pattern) and not (nested and pattern[at] in "|)"):
        char = pattern[at]
        at += 1
        if extended and char in "?*+@!" and pattern[at : at + 1] == "(":
            alternatives = []
            while pattern[at] != ")":
                alternative, at = _items(pattern, at + 1, extended, nested=True)
                alternatives.append(alternative)
                if at == len(pattern):
                    raise HardPattern
            items.append((char, alternatives))
            at += 1
        elif char in "*?":
            items.append("*" if char == "*" else ".")
        elif char == "[" and (bracket := _bracket(pattern, at)):
            items.append(bracket[0])
            at = bracket[1]
        elif char == "(" and nested:
            raise HardPattern
        else:
            char, at = _character(pattern, at - 1)
            items.append(re.escape(char))
    return items, at


def _character(pattern: str, at: int) -> tuple[str, int]:
    at += pattern[at] == "\\" and at + 1 < len(pattern)
    return pattern[at], at + 1


def _bracket(pattern: str, at: int) -> tuple[str, int] | None:
    negated = pattern.startswith(("!", "^"), at)
    at += negated
    choices: list[str] = []
    while at < len(pattern):
        if pattern[at] == "]" and choices:
            either = "|".join(choices)
            return f"(?!{either})." if negated else f"(?>{either})", at + 1
        if pattern.startswith(("[:", "[=", "[."), at):
            name = pattern[at + 2 :].partition(":]")[0]
            if name not in _CLASSES:
                raise HardPattern
            choices.append(_CLASSES[name])
            at += len(name) + 4
            continue
        low, at = _character(pattern, at)
        high = low
        if pattern[at : at + 1] == "-" and pattern[at + 1 : at + 2] not in ("", "]"):
            high, at = _character(pattern, at + 1)
        choices.append(f"[{re.escape(low)}-{re.escape(high)}]" if low <= high else "(?!)")
    return None


class _GroupMatcher:
    """Matches extended groups by following every position that the text can be at."""

    def __init__(self, text: str, flags: int) -> None:
        if len(text) > 255:
            raise HardPattern
        self._text = text
        self._flags = flags
        self._known: dict[tuple[int, int], set[int]] = {}

    def ends(self, items: list[_Item], start: int) -> set[int]:
        key = (id(items), start)
        if key not in self._known:
            positions = {start}
            for item in items:
                positions = self._step(item, positions) if positions else positions
            self._known[key] = positions
        return self._known[key]

    def _step(self, item: _Item, starts: set[int]) -> set[int]:
        length = len(self._text)
        if item == "*":
            return set(range(min(starts), length + 1))
        if isinstance(item, str):
            match = re.compile(item, self._flags).match
            return {at + 1 for at in starts if match(self._text, at)}
        sign, alternatives = item

        def once(positions: set[int]) -> set[int]:
            return set().union(*(self.ends(each, at) for at in positions for each in alternatives))

        if sign == "!":
            return set().union(*(set(range(at, length + 1)) - once({at}) for at in starts))
        reached = fresh = once(starts)
        while sign in "*+" and (fresh := once(fresh) - reached):
            reached = reached | fresh
        return reached | starts if sign in "*?" else reached
