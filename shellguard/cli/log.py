"""`log` and `inbox`."""

import os
import sys
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import typer

from shellguard.cli.common import Agent, AsJson, Everywhere, Session, Since, Turn
from shellguard.cli.frame import opened, print_json
from shellguard.cli.screen import page, paint
from shellguard.errors import NothingToDo
from shellguard.system.paths import current_folder
from shellguard.system.text import count, printable, shorten

if TYPE_CHECKING:
    from shellguard.resources.context import Context
    from shellguard.store.records import Checkpoint

app = typer.Typer()

_DEFAULT_LIMIT = 20
# How each of `_cells` is aligned and coloured.
_COLUMNS = (
    *((str.rjust, "bold"), (str.ljust, "dim"), (str.ljust, "cyan"), (str.ljust, "")),
    *((str.rjust, ""), (str.rjust, "green"), (str.rjust, "red")),
)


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
    from shellguard.operations import history
    from shellguard.operations.selection import Selection
    from shellguard.system.times import read_time

    start = None if since is None else read_time(since)
    selection = Selection(None, (path,) if path else (), agent, session, turn)
    limit = _DEFAULT_LIMIT if limit is None and not as_json else limit or None
    with opened() as context:
        try:
            found = history.log(
                context,
                selection,
                current_folder(),
                everywhere=everywhere,
                limit=limit and limit + 1,
                since=start,
                grep=grep,
                deleted=deleted,
            )
        except NothingToDo:
            found = []
        if as_json:
            print_json([history.checkpoint_json(c, history.file_changes(context, c)) for c in found[:limit]])
            return
        lines = log_lines(context, found[:limit], with_place=everywhere)
        if sys.stdout.isatty():
            lines = list(_by_turn(context, found[:limit], lines))
    if limit and found[limit:]:
        lines.append(paint("To see older ones: shellguard log -n 0", "dim"))
    if not lines and (since or grep or deleted):
        lines = ["No checkpoint matches." + " Try adding --everywhere." * (not everywhere and not path)]
    page(lines or ["No checkpoints yet." if everywhere else "No checkpoints here. Try: shellguard log --everywhere"])


def _by_turn(context: "Context", checkpoints: "list[Checkpoint]", lines: list[str]) -> Iterator[str]:
    """A heading above each run of one turn's commands. The order stays, since it is the order of `undo`."""
    from shellguard.store.journal.turns import prompt_of

    runs = groupby(zip(checkpoints, lines, strict=True), lambda row: row[0].turn and (row[0].session, row[0].turn))
    for number, (labels, rows) in enumerate(runs):
        yield from [""] * bool(number)
        if labels:
            prompt = prompt_of(context.store.journal, *labels)
            title = f"turn {shorten(labels[1], 12)}" + (f': "{prompt}"' if prompt else "")
            yield paint(shorten(printable(title), _screen_width()), "bold")
        yield from (line for _, line in rows)


def log_lines(context: "Context", checkpoints: "list[Checkpoint]", *, with_place: bool = False) -> list[str]:
    table = [_cells(context, checkpoint, with_place) for checkpoint in checkpoints]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    room = max(_screen_width() - sum(width + 2 for width in widths if width), 30)
    lines = []
    for checkpoint, row in zip(checkpoints, table, strict=True):
        columns = zip(row, widths, _COLUMNS, strict=True)
        cells = [paint(align(cell, width), colour) for cell, width, (align, colour) in columns if width]
        notes = "".join(f" [{mark}]" for mark in marks(checkpoint))
        command = shorten(printable(checkpoint.command), max(room - len(notes), 20))
        is_past = checkpoint.undone and not checkpoint.is_partly_undone
        lines.append("  ".join([*cells, paint(command, "dim" if is_past else "") + paint(notes, "yellow")]))
    return lines


def _cells(context: "Context", checkpoint: "Checkpoint", with_place: bool) -> list[str]:
    from shellguard.operations.history import file_changes
    from shellguard.system.times import short_time

    changes = file_changes(context, checkpoint)
    added, removed = sum(c.added or 0 for c in changes), sum(c.removed or 0 for c in changes)
    labels = (shorten(label, 9) for label in (checkpoint.agent, checkpoint.session, checkpoint.turn) if label)
    return [
        str(checkpoint.id),
        short_time(checkpoint.started),
        printable(" ".join(labels)),
        printable(os.path.basename(checkpoint.workspace)) if with_place else "",
        _extent([change.type for change in changes]),
        f"+{added}" if added else "",
        f"-{removed}" if removed else "",
    ]


def _extent(types: list[str]) -> str:
    from shellguard.resources.table import RESOURCES

    files = sum(each != "folder" and each not in RESOURCES for each in types)
    what = [count(files, "file")] * bool(files) + sorted(RESOURCES.keys() & types)
    return ", ".join(what) or (count(len(types), "folder") if types else "")


def _screen_width() -> int:
    return (os.get_terminal_size().columns or 80) if sys.stdout.isatty() else 160


def marks(checkpoint: "Checkpoint") -> Iterator[str]:
    if checkpoint.state == "rolled-back":
        yield "failed, rolled back" if checkpoint.undone else "failed"
    elif checkpoint.state != "done":
        yield checkpoint.state
    elif checkpoint.exit:
        yield f"exit {checkpoint.exit}"
    if checkpoint.is_partly_undone:
        yield "partly undone"
    elif checkpoint.undone and checkpoint.state != "rolled-back":
        yield "undone"
    if checkpoint.kind == "snapshot":
        yield "snapshot"
    if checkpoint.coverage in ("partial", "none"):
        yield "nothing saved" if checkpoint.coverage == "none" else checkpoint.coverage
    yield from dict.fromkeys(f"!{effect.kind}" for effect in checkpoint.effects)
    if checkpoint.pinned:
        yield "pinned"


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
