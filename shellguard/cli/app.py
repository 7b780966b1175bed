"""The whole command line."""

from typing import Annotated

import typer

from shellguard.cli import (
    agents,
    daemon,
    doctor,
    editing,
    exchange,
    log,
    mcp,
    recovering,
    running,
    setup,
    shells,
    shims,
    showing,
    store,
    ui,
    undoing,
)
from shellguard.cli.frame import perform
from shellguard.cli.overview import Overview

app = typer.Typer(
    name="shellguard",
    cls=Overview,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
# Each module imports what it needs inside its commands, so that all of them start quickly.
app.add_typer(running.app)
app.add_typer(undoing.app)
app.add_typer(recovering.app)
app.add_typer(log.app)
app.add_typer(showing.app)
app.add_typer(ui.app)
app.add_typer(editing.app)
app.add_typer(shells.app)
app.add_typer(shims.app, name="shims")
app.add_typer(store.app)
app.add_typer(exchange.app)
app.add_typer(setup.app)
app.add_typer(agents.app)
app.add_typer(mcp.app)
app.add_typer(doctor.app)
app.add_typer(daemon.app, name="daemon")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"shellguard {version('shellguard')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """Undo for shell commands.

    \b
    Lost something? In the folder where it happened:
      shellguard summary           what is lost, and the line that brings it back
      shellguard undo              take back the last command, keep later edits
      shellguard undo --turn last  take back an agent's work on your last prompt
      shellguard find NAME         look for a file, by its name or with --grep

    An undo saves whatever it replaces, and `shellguard redo` takes it back.

    Only guarded commands can be undone. `shellguard setup` guards your shells and coding agents, and
    `shellguard run -- COMMAND` guards one command. Each command below has a --help of its own.
    """


def main() -> None:
    perform(lambda: app(prog_name="shellguard"))
