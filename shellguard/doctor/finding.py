"""What one check found."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    part: str
    # "off" is an optional part that is not set up, or cannot be had here. Only a fault fails `doctor`.
    status: Literal["ok", "off", "fault"]
    detail: str
    # How to mend a fault, to set the part up, or to get more from it.
    fix: str | None = None
