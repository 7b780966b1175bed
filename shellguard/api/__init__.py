"""The Python API. Its names are a promise, and are imported from `shellguard` itself."""

from shellguard.api.events import Events
from shellguard.api.guard import Guard
from shellguard.api.results import (
    Change,
    Checkpoint,
    Effect,
    Event,
    Explanation,
    Loss,
    NetChange,
    Notice,
    PathResult,
    Restore,
    Stake,
    Summary,
    Target,
    Unsaved,
    Version,
)
from shellguard.api.running import CommandFailed, CommandTimedOut, Completed
from shellguard.api.work import Work
from shellguard.errors import (
    EditFailed,
    NeedsApproval,
    NothingToDo,
    Refused,
    ResidentError,
    ShellguardError,
    StoreError,
    UsageError,
)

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
