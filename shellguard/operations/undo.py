"""undo, rollback, redo and snapshot."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from shellguard.capture.after import since_snapshot
from shellguard.capture.before import save_before
from shellguard.errors import NothingToDo, UsageError
from shellguard.model.labels import Labels, find_labels
from shellguard.model.plan import Effect, Plan, Ref
from shellguard.model.remark import Remark
from shellguard.operations import selection as select
from shellguard.operations.jsonform import effect_json, path_json, readable
from shellguard.operations.selection import Selection
from shellguard.resources.context import Context
from shellguard.resources.files.scope import can_snapshot, rebuild_hint, workspace_of
from shellguard.resources.files.verdicts import Options, Remedy, Result, Verdict, never_saved
from shellguard.resources.table import entry_of, kind_of
from shellguard.restore.planner import Planner
from shellguard.restore.session import RESTORE_LOCK, originals, restore
from shellguard.store.journal import trees
from shellguard.store.journal.query import WORK, Query
from shellguard.store.records import Change, Checkpoint, CheckpointKind, Unsaved
from shellguard.store.state import GAP_REASONS, State
from shellguard.system.paths import is_within
from shellguard.system.text import printable

_DEFAULTS = Options()
_REBUILDABLE = never_saved("rebuildable").reason
_MANY_COMMANDS, _RECENT_SECONDS = 5, 600
_WORST_FIRST: tuple[Result, ...] = ("kept", "unsaved", "merged", "restored", "removed", "unchanged")


class PathResult(NamedTuple):
    # A repository or a data folder is one entry.
    path: str
    result: Result
    remark: Remark | None = None
    remedy: Remedy = ""
    is_folder: bool = False
    # What kind of unit it is, in words. Empty for a plain path.
    title: str = ""

    @property
    def reason(self) -> str:
        return str(self.remark or "")


class Report(NamedTuple):
    # The restore's own checkpoint. None for a dry run.
    id: int | None
    kind: CheckpointKind
    undid: tuple[Checkpoint, ...]
    paths: tuple[PathResult, ...]
    # What stays done.
    effects: tuple[Effect, ...]
    notes: tuple[str, ...]

    @property
    def exit_status(self) -> int:
        return 3 if self.effects or any(entry.result in ("kept", "unsaved") for entry in self.paths) else 0

    def json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "undid": [checkpoint.id for checkpoint in self.undid],
            "effects": [effect_json(effect) for effect in self.effects],
            "paths": [
                {**path_json(p.path), "result": p.result, "reason": readable(p.reason) or None} for p in self.paths
            ],
            "notes": [readable(note) for note in self.notes],
        }


def undo(context: Context, selection: Selection, cwd: str, options: Options = _DEFAULTS) -> Report:
    with context.store.lock(RESTORE_LOCK):
        checkpoints = select.for_undo(context, selection, cwd)
        if all(checkpoint.kind == "snapshot" for checkpoint in checkpoints):
            hint = f"shellguard rollback {checkpoints[0].id}"
            raise NothingToDo(f"checkpoint {checkpoints[0].id} is a snapshot, which changed nothing", hint)
        kind: CheckpointKind = "redo" if all(checkpoint.kind == "undo" for checkpoint in checkpoints) else "undo"
        return _take_back(context, kind, checkpoints, select.absolute(selection.paths, cwd), cwd, options)


def rollback(context: Context, selection: Selection, cwd: str, options: Options = _DEFAULTS) -> Report:
    """Take back `selection.id` and every later command in its workspace. With `all`, the user's edits too."""
    if selection.id is None:
        raise UsageError("rollback needs the id of the first checkpoint to take back", "shellguard log")
    with context.store.lock(RESTORE_LOCK):
        first = select.finished(context, selection.id)
        checkpoints = select.for_rollback(context, first, selection, everything=options.all)
        if not options.all and all(c.kind == "snapshot" for c in checkpoints):
            hint = f"to reset your own edits too: shellguard rollback {first.id} --all"
            raise NothingToDo(f"no command has changed anything since snapshot {first.id}", hint)
        paths = select.absolute(selection.paths, cwd)
        return _take_back(context, "undo", checkpoints, paths, cwd, options, back_to=first)


def redo(context: Context, cwd: str, options: Options = _DEFAULTS) -> Report:
    with context.store.lock(RESTORE_LOCK):
        return _take_back(context, "redo", [select.for_redo(context, cwd)], [], cwd, options)


