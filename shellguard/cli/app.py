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

app = typer.Typer(
    name="shellguard",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
# In the order of the help. Each module imports what it needs inside its commands, so that all of them start quickly.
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
    shellguard setup                guard your shells and coding agents
    shellguard run -- rm -rf src    save what the command may destroy, then run it
    shellguard undo                 take it back, and keep your later edits
    shellguard log                  list what can be taken back
    shellguard summary              say what happened, and what is lost
    shellguard find NAME            look for a file that is gone
    """


def main() -> None:
    perform(lambda: app(prog_name="shellguard"))
