"""undo, rollback, redo, restore and snapshot."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from shellguard.analysis.secrets import mask
from shellguard.capture.before import save_before
from shellguard.errors import NothingToDo, StoreError, UsageError
from shellguard.model.labels import Labels, find_labels
from shellguard.model.plan import Effect, Plan
from shellguard.operations import history
from shellguard.operations import selection as select
from shellguard.operations.finding.bringing import Wanted, bring_back
from shellguard.operations.finding.leads import leads
from shellguard.operations.finding.past import Past
from shellguard.operations.finding.recall import vanished
from shellguard.operations.layers import Layers, Scope
from shellguard.operations.meant import Lineup, destroying, label
from shellguard.operations.report import Report, Tried, concerns, path_results
from shellguard.operations.selection import Selection
from shellguard.resources.context import Context
from shellguard.resources.files.scope import can_snapshot, rebuild_hint, workspace_of
from shellguard.resources.files.verdicts import Options
from shellguard.restore.session import restore
from shellguard.restore.standing import originals
from shellguard.store.journal.query import RESTORES, WORK, Query
from shellguard.store.locks import RESTORE_LOCK
from shellguard.store.records import Attempt, Checkpoint, CheckpointKind, Unsaved
from shellguard.store.state import GAP_REASONS
from shellguard.system.processes import is_alive
from shellguard.system.text import printable, quoted, relative

_DEFAULTS = Options()
_MANY_COMMANDS, _RECENT_SECONDS = 5, 600
# Another restore may be suspended, and whoever types `undo` must not be left without an answer.
_PATIENCE_SECONDS = 8


def undo(context: Context, selection: Selection, cwd: str, options: Options = _DEFAULTS) -> Report:
    with _one_at_a_time(context, _PATIENCE_SECONDS):
        paths = selection.paths if selection.is_exact else select.absolute(selection.paths, cwd)
        if checkpoints := select.named(context, selection):
            if all(checkpoint.kind == "snapshot" for checkpoint in checkpoints):
                hint = f"shellguard rollback {checkpoints[0].id}"
                raise NothingToDo(f"checkpoint {checkpoints[0].id} is a snapshot, which changed nothing", hint)
            return _take_back(context, Scope(checkpoints, paths, is_named=True), cwd, options)
        query = select.for_undo(context, selection, cwd)
        if not selection.has_labels:
            lineup = Lineup(context, query, cwd, options.effects)
            if paths and _only_snapshots_hold(lineup):
                return _bring_back(context, Wanted(selection.paths), cwd, options)
            return _take_next(lineup, options, _nothing_to_undo(selection, query))
        if not (checkpoints := select.not_undone(context, query)):
            raise NothingToDo(_nothing_to_undo(selection, query), *_ways_to_earlier_work(context, query, cwd))
        return _take_back(context, Scope(checkpoints, paths), cwd, options, _still_running(context, query, cwd))


def rollback(context: Context, selection: Selection, cwd: str, options: Options = _DEFAULTS) -> Report:
    """Take back `selection.id` and every later command in its workspace. With `all`, the user's edits too."""
    if selection.id is None:
        raise UsageError("rollback needs the id of the first checkpoint to take back", "shellguard log")
    with _one_at_a_time(context, _PATIENCE_SECONDS):
        first = select.finished(context, selection.id)
        later = select.later_than(context, first, selection, everything=options.all)
        checkpoints = [*select.not_undone(context, later), first]
        if not options.all and all(c.kind == "snapshot" for c in checkpoints):
            hint = f"to reset your own edits too: shellguard rollback {first.id} --all"
            raise NothingToDo(f"no command has changed anything since snapshot {first.id}", hint)
        scope = Scope(checkpoints, select.absolute(selection.paths, cwd), back_to=first, resets=options.all)
        # To reset the user's edits is to merge nothing, not even the rows of a SQLite file.
        options = options._replace(merge=options.merge and not options.all)
        return _take_back(context, scope, cwd, options, _still_running(context, later, cwd))


def rewind(context: Context, selection: Selection, cwd: str, options: Options = _DEFAULTS) -> Report:
    """Roll back to just before a turn or a session."""
    first = history.chosen(context, selection, cwd)[-1]
    return rollback(context, Selection(first.id, selection.paths), cwd, options)


def redo(context: Context, cwd: str, options: Options = _DEFAULTS) -> Report:
    with _one_at_a_time(context, _PATIENCE_SECONDS):
        lineup = Lineup(context, select.for_redo(context, cwd), cwd)
        return _take_next(lineup, options, "there is no undo to take back here")


def restore_saved(context: Context, wanted: Wanted, cwd: str, options: Options = _DEFAULTS) -> Report:
    with _one_at_a_time(context, _PATIENCE_SECONDS):
        return _bring_back(context, wanted, cwd, options)