def needs_preview(context: Context, report: Report, *, is_chosen: bool) -> bool:
    """Whether a restore spans many commands, or sessions took turns around it, so that it may surprise."""
    if len(report.undid) > _MANY_COMMANDS or not report.undid:
        return bool(report.undid)
    oldest = report.undid[-1]
    if len(report.undid) == 1 and not (oldest.agent or oldest.session):
        # The user's own command, named or newest, is the one meant, however many agents are about.
        return False
    # Where the user named nothing, the work just before counts too: the newest command may not be the one meant.
    since = oldest.started - (0 if is_chosen else _RECENT_SECONDS)
    nearby = Query(ended_since=since, workspace=oldest.workspace, kinds=WORK, undone=False, listed=True)
    others = context.store.journal.find(nearby)
    sessions = {checkpoint.session for checkpoint in others}
    return len(sessions - {None} if is_chosen else sessions) > 1


def roll_back_failure(context: Context, checkpoint_id: int, cwd: str) -> Report:
    """Put back everything that a command changed, because it or its check failed."""
    with context.store.lock(RESTORE_LOCK):
        checkpoint = select.finished(context, checkpoint_id)
        report = _take_back(context, "undo", [checkpoint], [], cwd, Options(inferred=True))
        journal = context.store.journal
        journal.update(checkpoint, state="rolled-back")
        # It is part of the command's own work, whichever process carries it out.
        if report.id and (record := journal.get(report.id)):
            journal.update(record, agent=checkpoint.agent, session=checkpoint.session, turn=checkpoint.turn)
        return report


def snapshot(context: Context, cwd: str, message: str = "", labels: Labels | None = None) -> Checkpoint:
    """Save the whole workspace, however long that takes, as a checkpoint to roll back to."""
    workspace = workspace_of(cwd, context.env)
    if not can_snapshot(workspace, context.env):
        raise NothingToDo(GAP_REASONS["home"], "change to a project's folder first")
    patient = context._replace(settings=context.settings._replace(snapshot_seconds=float("inf")))
    journal = context.store.journal
    with context.store.in_use():
        saved = save_before(patient, Plan(doubts=("a snapshot",)), workspace, force=True, taken=[])
        record = new_record(context, "snapshot", message or "snapshot", cwd, workspace, labels)
        record = record._replace(state="done", ended=time.time(), coverage=saved.coverage, unsaved=tuple(saved.unsaved))
        with journal.transaction():
            record = journal.add(record)
            journal.add_snapshots(record.id, saved.snapshots)
    return record


def plan_back(
    context: Context, checkpoints: Sequence[Checkpoint], paths: Sequence[str], to_snapshot_of: Checkpoint | None
) -> Callable[[Planner], None]:
    """How to plan the taking back of some checkpoints, and then of all else that differs from a snapshot."""
    journal = context.store.journal
    layers = [(select.only(changes, paths), c.id) for changes, c in _layers(context, checkpoints, to_snapshot_of)]
    if paths and not any(changes for changes, _ in layers):
        ids = ", ".join(str(checkpoint.id) for checkpoint in checkpoints[:10])
        raise NothingToDo(
            f"checkpoint {ids} did not change {printable(paths[0])}", f"shellguard show {checkpoints[0].id}"
        )

    def saved_by(checkpoint_id: int) -> dict[str, State]:
        return {
            path: s for taken in journal.snapshots(checkpoint_id) for path, s in trees.states(journal, taken).items()
        }

    def plan(planner: Planner) -> None:
        for changes, checkpoint_id in layers:
            planner.take_back(changes, partial(saved_by, checkpoint_id))

    return plan


def _layers(
    context: Context, checkpoints: Sequence[Checkpoint], first: Checkpoint | None
) -> list[tuple[list[Change], Checkpoint]]:
    """What a snapshot sees goes straight back to it, since the commands after it began from the user's edits."""
    journal = context.store.journal
    if first is None:
        return [(journal.changes(checkpoint.id), checkpoint) for checkpoint in checkpoints]
    differences, sees = since_snapshot(context, first)
    layers = [([change for change in journal.changes(c.id) if not sees(change.path)], c) for c in checkpoints]
    # A snapshot that joined a running command is younger than what that command had saved already.
    return [*layers, (differences, first), (journal.changes(first.id) if first.joined_roots else [], first)]


