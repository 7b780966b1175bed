"""All that an entrance knows of the process that it runs for. The resident process has a stand-in for it."""

import os
import sys

from shellguard.runner.process import caller_environment
from shellguard.system.paths import current_folder
from shellguard.system.text import to_bytes
from shellguard.system.variables import HANDED_VARIABLE


class Invocation:
    """This very process."""

    def __init__(self) -> None:
        self.cwd, self.env = current_folder(), caller_environment()
        self.pid, self.parent = os.getpid(), os.getppid()
        self.is_terminal = sys.stderr is not None and os.isatty(2)
        milliseconds, _, token = os.environ.get(HANDED_VARIABLE, "").partition(":")
        # What the native client spent before it handed over, and whether its work may have been done in part.
        self.seconds_spent = int(milliseconds) / 1000 if milliseconds.isdecimal() else 0
        self.is_repeat = token.isalnum()
        self.token = token if self.is_repeat else new_token()

    def read(self, limit: int = -1) -> bytes:
        return sys.stdin.buffer.read(limit)

    def print(self, text: str) -> None:
        data = to_bytes(text)
        while data:
            data = data[os.write(1, data) :]

    def complain(self, text: str) -> None:
        # With stderr closed, descriptor 2 may be some file of ours.
        if sys.stderr is not None:
            try:  # noqa: SIM105 (contextlib is slow to import)
                os.write(2, to_bytes(text))
            except OSError:
                pass

    def ask(self, question: str) -> bytes:
        """On the terminal itself, since stdin belongs to the command."""
        self.complain(question)
        try:
            with open("/dev/tty", "rb", buffering=0) as terminal:
                return terminal.readline()
        except OSError:
            return b""


def new_token() -> str:
    return os.urandom(12).hex()
