"""The timeline's cards."""

from shellguard.analysis.policy import describe_effect
from shellguard.operations import selection, timeline
from shellguard.resources.context import Context
from shellguard.resources.files.scope import rebuild_hint, workspace_of
from shellguard.restore.standing import in_force
from shellguard.store.journal import turns
from shellguard.store.records import Checkpoint, Unsaved
from shellguard.system.text import printable, relative, shorten
from shellguard.web.file_lists import first_files
from shellguard.web.naming import brief, place_name
from shellguard.web.question import Json, Question, key_of

_PAGE_CARDS, _MAX_CARDS = 30, 2000
_SHOWN_UNSAVED, _SHOWN_UNDONE, _COMMAND_CHARACTERS = 20, 5, 20_000


def page(context: Context, cwd: str, question: Question) -> Json:
    """The cards below `before`, or all down to `since`. Those whose version the page has come without their body."""
    workspace, journal = question.workspace(context, cwd), context.store.journal
    # An agent "" is whoever is not an agent.
    agent, text = question.get("agent", str), question.get("text", str) or ""
    wanted = selection.visible(context)._replace(agent=agent, text=text, path_text=question.path_text(context, cwd))
    wanted = selection.here(workspace, wanted) if workspace else wanted
    since, known = question.get("since", int) or 0, set(question.each("known", str))
    span = wanted._replace(after=since - 1, before=question.get("before", int) or None)
    upkeep = timeline.last_upkeep(context)
    found = journal.find(span._replace(limit=_MAX_CARDS if since else _PAGE_CARDS))
    older = wanted._replace(before=found[-1].id if found else since, limit=1)
    cards = []
    for checkpoint in found:
        version = f"{checkpoint.id}:{hash((checkpoint, upkeep)):x}"
        body = {} if version in known else _card(context, checkpoint, wanted.path_text)
        cards.append({"id": checkpoint.id, "version": version, **body})
    return {"cards": cards, "more": bool(journal.find(older)), **choices(context, cwd, workspace)}


def choices(context: Context, cwd: str, workspace: str | None) -> Json:
    """What the filters offer."""
    here = workspace_of(cwd, context.env)
    places = dict.fromkeys([here, *timeline.workspaces(context), workspace or here])
    return {
        "workspace": workspace and key_of(workspace),
        "workspaces": [{"key": key_of(path), "name": place_name(context, path)} for path in places],
        "agents": timeline.agents(context, workspace),
    }


def _card(context: Context, checkpoint: Checkpoint, text: str) -> Json:
    journal = context.store.journal
    unsaved = [entry for entry in checkpoint.unsaved if entry.changed or entry.gap != "rebuildable"]
    unsaved.sort(key=lambda entry: not entry.changed)
    is_in_doubt = checkpoint.is_partly_undone or checkpoint.state == "rolled-back"
    left = sorted(in_force(journal, checkpoint)) if is_in_doubt else []
    plain = ("kind", "state", "started", "agent", "session", "turn", "exit", "coverage", "undone", "pinned", "claims")
    return {
        **{name: getattr(checkpoint, name) for name in plain},
        "command": _command_text(checkpoint.command),
        "prompt": printable(turns.prompt_of(journal, checkpoint.session, checkpoint.turn) or ""),
        "place": place_name(context, checkpoint.cwd),
        "failure": shorten(printable(checkpoint.failure), 300),
        **_effects(checkpoint),
        "unsaved": [_unsaved_text(entry, checkpoint.workspace) for entry in unsaved[:_SHOWN_UNSAVED]],
        "unsavedCount": len(unsaved),
        "partlyUndone": checkpoint.is_partly_undone,
        "remaining": [printable(relative(path, checkpoint.workspace)) for path in left[:_SHOWN_UNDONE]],
        "remainingCount": len(left),
        "undid": _undid(context, checkpoint),
        "undidCount": len(checkpoint.undid),
        "list": first_files(context, checkpoint, text),
    }


def _effects(checkpoint: Checkpoint) -> Json:
    staying = checkpoint.effects_in_force
    groups = {
        "effects": checkpoint.effects,
        "lastingEffects": [effect for effect in staying if not effect.saved],
        "savedEffects": [effect for effect in staying if effect.saved],
        "undoneEffects": [effect for effect in checkpoint.effects if effect not in staying],
    }
    return {name: list(dict.fromkeys(map(describe_effect, effects))) for name, effects in groups.items()}


def _undid(context: Context, restore: Checkpoint) -> list[Json]:
    whole = set(restore.undid_whole) - {attempt.checkpoint for attempt in restore.attempts if attempt.kept}
    shown = filter(None, map(context.store.journal.get, restore.undid[:_SHOWN_UNDONE]))
    return [{**brief(each), "whole": each.id in whole and not each.effects_in_force} for each in shown]


def _command_text(command: str) -> str:
    lines = shorten(command, _COMMAND_CHARACTERS).split("\n")
    return "\n".join("\t".join(map(printable, line.split("\t"))) for line in lines)


def _unsaved_text(entry: Unsaved, workspace: str) -> str:
    hint = f" ({rebuild_hint(entry.path)})" if entry.gap == "rebuildable" else ""
    return printable(f"{relative(entry.path, workspace)}{', changed' if entry.changed else ''}: {entry.reason}{hint}")
