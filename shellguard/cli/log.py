"""`log`, `show`, `diff` and `inbox`."""

import os
import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from shellguard.cli.common import Agent, AsJson, Session, Turn, opened, print_json
from shellguard.cli.screen import page, paint
from shellguard.errors import NothingToDo
from shellguard.system.paths import current_folder
from shellguard.system.text import count, printable, shorten

if TYPE_CHECKING:
    from shellguard.operations.patch import FilePatch
    from shellguard.resources.context import Context
    from shellguard.store.records import Checkpoint

app = typer.Typer()

Id = Annotated[int | None, typer.Argument(metavar="[ID]", help="A checkpoint, from `shellguard log`; else the newest.")]
Paths = Annotated[list[str] | None, typer.Argument(metavar="[PATH]...", help="Only these paths.")]
Stat = Annotated[bool, typer.Option("--stat", help="One line for each file, instead of a patch.")]
_DEFAULT_LIMIT, _STAT_BAR = 20, 40
# How each of `_cells` is aligned and coloured.
_COLUMNS = (
    *((str.rjust, "bold"), (str.ljust, "dim"), (str.ljust, "cyan"), (str.ljust, "")),
    *((str.rjust, ""), (str.rjust, "green"), (str.rjust, "red")),
)
_LINE_COLOURS = {"+": "green", "-": "red", "@": "cyan", "\\": "dim", " ": ""}