def _bring_back(context: Context, wanted: Wanted, cwd: str, options: Options) -> Report:
    record = new_record(context, "undo", wanted.title, cwd, workspace_of(cwd, context.env), None)
    return bring_back(context, wanted, record, options)


def _only_snapshots_hold(lineup: Lineup) -> bool:
    """Whether the paths went outside the guard, and no command is left to take back for them."""
    context, query = lineup.context, lineup.query
    if any(map(os.path.lexists, query.paths)) or lineup.first()[0]:
        return False
    past = Past(context.store.journal)
    return all(vanished(past, path) for path in query.paths)


@contextmanager
def _one_at_a_time(context: Context, seconds: float) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            stack.enter_context(context.store.lock(RESTORE_LOCK, deadline=time.monotonic() + seconds))
        except TimeoutError:
            raise StoreError(
                "nothing was changed: another undo is under way, or is suspended",
                "let it finish (`fg` resumes one that was stopped with Ctrl-Z), and try again",
            ) from None
        yield


def _take_next(lineup: Lineup, options: Options, if_none: str) -> Report:
    checkpoint, notes = lineup.first()
    if checkpoint is None:
        elsewhere = "if it ran in another project, this lists it: shellguard log --everywhere"
        raise NothingToDo(if_none, *notes, elsewhere, "to look for a file that is gone: shellguard find --deleted")
    report = _take_back(lineup.context, Scope([checkpoint], lineup.query.paths), lineup.cwd, options, notes)
    lineup.stop_if_stuck(checkpoint, report)
    return report


def _nothing_to_undo(selection: Selection, query: Query) -> str:
    what = f" for {', '.join(selection.paths)}" if selection.paths else "" if selection.has_labels else " here"
    if not selection.has_labels:
        whose = " in this agent's session" if query.agent or query.session else ""
    else:
        whose = (
            f" in turn {query.turn}"
            if query.turn
            else f" in session {query.session}"
            if query.session
            else " that matches"
        )
    return printable(f"there is nothing to undo{what}{whose}")


def _ways_to_earlier_work(context: Context, query: Query, cwd: str) -> list[str]:
    """After a turn that changed nothing, or is undone, the user may well want the one before."""
    ways = [*_still_running(context, query, cwd), "shellguard log --everywhere"]
    earlier = select.not_undone(context, query._replace(turn=None)) if query.turn and query.session else []
    if newest := next((checkpoint for checkpoint in earlier if checkpoint.claims and checkpoint.turn), None):
        line = f"shellguard undo --session {quoted(newest.session or '')} --turn {quoted(newest.turn or '')}"
        ways[-1] = f"to take back the turn that ended with {label(newest)}: {line}"
    return ways


def _still_running(context: Context, query: Query, cwd: str) -> list[str]:
    found = destroying(context, query, cwd)
    return [f"not taken back: {label(checkpoint)} is still running, and {deed}" for checkpoint, deed in found]


def needs_preview(context: Context, report: Report, *, is_chosen: bool) -> bool:
    """Whether a restore spans many commands, or sessions took turns around it, so that it may surprise."""
    if len(report.undid) > _MANY_COMMANDS or not report.undid:
        return bool(report.undid)
    oldest = report.undid[-1]
    if len(report.undid) == 1 and not (oldest.agent or oldest.session):
        # The user's own command, named or newest, is the one meant, however many agents are about.
        return False
    # Where the user named nothing, the work just before counts too: the newest command may not be the one meant.
    journal, nearby = context.store.journal, Query(workspace=oldest.workspace, kinds=WORK, undone=False, listed=True)
    others = journal.find(nearby._replace(ended_since_id=oldest.id))
    others += [] if is_chosen else journal.find(nearby._replace(ended_since=oldest.started - _RECENT_SECONDS))
    sessions = {checkpoint.session for checkpoint in others}
    return len(sessions - {None} if is_chosen else sessions) > 1


def roll_back_failure(context: Context, checkpoint_id: int, cwd: str, check: str = "") -> Report:
    """Put back everything that a command changed, because it or its check failed."""
    with _one_at_a_time(context, float("inf")):
        checkpoint = select.finished(context, checkpoint_id)
        report = _take_back(context, Scope([checkpoint], is_named=True), cwd, Options(inferred=True))
        journal = context.store.journal
        failure = check and f"its check `{mask(check, context.env)}` exited with status {checkpoint.exit}"
        journal.update(checkpoint, state="rolled-back", failure=failure)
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


