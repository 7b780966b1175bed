"""One shape for what every agent tells its hooks."""

import os

from shellguard.agents.quick_json import parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal

    from shellguard.agents.vendor import Vendor

    # "pause" is any moment at which none of the actor's calls can still be waiting to run.
    Moment = Literal["start", "prompt", "before", "after", "pause"]

_PATCH_VERBS = ("add file", "update file", "delete file", "move file", "move to")


class HookEvent:
    def __init__(self, vendor: "Vendor", name: str, moment: "Moment | None", session: str, cwd: str) -> None:
        self.vendor, self.name, self.moment, self.session, self.cwd = vendor, name, moment, session, cwd
        self.turn = ""
        # The subagent, if it is one that acts.
        self.actor = ""
        self.call = ""
        # Where calls have no id, it tells a second call from a second delivery of the first.
        self.stamp = ""
        self.tool = ""
        # A tool runs a line or an argv, or else edits paths.
        self.command: str | tuple[str, ...] = ""
        self.paths: list[str] = []
        # The edit may take a whole folder away.
        self.takes_folders = False
        # The folder that the call asks for, relative to `cwd`.
        self.workdir = ""
        self.exit: int | None = None
        # The call was turned down, so whatever has changed since it was announced is not its work.
        self.was_denied = False
        # The call has returned, but its command is still running.
        self.goes_on = False
        self.pids: tuple[int, ...] = ()
        # The calls that ran in the background and have now ended.
        self.ended: list[str] = []
        # Its paths are those of a container or another machine.
        self.foreign = False

    @property
    def is_heard(self) -> bool:
        return self.name in self.vendor.heard

    @property
    def changes_files(self) -> bool:
        return bool(self.command or self.paths)

    @property
    def summary(self) -> str:
        """What the call does, whatever the agent calls its tool."""
        return repr((self.command, self.paths, self.workdir))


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
