"""`summary`, `find`, `cat` and `restore`."""

import sys
from typing import Annotated

import typer

from shellguard.cli.common import Agent, AsJson, Everywhere, Session, Since, Turn
from shellguard.cli.frame import opened
from shellguard.cli.undoing import DryRun, conclude
from shellguard.system.paths import current_folder

app = typer.Typer()

At = Annotated[
    str | None,
    typer.Option("--at", metavar="ID|TIME", help="As it was just before a checkpoint, or at a time such as 2h."),
]


@app.command()
def summary(
    agent: Agent = None,
    session: Session = None,
    turn: Turn = None,
    since: Since = None,
    everywhere: Everywhere = False,
    in_full: Annotated[bool, typer.Option("--full", help="List everything, however long.")] = False,
    as_json: AsJson = False,
) -> None:
    """Say what happened, what is lost, and how to get it back.

    With no options, it is about the work in this workspace since the last pause of two hours.
    """
    from shellguard.cli import asking

    asking.summary(agent, session, turn, since, everywhere, in_full, as_json)


@app.command()
def find(
    globs: Annotated[
        list[str] | None, typer.Argument(metavar="[GLOB]", help="A name, a path or a pattern such as '*.jpg'.")
    ] = None,
    deleted: Annotated[bool, typer.Option("--deleted", help="Only files that are gone now.")] = False,
    grep: Annotated[str | None, typer.Option("--grep", metavar="TEXT", help="Only versions that hold it.")] = None,
    everywhere: Everywhere = False,
    limit: Annotated[
        int | None,
        typer.Option("-n", "--limit", min=0, metavar="N", help="How many: 30, or all with --json. 0 is all."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List saved versions of files, newest first.

    \b
    shellguard find --deleted             what is gone from this project
    shellguard find '*.jpg' --everywhere  by name, in every project
    shellguard find --grep 'Dear Sam'     by what it said

    Each line ends with the --at that `shellguard cat` and `shellguard restore` take for that version.
    """
    from shellguard.cli import asking

    asking.find(globs, deleted, grep, everywhere, limit, as_json)


@app.command()
def cat(path: Annotated[str, typer.Argument(metavar="PATH")], at: At = None) -> None:
    """Print a saved version of a file. Without --at, that is the newest."""
    from shellguard.operations.finding import recall

    with opened() as context:
        sys.stdout.buffer.writelines(recall.cat(context, path, current_folder(), at))
        sys.stdout.flush()


@app.command()
def restore(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files or folders.")],
    at: At = None,
    to: Annotated[str | None, typer.Option("--to", metavar="DEST", help="Put it here instead.")] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Also replace a file that is being written, or a folder in the way.")
    ] = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Bring back a saved version of files or folders.

    Whatever it replaces is saved first, and `shellguard redo` takes it back.

    \b
    shellguard restore notes.txt                 the newest saved version
    shellguard restore src --at 2h --to old-src  as it was two hours ago
    """
    from shellguard.operations import undo as operations
    from shellguard.operations.finding.bringing import Wanted
    from shellguard.resources.files.verdicts import Options

    wanted = Wanted(paths, at, to)
    with opened() as context:
        report = operations.restore_saved(context, wanted, current_folder(), Options(everything, dry_run=dry_run))
    conclude(report, as_json, None)
