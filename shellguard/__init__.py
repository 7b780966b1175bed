"""Undo for shell commands. `Guard` is the Python API.

Every command's thin client imports this package, so each name is loaded only when it is first used.
"""

__all__ = [
    "Change",
    "Checkpoint",
    "CommandFailed",
    "CommandTimedOut",
    "Completed",
    "EditFailed",
    "Effect",
    "Event",
    "Events",
    "Explanation",
    "Guard",
    "Loss",
    "NeedsApproval",
    "NetChange",
    "NothingToDo",
    "Notice",
    "PathResult",
    "Refused",
    "ResidentError",
    "Restore",
    "ShellguardError",
    "Stake",
    "StoreError",
    "Summary",
    "Target",
    "Unsaved",
    "UsageError",
    "Version",
    "Work",
]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from shellguard.api import (
        Change,
        Checkpoint,
        CommandFailed,
        CommandTimedOut,
        Completed,
        EditFailed,
        Effect,
        Event,
        Events,
        Explanation,
        Guard,
        Loss,
        NeedsApproval,
        NetChange,
        NothingToDo,
        Notice,
        PathResult,
        Refused,
        ResidentError,
        Restore,
        ShellguardError,
        Stake,
        StoreError,
        Summary,
        Target,
        Unsaved,
        UsageError,
        Version,
        Work,
    )
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from shellguard import api

        return getattr(api, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
