"""How much work one line may cause. Past a limit the line is opaque."""

import time

MAX_SECONDS = 5.0
MAX_COMMANDS = 100_000
MAX_CHARACTERS = 64 << 20
# Compound commands, functions, substitutions, wrappers and inner shells, one inside another.
MAX_DEPTH = 64
MAX_VARIABLES = 1_000
# The paths through a line that are kept apart.
MAX_STATES = 16
MAX_BRACE_WORDS = 20_000
MAX_GLOB_ENTRIES = 200_000


class LimitReached(Exception):
    """Ends the reading of the line. The message is the doubt."""


class Limits:
    """As a context manager, it counts one level of nesting."""

    def __init__(self, seconds: float | None = None) -> None:
        self.commands_left = MAX_COMMANDS
        self.entries_left = MAX_GLOB_ENTRIES
        self._characters_left = MAX_CHARACTERS
        self._deadline = time.monotonic() + (seconds or MAX_SECONDS)
        self._depth = 0

    def command(self) -> None:
        self.commands_left -= 1
        if self.commands_left < 0:
            raise LimitReached(f"it runs over {MAX_COMMANDS:,} commands")
        self.spend(0)

    def spend(self, characters: int) -> None:
        self._characters_left -= characters
        if self._characters_left < 0:
            raise LimitReached(f"it expands to over {MAX_CHARACTERS >> 20} MB of text")
        if time.monotonic() > self._deadline:
            raise LimitReached(f"reading it took over {MAX_SECONDS:g} seconds")

    def __enter__(self) -> None:
        if self._depth >= MAX_DEPTH:
            raise LimitReached(f"its commands are nested over {MAX_DEPTH} deep")
        self._depth += 1

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
