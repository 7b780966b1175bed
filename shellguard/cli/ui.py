"""`ui`."""

import os
import sys
from contextlib import suppress
from typing import Annotated

import typer

from shellguard.cli.extras import install_hint
from shellguard.cli.frame import opened
from shellguard.errors import ShellguardError
from shellguard.system.paths import current_folder

app = typer.Typer()

_EXTRA = ("pygments", "starlette", "uvicorn")


@app.command()
def ui(
    port: Annotated[
        int, typer.Option("--port", min=0, max=65535, metavar="N", help="Listen on this port, not on any free one.")
    ] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Open a live timeline in the browser, with diffs and undo."""
    try:
        from shellguard.web.server import serve
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in _EXTRA:
            raise
        cause = f"the timeline needs the ui extra, and {error.name} is missing"
        raise ShellguardError(cause, install_hint("ui")) from None

    def ready(address: str, single_use_address: str) -> None:
        print(address, flush=True)
        print("Whoever has this address can read and restore your files. Ctrl-C stops the timeline.", file=sys.stderr)
        if not no_browser:
            _open_browser(single_use_address)

    # A store that cannot be used is reported here, before there is a page.
    with opened():
        pass
    with suppress(KeyboardInterrupt):
        serve(dict(os.environ), current_folder(), port, ready)


def _open_browser(address: str) -> None:
    import threading
    import webbrowser

    # With no display, a text browser would take over the terminal.
    if sys.platform == "darwin" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
