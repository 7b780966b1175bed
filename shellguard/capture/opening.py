"""Opens a checkpoint for a command, or adds the command to one that is open."""

import time
from contextlib import suppress

from shellguard.analysis.requests import storable
from shellguard.analysis.secrets import mask
from shellguard.capture.before import Before, listed, save_before
from shellguard.capture.cover import without_own_files, write_cover
from shellguard.capture.hooked import hooked_checkpoint
from shellguard.capture.service_saving import SavedServices
from shellguard.capture.snapshot import take_snapshot
from shellguard.capture.still_linked import HeldInodes, has_other_names
from shellguard.capture.summary import welcome
from shellguard.capture.touches.following import can_be_followed, catch_up
from shellguard.capture.weighing import weigh
from shellguard.errors import WAY_OUT, Refused
from shellguard.model.labels import Labels, labels_of
from shellguard.model.plan import Effect, Plan
from shellguard.model.remark import Remark
from shellguard.model.request import Begin, Line, Paths
from shellguard.resources.context import Context
from shellguard.resources.files.moves.spared import Spared
from shellguard.resources.files.scope import can_snapshot, workspace_of
from shellguard.store.journal import turns
from shellguard.store.journal.query import WORK, Query
from shellguard.store.records import Checkpoint, Snapshot
from shellguard.system.processes import carried_token, identify, newest_pid
from shellguard.system.variables import CHECKPOINT_VARIABLE


def open_checkpoint(context: Context, request: Begin, plan: Plan, force: bool) -> tuple[str | None, list[Remark]]:
    """Save what the plan may destroy, into a new checkpoint or into the one that the request joins. Gives its token."""
    journal, caller, labels = context.store.journal, request.caller, labels_of(request.caller)
    host = checkpoint_to_join(context, request, labels)
    workspace = caller.workspace or workspace_of(caller.cwd, caller.env)
    if host and host.token != request.token:
        plan, workspace = without_own_files(context, host, plan, workspace)
        catch_up(context.store.home, host.token)
    is_followed = can_be_followed(caller, context.settings)
    with context.store.in_use():
        services = SavedServices(context, caller.cwd, host)
        own = services.save(plan.effects)
        remarks = [*weigh(own, request, context.settings, host, services.remarks), *plan.warnings]
        taken = [s for s in journal.snapshots(host.id) if s.root in host.compares] if host else []
        try:
            if host:
                _let_go_of_written(context, plan, force)
            before = save_before(context, plan, workspace, force=force, taken=taken, is_followed=is_followed)
        except Refused as error:
            raise Refused(error.message, *error.hints, WAY_OUT) from None
        remarks += weigh(before.effects, request, context.settings, host)
        effects = tuple(dict.fromkeys(storable(effect, caller.env) for effect in (*own, *before.effects)))
        for_the_turn = _turn_snapshot(context, labels, workspace) if not host and not before.snapshots else []
        with journal.transaction():
            turns.note(journal, labels, caller.cwd)
            # Look again: while we were saving, the checkpoint may have been finished, or a twin may have begun it.
            if host := checkpoint_to_join(context, request, labels) if host else journal.by_token(request.token):
                checkpoint = _extend(context, host, before, effects)
            else:
                new = _new_checkpoint(request, labels, workspace, before, effects)
                checkpoint = journal.add(new._replace(exclude=context.settings.exclude))
            services.record(checkpoint, host.services if host else ())
            spared = Spared(journal.spared(checkpoint.id))
            journal.add_targets(checkpoint.id, *spared.by_first_names(before.targets, before.saved))
            journal.add_snapshots(checkpoint.id, [*before.snapshots, *for_the_turn])
    if checkpoint.token == request.token and plan.verdict == "opaque" and not taken:
        write_cover(context, checkpoint, caller.pid, before.snapshots)
    return checkpoint.token, [
        *remarks,
        *before.remarks,
        *(welcome(context) if caller.terminal else ()),
    ]


def checkpoint_to_join(context: Context, request: Begin, labels: Labels) -> Checkpoint | None:
    journal, caller = context.store.journal, request.caller
    if (own := journal.by_token(request.token)) or request.standing != "join":
        return own
    if not (unfinished := journal.open_checkpoints()):
        return None
    token = caller.env.get(CHECKPOINT_VARIABLE) or carried_token(caller.pid or 0)
    outer = next((checkpoint for checkpoint in unfinished if checkpoint.token == token), None)
    # Once a command has returned, what its children do (a tmux server's shells) are commands of their own.
    around = [c for c in (outer, hooked_checkpoint(unfinished, labels, caller.pid)) if c and c.state == "running"]
    return max(around, key=lambda checkpoint: checkpoint.id, default=None)


def _let_go_of_written(context: Context, plan: Plan, force: bool) -> None:
    held = HeldInodes()
    for target in plan.targets:
        if target.action == "write" and target.threat == "any" and has_other_names(target.path):
            held.let_go(context, target.path, force)


def _new_checkpoint(
    request: Begin, labels: Labels, workspace: str, before: Before, effects: tuple[Effect, ...]
) -> Checkpoint:
    caller, work = request.caller, request.work
    owner = identify(caller.pid) if caller.pid else None
    return Checkpoint(
        id=0,
        kind="edit" if isinstance(work, Paths) and work.is_edit else "command",
        state="running",
        command=mask(work.text, caller.env),
        cwd=caller.cwd,
        workspace=workspace,
        started=time.time(),
        agent=labels.agent,
        session=labels.session,
        turn=labels.turn,
        coverage=before.coverage,
        effects=effects,
        unsaved=tuple(before.unsaved),
        token=request.token,
        processes=(owner,) if owner else (),
        parent=caller.env.get(CHECKPOINT_VARIABLE),
        compares=tuple(snapshot.root for snapshot in before.snapshots),
        git_dirs=tuple(before.git_dirs),
        newest_pid=newest_pid() if isinstance(work, Paths) or (isinstance(work, Line) and work.live) else 0,
    )


def _extend(context: Context, host: Checkpoint, before: Before, effects: tuple[Effect, ...]) -> Checkpoint:
    is_short = before.coverage in ("partial", "none") or host.coverage == "none"
    return context.store.journal.update(
        host,
        coverage="partial" if is_short else "workspace" if before.coverage == "workspace" else host.coverage,
        effects=tuple(dict.fromkeys((*host.effects, *effects))),
        unsaved=tuple(listed(list({*host.unsaved, *before.unsaved}))),
        compares=tuple({*host.compares, *(snapshot.root for snapshot in before.snapshots)}),
        joined_roots=(*host.joined_roots, *(snapshot.root for snapshot in before.snapshots)),
        git_dirs=tuple({*host.git_dirs, *before.git_dirs}),
    )


def _turn_snapshot(context: Context, labels: Labels, workspace: str) -> list[Snapshot]:
    """The first change of a turn saves the whole workspace, so that `rollback --all` can return to it."""
    if not labels.turn or not can_snapshot(workspace, context.env):
        return []
    turn = Query(session=labels.session or "", turn=labels.turn, workspace=workspace, kinds=WORK)
    if not context.store.journal.find(turn._replace(states=("running", "done", "interrupted"), limit=1)):
        with suppress(TimeoutError):
            return [take_snapshot(context, workspace, time.monotonic() + context.settings.snapshot_seconds)]
    return []
