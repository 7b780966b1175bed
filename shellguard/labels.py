"""Who is running a command: the agent, its session and its turn."""

from collections.abc import Mapping
from typing import NamedTuple


class Labels(NamedTuple):
    agent: str | None = None
    session: str | None = None
    turn: str | None = None


def find_labels(given: Labels, env: Mapping[str, str], pid: int | None = None) -> Labels:
    """What was given, completed from the environment. `pid` is the caller, whose ancestors may name an agent."""
    values = (value or env.get(f"SHELLGUARD_{name.upper()}") for name, value in zip(Labels._fields, given, strict=True))
    return Labels(*(value.encode(errors="replace").decode() if value else None for value in values))
