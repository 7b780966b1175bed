"""Colour and paging, on a terminal only."""

import os
import sys
from contextlib import suppress

_CODES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}


def is_interactive() -> bool:
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout))


def paint(text: str, colour: str) -> str:
    is_wanted = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return f"\x1b[{_CODES[colour]}m{text}\x1b[0m" if colour and text.strip() and is_wanted else text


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
