"""Writes the completions and docs/commands.md from the real command line: `python -m completions.generate`."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from completions.surface import Command, Parameter, read_surface
from shellguard.cli.overview import SECTIONS
from shellguard.runner.shell_scripts import COMPLETION_FILES, word

ROOT = Path(__file__).parent.parent
NOTICE = "Generated from the command line by `python -m completions.generate`. Do not edit."
_HELP = Parameter(("-h", "--help"), "", "Show the help.", "nothing", (), False)


def generated() -> dict[Path, str]:
    surface = read_surface()
    files = {ROOT / "docs/commands.md": "\n".join(_reference(surface))}
    for shell, table in {"bash": _bash, "zsh": _zsh, "fish": _fish}.items():
        template = (ROOT / f"completions/templates/completion.{shell}").read_text()
        rows = "\n".join(row for command in surface.walk() for row in table(command))
        files[ROOT / "completions" / COMPLETION_FILES[shell]] = template.replace("@NOTICE@", NOTICE).replace(
            "# @TABLE@", rows
        )
    return files


def _offer(parameter: Parameter) -> str:
    return ",".join([parameter.offers, *parameter.choices])


def _operands(command: Command) -> Iterator[Parameter]:
    for argument in command.arguments:
        if argument.offers == "checkpoint-or-file" and argument.repeats:
            # As in `undo [ID] [PATH...]`, only the first may be an id.
            yield from (argument._replace(repeats=False), argument._replace(offers="file"))
        else:
            yield argument


def _bash(command: Command) -> Iterator[str]:
    options = (*command.options, _HELP)
    fields = {
        "children": [child.path[-1] for child in command.children],
        "flags": [flag for option in options for flag in option.flags],
        "valued": [f"{flag}={_offer(option)}" for option in options if option.metavar for flag in option.flags],
        "arguments": [_offer(argument) + "+" * argument.repeats for argument in _operands(command)],
    }
    settings = " ".join(f"{name}={word(' '.join(values))}" for name, values in fields.items() if values)
    yield f"\t{word(' '.join(command.path))}) {settings} ;;"


def _zsh(command: Command) -> Iterator[str]:
    def action(parameter: Parameter) -> str:
        name = parameter.metavar.lower().replace(":", "")
        return f"{name}:_normal" if parameter.offers == "command" else f"{name}:_shellguard_offer {_offer(parameter)}"

    specs = []
    for option in (*command.options, _HELP):
        text = "".join(f"\\{character}" if character in "[]\\" else character for character in option.help.rstrip("."))
        for flag in option.flags:
            value = f"{'=' * flag.startswith('--')}[{text}]:{action(option)}" if option.metavar else f"[{text}]"
            specs.append("*" * option.repeats + flag + value)
    for argument in _operands(command):
        specs.append(
            ("(-)*::" if argument.offers == "command" else "*:" if argument.repeats else ":") + action(argument)
        )
    children = [f"{child.path[-1]}:{child.summary}" for child in command.children]
    yield f"\t{word(' '.join(command.path))})"
    for name, values in {"specs": specs, "children": children}.items():
        if values:
            yield from (f"\t\t{name}=(", *(f"\t\t\t{word(value)}" for value in values), "\t\t)")
    yield "\t\t;;"


def _fish(command: Command) -> Iterator[str]:
    valued = [flag for option in command.options if option.metavar for flag in option.flags]
    path = "/".join(command.path)

    def row(position: str, *rest: str) -> str:
        condition = " ".join(["__shellguard_at", f"/{path}", position, *valued])
        return " ".join(["complete -c shellguard -n", word(condition), *rest])

    for child in command.children:
        yield row("1", "-a", child.path[-1], "-d", word(child.summary))
    for option in (*command.options, _HELP):
        flags = [f"-l {flag[2:]}" if flag.startswith("--") else f"-s {flag[1:]}" for flag in option.flags]
        value = ["-xka", word(f"(__shellguard_offer {_offer(option)})")] if option.metavar else []
        yield row("any", *flags, *value, "-d", word(option.help.rstrip(".")))
    for number, argument in enumerate(_operands(command), 1):
        offer = f"(__shellguard_offer {' '.join([_offer(argument), *valued * (argument.offers == 'command')])})"
        yield row(str(number) + "+" * argument.repeats, "-ka", word(offer))


def _reference(surface: Command) -> Iterator[str]:
    yield from (
        "# Commands",
        "",
        f"<!-- {NOTICE} -->",
        "",
        "Every command takes `--help`, and `shellguard` alone `--version`.",
    )
    commands = [command for command in surface.walk() if command.path and not command.children]
    uses = Counter(option for command in commands for option in command.options)
    shared = [option for option, number in uses.items() if number > 2]
    yield from ("Several commands share these options:", *_bullets(shared))
    for title, names in SECTIONS.items():
        yield from ("", f"## {title}")
        for command in (command for command in commands if command.path[0] in names.split()):
            yield from _entry(command, shared)
    yield ""


def _entry(command: Command, shared: list[Parameter]) -> Iterator[str]:
    usage = [*command.path, *["[OPTIONS]"] * bool(command.options), *(each.metavar for each in command.arguments)]
    yield from ("", f"### `{' '.join(usage)}`")
    for paragraph in command.help.split("\n\n"):
        # A paragraph that starts with a backspace is laid out by hand.
        lines = paragraph.split("\n")
        yield from ("", *(f"    {line}" for line in lines[1:])) if lines[0] == "\b" else ("", paragraph)
    if own := [each for each in (*command.arguments, *command.options) if each.help and each not in shared]:
        yield from _bullets(own)
    if flags := [f"`{option.flags[0]}`" for option in command.options if option in shared]:
        yield from ("", f"Shared options: {', '.join(flags)}.")


def _bullets(parameters: list[Parameter]) -> Iterator[str]:
    yield ""
    for each in parameters:
        yield f"- `{' '.join([', '.join(each.flags), each.metavar]).strip()}`: {each.help}"


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
