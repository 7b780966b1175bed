"""Reads a TOML file so that one mistake costs one entry, and never `exclude` or a cap along with it."""

import re
import tomllib
from collections.abc import Container, Iterator
from typing import Any

from shellguard.model.plan import EFFECT_KINDS

# The place, the key, its value, and what is wrong with it.
Entry = tuple[str, str, Any, str]

_MAX_MISTAKES = 20
_KEY = re.compile(r"""[\s\["']*([\w-]*)""")
_STATEMENT = re.compile(r"""\s*(?:(?:[\w.-]+|"[^"]*")\s*=|\[[\w.-]+\]\s*$)""")


def read_entries(path: str, text: str, known: Container[str]) -> list[Entry]:
    lines = re.split(r"\r\n|\r|\n", text.replace("\xa0", " "))
    mistakes: list[Entry] = []
    while not isinstance(table := _parse(lines), dict):
        if len(mistakes) == _MAX_MISTAKES:
            return [mistakes[0], (path, "", None, "too many mistakes; the file is ignored")]
        cause, number = table
        first, last = _faulty_lines(lines, number)
        problem = f"not valid TOML ({cause}); the line is ignored"
        mistakes.append((f"{path}, line {first}", "", None, problem))
        lines[first - 1 : last] = [""] * (last - first + 1)
    numbers = {_key_of(line): number for number, line in reversed(list(enumerate(lines, 1)))}
    found = _out_of_tables(table, known)
    return [*mistakes, *((f"{path}, line {numbers.get(key, 1)}", key, value, "") for key, value in found)]


def _parse(lines: list[str]) -> dict[str, Any] | tuple[str, int]:
    """The table, or the cause of failure and its line."""
    try:
        return tomllib.loads("\n".join(lines))
    except RecursionError:
        return "it is nested too deeply", max(range(len(lines)), key=lambda n: len(lines[n])) + 1
    except ValueError as error:
        cause, _, place = str(error).partition(" (at ")
        found = re.match(r"line (\d+)", place)
        return cause, int(found[1]) if found else max(n for n, line in enumerate(lines, 1) if line)


def _faulty_lines(lines: list[str], number: int) -> tuple[int, int]:
    """A list that is never closed fails only at the next key, which is not to blame."""
    if _STATEMENT.match(lines[number - 1]) and not isinstance(_parse(lines[: number - 1]), dict):
        return next((n for n in range(number - 1, 0, -1) if _STATEMENT.match(lines[n - 1])), 1), number - 1
    return number, number


def _key_of(line: str) -> str:
    found = _KEY.match(line)
    return found[1] if found else ""


def _out_of_tables(table: dict[str, Any], known: Container[str]) -> Iterator[tuple[str, Any]]:
    """A setting that is added at the end of the file lands in the last `[table]`, which nobody means."""
    for key, value in table.items():
        inner = value if isinstance(value, dict) else {}
        strays = {
            name: item
            for name, item in inner.items()
            if name.lower().replace("-", "_") in known and item not in EFFECT_KINDS
        }
        if not strays:
            yield key, value
        elif len(strays) < len(inner):
            yield key, {name: item for name, item in inner.items() if name not in strays}
        yield from strays.items()
