"""Reads the fields of a hook's input, which may have any shape."""

import os

from shellguard.agents.quick_json import parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PATCH_VERBS = ("add file", "update file", "delete file", "move file", "move to")


def text(payload: "Any", *keys: str) -> str:
    """The first of these fields that holds text. Anything of another shape counts as missing."""
    values = (payload.get(key) for key in keys) if isinstance(payload, dict) else ()
    return next((value for value in values if value and isinstance(value, str)), "")


def table(payload: "Any", key: str) -> "dict[str, Any]":
    """A field that holds an object, or the JSON text of one."""
    value = payload.get(key) if isinstance(payload, dict) else None
    if isinstance(value, str) and value.startswith("{"):
        value = parse(value)
    return value if isinstance(value, dict) else {}


def number(value: "Any") -> int | None:
    return value if type(value) is int and abs(value) < 2**31 else None


def number_after(label: str, report: str) -> int | None:
    _, found, rest = report.rpartition(label)
    digits = rest[: len(rest) - len(rest.lstrip("0123456789"))]
    return int(digits) if found and digits.isdecimal() and len(digits) < 10 else None


def patched_paths(patch: str) -> list[str]:
    """The files that an `apply_patch` text names."""
    paths = []
    for line in patch.split("\n"):
        if line.lstrip().startswith("***"):
            verb, _, name = line.strip().lstrip("*").partition(":")
            verb = " ".join(verb.lower().split())
            if verb in _PATCH_VERBS:
                paths += [part.strip() for part in (name.split("->") if verb == "move file" else [name])]
    return [path for path in dict.fromkeys(paths) if path]


def absolute(path: str, cwd: str, home: str) -> str:
    return home + path[1:] if home and (path + "/").startswith("~/") else os.path.join(cwd, path)
