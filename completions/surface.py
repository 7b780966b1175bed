"""The real command line, read from typer into plain values."""

import inspect
import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, get_args, get_origin

import typer.main

from shellguard.agents.vendors import NAMES
from shellguard.cli.app import app

_LABELS = ("agent", "session", "turn")


class Parameter(NamedTuple):
    # Empty for an argument.
    flags: tuple[str, ...]
    # Empty for an option that takes no value.
    metavar: str
    help: str
    # What to offer: "checkpoint", "checkpoint-or-file", "file", "command", "choice", a label, or "nothing".
    offers: str
    choices: tuple[str, ...]
    repeats: bool


class Command(NamedTuple):
    # The words after `shellguard`.
    path: tuple[str, ...]
    help: str
    options: tuple[Parameter, ...]
    arguments: tuple[Parameter, ...]
    children: tuple["Command", ...]

    @property
    def summary(self) -> str:
        return re.split(r"(?<=\.)\s|\n\n", self.help)[0].replace("\n", " ").rstrip(".")

    def walk(self) -> Iterator["Command"]:
        yield self
        for child in self.children:
            yield from child.walk()


def read_surface() -> Command:
    return _command(typer.main.get_command(app), ())


def _command(command: Any, path: tuple[str, ...]) -> Command:
    parameters = [_parameter(each) for each in command.params if not each.hidden]
    context = typer.Context(command)
    names = command.list_commands(context) if hasattr(command, "list_commands") else []
    children = [(name, command.get_command(context, name)) for name in names]
    return Command(
        path,
        inspect.cleandoc(command.help or ""),
        tuple(each for each in parameters if each.flags),
        tuple(each for each in parameters if not each.flags),
        tuple(_command(child, (*path, name)) for name, child in children if not child.hidden),
    )


def _parameter(parameter: Any) -> Parameter:
    is_option = parameter.param_type_name == "option"
    flags = (*parameter.opts, *parameter.secondary_opts) if is_option else ()
    repeats = parameter.nargs == -1 or parameter.multiple
    metavar = parameter.metavar or parameter.name.upper()
    if is_option and (parameter.is_flag or parameter.count):
        metavar = ""
    elif not is_option:
        metavar += "..." if repeats and "..." not in metavar else ""
        metavar = metavar if parameter.required or metavar.startswith("[") else f"[{metavar}]"
    choices = NAMES if metavar == "AGENT" else _choices(parameter)
    offers = "choice" if choices else _offers(flags, set(re.findall("[A-Z]+", metavar)))
    return Parameter(flags, metavar, parameter.help or "", offers, choices, repeats)


def _choices(parameter: Any) -> tuple[str, ...]:
    # Newer typers keep the annotation, and older ones a click type.
    kind = parameter.type_descriptor.annotation if hasattr(parameter, "type_descriptor") else parameter.type
    if hasattr(kind, "__members__"):
        return tuple(str(member.value) for member in kind)
    if get_origin(kind) is Literal:
        return get_args(kind)
    return tuple(map(str, getattr(kind, "choices", ())))


def _offers(flags: tuple[str, ...], words: set[str]) -> str:
    """A parameter's metavar says what it takes."""
    if label := next((label for label in _LABELS if f"--{label}" in flags), None):
        return label
    is_file = bool(words & {"PATH", "FILE", "FOLDER", "DIR", "WHERE"})
    if "ID" in words:
        return "checkpoint-or-file" if is_file else "checkpoint"
    return "file" if is_file else "command" if "ARGV" in words else "nothing"
