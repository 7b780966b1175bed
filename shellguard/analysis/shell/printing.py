"""What a few commands print, for `$(…)` and for the next command of a pipe."""

import os
import re
from collections.abc import Sequence

from shellguard.analysis.call import Unknown
from shellguard.analysis.shell.limits import MAX_BRACE_WORDS
from shellguard.analysis.shell.shell_state import SOME_TEXT, Number, ShellState, is_number
from shellguard.syntax.escapes import unescape

MAX_PRINTED = 1 << 20
_A_NUMBER = Number("$(…)")


def _like(args: Sequence[str], text: str) -> str:
    return Unknown(text) if any(isinstance(arg, Unknown) for arg in args) else text


def echo(args: Sequence[str], dialect: str) -> str:
    count = next((at for at, arg in enumerate(args) if not re.fullmatch("-[neE]+", arg)), len(args))
    flags, words = "".join(args[:count]), args[count:]
    if len(words) == 1 and isinstance(words[0], Number):
        return words[0]
    text = " ".join(words) + ("" if "n" in flags else "\n")
    if dialect != "bash" and ("\\" in text or flags not in ("", "-n")):
        return Unknown(text)
    if "e" in flags:
        return Unknown(text) if "E" in flags or re.search(r"\\[^ntr]", text) else _like(words, unescape(text))
    return _like(words, text)


def printf(args: Sequence[str]) -> str:
    if args and args[0] == "--":
        args = args[1:]
    if not args or args[0].startswith("-") or "\\c" in args[0] or len(args[0]) * len(args) > MAX_PRINTED:
        return Unknown(" ".join(args) or SOME_TEXT)
    pieces = re.split(r"(%[-0]?[0-9]{0,2}.?)", args[0])
    values = list(args[:0:-1])
    printed = []
    while True:
        count = len(values)
        for index, piece in enumerate(pieces):
            if index % 2 == 0 or piece == "%%":
                printed.append("%" if index % 2 else unescape(piece))
                continue
            if (text := _converted(piece, values.pop() if values else "")) is None:
                return Unknown(" ".join(args))
            printed.append(text)
        if len(values) in (0, count):
            return _like(args, "".join(printed))


def _converted(conversion: str, value: str) -> str | None:
    if conversion[-1] == "s" and (conversion == "%s" or value.isascii()):
        return conversion % value
    if conversion[-1] == "d" and is_number(value) and re.fullmatch("0|-?[1-9][0-9]*", value):
        return conversion % int(value)
    return None


def program_output(argv: Sequence[str], state: ShellState) -> str:
    if list(argv) in (["cat"], ["cat", "-"]) and state.stdin is not None:
        return state.stdin
    if any(isinstance(arg, Unknown) for arg in argv):
        return SOME_TEXT
    if _prints_a_number(argv):
        return _A_NUMBER
    match argv:
        case ["dirname", "--", path] | ["dirname", path] if not path.startswith("-"):
            parent = os.path.dirname(path.rstrip("/") or path)
            return (parent or ".") + "\n"
        case ["basename", path, *suffix] if not path.startswith("-") and len(suffix) < 2:
            name = os.path.basename(path.rstrip("/")) or path[:1]
            return (name.removesuffix("".join(suffix)) or name) + "\n"
        case ["seq", *ends] if len(ends) in (1, 2) and all(map(is_number, ends)):
            numbers = range(int(ends[0]) if len(ends) == 2 else 1, int(ends[-1]) + 1)
            if len(numbers) <= MAX_BRACE_WORDS:
                return "".join(f"{number}\n" for number in numbers)
    return SOME_TEXT


def _prints_a_number(argv: Sequence[str]) -> bool:
    match argv:
        case ["wc", "-l" | "-c" | "-w" | "-m"] | ["date", "+%s"] | ["nproc"] | ["id", "-u" | "-g"]:
            return True
        case ["grep", "-c", pattern, *files]:
            return len(files) < 2 and not any(arg[:1] == "-" for arg in (pattern, *files))
    return False
