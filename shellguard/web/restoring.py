"""Previews and carries out an undo, a redo, a rollback, or the return of saved versions."""

import os
from collections import defaultdict
from collections.abc import Sequence

from shellguard.errors import NothingToDo, UsageError
from shellguard.operations import selection as select
from shellguard.operations import timeline, undo, wording
from shellguard.operations.finding.bringing import Wanted
from shellguard.operations.meant import label
from shellguard.operations.overwritten import later_edits
from shellguard.operations.report import Report
from shellguard.operations.selection import Selection
from shellguard.resources.context import Context
from shellguard.resources.files.scope import workspace_of
from shellguard.resources.files.verdicts import Options
from shellguard.store.records import Checkpoint
from shellguard.system.text import printable, relative
from shellguard.web.naming import place_name
from shellguard.web.question import Json, Question, key_of

_SHOWN_ROWS = 500


def preview(context: Context, cwd: str, question: Question) -> Json:
    return _answer(context, question, dry_run=True)


def restore(context: Context, cwd: str, question: Question) -> Json:
    """It takes ids alone, those of the preview, so that a command that has ended since is never taken along."""
    if not question.each("ids", int) and not question.flag("saved"):
        raise UsageError("a restore needs the ids from its preview", "reload the page")
    return _answer(context, question, dry_run=False)


def _answer(context: Context, question: Question, *, dry_run: bool) -> Json:
    options = Options(
        question.flag("all"), question.flag("inferred"), dry_run=dry_run, effects=question.flag("effects")
    )
    paths = tuple(map(os.path.normpath, question.paths("paths")))
    return (_bring_back if question.flag("saved") else _take_back)(context, question, paths, options)


def _bring_back(context: Context, question: Question, paths: tuple[str, ...], options: Options) -> Json:
    if not paths:
        raise UsageError("no file was chosen", "tick the files to restore")
    workspace = workspace_of(os.path.commonpath(map(os.path.dirname, paths)), context.env)
    wanted = Wanted([relative(path, workspace) for path in paths], question.get("at", str))
    return {"ids": [], **_report_json(context, undo.restore_saved(context, wanted, workspace, options), workspace)}


def _take_back(context: Context, question: Question, paths: tuple[str, ...], options: Options) -> Json:
    running, is_rollback = _running(context, question), question.flag("rollback")
    try:
        chosen = question.checkpoints(context) if is_rollback or question.each("ids", int) else _open(context, question)
    except NothingToDo as error:
        raise NothingToDo(error.message, *running, *error.hints) from None
    first = chosen[-1]
    if is_rollback:
        previewed, chosen = chosen, select.for_rollback(context, first, Selection(), everything=options.all)
        if not options.dry_run and [c.id for c in chosen] != [c.id for c in previewed]:
            raise NothingToDo("the history has changed since the preview, so nothing was done", "look at it again")
        report = undo.rollback(context, Selection(first.id, paths), first.workspace, options)
    else:
        selection = Selection(paths=paths, ids=tuple(c.id for c in chosen), is_exact=True)
        report = undo.undo(context, selection, chosen[0].workspace, options)
    # Paths are named from the workspace, as on the cards.
    workspace = first.workspace if is_rollback else chosen[0].workspace
    lost = later_edits(context, chosen, report, resets=is_rollback) if options.all and options.dry_run else {}
    rows = [printable(f"{relative(path, workspace)}: by {', and by '.join(who)}") for path, who in lost.items()]
    return {
        "ids": [c.id for c in chosen],
        "running": running,
        "overwritten": _group(rows),
        "sparesYourCommands": is_rollback and bool(first.agent) and not options.all,
        **_report_json(context, report, workspace),
    }


def _open(context: Context, question: Question) -> list[Checkpoint]:
    """The commands with the labels of which something can still be taken back."""
    found = question.checkpoints(context)
    if left := [c for c in found if c.kept or not c.undone or any(effect.saved for effect in c.effects_in_force)]:
        return left
    raise NothingToDo("all of these commands are undone already")


def _running(context: Context, question: Question) -> list[str]:
    work = timeline.work_of(context, labels, question.path("workspace")) if any(labels := question.labels()) else []
    return [
        f"#{label(command)} is still running, and is not taken back." for command in work if command.state == "running"
    ]


def _report_json(context: Context, report: Report, workspace: str) -> Json:
    groups: dict[str, list[str]] = defaultdict(list)
    # The wording of a dry run, because that leaves no path out.
    for name, text in wording.rows(report._replace(is_preview=True), workspace):
        groups[name].append(text)
    kept = [entry for entry in report.paths if entry.remedy]
    is_of_files = not report.is_preview and not any(entry.service for entry in kept)
    return {
        "id": report.id,
        "kind": report.kind,
        "place": place_name(context, workspace),
        "headline": (headline := wording.headline(report)),
        "authors": [tried.checkpoint.agent or "you" for tried in report.tried[: len(headline)]],
        "commandCount": len(report.tried),
        "groups": {name: _group(rows) for name, rows in groups.items()},
        "acts": report.has_acted or bool(report.undid and report.shortfalls),
        "remedies": sorted({entry.remedy for entry in kept}),
        "hasSavedEffects": bool(report.saved_effects),
        "kept": [key_of(entry.path) for entry in kept if is_of_files],
        "exit": report.exit_status,
    }


def _group(rows: Sequence[str]) -> Json:
    return {"count": len(rows), "rows": rows[:_SHOWN_ROWS]}
