"""`undo`, `rollback`, `redo` and `snapshot`."""

import sys
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from shellguard.cli.common import Agent, AsJson, Session, Turn
from shellguard.cli.frame import opened, print_json
from shellguard.cli.screen import Screen, is_interactive, paint
from shellguard.errors import UsageError
from shellguard.system.paths import current_folder
from shellguard.system.text import printable, relative

if TYPE_CHECKING:
    from shellguard.cli.undo_text import Dialogue
    from shellguard.operations.report import Report

app = typer.Typer()

All = Annotated[bool, typer.Option("--all", help="Overwrite later edits too. They are saved first.")]
Inferred = Annotated[
    bool, typer.Option("--inferred", help="Also take back what another program may have changed meanwhile.")
]
Effects = Annotated[
    bool, typer.Option("--effects", help="Also take back saved databases, volumes, pushes and crontabs.")
]
NoMerge = Annotated[bool, typer.Option("--no-merge", help="Keep a file that was edited since, instead of merging.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would happen, and change nothing.")]


@app.command()
def undo(
    what: Annotated[
        list[str] | None, typer.Argument(metavar="[ID] [PATH]...", help="A checkpoint, and the paths to take back.")
    ] = None,
    agent: Agent = None,
    session: Session = None,
    turn: Turn = None,
    everything: All = False,
    inferred: Inferred = False,
    effects: Effects = False,
    no_merge: NoMerge = False,
    dry_run: DryRun = False,
    interactive: Annotated[bool, typer.Option("-i", "--interactive", help="Pick checkpoints and files.")] = False,
    as_json: AsJson = False,
) -> None:
    """Take back a command, and keep what came after it.

    With no arguments, that is the newest one in this project. Run it again to go further back. Whatever it replaces
    is saved first, and `shellguard redo` takes the undo back.

    \b
    shellguard undo --dry-run    see what it would do
    shellguard undo 7            command 7, as `shellguard log` numbers them
    shellguard undo notes.txt    the newest change to one file
    shellguard undo --turn last  an agent's work on your last prompt
    shellguard undo --effects    a database, volume, push or crontab too

    Exit status 3 means that it did all that was safe, but something is not back. The report names each such thing,
    and ends with what to type if there is a way.
    """
    from shellguard.cli.undo_text import by_id
    from shellguard.operations import undo as operations
    from shellguard.operations.selection import selection_of
    from shellguard.resources.files.verdicts import Options

    selection, cwd = selection_of(what, agent, session, turn), current_folder()
    if interactive and not is_interactive():
        raise UsageError("-i needs a terminal", "shellguard log, then shellguard undo ID [PATH]")
    with opened() as context:
        if interactive:
            from shellguard.cli.picker import pick

            selection = pick(context, selection, cwd)
        options = Options(everything, inferred, not no_merge, dry_run, effects=effects)
        restore = partial(operations.undo, context, selection, cwd)
        report = restore(options) if as_json else _dialogue().carry_out(context, restore, options, selection)
    conclude(report, as_json, by_id(report, selection, cwd))


@app.command()
def rollback(
    checkpoint: Annotated[int | None, typer.Argument(metavar="ID", help="The first checkpoint to take back.")] = None,
    paths: Annotated[list[str] | None, typer.Argument(metavar="[PATH]...", help="Only these paths.")] = None,
    agent: Agent = None,
    session: Session = None,
    turn: Turn = None,
    everything: All = False,
    inferred: Inferred = False,
    effects: Effects = False,
    no_merge: NoMerge = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Take back a command and every later one in its project.

    With --turn or --session and no id, it goes back to just before that turn or session.
    """
    from shellguard.operations import undo as operations
    from shellguard.operations.selection import Selection
    from shellguard.resources.files.verdicts import Options

    selection, cwd = Selection(checkpoint, tuple(paths or ()), agent, session, turn), current_folder()
    options = Options(everything, inferred, not no_merge, dry_run, effects=effects)
    go_back = operations.rewind if checkpoint is None and (turn or session) else operations.rollback
    with opened() as context:
        restore = partial(go_back, context, selection, cwd)
        report = restore(options) if as_json else _dialogue().carry_out(context, restore, options, selection)
    conclude(report, as_json, None)


@app.command()
def redo(everything: All = False, no_merge: NoMerge = False, dry_run: DryRun = False, as_json: AsJson = False) -> None:
    """Take back the latest undo or rollback."""
    from shellguard.operations import undo as operations
    from shellguard.resources.files.verdicts import Options

    with opened() as context:
        report = operations.redo(context, current_folder(), Options(everything, False, not no_merge, dry_run))
    conclude(report, as_json, ["redo"])


@app.command()
def snapshot(
    message: Annotated[str, typer.Option("-m", "--message", metavar="TEXT", help="What to call it in the log.")] = "",
) -> None:
    """Save the whole project, as a point to roll back to."""
    from shellguard.operations import undo as operations

    with opened() as context:
        taken = operations.snapshot(context, current_folder(), message)
    print(f"Saved {printable(taken.workspace)} as snapshot {taken.id}")
    skipped = [entry for entry in taken.unsaved if entry.gap != "rebuildable"]
    for entry in skipped:
        print(f"  {paint('left out', 'yellow')}  {printable(relative(entry.path, taken.cwd))}: {entry.reason}")
    print(f"To return to it: shellguard rollback {taken.id} --all")
    raise typer.Exit(3 if skipped else 0)


def _dialogue() -> "Dialogue":
    from shellguard.cli.undo_text import Dialogue

    return Dialogue(Screen.own(), current_folder(), sys.argv[1:], print, typer.confirm if is_interactive() else None)


def conclude(report: "Report", as_json: bool, again: list[str] | None) -> None:
    if as_json:
        print_json(report.json())
    else:
        _dialogue().conclude(report, again)
    raise typer.Exit(report.exit_status)
