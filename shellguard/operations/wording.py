"""How a restore is reported to people. Every entrance says the same."""

from collections import Counter

from shellguard.analysis.policy import describe_effect
from shellguard.operations.undo import PathResult, Report
from shellguard.text import count, printable, relative, shorten

_SHOWN_ACTIONS, _SHOWN_SHORTFALLS, _SHOWN_COMMANDS = 12, 40, 10
_LABELS = {"unsaved": "never saved"}
_ACTIONS = ("restored", "merged", "removed")


def headline(report: Report) -> list[str]:
    is_preview = report.id is None
    if report.kind == "redo":
        ids = ", ".join(str(checkpoint.id) for checkpoint in report.undid)
        return [f"{'Would redo' if is_preview else 'Redid'} what checkpoint {ids} took back"]
    verb = "Would undo" if is_preview else "Undid"
    if not report.undid:
        return [f"{verb} the edits since the snapshot"]
    shown, rest = report.undid[:_SHOWN_COMMANDS], report.undid[_SHOWN_COMMANDS:]
    lines = [f"{verb} {checkpoint.id}: {shorten(printable(checkpoint.command), 90)}" for checkpoint in shown]
    return [*lines, f"  and {count(len(rest), 'earlier command')}"] if rest else lines


def rows(report: Report, cwd: str) -> list[tuple[str, str]]:
    """A label and a text for each line. A dry run lists every path; a real one lists all that fell short."""
    parents = {entry.path.rpartition("/")[0] for entry in report.paths}
    acted = [e for e in report.paths if e.result in _ACTIONS and not (e.is_folder and e.path in parents)]
    shown = (
        acted
        if report.id is None
        else sorted(acted, key=lambda e: not (e.reason or e.result == "merged"))[:_SHOWN_ACTIONS]
    )
    lines = [_row(entry, cwd) for entry in sorted(shown)]
    rest = Counter(entry.result for entry in acted) - Counter(entry.result for entry in shown)
    lines += [(result, f"and {count(number, 'more path')}") for result, number in rest.items()]
    if not acted and not _short(report):
        lines.append(("unchanged", "every file is already as it was"))
    return (
        lines
        + _shortfall_rows(report, cwd)
        + [("note", printable(note.replace(cwd + "/", ""))) for note in report.notes]
    )


def shortfalls(report: Report, cwd: str) -> list[str]:
    return [f"{label}: {text}" for label, text in _shortfall_rows(report, cwd)]


def _short(report: Report) -> list[PathResult]:
    return [entry for entry in report.paths if entry.result in ("kept", "unsaved")]


def _shortfall_rows(report: Report, cwd: str) -> list[tuple[str, str]]:
    short = _short(report)
    shown = short if report.id is None else short[:_SHOWN_SHORTFALLS]
    lines = [_row(entry, cwd) for entry in shown]
    if len(short) > len(shown):
        lines.append(("kept", f"and {count(len(short) - len(shown), 'more path')} (--dry-run lists them all)"))
    return lines + [("stays done", describe_effect(effect)) for effect in report.effects]


def _row(entry: PathResult, cwd: str) -> tuple[str, str]:
    name = relative(entry.path, cwd) + ("/" if entry.is_folder else "")
    if entry.path.endswith("/.git") or "/.git/modules/" in entry.path:
        name += " (git state)"
    return _LABELS.get(entry.result, entry.result), printable(f"{name}: {entry.reason}" if entry.reason else name)
