"""One file's patch, as numbered and coloured rows."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from shellguard.errors import NothingToDo
from shellguard.operations import patch, timeline
from shellguard.operations.patch import FilePatch
from shellguard.resources.context import Context
from shellguard.resources.files.lines import MAX_TEXT_BYTES, split
from shellguard.resources.sqlite import Sqlite
from shellguard.store.records import Change, Checkpoint
from shellguard.store.state import State
from shellguard.system.paths import is_within
from shellguard.system.text import count, printable, size
from shellguard.web.colours import MAX_CHARACTERS, Piece, coloured
from shellguard.web.effect_rows import of_sqlite_file
from shellguard.web.question import Json, Question
from shellguard.web.sensitive import looks_secret

PAGE_ROWS = 2000
_LINE_CHARACTERS, _UNIT_PATHS = 2000, 500
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")


class PatchRow(NamedTuple):
    # As in a patch: " ", "-", "+", "@", or a backslash for a remark on the line above.
    mark: str
    old: int | None
    new: int | None
    text: str


def diff(context: Context, _: str, question: Question) -> Json:
    chosen, path = question.checkpoints(context), question.path("path") or ""
    if path.endswith("/"):
        return {"remarks": _unit_remarks(context, chosen, path), "rows": []}
    change, found = _file_patch(context, question)
    unit = change.unit if change.unit and change.unit.kind == Sqlite.kind else None
    return (unit and of_sqlite_file(context, chosen, unit, question)) or page_of(context, question, change, found)


def page_of(
    context: Context, question: Question, change: Change, found: FilePatch | None, *, as_content: bool = False
) -> Json:
    """The rows from `offset` on. What looks secret is not sent without `reveal`."""
    rows, offset = list(_rows(found.lines if found else ())), question.get("offset", int) or 0
    if not found or not rows:
        return {"remarks": [_without_lines(change, found)], "rows": []}
    if _is_withheld(found, question):
        return {"hidden": True}
    rows = [row._replace(mark=" ") for row in rows if row.new] if as_content else rows
    shown = _with_partners(rows, offset) if question.flag("paired") else rows[offset : offset + PAGE_ROWS]
    old, new = (_colour_side(context, change, shown, is_old=is_old) for is_old in (True, False))
    # Line ends are worth a mark only where they differ.
    is_crlf = all(row.text.endswith("\r") for row in rows if row.old or row.new)
    pieces = (new[row.new] if row.new else old[row.old] if row.old else [("", row.text)] for row in shown)
    return {
        "remarks": list(_attribute_remarks(change)),
        "rows": [[*row[:3], list(_visible(line, is_crlf))] for row, line in zip(shown, pieces, strict=True)],
        "total": len(rows),
        "hasTwoSides": bool(change.before and change.after),
        "counts": [found.added, found.removed],
    }


def _with_partners(rows: Sequence[PatchRow], offset: int) -> list[PatchRow]:
    """A page that cuts a long change across, so that each removed line comes with the line that replaces it."""
    places, side, start, depth = [], "", 0, 0
    for index, row in enumerate(rows):
        mark = side if row.mark == "\\" else row.mark
        if mark != side:
            start, depth = start if (side, mark) == ("-", "+") else index, 0
        places.append((start, depth))
        side, depth = mark, depth + 1
    page = set(sorted(places)[offset : offset + PAGE_ROWS])
    return [row for row, place in zip(rows, places, strict=True) if place in page]


def _unit_remarks(context: Context, chosen: list[Checkpoint], folder: str) -> list[str]:
    changes = timeline.unit_changes(context, chosen, folder, _UNIT_PATHS)
    patches = patch.patches(changes, chosen[0].workspace, patch.stored(context))
    remarks = [printable(each.remark.partition(": ")[2]) for each in patches]
    remarks += [f"Only the first {_UNIT_PATHS} paths are listed."] if len(changes) == _UNIT_PATHS else []
    return remarks or ["Only git's objects and logs changed."]


def whole_patch(context: Context, _: str, question: Question) -> bytes:
    """Exactly what `shellguard show` prints for the file."""
    found = _file_patch(context, question)[1]
    refuse_if_withheld(found, question)
    return patch.patch_text([found] if found else [])


def refuse_if_withheld(found: FilePatch | None, question: Question) -> None:
    if found and _is_withheld(found, question):
        raise NothingToDo("this file may hold secrets", "show it first")


def _file_patch(context: Context, question: Question) -> tuple[Change, FilePatch | None]:
    chosen, path = question.checkpoints(context), question.path("path") or ""
    if not (entry := timeline.entry_at(context, chosen, path)):
        raise NothingToDo("this path is no longer in the history", "reload the page")
    workspace = max((c.workspace for c in chosen if is_within(path, c.workspace)), default=chosen[0].workspace)
    return entry.change, patch.file_patch(entry.change, workspace, patch.stored(context))


def _is_withheld(found: FilePatch, question: Question) -> bool:
    return not question.flag("reveal") and looks_secret(found.name, "\n".join(row.text for row in _rows(found.lines)))


def _rows(lines: Sequence[bytes]) -> Iterator[PatchRow]:
    is_header, old, new = True, 0, 0
    for line in map(_text, lines):
        is_header = line.startswith("diff ") or (is_header and not line.startswith("@@"))
        if is_header:
            continue
        if hunk := _HUNK.match(line):
            old, new = int(hunk[1]), int(hunk[2])
            yield PatchRow("@", None, None, line)
        elif line[0] == "\\":
            yield PatchRow("\\", None, None, line[2:])
        else:
            yield PatchRow(line[0], None if line[0] == "+" else old, None if line[0] == "-" else new, line[1:])
            old, new = old + (line[0] != "+"), new + (line[0] != "-")


def _text(line: bytes) -> str:
    return line.removesuffix(b"\n").decode(errors="surrogateescape")


def _colour_side(context: Context, change: Change, rows: Sequence[PatchRow], *, is_old: bool) -> dict[int, list[Piece]]:
    """By line number. A small file is read from its start, so that a hunk inside a comment or a string is right."""
    lines = {number: row.text for row in rows if (number := row.old if is_old else row.new)}
    state = change.before if is_old else change.after
    if lines and state and state.kind == "file" and state.size <= MAX_CHARACTERS:
        lines = dict(enumerate(map(_text, split(context.store.objects.read(state.content))), 1))
    return dict(zip(lines, coloured(os.path.basename(change.path), list(lines.values())), strict=True))


def _visible(pieces: Sequence[Piece], is_crlf: bool) -> Iterator[Piece]:
    """Spells out what would draw nothing or reorder the line, and cuts a very long one."""
    length = sum(len(text) for _, text in pieces) - is_crlf * pieces[-1][1].endswith("\r") if pieces else 0
    room = min(length, _LINE_CHARACTERS)
    for style, text in pieces:
        text, room = text[:room], max(room - len(text), 0)
        if text.isprintable():
            yield style, text
            continue
        for is_plain, run in groupby(text, lambda character: character.isprintable() or character == "\t"):
            part = "".join(run)
            yield (style, part) if is_plain else ("escape", printable(part))
    if length > _LINE_CHARACTERS:
        yield "escape", f"… and {count(length - _LINE_CHARACTERS, 'more character')}"


def _without_lines(change: Change, found: FilePatch | None) -> str:
    states = [state for state in (change.before, change.after) if state]
    if found and found.remark.startswith("Binary"):
        is_large = any(state.size > MAX_TEXT_BYTES for state in states)
        sizes = " → ".join(size(state.size) for state in states)
        return f"{'Too large to compare' if is_large else 'Binary file, not shown'} ({sizes})."
    if found and found.remark:
        return printable(found.remark)
    if len(states) == 1:
        return f"{_noun(states[0]).capitalize()} {'added' if change.after else 'deleted'}."
    return " ".join(_attribute_remarks(change)) or "Its content is the same."


def _noun(state: State) -> str:
    return f"empty {state.kind}" if state.kind in ("file", "folder") else state.kind


def _attribute_remarks(change: Change) -> Iterator[str]:
    old, new = change.before, change.after
    if not old or not new:
        return
    if old.kind != new.kind:
        yield f"Changed from a {old.kind} to a {new.kind}."
    elif old.mode != new.mode:
        yield f"Mode changed from {old.mode:o} to {new.mode:o}."
    if (old.uid, old.gid) != (new.uid, new.gid):
        yield f"Owner changed from {old.uid}:{old.gid} to {new.uid}:{new.gid}."
    if old.xattrs != new.xattrs and not old.gap and not new.gap:
        yield "Extended attributes changed."
