"""`log` and `inbox`."""

import os
from typing import Annotated

import typer

from shellguard.cli.common import Agent, AsJson, Everywhere, Session, Since, Turn
from shellguard.cli.frame import print_json
from shellguard.system.paths import current_folder

app = typer.Typer()


@app.command()
def log(
    path: Annotated[str | None, typer.Argument(metavar="[PATH]", help="Only checkpoints that changed it.")] = None,
    agent: Agent = None,
    session: Session = None,
    turn: Turn = None,
    since: Since = None,
    grep: Annotated[str, typer.Option(metavar="TEXT", help="Only with this in the command, prompt or a path.")] = "",
    deleted: Annotated[bool, typer.Option("--deleted", help="Only checkpoints that deleted something.")] = False,
    everywhere: Everywhere = False,
    limit: Annotated[
        int | None,
        typer.Option("-n", "--limit", min=0, metavar="N", help="How many: 20, or all with --json. 0 is all."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the commands that changed something, newest first."""
    from shellguard.cli.log_text import Listing, show_log

    show_log(Listing(path, agent, session, turn, since, grep, deleted, everywhere, limit, as_json))


@app.command()
def inbox(
    session: Annotated[str | None, typer.Option(metavar="ID", help="The session to tell. It is told once.")] = None,
    as_json: AsJson = False,
) -> None:
    """Tell an agent which files were restored behind its back.

    With no session, given or found in the environment, it shows what is waiting and leaves it there.
    """
    from shellguard.model.labels import Labels, find_labels
    from shellguard.operations.inbox import notice_text, take_notices

    session = find_labels(Labels(session=session), os.environ, os.getpid()).session
    notices = take_notices(os.environ, current_folder(), session, keep=session is None)
    if as_json:
        print_json([notice.json() for notice in notices])
    elif notices:
        print(notice_text(notices))