def _take_back(context: Context, scope: Scope, cwd: str, options: Options, notes: Sequence[str] = ()) -> Report:
    journal = context.store.journal
    kind: CheckpointKind = "redo" if not scope.back_to and all(c.kind == "undo" for c in scope.checkpoints) else "undo"
    # Collection must not take the content between reading its keys and restoring it.
    with context.store.in_use():
        layers = Layers(context, scope)
        if gone := [checkpoint.id for checkpoint in scope.checkpoints if not journal.get(checkpoint.id)]:
            raise NothingToDo(f"checkpoint {gone[0]} was dropped from history just now", "shellguard log")
        commands = layers.checkpoints
        record = new_record(context, kind, _title(kind, commands, scope), cwd, scope.checkpoints[0].workspace, None)
        # What a restore wrote to a service is taken back with it, and a path names no service.
        is_of_restores = all(checkpoint.kind in RESTORES for checkpoint in commands)
        options = options._replace(effects=(options.effects or is_of_restores) and not scope.paths)
        options = options._replace(spared_refs=layers.spared_refs)
        done, verdicts, attempts = restore(context, record, layers.plan, options)
    tried = tuple(Tried(c, each, layers.leaves_files(each)) for c, each in zip(commands, attempts, strict=True))
    gaps = _gaps(context, commands, scope)
    effects = () if kind == "redo" else _effects(context, commands, attempts)
    elsewhere = leads(journal, verdicts, scope.checkpoints[0].id, cwd)
    notes = tuple(dict.fromkeys([*notes, *_notes(context, scope, layers, gaps), *elsewhere]))
    return Report(done and done.id, kind, options.dry_run, tried, path_results(verdicts, gaps), effects, notes)


def _title(kind: CheckpointKind, checkpoints: list[Checkpoint], scope: Scope) -> str:
    ids = [str(checkpoint.id) for checkpoint in checkpoints]
    title = f"rollback {scope.back_to.id}" if scope.back_to else f"{kind} {', '.join(ids[:8])}{', …' * bool(ids[8:])}"
    names = [quoted(relative(path, scope.checkpoints[0].workspace)) for path in scope.paths[:3]]
    return " ".join([title, *names, *["…"] * bool(scope.paths[3:])])


def _gaps(context: Context, commands: list[Checkpoint], scope: Scope) -> list[Unsaved]:
    """What the commands changed without its being saved, as far as it concerns the paths."""
    gaps = [gap for command in commands for gap in command.unsaved if gap.changed and concerns(gap, scope.paths)]
    if scope.back_to and not (scope.resets and context.store.journal.snapshots(scope.back_to.id)):
        gaps += [gap for gap in scope.back_to.unsaved if gap.gap == "pruned"]
    return gaps


def _effects(context: Context, checkpoints: list[Checkpoint], attempts: Sequence[Attempt]) -> tuple[Effect, ...]:
    back = {service for attempt in attempts for service in attempt.services}
    commands = (command for c in checkpoints for command in (c, *originals(context.store.journal, c)))
    return tuple(dict.fromkeys(effect for command in commands for effect in command.effects_beside(back)))


def _notes(context: Context, scope: Scope, layers: Layers, gaps: list[Unsaved]) -> Iterator[str]:
    if scope.back_to and scope.resets:
        yield _reach(context, scope.back_to)
    for folder in layers.spared_worktrees:
        yield f"the work tree {folder} is left alone, with its branch and its commits"
    for command in layers.checkpoints:
        if command.token and any(is_alive(process, command.started) for process in command.processes):
            yield f"{label(command)} left a program running; stop it, since what it changes now may not be saved"
    yield from (_rebuild_note(gap.path) for gap in gaps if gap.gap == "rebuildable")


def _rebuild_note(folder: str) -> str:
    return f"{folder} changed, and is left as it is because it can be rebuilt: {rebuild_hint(folder)}"


def new_record(
    context: Context, kind: CheckpointKind, text: str, cwd: str, workspace: str, labels: Labels | None
) -> Checkpoint:
    asker = context.pid or os.getpid()
    agent, session, turn = Labels() if context.by_person else find_labels(labels or Labels(), context.env, asker)
    return Checkpoint(0, kind, "running", text, cwd, workspace, time.time(), None, agent, session, turn, exit=0)


def _reach(context: Context, checkpoint: Checkpoint) -> str:
    roots = [taken.root for taken in context.store.journal.snapshots(checkpoint.id)]
    if not roots:
        return (
            f"checkpoint {checkpoint.id} has no snapshot, so your edits are reset only in files that commands changed"
        )
    left_out = ", but for what it left out" if any(entry.gap != "rebuildable" for entry in checkpoint.unsaved) else ""
    return f"your edits are reset in all of {' and '.join(roots)}, which checkpoint {checkpoint.id} saved{left_out}"
