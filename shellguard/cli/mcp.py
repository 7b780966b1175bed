"""`mcp`."""

import os
import sys
from typing import Annotated

import typer

from shellguard.errors import ShellguardError
from shellguard.system.text import quoted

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
        raise ShellguardError(f"the MCP server needs the mcp extra ({error})", _install_hint()) from error
    serve(Labels(agent, session))


def _install_hint() -> str:
    """Always from the source: the project's name on PyPI belongs to an unrelated package."""
    checkout = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    install = f"{quoted(sys.executable)} -m pip install"
    if os.path.exists(f"{checkout}/pyproject.toml"):
        return f"{install} -e {quoted(checkout + '[mcp]')}"
    return f"in your checkout of shellguard: {install} '.[mcp]'"
