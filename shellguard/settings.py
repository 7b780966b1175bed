"""The user's settings: the config file, then `SHELLGUARD_<KEY>` variables.

A mistake never raises and never switches the guard off. The key keeps its default, and `problems` says why.
"""

import os
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from shellguard.paths import config_file
from shellguard.plan import EFFECT_KINDS, Declared, EffectKind

MEGABYTE = 1 << 20
_MAX_FILE_BYTES = MEGABYTE


class Settings(NamedTuple):
    enabled: bool = True
    max_total_size_mb: float = 2048
    max_snapshots: int = 1000
    retention_days: float = 30
    min_free_mb: float = 256
    max_file_size_mb: float = 100
    snapshot_seconds: float = 3
    trust_seconds: float = 10
    exclude: tuple[str, ...] = ()
    on_unsaved: str = "refuse"
    # Kinds that are not listed warn.
    on_effect: tuple[tuple[EffectKind, str], ...] = ()
    allow_effects: tuple[str, ...] = ()
    resident: bool = True
    shims: bool = True
    deep: bool = False
    path_map: tuple[tuple[str, str], ...] = ()
    read_only: tuple[str, ...] = ()
    wrappers: tuple[str, ...] = ()
    effects: tuple[tuple[str, EffectKind], ...] = ()
    problems: tuple[str, ...] = ()

    @property
    def declared(self) -> Declared:
        return Declared(self.read_only, self.wrappers, self.effects)


