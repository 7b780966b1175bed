"""One restore from end to end: plan, save what will be replaced, record the intent, write, and mark it done."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from typing import NamedTuple

from shellguard.errors import MissingCopy
from shellguard.model.phrases import restoring
from shellguard.model.plan import Target
from shellguard.model.remark import Remark
from shellguard.resources.context import Context
from shellguard.resources.files.apply import Applier, scratch_name
from shellguard.resources.files.draft import Draft
from shellguard.resources.files.durable import synced
from shellguard.resources.files.locked import LockedPaths
from shellguard.resources.files.moves.mover import Mover
from shellguard.resources.files.returning import already_returned, letting_go, take_again
from shellguard.resources.files.steps import can_be_swapped, changes_content, is_in_place
from shellguard.resources.files.targets import save_targets
from shellguard.resources.files.verdicts import UNCHANGED, Options, Verdict, kept
from shellguard.restore.planner import Planner
from shellguard.restore.service_plan import ServicePlan
from shellguard.restore.standing import entry_at, originals, settle, with_failures
from shellguard.store.content.objects import Batch
from shellguard.store.journal import Journal, notices
from shellguard.store.journal.parts import set_parts
from shellguard.store.journal.query import RESTORES
from shellguard.store.listing import add_to_listing
from shellguard.store.locks import RESTORE_LOCK
from shellguard.store.records import Attempt, Change, Checkpoint
from shellguard.store.state import GAP_REASONS, State, is_folder, same, same_inode
from shellguard.system.sockets import is_listened_on

_MAX_PLANS = 5


class Restored(NamedTuple):
    # None for a dry run, and where nothing was taken back.
    record: Checkpoint | None
    verdicts: dict[str, Verdict]
    attempts: Sequence[Attempt]


def restore(
    context: Context, record: Checkpoint, plan: Callable[[Planner], list[Attempt]], options: Options
) -> Restored:
    """`record` is the checkpoint that the restore is to become. The caller holds RESTORE_LOCK."""
    journal, blocked = context.store.journal, dict[str, Remark]()
    with context.store.in_use(), closing(LockedPaths()) as locked:
        for _ in range(_MAX_PLANS):
            attempts = plan(planner := Planner(context, options, blocked, None if options.dry_run else locked))
            steps = planner.steps()
            steps, unsaved = (steps, {}) if options.dry_run else _save_replaced(context, planner.draft, steps)
            if not unsaved:
                break
            # Keeping one path can mean keeping its folder, or the rest of its unit, so plan again.
            blocked |= unsaved
        on_files = with_failures(journal, attempts, _entries(planner, unsaved))
        services = ServicePlan(context, options)
        services.take_back(attempt.checkpoint for attempt in attempts if options.effects)
        record = _with_attempts(record, services.counted(on_files))
        if options.dry_run:
            return Restored(None, planner.outcome | services.verdicts, record.attempts)
        steps = planner.moves.by_path(steps)
        with journal.transaction():
            if not steps and not record.undid:
                settle(journal, record.attempts)
                return Restored(None, planner.outcome | services.verdicts, record.attempts)
            record = journal.add(record._replace(token=os.urandom(12).hex(), claims=len(steps)))
            journal.set_changes(record.id, steps)
            set_parts(journal, record.id, services.steps)
        mover = Mover(record.id, steps)
        applier = Applier(context.store, record, mover.run(), context.progress, returns=_may_let_go(journal, record))
        applier.run()
        done = mover.recorded(applier.carried_out())
        failures = mover.failures | {mover.name(path): reason for path, reason in applier.failures.items()}
        locked.close(settled=(step.path for step in done))
        unwritten = services.write()
        with letting_go(context.store, applier.returned):
            if done != steps:
                journal.set_changes(record.id, done)
            set_parts(journal, record.id, dict.fromkeys(unwritten, ()))
            is_in_vain = bool(steps or unwritten) and not done and not services.steps
            record = _with_attempts(record, services.counted(on_files))
            record = _complete(journal, record, _entries(planner, failures), is_in_vain=is_in_vain)
            _save_for_earlier(context, record, done)
        add_to_listing(context.store, record, done)
    verdicts = planner.outcome | services.verdicts
    for path, remark in applier.remarks.items():
        verdicts[path] = verdicts.get(path, Verdict("restored"))._replace(reason=remark)
    verdicts.update({path: kept(reason, "") for path, reason in (unsaved | failures).items()})
    return Restored(record if record.listed else None, verdicts, record.attempts)


def _may_let_go(journal: Journal, record: Checkpoint) -> bool:
    """A pinned checkpoint keeps its copies, and so does one of which an old version is only fetched."""
    taken = _taken(journal, record)
    return bool(taken) and not any(checkpoint.pinned for checkpoint in (*taken, *originals(journal, record)))


def _save_for_earlier(context: Context, record: Checkpoint, steps: Sequence[Change]) -> None:
    taken = _taken(journal := context.store.journal, record)
    if any(checkpoint.kind in RESTORES for checkpoint in taken):
        take_again(context.store, steps, {checkpoint.id for checkpoint in (*taken, *originals(journal, record))})


def _taken(journal: Journal, record: Checkpoint) -> list[Checkpoint]:
    return list(filter(None, map(journal.get, record.undid)))


def _entries(planner: Planner, paths: Iterable[str]) -> set[str]:
    return {entry_at(path, planner.verdicts.get(path, UNCHANGED).unit) for path in paths}


def _with_attempts(record: Checkpoint, attempts: Sequence[Attempt]) -> Checkpoint:
    return record._replace(attempts=tuple(attempts), undid=tuple(each.checkpoint for each in attempts if each.took))


def _save_replaced(context: Context, draft: Draft, steps: list[Change]) -> tuple[list[Change], dict[str, Remark]]:
    """The steps with durable before-states, and the reasons why others have none."""
    targets = [
        Target(step.path, "delete", unlinks=not is_in_place(step) and can_be_swapped(step.path))
        for step in steps
        if step.before and step.before.kind == "file" and step.before.inode and changes_content(step)
    ]
    saved = save_targets(context, targets, may_link=True, force=True) if targets else {}
    ready, unsaved = [], {}
    with Batch(context.store.objects) as batch:
        for planned in steps:
            step, flaw = _with_copy(planned, saved[planned.path][0]) if planned.path in saved else _uncopied(planned)
            for state in (step.before, step.after):
                if state and state.content in draft.made:
                    batch.add(draft.made[state.content])
            if flaw:
                unsaved[step.path] = flaw
            else:
                ready.append(step)
        batch.commit()
    return ready, unsaved


def _with_copy(step: Change, copy: State | None) -> tuple[Change, Remark | None]:
    assert step.before is not None
    # A locked file has been opened for the while.
    return step._replace(before=copy and copy._replace(mode=step.before.mode)), _flaw(copy, step.before)


def _uncopied(step: Change) -> tuple[Change, Remark | None]:
    """A step that destroys no bytes."""
    before, after = step.before, step.after
    if before and after and before.kind == after.kind == "file" and before.inode:
        before, after = (state._replace(content="", gap="metadata") for state in (before, after))
        return step._replace(before=before, after=after._replace(mtime_ns=before.mtime_ns)), None
    if before and (before.kind == "device" or (before.kind == "socket" and is_listened_on(step.path))):
        return step, restoring.SPECIAL_UNSAVED(kind=before.kind)
    return step, None


def _flaw(copy: State | None, planned: State) -> Remark | None:
    if not copy or not same_inode(copy, planned) or (copy.size, copy.mtime_ns) != (planned.size, planned.mtime_ns):
        return restoring.OVERTAKEN()
    return restoring.PRESENT_UNSAVED(why=GAP_REASONS[copy.gap]) if copy.gap else None


def _complete(journal: Journal, record: Checkpoint, failed: set[str], *, is_in_vain: bool = False) -> Checkpoint:
    # A restore that was cut off under format 1 has no attempts.
    attempts = with_failures(journal, record.attempts or [Attempt(number) for number in record.undid_whole], failed)
    record = _with_attempts(record, [each._replace(took=each.took and not is_in_vain) for each in attempts])
    with journal.transaction():
        whole = settle(journal, record.attempts)
        if is_in_vain:
            journal.remove(record.id)
            return record._replace(listed=False)
        sessions = {checkpoint.session for checkpoint in originals(journal, record)} | _bystanders(journal, record)
        notices.post(journal, record.id, filter(None, sessions))
        record = journal.update(record, attempts=record.attempts, undid=record.undid, undid_whole=whole)
        return journal.update(record, state="done", ended=time.time(), token=None, processes=())


def _bystanders(journal: Journal, record: Checkpoint) -> set[str]:
    """Other sessions that changed the same files in the last day, and so think that they know them."""
    return notices.sessions_sharing_paths(journal, record.id, time.time() - 24 * 3600)


def finish_cut_off(context: Context) -> list[str]:
    """Finish the restores whose process died. Returns what to tell the user."""
    journal = context.store.journal
    if not any(checkpoint.kind in ("undo", "redo") for checkpoint in journal.open_checkpoints()):
        return []
    # A living restore holds the lock, so whatever is still open once we have it was cut off.
    with suppress(TimeoutError), context.store.lock(RESTORE_LOCK, deadline=0), context.store.in_use():
        return [_resume(context, c) for c in reversed(journal.open_checkpoints()) if c.kind in ("undo", "redo")]
    return []


def _resume(context: Context, record: Checkpoint) -> str:
    recorded = context.store.journal.changes(record.id)
    mover = Mover(record.id, recorded)
    intended = mover.run()
    for folder in {step.path.rpartition("/")[0] for step in intended}:
        with suppress(OSError):
            if os.path.realpath(folder) == folder:
                os.unlink(f"{folder}/{scratch_name(record.id)}")
    planner = Planner(context, Options(merge=False))
    half_done = {step.path for step in intended if _is_half_done(planner.draft, step)}
    # A unit that is half restored would look as if it had been used since.
    to_do = (s for s in intended if not s.unit or not same(planner.draft.state(s.path, s.after), s.after))
    planner.take_back([step._replace(before=step.after, after=step.before) for step in to_do], forced=half_done)
    with Batch(context.store.objects) as batch:
        steps = planner.steps()
        for data in planner.draft.made.values():
            batch.add(data)
        batch.commit()
    applier = Applier(context.store, record, steps, context.progress)
    # What was put in place before the cut may not have reached the disk.
    with synced(intended):
        applier.run()
    services = ServicePlan(context, Options())
    services.carry_on(record)
    services.write()
    verdicts = planner.verdicts | services.verdicts
    left = {*mover.failures, *applier.failures, *(path for path, verdict in verdicts.items() if verdict.falls_short)}
    short = {verdict.unit for verdict in services.verdicts.values() if verdict.falls_short}
    attempts = (each._replace(services=tuple(set(each.services) - short)) for each in record.attempts)
    record = record._replace(attempts=tuple(attempts))
    with letting_go(context.store, already_returned(context.store, recorded)):
        _complete(context.store.journal, record, _entries(planner, left))
        _save_for_earlier(context, record, recorded)
    add_to_listing(context.store, record, recorded)
    rest = f", but for {len(left)} that changed meanwhile (shellguard show {record.id})" if left else ""
    return f"{record.kind} {record.id} was cut off; its paths are restored now{rest}"


def _is_half_done(draft: Draft, step: Change) -> bool:
    """Whether the path holds nothing but the beginning of what the restore was putting there."""
    now, goal = draft.state(step.path, step.before, step.after), step.after
    if goal is None or now is None:
        return now is None and is_folder(step.before) != is_folder(goal)
    if now.kind == goal.kind == "file" and goal.content and now.size <= goal.size:
        return _starts_with(draft, goal, step.path)
    return now.kind == goal.kind == "folder"


def _starts_with(draft: Draft, goal: State, path: str) -> bool:
    with suppress(OSError, MissingCopy), open(path, "rb") as file:
        return all(chunk.startswith(file.read(len(chunk))) for chunk in draft.objects.chunks(goal.content))
    return False
