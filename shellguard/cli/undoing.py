"""`undo`, `rollback`, `redo` and `snapshot`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from shellguard.cli.common import Agent, AsJson, Session, Turn, selection_of
from shellguard.cli.frame import opened, print_json
from shellguard.cli.screen import is_interactive, paint
from shellguard.errors import NothingToDo, UsageError
from shellguard.system.paths import current_folder
from shellguard.system.text import count, printable, quoted, relative

if TYPE_CHECKING:
    from shellguard.operations.report import Report
    from shellguard.operations.selection import Selection
    from shellguard.resources.context import Context
    from shellguard.resources.files.verdicts import Options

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
_COLOURS = {"restored": "green", "merged": "green", "removed": "cyan", "unchanged": "dim", "note": "dim"}
_ASKED_ONE_BY_ONE = 5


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
    from shellguard.operations import undo as operations
    from shellguard.resources.files.verdicts import Options

    selection, cwd = selection_of(what, agent, session, turn), current_folder()
    if interactive and not is_interactive():
        raise UsageError("-i needs a terminal", "shellguard log, then shellguard undo ID [PATH]")
    with opened() as context:
        if interactive:
            from shellguard.cli.picker import pick

            selection = pick(context, selection, cwd)
        options = Options(everything, inferred, not no_merge, dry_run, effects=effects)
        report = _carry_out(
            context, lambda chosen: operations.undo(context, selection, cwd, chosen), options, as_json, selection
        )
    conclude(report, as_json, _by_id(report, selection))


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
        report = _carry_out(
            context, lambda chosen: go_back(context, selection, cwd, chosen), options, as_json, selection
        )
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


def _carry_out(
    context: "Context",
    restore: "Callable[[Options], Report]",
    options: "Options",
    as_json: bool,
    selection: "Selection",
) -> "Report":
    """On a terminal, look first, and ask where the user may be surprised."""
    from shellguard.operations.undo import needs_preview

    if options.dry_run or as_json or not is_interactive():
        return restore(options)
    options, preview = _offer_effects(restore, options, has_paths=bool(selection.paths))
    if not selection.ids and needs_preview(
        context, preview, is_chosen=selection.id is not None or selection.has_labels
    ):
        _print(preview, brief=True)
        if not typer.confirm("Go ahead?"):
            raise NothingToDo("nothing was changed")
    unsure = [entry.path for entry in preview.paths if entry.remedy == "inferred" and not entry.service]
    if not unsure:
        return restore(options)
    names = [printable(relative(path, current_folder())) for path in unsure]
    print("These changed while the command ran, but you or another program may have done it:")
    if len(unsure) > _ASKED_ONE_BY_ONE:
        print("".join(f"  {name}\n" for name in names[:30]), end="  …\n" if names[30:] else "")
        return restore(options._replace(inferred=typer.confirm(f"Take back all {len(unsure):,}?")))
    approved = (path for path, name in zip(unsure, names, strict=True) if typer.confirm(f"  Take back {name}?"))
    return restore(options._replace(approved=frozenset(approved)))


def _offer_effects(
    restore: "Callable[[Options], Report]", options: "Options", *, has_paths: bool
) -> "tuple[Options, Report]":
    """The options as the user wants them, and a preview with those."""
    from shellguard.analysis.policy import describe_effect
    from shellguard.operations.meant import OnlyEffects

    try:
        preview = restore(options._replace(dry_run=True))
        saved = [] if has_paths else preview.saved_effects
    except OnlyEffects as stop:
        preview, saved = None, stop.effects
    if saved and not options.effects:
        print("This changed more than files, and what it changed was saved first:")
        print("".join(f"  {text}\n" for text in dict.fromkeys(map(describe_effect, saved))), end="")
        if typer.confirm("Take that back too?" if preview else "Take that back?"):
            options, preview = options._replace(effects=True), None
    return options, preview or restore(options._replace(dry_run=True))


def _print(report: "Report", *, brief: bool = False) -> None:
    from shellguard.operations.wording import headline, rows

    print("\n".join(headline(report)))
    lines = rows(report, current_folder(), brief=brief)
    width = max((len(label) for label, _ in lines), default=0)
    for label, text in lines:
        print(f"  {paint(label.ljust(width), _COLOURS.get(label, 'yellow'))}  {text}")


def conclude(report: "Report", as_json: bool, again: list[str] | None) -> None:
    """`again` is the command that repeats this restore, if that is not the one that was typed."""
    from shellguard.model.phrases.restoring import OPEN_FOR_WRITING

    if as_json:
        print_json(report.json())
        raise typer.Exit(report.exit_status)
    _print(report)
    for remedy, purpose in (("inferred", "To take back what is unsure too"), ("all", "To overwrite what was kept")):
        if reasons := [entry.remark.phrase for entry in report.paths if entry.remark and entry.remedy == remedy]:
            first = ", stop that program, then" if OPEN_FOR_WRITING in reasons else ""
            print(f"{purpose} ({count(len(reasons), 'path')}){first}: {_repeat(again)} --{remedy}")
    if report.saved_effects:
        whole = ["undo", str(report.tried[0].checkpoint.id)] if len(report.tried) == 1 else None
        print(f"To take back the rest, which was saved: {_repeat(whole)} --effects")
    if report.id is not None and report.has_acted:
        print(f"To take this back: shellguard {'redo' if report.kind == 'undo' else f'undo {report.id}'}")
    raise typer.Exit(report.exit_status)


def _by_id(report: "Report", selection: "Selection") -> list[str] | None:
    """The command that tries the same checkpoint again, where there is one. It spares what has just been merged."""
    from shellguard.operations.meant import as_typed

    if len(report.tried) != 1:
        return None
    paths = list(selection.paths)
    if any(entry.service for entry in report.paths):
        paths = ["--effects"]
    elif any(entry.result == "merged" for entry in report.paths):
        paths = [as_typed(entry.path, current_folder()) for entry in report.paths if entry.remedy]
    return ["undo", str(report.tried[0].checkpoint.id), *paths]


def _repeat(again: list[str] | None) -> str:
    import sys

    words = again or [word for word in sys.argv[1:] if word not in ("--dry-run", "--no-merge", "--inferred")]
    return " ".join(map(quoted, ["shellguard", *words]))