def _take_back(
    context: Context,
    kind: CheckpointKind,
    checkpoints: list[Checkpoint],
    paths: list[str],
    cwd: str,
    options: Options,
    back_to: Checkpoint | None = None,
) -> Report:
    journal = context.store.journal
    resets = back_to if options.all else None
    commands = tuple(checkpoint for checkpoint in checkpoints if checkpoint.kind != "snapshot")
    record = new_record(context, kind, _title(kind, checkpoints, back_to), cwd, checkpoints[0].workspace, None)
    record = record._replace(
        undid=tuple(checkpoint.id for checkpoint in commands),
        undid_whole=tuple(c.id for c in commands if not c.undone and _is_whole(context, c, paths)),
    )
    # Collection must not take the content between reading its keys and restoring it.
    with context.store.in_use():
        plan = plan_back(context, checkpoints, paths, resets)
        if gone := [checkpoint.id for checkpoint in checkpoints if not journal.get(checkpoint.id)]:
            raise NothingToDo(f"checkpoint {gone[0]} was dropped from history just now", "shellguard log")
        done, verdicts = restore(context, record, plan, options)

    gaps = _gaps(checkpoints, paths)
    if back_to and not (resets and journal.snapshots(resets.id)):
        gaps += [entry for entry in back_to.unsaved if entry.gap == "pruned"]
    notes = [_reach(context, resets)] if resets else []
    notes += [_rebuild_note(entry.path) for entry in gaps if entry.gap == "rebuildable"]
    effects = [] if kind == "redo" else [effect for c in originals(journal, record) for effect in c.effects]
    results = _results(verdicts, gaps)
    return Report(done and done.id, kind, commands, results, tuple(dict.fromkeys(effects)), tuple(dict.fromkeys(notes)))


def _title(kind: CheckpointKind, checkpoints: list[Checkpoint], back_to: Checkpoint | None) -> str:
    ids = [str(checkpoint.id) for checkpoint in checkpoints]
    return f"rollback {back_to.id}" if back_to else f"{kind} {', '.join(ids[:8])}{', …' if ids[8:] else ''}"


def _is_whole(context: Context, checkpoint: Checkpoint, paths: list[str]) -> bool:
    changes = context.store.journal.changes(checkpoint.id) if paths else []
    return len(select.only(changes, paths)) == len(changes)


def _gaps(checkpoints: list[Checkpoint], paths: list[str]) -> list[Unsaved]:
    """What the commands changed without its being saved, as far as it concerns the paths."""
    return [
        entry
        for checkpoint in checkpoints
        for entry in checkpoint.unsaved
        if entry.changed and (not paths or any(is_within(entry.path, p) or is_within(p, entry.path) for p in paths))
    ]


def _rebuild_note(folder: str) -> str:
    return f"{folder} changed, and is left as it is because it can be rebuilt: {rebuild_hint(folder)}"


def new_record(
    context: Context, kind: CheckpointKind, text: str, cwd: str, workspace: str, labels: Labels | None
) -> Checkpoint:
    agent, session, turn = Labels() if context.by_person else find_labels(labels or Labels(), context.env, os.getpid())
    return Checkpoint(0, kind, "running", text, cwd, workspace, time.time(), None, agent, session, turn, exit=0)


def _reach(context: Context, checkpoint: Checkpoint) -> str:
    roots = [taken.root for taken in context.store.journal.snapshots(checkpoint.id)]
    if not roots:
        return (
            f"checkpoint {checkpoint.id} has no snapshot, so your edits were reset only in files that commands changed"
        )
    left_out = ", but for what it left out" if any(entry.gap != "rebuildable" for entry in checkpoint.unsaved) else ""
    return f"your edits were reset in all of {' and '.join(roots)}, which checkpoint {checkpoint.id} saved{left_out}"


def _results(verdicts: dict[str, Verdict], gaps: list[Unsaved]) -> tuple[PathResult, ...]:
    """One entry for each path, and one for each repository or data folder. A rebuildable folder gets a note instead."""
    verdicts = {gap.path: never_saved(gap.gap) for gap in gaps} | verdicts
    verdicts |= {gap.path: never_saved(gap.gap) for gap in gaps if gap.gap == "pruned"}
    results: list[PathResult] = []
    units: dict[Ref, list[Verdict]] = defaultdict(list)
    for path, verdict in verdicts.items():
        if verdict.reason == _REBUILDABLE:
            continue
        if unit := entry_of(verdict.unit):
            units[unit].append(verdict)
        else:
            results.append(PathResult(path, verdict.result, verdict.reason, verdict.remedy, verdict.is_folder))
    for unit, parts in units.items():
        worst = min(parts, key=lambda verdict: _WORST_FIRST.index(verdict.result))
        is_gone = unit.address in verdicts and verdicts[unit.address].result == "removed"
        # To remove a ref is to restore the repository.
        result = "removed" if is_gone else "restored" if worst.result == "removed" else worst.result
        results.append(PathResult(unit.address, result, worst.reason, worst.remedy, title=kind_of(unit).title))
    return tuple(sorted(results))
