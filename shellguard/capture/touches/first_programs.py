"""The programs that an entrance starts itself. The library vouches only for what is started after them."""

import os
from collections.abc import Iterator

from shellguard.model.request import Argv, Caller, Command, Line, Paths
from shellguard.syntax import nodes, parse

# A program that cannot be told, or something that the shell may write by itself.
UNKNOWN = None
# Some systems have programs of these names, but it is the shell that acts.
_BUILTINS = ("cd", "command", "fc", "fg", "time")


def first_programs(command: Command | Paths, caller: Caller) -> list[str | None]:
    if isinstance(command, Paths):
        return [UNKNOWN]
    if isinstance(command, Argv):
        return [_find(command.words[0], caller.cwd, caller)]
    return list(_of_live_shell(command, caller)) if command.live else [_find("bash", caller.cwd, caller)]


def _of_live_shell(line: Line, caller: Caller) -> Iterator[str | None]:
    """That shell has no library in it, so whatever it does for the line has to be plain to read."""
    script, cwd = parse(line.text), caller.cwd
    if script.error or "doubt" in line.facts or caller.is_lost:
        yield UNKNOWN
    for node in _within(script.body):
        match node:
            case nodes.Redirect(_, operator, nodes.Word() as path) if ">" in operator and _literal(path) is None:
                yield UNKNOWN
            case nodes.Function():
                yield UNKNOWN
            case nodes.Simple(assignments, words):
                if any(word.source.startswith(("PATH", "LD_", "SHELLGUARD_")) for word in assignments):
                    yield UNKNOWN
                match [_literal(word) for word in words]:
                    case ["cd", str(folder)] if folder != "-" and _is_plain("cd", line):
                        cwd = os.path.join(cwd, _at_home(folder, caller))
                    case [name, *_]:
                        yield _started_by(name, cwd, line, caller)


def _started_by(name: str | None, cwd: str, line: Line, caller: Caller) -> str | None:
    is_program = name and name not in _BUILTINS and _is_plain(name, line)
    return _find(_at_home(name, caller), cwd, caller) if name and is_program else UNKNOWN


def _is_plain(name: str, line: Line) -> bool:
    return f"alias {name}" not in line.facts and f"function {name}" not in line.facts


def _within(top: object) -> Iterator[object]:
    """Every node of a tree, in the order of the text."""
    pending = [top]
    while pending:
        yield (node := pending.pop())
        if isinstance(node, tuple):
            pending += reversed(node)
        elif isinstance(node, nodes.Heredoc):
            pending.append(node.body)


def _literal(word: nodes.Word) -> str | None:
    texts = [part.value for part in word.parts if isinstance(part, nodes.Text)]
    is_pattern = any(isinstance(p, nodes.Text) and not p.quoted and set(p.value) & set("*?{") for p in word.parts)
    return "".join(texts) if len(texts) == len(word.parts) and not is_pattern else None


def _at_home(path: str, caller: Caller) -> str:
    return caller.env.get("HOME", "") + path[1:] if path.startswith("~/") else path


def _find(name: str, cwd: str, caller: Caller) -> str | None:
    folders = [""] if "/" in name else caller.env.get("PATH", os.defpath).split(":")
    paths = (os.path.join(cwd, folder, name) for folder in folders)
    return next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), UNKNOWN)
