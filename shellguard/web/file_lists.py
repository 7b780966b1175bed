"""The files that a checkpoint changed, or several between them, a page at a time."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from shellguard.operations import history, timeline
from shellguard.operations.timeline import FileLine
from shellguard.resources.context import Context
from shellguard.resources.table import kind_of
from shellguard.store.records import Change, Checkpoint
from shellguard.store.state import DROPPED, GAP_REASONS, RENAMED, RETURNED, same_content
from shellguard.web.naming import base_of, path_name
from shellguard.web.question import Json, Question, key_of

FIRST_FILES, MORE_FILES = 8, 200
# With these gaps, the old content is on the disk.
_NO_LOSS = ("", RENAMED, RETURNED)


class _Budget(NamedTuple):
    files: int
    # How much text may be compared to count lines. The rest is counted when its diff is opened.
    compared_bytes: int


_ON_A_CARD, _ON_REQUEST = _Budget(FIRST_FILES, 256 << 10), _Budget(MORE_FILES, 4 << 20)


def first_files(context: Context, checkpoint: Checkpoint, text: str) -> Json:
    """Those that match the text, if any do."""
    found = _page(context, [checkpoint], checkpoint.workspace, _ON_A_CARD, text=text)
    return first_files(context, checkpoint, "") if text and not found["files"] else found


def more_files(context: Context, _: str, question: Question) -> Json:
    chosen, after, text = question.checkpoints(context), question.path("after") or "", question.get("text", str) or ""
    return _page(context, chosen, base_of(chosen, question.path("workspace")), _ON_REQUEST, after, text)


def file_row(context: Context, entry: FileLine, base: str | None, counts: tuple[int, int] | None) -> Json:
    path, before, after, author, unit = entry.change[:5]
    state = after or before
    moved_to, moved_from = (s.moved and path_name(context, s.moved, base) if s else "" for s in (before, after))
    gap = before.gap if before and before.gap not in _NO_LOSS and not same_content(before, after) else ""
    return {
        "key": key_of(path),
        "name": path_name(context, path.removesuffix("/"), base),
        "version": f"{hash(entry):x}",
        "type": state.kind if state else unit and unit.kind,
        "unit": None if state else kind_of(unit).title,
        "change": history.change_kind(before, after) if state else "modified",
        "movedTo": moved_to,
        "movedFrom": moved_from,
        "counts": counts,
        "unsure": author in ("unsure", "shared", "late"),
        "unsaved": bool(gap),
        "gap": gap and {"reason": GAP_REASONS.get(gap, gap), "wasSaved": gap in DROPPED},
        "outsideEdits": entry.has_outside_edits,
    }


def _page(
    context: Context, chosen: Sequence[Checkpoint], base: str | None, budget: _Budget, after: str = "", text: str = ""
) -> Json:
    found = list(islice(timeline.entries(context, chosen, after, text), budget.files + 1))
    rows, allowance = [], budget.compared_bytes
    for entry in found[: budget.files]:
        cost = _cost_of_counting(entry.change)
        counts = None
        if cost <= allowance:
            counts, allowance = history.line_counts(context, entry.change), allowance - cost
        row = file_row(context, entry, base, counts)
        # A unit's line has no states, so any other checkpoint may have changed what it stands for.
        rows.append({**row, "version": f"{hash(tuple(chosen)):x}"} if row["unit"] else row)
    return {"files": rows, "more": len(found) > budget.files, "text": text}


def _cost_of_counting(change: Change) -> int:
    old, new = change.before, change.after
    is_compared = old and new and history.is_text(old) and history.is_text(new) and not same_content(old, new)
    return old.size + new.size if old and new and is_compared else 0
