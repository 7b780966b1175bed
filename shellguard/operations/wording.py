"""How a restore is reported to people. Every entrance says the same."""

from collections import Counter, defaultdict

from shellguard.analysis.policy import describe_effect
from shellguard.operations.undo import PathResult, Report
from shellguard.system.paths import common_path
from shellguard.system.text import count, printable, relative, shorten

_SHOWN_ACTIONS, _SHOWN_GROUPS, _SHOWN_SHORTFALLS, _SHOWN_COMMANDS = 12, 20, 40, 10
_LABELS = {"unsaved": "never saved"}
_ACTIONS = ("restored", "merged", "removed")


def headline(report: Report) -> list[str]:
    is_preview = report.id is None
    if report.kind == "redo":
        ids = ", ".join(str(checkpoint.id) for checkpoint in report.undid)
        return [f"{'Would redo' if is_preview else 'Redid'} what checkpoint {ids} took back"]
    verb = "Would undo" if is_preview else "Undid"
    if report.exit_status and not any(entry.result in _ACTIONS for entry in report.paths):
        verb = "Cannot undo" if is_preview else "Could not undo"
    if not report.undid:
        return [f"{verb} the edits since the snapshot"]
    shown, rest = report.undid[:_SHOWN_COMMANDS], report.undid[_SHOWN_COMMANDS:]
    lines = [f"{verb} {checkpoint.id}: {shorten(printable(checkpoint.command), 90)}" for checkpoint in shown]
    return [*lines, f"  and {count(len(rest), 'earlier command')}"] if rest else lines


def rows(report: Report, cwd: str, *, brief: bool = False) -> list[tuple[str, str]]:
    """A label and a text for each line. A dry run lists every path, unless it is to be `brief` like a real one."""
    is_full = report.id is None and not brief
    parents = {entry.path.rpartition("/")[0] for entry in report.paths}
    acted = sorted(e for e in report.paths if e.result in _ACTIONS and not (e.is_folder and e.path in parents))
    lines = [_row(entry, cwd) for entry in acted] if is_full or len(acted) <= _SHOWN_ACTIONS else _folded(acted, cwd)
    if not acted and not _short(report):
        lines.append(("unchanged", "every saved file is already as it was"))
    notes = [("note", printable(note.replace(cwd + "/", ""))) for note in report.notes]
    return lines + _shortfall_rows(report, cwd, is_full) + notes


def _folded(entries: list[PathResult], cwd: str) -> list[tuple[str, str]]:
    """One line for each folder's worth, so that a thousand installed files do not hide the one that matters."""
    depth = common_path(entry.path for entry in entries).rstrip("/").count("/") + 2
    groups: dict[tuple[str, ...], list[PathResult]] = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: not _stands_out(entry)):
        groups[entry.result, *entry.path.split("/")[: None if _stands_out(entry) else depth]].append(entry)
    ranked = list(groups.values())
    lines = []
    for group in sorted(ranked[:_SHOWN_GROUPS]):
        folder = printable(relative(common_path(entry.path for entry in group), cwd))
        lines.append((group[0].result, f"{len(group):,} paths in {folder}/") if group[1:] else _row(group[0], cwd))
    rest = Counter(entry.result for group in ranked[_SHOWN_GROUPS:] for entry in group)
    return lines + [(result, f"and {count(number, 'more path')}") for result, number in rest.items()]


def _stands_out(entry: PathResult) -> bool:
    return bool(entry.reason) or entry.result == "merged" or bool(entry.title)


def shortfalls(report: Report, cwd: str) -> list[str]:
    return [f"{label}: {text}" for label, text in _shortfall_rows(report, cwd, report.id is None)]


def _short(report: Report) -> list[PathResult]:
    return [entry for entry in report.paths if entry.result in ("kept", "unsaved")]


def _shortfall_rows(report: Report, cwd: str, is_full: bool) -> list[tuple[str, str]]:
    short = _short(report)
    shown = short if is_full else short[:_SHOWN_SHORTFALLS]
    lines = [_row(entry, cwd) for entry in shown]
    if len(short) > len(shown):
        lines.append(("kept", f"and {count(len(short) - len(shown), 'more path')} (--dry-run lists them all)"))
    return lines + [("stays done", describe_effect(effect)) for effect in report.effects]


def _row(entry: PathResult, cwd: str) -> tuple[str, str]:
    name = relative(entry.path, cwd) + ("/" if entry.is_folder else "")
    if entry.title:
        name += f" ({entry.title})"
    return _LABELS.get(entry.result, entry.result), printable(f"{name}: {entry.reason}" if entry.reason else name)
