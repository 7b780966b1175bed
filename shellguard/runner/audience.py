"""Whoever hears what the guard says around a command."""

from shellguard.errors import NeedsApproval
from shellguard.model.reply import Worded, warnings_of


class Audience:
    """A program: it keeps the remarks for later, and cannot be asked."""

    def __init__(self) -> None:
        self.remarks: list[Worded] = []

    @property
    def warnings(self) -> tuple[str, ...]:
        return warnings_of(self.remarks)

    def tell(self, remarks: tuple[Worded, ...]) -> None:
        self.remarks += remarks

    def approves(self, command: str, question: NeedsApproval) -> bool:
        return False

    def progress(self, text: str) -> None:
        """What slow work is doing now."""

    def restart(self) -> None:
        """Other work begins."""
