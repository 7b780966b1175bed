"""`show` and `diff`."""

import os
import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from shellguard.cli.common import Agent, Session, Turn
from shellguard.cli.frame import opened
from shellguard.cli.screen import page, paint
from shellguard.system.paths import current_folder
from shellguard.system.text import count, printable

if TYPE_CHECKING:
    from shellguard.operations.patch import FilePatch
    from shellguard.store.journal import Journal
    from shellguard.store.records import Checkpoint

app = typer.Typer()

What = Annotated[
    list[str] | None, typer.Argument(metavar="[ID] [PATH]...", help="A checkpoint, else the newest; only these paths.")
]
Stat = Annotated[bool, typer.Option("--stat", help="One line for each file, instead of a patch.")]
_STAT_BAR = 40
_LINE_COLOURS = {"+": "green", "-": "red", "@": "cyan", "\\": "dim", " ": ""}


@app.command()
def show(
    what: What = None, agent: Agent = None, session: Session = None, turn: Turn = None, stat: Stat = False
) -> None:
    """Show what a command, turn or session changed, as a patch."""
    from shellguard.operations import history, patch
    from shellguard.operations.selection import absolute, selection_of

    selection, cwd = selection_of(what, agent, session, turn), current_folder()
    with opened() as context:
        found = history.chosen(context, selection, cwd)
        files = list(patch.show_together(context, found, absolute(selection.paths, cwd)))
        heading = [
            line for checkpoint in reversed(found) for line in (*_heading(context.store.journal, checkpoint), "")
        ]
    print_patches(list(map(printable, heading)), files, stat)


def _heading(journal: "Journal", found: "Checkpoint") -> list[str]:
    from shellguard.analysis.policy import effect_line
    from shellguard.cli.log_text import marks
    from shellguard.restore.standing import in_force

    left = sorted(in_force(journal, found)) if found.is_partly_undone else []
    labels = (f"{name} {value}" for name in ("agent", "session", "turn") if (value := getattr(found, name)))
    facts = [time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(found.started)), *labels, *marks(found)]
    heading = [f"checkpoint {found.id}: {', '.join(facts)}", f"in {found.cwd}", f"$ {found.command}"]
    if found.kind == "command" and found.coverage == "workspace":
        heading.append(f"not seen: what it may have changed outside {found.workspace} without naming it")
    heading += [f"still in force: {path}" for path in left]
    heading += dict.fromkeys(map(effect_line, found.effects))
    heading += [f"not saved: {u.path} ({u.reason})" for u in found.unsaved if u.changed or u.gap != "rebuildable"]
    return heading


@app.command()
def diff(
    what: What = None, agent: Agent = None, session: Session = None, turn: Turn = None, stat: Stat = False
) -> None:
    """Compare the files now with before a command, turn or session."""
    from shellguard.operations import history, patch
    from shellguard.operations.selection import absolute, selection_of

    selection, cwd = selection_of(what, agent, session, turn), current_folder()
    with opened() as context:
        first = history.chosen(context, selection, cwd)[-1]
        files = list(patch.diff(context, first, absolute(selection.paths, cwd)))
    print_patches([], files, stat)


def print_patches(heading: list[str], files: "list[FilePatch]", stat: bool) -> None:
    from shellguard.operations.patch import patch_text, remarks_of

    if stat:
        page([*heading, *_stat_lines(files)])
    elif not sys.stdout.isatty():
        sys.stdout.buffer.write("".join(line + "\n" for line in heading).encode() + patch_text(files))
    else:
        lines = [paint(line, "yellow") for line in heading] + list(map(printable, remarks_of(files)))
        for file in files:
            is_header = True
            for line in map(os.fsdecode, file.lines):
                is_header = line.startswith("diff ") or (is_header and not line.startswith("@@"))
                text = "\t".join(map(printable, line.removesuffix("\n").split("\t")))
                lines.append(paint(text, "bold" if is_header else _LINE_COLOURS[line[0]]))
        page(lines)
    sys.stdout.flush()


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