def load_settings(env: Mapping[str, str]) -> Settings:
    path = config_file(env)
    overrides = tuple(sorted(item for item in env.items() if item[0].startswith("SHELLGUARD_") and _is_key(item[0])))
    try:
        with open(path, "rb") as file:
            data = file.read(_MAX_FILE_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        data = b""
    except OSError as error:
        settings = _combine(path, b"", overrides)
        return settings._replace(problems=(f"{path}: {error.strerror}; using the defaults", *settings.problems))
    return _combine(path, data, overrides)


@lru_cache(maxsize=256)
def _is_key(variable: str) -> bool:
    """Whether a variable is a setting, or so near to one that it must be a slip."""
    key = variable.removeprefix("SHELLGUARD_").lower()
    if key in _READERS or key in ("home", "agent", "session", "turn", "checkpoint"):
        return key in _READERS
    near = [valid for valid in _READERS if valid[:2] == key[:2] and abs(len(valid) - len(key)) <= 3]
    return bool(near and _nearest(key, near, cutoff=0.85))


@lru_cache(maxsize=32)
def _combine(path: str, data: bytes, overrides: tuple[tuple[str, str], ...]) -> Settings:
    problems: list[str] = []
    given = _read_file(path, data, problems) if data else []
    given += [(name, name.removeprefix("SHELLGUARD_"), _Typed(value)) for name, value in overrides if value.strip()]
    values: dict[str, Any] = {}
    for place, spelling, value in given:
        key = spelling.strip().lower().replace("-", "_")
        if key not in _READERS:
            problems.append(f"{place}: unknown setting {spelling!r}; the nearest is {_nearest(key, list(_READERS))}")
            continue
        try:
            values[key] = _READERS[key](value)
        except ValueError as error:
            problems.append(f"{place}: {key} must be {error}, not {value!r}; that value is ignored")
    return Settings(**values, problems=tuple(problems))


def _read_file(path: str, data: bytes, problems: list[str]) -> list[tuple[str, str, Any]]:
    import re
    import tomllib

    if len(data) > _MAX_FILE_BYTES:
        problems.append(f"{path}: over 1 MB, so it is not read; using the defaults")
        return []
    encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    lines = re.split(r"\r\n|\r|\n", data.decode(encoding, errors="replace").replace("\xa0", " "))
    # Bad lines are dropped one by one, so that a slip in one key does not lose `exclude` or a cap.
    for _ in range(20):
        try:
            table = tomllib.loads("\n".join(lines))
            break
        except (ValueError, RecursionError) as error:
            found = re.search(r" \(at (?:line (\d+)|end).*", str(error))
            last = max(n for n, line in enumerate(lines, 1) if line)
            number = int(found[1]) if found and found[1] else last
            cause = str(error)[: found.start()] if found else "it is nested too deeply"
            problems.append(f"{path}, line {number}: not valid TOML ({cause}); the line is ignored")
            lines[number - 1] = ""
    else:
        problems[1:] = [f"{path}: too many mistakes; using the defaults"]
        return []
    starts = (re.match(r"""[\s\["']*([\w-]*)""", line) for line in lines)
    numbers = dict(reversed([(start[1], number) for number, start in enumerate(starts, 1) if start]))
    return [(f"{path}, line {numbers.get(key, 1)}", key, value) for key, value in table.items()]


def _nearest(key: str, keys: list[str], cutoff: float = 0) -> str:
    import difflib

    return "".join(difflib.get_close_matches(key, keys, 1, cutoff))


class _Typed(str):
    """The text of a variable, which may spell a list or a table."""


def _flag(value: Any) -> bool:
    text = str(value).strip().lower()
    if text not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError("true or false")
    return text in ("true", "yes", "on", "1")


def _number(value: Any) -> float:
    try:
        if not isinstance(value, bool) and 0 <= float(value) < 1e12:
            return float(value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError("a number, zero or more")


def _limit(value: Any) -> float:
    # Zero could mean "no limit" or "keep nothing", and the wrong guess would erase history.
    if not _number(value):
        raise ValueError("a number above zero")
    return _number(value)


def _choice(value: Any, *choices: str) -> Any:
    if (text := str(value).strip().lower()) not in choices:
        raise ValueError("one of " + ", ".join(choices))
    return text


def _structure(value: Any) -> Any:
    """A variable holds TOML (`["a", "b"]`, `{a = "b"}`) or the short forms `a,b` and `a=b,c=d`."""
    if not isinstance(value, _Typed):
        return value
    if value.lstrip()[0] not in "[{":
        return [part.strip() for part in value.split(",") if part.strip()]
    import json
    import tomllib

    for parse in (json.loads, lambda text: tomllib.loads(f"value = {text}")["value"]):
        try:
            return parse(value)
        except (ValueError, RecursionError):
            continue
    raise ValueError("a valid TOML list or table")


def _strings(value: Any) -> tuple[str, ...]:
    items = _structure(value)
    items = [items] if isinstance(items, str) else items
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise ValueError("a list of strings")
    return tuple(item.strip() for item in items if item.strip())


def _table(value: Any) -> list[tuple[str, str]]:
    table = _structure(value)
    if isinstance(value, _Typed) and isinstance(table, list) and all("=" in str(item) for item in table):
        table = dict(str(item).split("=", 1) for item in table)
    if not isinstance(table, dict) or not all(isinstance(item, str) for item in table.values()):
        raise ValueError("a table of strings")
    return [(key.strip(), item.strip()) for key, item in table.items()]


def _on_effect(value: Any) -> tuple[tuple[EffectKind, str], ...]:
    is_single = isinstance(value, str) and not set(value) & set("={")
    pairs = [(kind, value) for kind in EFFECT_KINDS] if is_single else _table(value)
    return tuple((_choice(kind, *EFFECT_KINDS), _choice(answer, "warn", "ask", "refuse")) for kind, answer in pairs)


def _path_map(value: Any) -> tuple[tuple[str, str], ...]:
    pairs = [(inside, os.path.expanduser(outside)) for inside, outside in _table(value)]
    if not all(path.startswith("/") for pair in pairs for path in pair):
        raise ValueError("a table from absolute container paths to absolute host paths")
    return tuple((os.path.normpath(inside), os.path.normpath(outside)) for inside, outside in pairs)


_READERS: dict[str, Callable[[Any], Any]] = {
    "enabled": _flag,
    "max_total_size_mb": _limit,
    "max_snapshots": lambda value: max(1, int(_limit(value))),
    "retention_days": _limit,
    "min_free_mb": _number,
    "max_file_size_mb": _number,
    "snapshot_seconds": _number,
    "trust_seconds": _number,
    "exclude": _strings,
    "on_unsaved": lambda value: _choice(value, "refuse", "warn"),
    "on_effect": _on_effect,
    "allow_effects": _strings,
    "resident": _flag,
    "shims": _flag,
    "deep": _flag,
    "path_map": _path_map,
    "read_only": _strings,
    "wrappers": _strings,
    "effects": lambda value: tuple((words, _choice(kind, *EFFECT_KINDS)) for words, kind in _table(value)),
}
