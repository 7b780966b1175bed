"""What the commands share."""

from typing import Annotated

import typer

Agent = Annotated[str | None, typer.Option("--agent", metavar="NAME", help="Only this agent's commands.")]
Session = Annotated[str | None, typer.Option("--session", metavar="ID", help="Only this session: a prefix, or `last`.")]
Turn = Annotated[str | None, typer.Option("--turn", metavar="ID", help="Only this turn: a prefix, or `last`.")]
Since = Annotated[
    str | None, typer.Option("--since", metavar="TIME", help="Only from then on: 2h, yesterday, a date and so on.")
]
Everywhere = Annotated[bool, typer.Option("--everywhere", help="Every workspace, not only this one.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
