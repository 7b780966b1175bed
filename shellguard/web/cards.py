"""The timeline's cards and their lists of files."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from shellguard.analysis.policy import describe_effect
from shellguard.operations import history, selection, timeline
from shellguard.operations.timeline import FileLine
from shellguard.resources.context import Context
from shellguard.resources.files.scope import rebuild_hint, workspace_of
from shellguard.resources.table import kind_of
from shellguard.restore.standing import in_force
from shellguard.store.records import Change, Checkpoint, Unsaved
from shellguard.store.state import same_content
from shellguard.system.paths import user_home
from shellguard.system.text import printable, relative, shorten
from shellguard.web.question import Json, Question, key_of

_PAGE_CARDS, _MAX_CARDS = 30, 2000
_SHOWN_UNSAVED, _SHOWN_UNDONE, _COMMAND_CHARACTERS = 20, 5, 20_000


class _Budget(NamedTuple):
    files: int
    # How much text may be compared to count lines. The rest is counted when its diff is opened.
    compared_bytes: int


_ON_A_CARD, _ON_REQUEST = _Budget(8, 256 << 10), _Budget(200, 4 << 20)


def page(context: Context, cwd: str, question: Question) -> Json:
    """The cards below `before`, or all down to `since`. Those whose version the page has come without their body."""
    here = workspace_of(cwd, context.env)
    workspace = None if question.flag("everywhere") else question.path("workspace") or here
    # An agent "" is whoever is not an agent.
    agent, text = question.get("agent", str), question.get("text", str) or ""
    wanted, journal = selection.visible(context)._replace(agent=agent, text=text), context.store.journal
    wanted = selection.here(workspace, wanted) if workspace else wanted
    since, known = question.get("since", int) or 0, set(question.each("known", str))
    span = wanted._replace(after=since - 1, before=question.get("before", int) or None)
    found = journal.find(span._replace(limit=_MAX_CARDS if since else _PAGE_CARDS))
    older = wanted._replace(before=found[-1].id if found else since, limit=1)
    cards = []
    for checkpoint in found:
        version = f"{checkpoint.id}:{hash(checkpoint):x}"
        body = {} if version in known else _card(context, checkpoint, wanted.text)
        cards.append({"id": checkpoint.id, "version": version, **body})
    places = dict.fromkeys([here, *timeline.workspaces(context), workspace or here])
    return {
        "cards": cards,
        "more": bool(journal.find(older)),
        "workspace": workspace and key_of(workspace),
        "workspaces": [{"key": key_of(path), "name": place_name(context, path)} for path in places],
        "agents": timeline.agents(context, workspace),
    }


def files(context: Context, _: str, question: Question) -> Json:
    """The next page of what one checkpoint changed, or several between them."""
    after, text = question.path("after") or "", question.get("text", str) or ""
    return _file_list(context, question.checkpoints(context), _ON_REQUEST, after, text)


def place_name(context: Context, path: str) -> str:
    home = user_home(context.env).rstrip("/")
    return printable("~" + path.removeprefix(home) if home and (path + "/").startswith(home + "/") else path)


def _card(context: Context, checkpoint: Checkpoint, text: str) -> Json:
    matching = _file_list(context, [checkpoint], _ON_A_CARD, text=text) if text else None
    unsaved = [entry for entry in checkpoint.unsaved if entry.changed or entry.gap != "rebuildable"]
    unsaved.sort(key=lambda entry: not entry.changed)
    undid = filter(None, map(context.store.journal.get, checkpoint.undid[:_SHOWN_UNDONE]))
    whole = set(checkpoint.undid_whole) - {attempt.checkpoint for attempt in checkpoint.attempts if attempt.kept}
    left = sorted(in_force(context.store.journal, checkpoint)) if checkpoint.is_partly_undone else []
    plain = ("kind", "state", "started", "agent", "session", "turn", "exit", "coverage", "undone", "pinned", "claims")
    return {
        **{name: getattr(checkpoint, name) for name in plain},
        "command": _command_text(checkpoint.command),
        "place": place_name(context, checkpoint.cwd),
        "effects": list(dict.fromkeys(map(describe_effect, checkpoint.effects))),
        "unsaved": [_unsaved_text(entry, checkpoint.workspace) for entry in unsaved[:_SHOWN_UNSAVED]],
        "partlyUndone": checkpoint.is_partly_undone,
        "remaining": [printable(relative(path, checkpoint.workspace)) for path in left[:_SHOWN_UNDONE]],
        "remainingCount": len(left),
        "unsavedCount": len(unsaved),
        "undid": [
            {
                "id": c.id,
                "command": shorten(printable(c.command), 90),
                "whole": c.id in whole and not c.effects_in_force,
            }
            for c in undid
        ],
        "undidCount": len(checkpoint.undid),
        "list": matching if matching and matching["files"] else _file_list(context, [checkpoint], _ON_A_CARD),
    }


def _command_text(command: str) -> str:
    lines = shorten(command, _COMMAND_CHARACTERS).split("\n")
    return "\n".join("\t".join(map(printable, line.split("\t"))) for line in lines)


def _unsaved_text(entry: Unsaved, workspace: str) -> str:
    hint = f" ({rebuild_hint(entry.path)})" if entry.gap == "rebuildable" else ""
    return printable(f"{relative(entry.path, workspace)}{', changed' if entry.changed else ''}: {entry.reason}{hint}")


def _file_list(
    context: Context, chosen: Sequence[Checkpoint], budget: _Budget, after: str = "", text: str = ""
) -> Json:
    found = list(islice(timeline.entries(context, chosen, after, text), budget.files + 1))
    rows, allowance = [], budget.compared_bytes
    for entry in found[: budget.files]:
        cost = _cost_of_counting(entry.change)
        counts = None
        if cost <= allowance:
            counts, allowance = history.line_counts(context, entry.change), allowance - cost
        rows.append(_file_row(entry, chosen[0].workspace, counts))
    return {"files": rows, "more": len(found) > budget.files, "text": text}


def _cost_of_counting(change: Change) -> int:
    old, new = change.before, change.after
    is_compared = old and new and history.is_text(old) and history.is_text(new) and not same_content(old, new)
    return old.size + new.size if old and new and is_compared else 0


def _file_row(entry: FileLine, workspace: str, counts: tuple[int, int] | None) -> Json:
    path, before, after, author, unit = entry.change[:5]
    state = after or before
    return {
        "key": key_of(path),
        "name": printable(relative(path.removesuffix("/"), workspace)),
        "type": state.kind if state else unit and unit.kind,
        "unit": None if state else kind_of(unit).title,
        "change": "modified" if bool(before) == bool(after) else "added" if after else "deleted",
        "counts": counts,
        "unsure": author in ("unsure", "shared", "late"),
        "unsaved": bool(before and before.gap and not same_content(before, after)),
        "outsideEdits": entry.has_outside_edits,
    }
