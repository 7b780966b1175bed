"""The programs that an entrance starts itself. The library vouches only for what is started after them."""

import os
from collections.abc import Iterator

from shellguard.model.request import Argv, Caller, Command, Line, Paths
from shellguard.syntax import nodes, parse

# A program that cannot be told, or something that the shell may write by itself.
UNKNOWN = None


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
                texts = [_literal(word) for word in words]
                if texts and (texts[0] is None or {f"alias {texts[0]}", f"function {texts[0]}"} & line.facts.keys()):
                    yield UNKNOWN
                elif len(texts) == 2 and texts[0] == "cd" and texts[1]:
                    cwd = os.path.join(cwd, _at_home(texts[1], caller))
                elif texts and texts[0]:
                    yield _find(_at_home(texts[0], caller), cwd, caller)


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
    return "".join(texts) if len(texts) == len(word.parts) else None


def _at_home(path: str, caller: Caller) -> str:
    return caller.env.get("HOME", "") + path[1:] if path.startswith("~/") else path


def _find(name: str, cwd: str, caller: Caller) -> str | None:
    folders = [""] if "/" in name else caller.env.get("PATH", os.defpath).split(":")
    paths = (os.path.join(cwd, folder, name) for folder in folders)
    return next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), UNKNOWN)
