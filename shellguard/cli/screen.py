"""Colour and paging, on a terminal only."""

import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

_CODES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}


class Screen(NamedTuple):
    """Standard output, of this process or of one that the resident process works for."""

    env: Mapping[str, str]
    # None off a terminal.
    columns: int | None

    @classmethod
    def own(cls) -> "Screen":
        return cls(os.environ, os.get_terminal_size().columns if sys.stdout and sys.stdout.isatty() else None)

    @property
    def width(self) -> int:
        return 160 if self.columns is None else self.columns or 80

    def paint(self, text: str, colour: str) -> str:
        return text if self.columns is None else _painted(text, colour, self.env)


def is_interactive() -> bool:
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout))


def paint(text: str, colour: str) -> str:
    return _painted(text, colour, os.environ) if sys.stdout.isatty() else text


def _painted(text: str, colour: str, env: Mapping[str, str]) -> str:
    is_wanted = colour and text.strip() and not env.get("NO_COLOR") and env.get("TERM") != "dumb"
    return f"\x1b[{_CODES[colour]}m{text}\x1b[0m" if is_wanted else text


def page(lines: list[str]) -> None:
    """Print the lines, through the user's pager if they would not fit."""
    import shutil

    text = "".join(line + "\n" for line in lines)
    pager = os.environ.get("PAGER", "less" if shutil.which("less") else "")
    if not pager or not is_interactive() or len(lines) < shutil.get_terminal_size().lines:
        sys.stdout.write(text)
        return
    import subprocess

    process = subprocess.Popen(pager, shell=True, stdin=subprocess.PIPE, env={"LESS": "FRX", **os.environ})
    with process, suppress(BrokenPipeError, KeyboardInterrupt):
        process.communicate(text.encode(errors="backslashreplace"))
