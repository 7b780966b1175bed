"""What `log` prints. It does without typer, which takes longer to load than the log takes to read."""

import json
import os
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from shellguard.cli.frame import opened
from shellguard.cli.screen import Screen, page
from shellguard.errors import NothingToDo
from shellguard.operations import history
from shellguard.operations.selection import Selection
from shellguard.resources.context import Context
from shellguard.resources.table import RESOURCES
from shellguard.store.journal.turns import prompt_of
from shellguard.store.records import Checkpoint
from shellguard.system.paths import current_folder
from shellguard.system.text import count, printable, shorten
from shellguard.system.times import read_time, short_time

_DEFAULT_LIMIT = 20
# How each of `_cells` is aligned and coloured.
_COLUMNS = (
    *((str.rjust, "bold"), (str.ljust, "dim"), (str.ljust, "cyan"), (str.ljust, "")),
    *((str.rjust, ""), (str.rjust, "green"), (str.rjust, "red")),
)


class Listing(NamedTuple):
    """The options of `log`."""

    path: str | None = None
    agent: str | None = None
    session: str | None = None
    turn: str | None = None
    since: str | None = None
    grep: str = ""
    deleted: bool = False
    everywhere: bool = False
    limit: int | None = None
    as_json: bool = False


def show_log(listing: Listing) -> None:
    with opened() as context:
        lines = log_page(context, Screen.own(), current_folder(), listing)
    page(lines)


def log_page(context: Context, screen: Screen, cwd: str, listing: Listing) -> list[str]:
    path, agent, session, turn, since, grep, deleted, everywhere, limit, as_json = listing
    start = None if since is None else read_time(since)
    selection = Selection(None, (path,) if path else (), agent, session, turn)
    limit = _DEFAULT_LIMIT if limit is None and not as_json else limit or None
    try:
        found = history.log(
            context,
            selection,
            cwd,
            everywhere=everywhere,
            limit=limit and limit + 1,
            since=start,
            grep=grep,
            deleted=deleted,
        )
    except NothingToDo:
        found = []
    if as_json:
        return [json.dumps([history.checkpoint_json(c, history.file_changes(context, c)) for c in found[:limit]])]
    lines = log_lines(context, screen, found[:limit], with_place=everywhere)
    if screen.columns is not None:
        lines = list(_by_turn(context, screen, found[:limit], lines))
    if limit and found[limit:]:
        lines.append(screen.paint("To see older ones: shellguard log -n 0", "dim"))
    return lines or [_nothing_found(listing)]


def _nothing_found(listing: Listing) -> str:
    if listing.since or listing.grep or listing.deleted:
        return "No checkpoint matches." + " Try adding --everywhere." * (not listing.everywhere and not listing.path)
    return "No checkpoints yet." if listing.everywhere else "No checkpoints here. Try: shellguard log --everywhere"


def _by_turn(context: Context, screen: Screen, checkpoints: list[Checkpoint], lines: list[str]) -> Iterator[str]:
    """A heading above each run of one turn's commands. The order stays, since it is the order of `undo`."""
    runs = groupby(zip(checkpoints, lines, strict=True), lambda row: row[0].turn and (row[0].session, row[0].turn))
    for number, (labels, rows) in enumerate(runs):
        yield from [""] * bool(number)
        if labels:
            prompt = prompt_of(context.store.journal, *labels)
            title = f"turn {shorten(labels[1], 12)}" + (f': "{prompt}"' if prompt else "")
            yield screen.paint(shorten(printable(title), screen.width), "bold")
        yield from (line for _, line in rows)


def log_lines(
    context: Context, screen: Screen, checkpoints: list[Checkpoint], *, with_place: bool = False
) -> list[str]:
    table = [_cells(context, checkpoint, with_place) for checkpoint in checkpoints]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    room = max(screen.width - sum(width + 2 for width in widths if width), 30)
    lines = []
    for checkpoint, row in zip(checkpoints, table, strict=True):
        columns = zip(row, widths, _COLUMNS, strict=True)
        cells = [screen.paint(align(cell, width), colour) for cell, width, (align, colour) in columns if width]
        notes = "".join(f" [{mark}]" for mark in marks(checkpoint))
        command = shorten(printable(checkpoint.command), max(room - len(notes), 20))
        is_past = checkpoint.undone and not checkpoint.is_partly_undone
        lines.append(
            "  ".join([*cells, screen.paint(command, "dim" if is_past else "") + screen.paint(notes, "yellow")])
        )
    return lines


def _cells(context: Context, checkpoint: Checkpoint, with_place: bool) -> list[str]:
    changes = history.file_changes(context, checkpoint)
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
    files = sum(each != "folder" and each not in RESOURCES for each in types)
    what = [count(files, "file")] * bool(files) + sorted(RESOURCES.keys() & types)
    return ", ".join(what) or (count(len(types), "folder") if types else "")


def marks(checkpoint: Checkpoint) -> Iterator[str]:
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
