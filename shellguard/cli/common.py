"""What the commands share."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from shellguard.operations.selection import Selection

Agent = Annotated[str | None, typer.Option("--agent", metavar="NAME", help="Only this agent's commands.")]
Session = Annotated[str | None, typer.Option("--session", metavar="ID", help="Only this session: a prefix, or `last`.")]
Turn = Annotated[str | None, typer.Option("--turn", metavar="ID", help="Only this turn: a prefix, or `last`.")]
Since = Annotated[
    str | None, typer.Option("--since", metavar="TIME", help="Only from then on: 2h, yesterday, a date and so on.")
]
Everywhere = Annotated[bool, typer.Option("--everywhere", help="Every workspace, not only this one.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def selection_of(words: list[str] | None, agent: str | None, session: str | None, turn: str | None) -> "Selection":
    """Of `[ID] [PATH]...`, a first word of digits is the id."""
    from shellguard.operations.selection import Selection

    words = words or []
    has_id = bool(words) and words[0].isascii() and words[0].isdigit() and len(words[0]) < 20
    return Selection(int(words[0]) if has_id else None, tuple(words[has_id:]), agent, session, turn)