@app.command()
def log(
    path: Annotated[str | None, typer.Argument(metavar="[PATH]", help="Only checkpoints that changed it.")] = None,
    agent: Agent = None,
    session: Session = None,
    turn: Turn = None,
    everywhere: Annotated[bool, typer.Option("--everywhere", help="Every workspace, not only this one.")] = False,
    limit: Annotated[
        int | None,
        typer.Option("-n", "--limit", min=0, metavar="N", help="How many: 20, or all with --json. 0 is all."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List checkpoints, newest first."""
    from shellguard.operations import history
    from shellguard.operations.selection import Selection

    selection = Selection(None, (path,) if path else (), agent, session, turn)
    limit = _DEFAULT_LIMIT if limit is None and not as_json else limit or None
    with opened() as context:
        try:
            found = history.log(context, selection, current_folder(), everywhere=everywhere, limit=limit and limit + 1)
        except NothingToDo:
            found = []
        if as_json:
            print_json([history.checkpoint_json(c, history.file_changes(context, c)) for c in found[:limit]])
            return
        lines = log_lines(context, found[:limit], with_place=everywhere)
    if limit and found[limit:]:
        lines.append(paint("To see older ones: shellguard log -n 0", "dim"))
    page(lines or ["No checkpoints yet." if everywhere else "No checkpoints here. Try: shellguard log --everywhere"])


def log_lines(context: "Context", checkpoints: "list[Checkpoint]", *, with_place: bool = False) -> list[str]:
    table = [_cells(context, checkpoint, with_place) for checkpoint in checkpoints]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    room = max(_screen_width() - sum(width + 2 for width in widths if width), 30)
    lines = []
    for checkpoint, row in zip(checkpoints, table, strict=True):
        columns = zip(row, widths, _COLUMNS, strict=True)
        cells = [paint(align(cell, width), colour) for cell, width, (align, colour) in columns if width]
        marks = "".join(f" [{mark}]" for mark in _marks(checkpoint))
        command = shorten(printable(checkpoint.command), max(room - len(marks), 20))
        is_past = checkpoint.undone and not checkpoint.is_partly_undone
        lines.append("  ".join([*cells, paint(command, "dim" if is_past else "") + paint(marks, "yellow")]))
    return lines


def _cells(context: "Context", checkpoint: "Checkpoint", with_place: bool) -> list[str]:
    from shellguard.operations.history import file_changes

    changes, started = file_changes(context, checkpoint), time.localtime(checkpoint.started)
    added, removed = sum(c.added or 0 for c in changes), sum(c.removed or 0 for c in changes)
    labels = (shorten(label, 9) for label in (checkpoint.agent, checkpoint.session, checkpoint.turn) if label)
    return [
        str(checkpoint.id),
        time.strftime("%H:%M:%S" if started[:3] == time.localtime()[:3] else "%b %d %H:%M", started),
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


def _marks(checkpoint: "Checkpoint") -> Iterator[str]:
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
    if checkpoint.coverage not in ("complete", "workspace"):
        yield "nothing saved" if checkpoint.coverage == "none" else checkpoint.coverage
    yield from dict.fromkeys(f"!{effect.kind}" for effect in checkpoint.effects)
    if checkpoint.pinned:
        yield "pinned"


@app.command()
def show(checkpoint: Id = None, paths: Paths = None, stat: Stat = False) -> None:
    """Show what a checkpoint changed, as a patch."""
    from shellguard.analysis.policy import describe_effect
    from shellguard.operations import patch
    from shellguard.operations.selection import absolute
    from shellguard.restore.standing import in_force

    with opened() as context:
        found = _chosen(context, checkpoint)
        files = list(patch.show(context, found, absolute(paths or (), current_folder())))
        left = sorted(in_force(context.store.journal, found)) if found.is_partly_undone else []
    labels = (f"{name} {value}" for name in ("agent", "session", "turn") if (value := getattr(found, name)))
    facts = [time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(found.started)), *labels, *_marks(found)]
    heading = [f"checkpoint {found.id}: {', '.join(facts)}", f"in {found.cwd}", f"$ {found.command}"]
    if found.kind == "command" and found.coverage == "workspace":
        heading.append(f"not seen: what it may have changed outside {found.workspace} without naming it")
    heading += [f"still in force: {path}" for path in left]
    heading += [f"cannot be undone: {describe_effect(effect)}" for effect in found.effects]
    heading += [f"not saved: {u.path} ({u.reason})" for u in found.unsaved if u.changed or u.gap != "rebuildable"]
    _print_patches([*map(printable, heading), ""], files, stat)


@app.command()
def diff(checkpoint: Id = None, paths: Paths = None, stat: Stat = False) -> None:
    """Show what has changed from before a checkpoint to now, as a patch."""
    from shellguard.operations import patch
    from shellguard.operations.selection import absolute

    with opened() as context:
        files = list(patch.diff(context, _chosen(context, checkpoint), absolute(paths or (), current_folder())))
    _print_patches([], files, stat)


def _chosen(context: "Context", checkpoint_id: int | None) -> "Checkpoint":
    from shellguard.operations import history
    from shellguard.operations.selection import Selection, by_id

    if checkpoint_id is not None:
        return by_id(context, checkpoint_id)
    if newest := history.log(context, Selection(), current_folder(), limit=1):
        return newest[0]
    raise NothingToDo("there are no checkpoints here", "shellguard log --everywhere")


def _print_patches(heading: list[str], files: "list[FilePatch]", stat: bool) -> None:
    from shellguard.operations.patch import patch_text

    if stat:
        page([*heading, *_stat_lines(files)])
    elif not sys.stdout.isatty():
        sys.stdout.buffer.write("".join(line + "\n" for line in heading).encode() + patch_text(files))
    else:
        lines = [paint(line, "yellow") for line in heading] + [printable(file.remark) for file in files if file.remark]
        for file in files:
            is_header = True
            for line in map(os.fsdecode, file.lines):
                is_header = line.startswith("diff ") or (is_header and not line.startswith("@@"))
                text = "\t".join(map(printable, line.removesuffix("\n").split("\t")))
                lines.append(paint(text, "bold" if is_header else _LINE_COLOURS[line[0]]))
        page(lines)


def _stat_lines(files: "list[FilePatch]") -> Iterator[str]:
    width = min(max((len(printable(file.name)) for file in files), default=0), 60)
    scale = min(1, _STAT_BAR / max([1, *(file.added + file.removed for file in files)]))
    for file in files:
        plus, minus = (sign * max(round(n * scale), n > 0) for sign, n in (("+", file.added), ("-", file.removed)))
        bar = f"{file.added + file.removed:>4} {paint(plus, 'green')}{paint(minus, 'red')}"
        detail = bar if not file.remark else " Bin" if file.remark.startswith("Binary") else printable(file.remark)
        yield f" {printable(file.name):<{width}} | {detail}"
    added, removed = sum(file.added for file in files), sum(file.removed for file in files)
    yield f" {count(len(files), 'file')} changed, {count(added, 'insertion')}(+), {count(removed, 'deletion')}(-)"


@app.command()
def inbox(
    session: Annotated[str | None, typer.Option(metavar="ID", help="The session to tell. It is told once.")] = None,
    as_json: AsJson = False,
) -> None:
    """Tell an agent's session which files were restored behind its back.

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
