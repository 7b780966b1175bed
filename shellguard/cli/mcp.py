"""`mcp`."""

from typing import Annotated

import typer

from shellguard.cli.extras import install_hint
from shellguard.errors import ShellguardError

app = typer.Typer()


@app.command()
def mcp(
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="Label its calls with an agent.")] = None,
    session: Annotated[str | None, typer.Option(metavar="ID", help="Label its calls with a session.")] = None,
) -> None:
    """Give an MCP client a shell and an editor with undo. It speaks on standard input and output."""
    from shellguard.model.labels import Labels

    try:
        from shellguard.mcp.server import serve
    except ImportError as error:
        if (error.name or "").startswith("shellguard"):
            raise
        raise ShellguardError(f"the MCP server needs the mcp extra ({error})", install_hint("mcp")) from error
    serve(Labels(agent, session))
