"""Previews and carries out an undo, a redo or a rollback."""

from collections import defaultdict

from shellguard.errors import NothingToDo, UsageError
from shellguard.operations import selection as select
from shellguard.operations import undo, wording
from shellguard.operations.report import Report
from shellguard.operations.selection import Selection
from shellguard.resources.context import Context
from shellguard.resources.files.verdicts import Options
from shellguard.web.cards import place_name
from shellguard.web.question import Json, Question, key_of

_SHOWN_ROWS = 500


def preview(context: Context, cwd: str, question: Question) -> Json:
    return _take_back(context, question, dry_run=True)


def restore(context: Context, cwd: str, question: Question) -> Json:
    """It takes ids alone, those of the preview, so that a command that has ended since is never taken along."""
    if not question.each("ids", int):
        raise UsageError("a restore needs the ids from its preview", "reload the page")
    return _take_back(context, question, dry_run=False)


def _take_back(context: Context, question: Question, *, dry_run: bool) -> Json:
    options = Options(question.flag("all"), question.flag("inferred"), dry_run=dry_run)
    chosen, paths = question.checkpoints(context), tuple(question.paths("paths"))
    if not question.each("ids", int) and not (chosen := [c for c in chosen if c.kept or not c.undone]):
        raise NothingToDo("all of these commands are undone already")
    if question.flag("rollback"):
        first = chosen[-1]
        previewed, chosen = chosen, select.for_rollback(context, first, Selection(), everything=options.all)
        if not dry_run and [c.id for c in chosen] != [c.id for c in previewed]:
            raise NothingToDo("the history has changed since the preview, so nothing was done", "look at it again")
        report = undo.rollback(context, Selection(first.id, paths), first.workspace, options)
    else:
        selection = Selection(paths=paths, ids=tuple(c.id for c in chosen))
        report = undo.undo(context, selection, chosen[0].workspace, options)
    # Paths are named from the workspace, as on the cards.
    workspace = chosen[0].workspace
    return {"ids": [c.id for c in chosen], "place": place_name(context, workspace), **_report_json(report, workspace)}


def _report_json(report: Report, workspace: str) -> Json:
    groups: dict[str, list[str]] = defaultdict(list)
    # The wording of a dry run, because that leaves no path out.
    for label, text in wording.rows(report._replace(is_preview=True), workspace):
        groups[label].append(text)
    return {
        "id": report.id,
        "kind": report.kind,
        "headline": wording.headline(report),
        "groups": {label: {"count": len(rows), "rows": rows[:_SHOWN_ROWS]} for label, rows in groups.items()},
        "remedies": sorted({entry.remedy for entry in report.paths if entry.remedy}),
        "kept": [key_of(entry.path) for entry in report.paths if entry.remedy and not report.is_preview],
        "exit": report.exit_status,
    }
