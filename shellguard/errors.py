"""Expected failures. The library raises them, and only an entrance prints them."""

WAY_OUT = "to run it anyway, without undo: shellguard run --unprotected ..., or set SHELLGUARD_ON_UNSAVED=warn"
FREE_SPACE = "free some space (shellguard forget ID lets go of one command's copies, and shellguard clear of all)"


class ShellguardError(Exception):
    """Names the cause. Each hint is a way out, where possible a line to paste."""

    exit_status = 1

    def __init__(self, message: str, *hints: str) -> None:
        super().__init__(message)
        self.message = message
        self.hints = hints


class UsageError(ShellguardError):
    exit_status = 2


class NothingToDo(ShellguardError):
    """No checkpoint matches."""


class StoreError(ShellguardError):
    """The store cannot be opened or written."""


class StoreGone(StoreError):
    """There is no store, and this work is no reason to make one."""


class JournalDamaged(StoreError):
    """The journal is corrupt, or was replaced because it was. `store.recovery` mends it."""


class MissingCopy(ShellguardError):
    """Saved content is gone or damaged."""


class EditFailed(ShellguardError):
    """The file is as it was."""


class ResidentError(ShellguardError):
    """The resident process cannot be reached, or fell silent over a request that must not be repeated."""


class Refused(ShellguardError):
    """The command must not start."""

    exit_status = 125


class NeedsApproval(Refused):
    """`on_effect` or `on_loss` says to ask. The caller may begin again with `approved`."""
