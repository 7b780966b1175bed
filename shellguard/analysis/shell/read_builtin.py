"""`read` and `mapfile` while guessing: they take their lines from input that is probably right."""

import re
from collections.abc import Sequence

from shellguard.analysis.options import read_options
from shellguard.analysis.shell.assignments import set_variable
from shellguard.analysis.shell.expansion import Expander
from shellguard.analysis.shell.shell_state import ShellState


def read_input(expander: Expander, argv: Sequence[str]) -> ShellState | None:
    """The state afterwards, or None when there is no telling."""
    call = expander.shell.call(argv, expander.state)
    options = read_options(call, "-r -t -d= -a=" if argv[0] != "read" else "-r -d= -a=", lenient=True)
    text = call.input()
    if text is None or options.strange:
        return None
    expander.shell.limits.spend(len(text) // 100)
    end = (options.value("-d") or "\0")[0] if options.has("-d") else "\n"
    if argv[0] != "read":
        lines = tuple(text.removesuffix(end).split(end)) if text else ()
        set_variable(expander, "".join(options.operands[:1]) or "MAPFILE", lines)
        return expander.state._replace(stdin="", ok=True)
    line, ended, rest = text.partition(end)
    separators = expander.state.text("IFS")
    separators = " \t\n" if separators is None else separators
    if array := options.value("-a"):
        set_variable(expander, array, tuple(_fields(line, separators, len(line) + 1)))
    elif names := options.operands:
        fields = _fields(line, separators, len(names))
        for index, name in enumerate(names):
            set_variable(expander, name, fields[index] if index < len(fields) else "")
    else:
        set_variable(expander, "REPLY", line)
    return expander.state._replace(stdin=rest, ok=bool(ended))


def _fields(line: str, separators: str, count: int) -> list[str]:
    blanks = "".join(char for char in separators if char.isspace())
    line = line.strip(blanks)
    if count == 1 or not separators:
        return [line]
    return re.split(f"[{re.escape(separators)}]" + "+" * (blanks == separators), line, maxsplit=count - 1)
