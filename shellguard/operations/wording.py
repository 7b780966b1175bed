"""How a restore is reported to people. Every entrance says the same."""

from collections import Counter, defaultdict

from shellguard.analysis.policy import describe_effect
from shellguard.model.phrases.moving import MOVED_TO
from shellguard.model.phrases.restoring import COPY_MISSING
from shellguard.model.plan import Ref
from shellguard.operations.report import PathResult, Report, Tried
from shellguard.resources.table import service_of
from shellguard.store.journal.parts import label
from shellguard.store.state import DROPPED
from shellguard.system.paths import common_path
from shellguard.system.text import count, printable, relative, shorten

_SHOWN_ACTIONS, _SHOWN_GROUPS, _SHOWN_SHORTFALLS, _SHOWN_COMMANDS = 12, 20, 40, 10
_ACTIONS = ("restored", "merged", "removed")


def headline(report: Report) -> list[str]:
    if report.is_of_versions:
        if report.has_acted:
            return ["Would restore:" if report.is_preview else "Brought back:"]
        return [f"{_verb(report, 'restore', has_taken=False)}:" if report.shortfalls else "Nothing to restore:"]
    if not report.tried:
        verb = _verb(report, "undo", has_taken=report.has_acted or not report.exit_status)
        return [f"{verb} the edits since the snapshot"]
    shown, rest = report.tried[:_SHOWN_COMMANDS], report.tried[_SHOWN_COMMANDS:]
    lines = [_heading(report, tried) for tried in shown]
    return [*lines, f"  and {count(len(rest), 'earlier command')}"] if rest else lines


def _heading(report: Report, tried: Tried) -> str:
    checkpoint, attempt, leaves_files = tried
    # A `restore` took no checkpoint back, so to take it back is to undo it.
    kind = report.kind if checkpoint.undid else "undo"
    verb = _verb(report, kind, has_taken=attempt.took)
    if not attempt.took and not attempt.kept and (checkpoint.undone or checkpoint.taken_back or not checkpoint.effects):
        verb = f"Nothing {'left ' * checkpoint.undone}to {kind} of"
    elif attempt.took and (leaves_files or checkpoint.effects_beside(attempt.services)):
        verb += " part of"
    elif (checkpoint.undone and checkpoint.kept) or checkpoint.taken_back:
        verb += " the rest of"
    if kind == "redo":
        return f"{verb} what checkpoint {checkpoint.id} took back"
    return f"{verb} {checkpoint.id}: {shorten(printable(checkpoint.command), 90)}"


def _verb(report: Report, verb: str, *, has_taken: bool) -> str:
    if not has_taken:
        return f"{'Cannot' if report.is_preview else 'Could not'} {verb}"
    return f"Would {verb}" if report.is_preview else "Redid" if verb == "redo" else "Undid"


def rows(report: Report, cwd: str, *, brief: bool = False) -> list[tuple[str, str]]:
    """A label and a text for each line. A dry run lists every path, unless it is to be `brief` like a real one."""
    is_full = report.is_preview and not brief
    parents = {entry.path.rpartition("/")[0] for entry in report.paths}
    acted = sorted(e for e in report.paths if e.result in _ACTIONS and not (e.is_folder and e.path in parents))
    # A move is told once, at the place where it arrives.
    acted = [entry for entry in acted if not (entry.remark and entry.remark.phrase is MOVED_TO)]
    lines = _action_rows(acted, cwd, is_full)
    if not acted and not report.shortfalls and (report.undid or not report.effects):
        lines.append(("unchanged", "every saved file is already as it was"))
    notes = [("note", printable(note.replace(cwd + "/", ""))) for note in report.notes]
    return lines + _shortfall_rows(report, cwd, is_full) + notes


def _action_rows(acted: list[PathResult], cwd: str, is_full: bool) -> list[tuple[str, str]]:
    groups: dict[Ref | None, list[PathResult]] = defaultdict(list)
    for entry in acted:
        groups[entry.service].append(entry)
    lines = []
    for ref, entries in groups.items():
        if is_full or len(entries) <= _SHOWN_ACTIONS:
            lines += [_row(entry, cwd) for entry in entries]
        elif ref:
            service, results = service_of(ref), Counter(entry.result for entry in entries)
            place = printable(service.name(ref.address))
            lines += [(result, f"{count(number, service.noun)} in {place}") for result, number in results.items()]
        else:
            lines += _folded(entries, cwd)
    return lines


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
    return [f"{result}: {text}" for result, text in _shortfall_rows(report, cwd, report.is_preview)]


def _shortfall_rows(report: Report, cwd: str, is_full: bool) -> list[tuple[str, str]]:
    short = report.told_shortfalls
    shown = short if is_full else short[:_SHOWN_SHORTFALLS]
    lines = [_row(entry, cwd) for entry in shown]
    if len(short) > len(shown):
        lines.append(("kept", f"and {count(len(short) - len(shown), 'more path')} (--dry-run lists them all)"))
    return lines + list(dict.fromkeys(("stays done", describe_effect(effect)) for effect in report.effects))


def name_of(entry: PathResult, cwd: str) -> str:
    if ref := entry.service:
        return service_of(ref).name(ref.address, entry.path[len(label(ref, "")) :])
    return relative(entry.path, cwd)


def reason_of(entry: PathResult, cwd: str) -> str:
    return entry.reason.replace(cwd + "/", "")


def _row(entry: PathResult, cwd: str) -> tuple[str, str]:
    name = name_of(entry, cwd) + ("/" if entry.is_folder else "")
    reason = reason_of(entry, cwd)
    if entry.title:
        name += f" ({entry.title})"
    return _label(entry), printable(f"{name}: {reason}" if reason else name)


def _label(entry: PathResult) -> str:
    if entry.result != "unsaved":
        return entry.result
    remark = entry.remark
    was_saved = remark and (remark.phrase is COPY_MISSING or dict(remark.facts).get("gap") in DROPPED)
    return "no longer saved" if was_saved else "never saved"
