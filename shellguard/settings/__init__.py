"""The user's settings: the config file, then `SHELLGUARD_<KEY>` variables.

A mistake never raises and never switches the guard off. The value is ignored, and `problems` says why.
"""

import os
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from shellguard.model.plan import EFFECT_KINDS, Declared, EffectKind
from shellguard.system.one_request import once_per_request
from shellguard.system.paths import config_file, store_home
from shellguard.system.text import shorten

MEGABYTE = 1 << 20
_MAX_FILE_BYTES = MEGABYTE
_MAX_PROBLEMS = 20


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
    on_loss: str = "warn"
    # Kinds that are not listed warn.
    on_effect: tuple[tuple[EffectKind, str], ...] = ()
    allow_effects: tuple[str, ...] = ()
    save_effects: bool = True
    max_effect_size_mb: float = 256
    effect_seconds: float = 20
    resident: bool = True
    shims: bool = True
    preload: bool = True
    deep: bool = False
    path_map: tuple[tuple[str, str], ...] = ()
    read_only: tuple[str, ...] = ()
    wrappers: tuple[str, ...] = ()
    effects: tuple[tuple[str, EffectKind], ...] = ()
    problems: tuple[str, ...] = ()
    # The keys whose values were ignored. "" stands for a mistake that could have been meant for any key.
    doubted: frozenset[str] = frozenset()

    @property
    def declared(self) -> Declared:
        return Declared(self.read_only, self.wrappers, self.effects)


@once_per_request
def load_settings(env: Mapping[str, str]) -> Settings:
    path = config_file(env)
    overrides = tuple(sorted(item for item in env.items() if item[0].startswith("SHELLGUARD_") and _is_key(item[0])))
    try:
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
            data = file.read(_MAX_FILE_BYTES + 1) or b""
    except (FileNotFoundError, NotADirectoryError):
        data = b""
    except OSError as error:
        return _combine(path, b"", overrides, failure=error.strerror or str(error))
    if len(data) > _MAX_FILE_BYTES:
        return _combine(path, b"", overrides, failure="it is over 1 MB")
    return _combine(path, data, overrides, store_home(env) if data else "")


@lru_cache(maxsize=256)
def _is_key(variable: str) -> bool:
    """Whether a variable is a setting, or so near to one that it must be a slip."""
    key = variable.removeprefix("SHELLGUARD_").lower()
    if key in _READERS or key in ("home", "agent", "session", "turn", "checkpoint"):
        return key in _READERS
    near = [valid for valid in _READERS if valid[:2] == key[:2] and abs(len(valid) - len(key)) <= 3]
    return bool(near and _nearest(key, near, cutoff=0.85))


@lru_cache(maxsize=32)
def _combine(
    path: str, data: bytes, overrides: tuple[tuple[str, str], ...], home: str = "", failure: str = ""
) -> Settings:
    entries = [_Entry(path, "", problem=f"{failure}; the file is ignored")] if failure else []
    if data:
        from shellguard.settings.file import read_entries
        from shellguard.settings.remembered import text_of

        try:
            entries = [_Entry(*found) for found in read_entries(path, text_of(data, home), _READERS)]
        except ValueError as error:
            return _combine(path, b"", overrides, failure=str(error))
    entries += [
        _Entry(name, name.removeprefix("SHELLGUARD_"), _Typed(text)) for name, text in overrides if text.strip()
    ]
    values: dict[str, Any] = {}
    problems: list[str] = []
    doubted = set()
    for place, spelling, value, problem in entries:
        key = spelling.strip().lower().replace("-", "_")[:100]
        if is_legible := not problem and key in _READERS:
            try:
                values[key] = _READERS[key](value)
                continue
            except ValueError as error:
                problem = f"{key} must be {error}, not {shorten(repr(value), 80)}; that value is ignored"
        doubted.add(key if is_legible else "")
        if len(problems) < _MAX_PROBLEMS:
            nearest = _nearest(key, list(_READERS))
            problems.append(f"{place}: {problem or f'unknown setting {spelling[:100]!r}; the nearest is {nearest}'}")
    return Settings(**values, problems=tuple(problems), doubted=frozenset(doubted))


def _nearest(key: str, keys: list[str], cutoff: float = 0) -> str:
    import difflib

    return "".join(difflib.get_close_matches(key, keys, 1, cutoff))


class _Entry(NamedTuple):
    place: str
    key: str
    value: Any = None
    problem: str = ""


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
    "on_loss": lambda value: _choice(value, "warn", "ask", "refuse"),
    "on_effect": _on_effect,
    "allow_effects": _strings,
    "save_effects": _flag,
    "max_effect_size_mb": _number,
    "effect_seconds": _number,
    "resident": _flag,
    "shims": _flag,
    "preload": _flag,
    "deep": _flag,
    "path_map": _path_map,
    "read_only": _strings,
    "wrappers": _strings,
    "effects": lambda value: tuple((words, _choice(kind, *EFFECT_KINDS)) for words, kind in _table(value)),
}
