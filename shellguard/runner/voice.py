"""What shellguard says around a command. It goes to stderr, and off a terminal it is warnings only."""

import os
import time

from shellguard.errors import NeedsApproval, ShellguardError
from shellguard.model.reply import Worded
from shellguard.runner.audience import Audience
from shellguard.runner.invoked import Invocation
from shellguard.system.text import printable, shorten

_LONGEST_COMMAND = 300
_CLEAR_LINE = "\r\x1b[K"


class Voice(Audience):
    def __init__(self, invocation: Invocation | None = None) -> None:
        super().__init__()
        self.invocation = invocation or Invocation()
        self.is_terminal, self._write = self.invocation.is_terminal, self.invocation.complain
        self._is_fancy = self.is_terminal and self.invocation.env.get("TERM", "dumb") != "dumb"
        self._since = time.monotonic()
        self._doing = "saving"
        self._is_showing = False

    def progress(self, text: str) -> None:
        self._doing = text or self._doing
        if self.is_terminal and time.monotonic() - self._since > 1 and (self._is_fancy or not self._is_showing):
            self._is_showing = True
            line = f"shellguard: {self._doing[:60]}…"
            self._write(_CLEAR_LINE + line if self._is_fancy else line + "\n")

    def restart(self) -> None:
        """Clear the progress line, and start timing anew."""
        if self._is_showing and self._is_fancy:
            self._write(_CLEAR_LINE)
        self._since, self._is_showing = time.monotonic(), False

    def tell(self, remarks: tuple[Worded, ...]) -> None:
        self.restart()
        for remark in remarks:
            if remark.level == "warning":
                self.warn(remark.text)
            elif self.is_terminal:
                self.say(remark.text, colour="2")

    def approves(self, command: str, question: NeedsApproval) -> bool:
        # Inside a script, nothing else shows which command is meant.
        self.say(f"about to run: {shorten(command, _LONGEST_COMMAND)}")
        return self.confirm(f"{question.message}. Run it?")

    def warn(self, text: str) -> None:
        self.say(f"warning: {text}", colour="33")

    def error(self, error: ShellguardError) -> None:
        self.say(f"{'refused' if error.exit_status == 125 else 'error'}: {error.message}", colour="31")
        for hint in error.hints:
            self.say(f"hint: {hint}")

    def say(self, text: str, colour: str = "") -> None:
        self.restart()
        line = f"shellguard: {printable(text)}"
        is_coloured = colour and self._is_fancy and not self.invocation.env.get("NO_COLOR")
        self._write(f"\x1b[{colour}m{line}\x1b[0m\n" if is_coloured else line + "\n")

    def confirm(self, question: str) -> bool:
        return self.ask(f"{question} [y/N]") in ("y", "yes")

    def ask(self, question: str) -> str | None:
        """None if there is no terminal, or its input has ended."""
        if not self.is_terminal:
            return None
        self.restart()
        line = self.invocation.ask(f"shellguard: {printable(question)} ")
        return os.fsdecode(line).strip().lower() if line else None
