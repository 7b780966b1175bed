"""`begin` and `finish`: the two calls that every entrance makes around a command."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from shellguard.analysis import analyze
from shellguard.analysis.containers import from_container, is_foreign_folder, on_host
from shellguard.analysis.policy import check_effects, describe_effect
from shellguard.analysis.secrets import mask
from shellguard.ancestry import HOOK_PREFIX
from shellguard.capture.before import Before, listed, save_before
from shellguard.capture.closing import Closed, Ending, close, close_abandoned
from shellguard.capture.context import Context
from shellguard.capture.cover import without_own_files, write_cover
from shellguard.capture.scope import can_snapshot, workspace_of
from shellguard.capture.snapshot import take_snapshot
from shellguard.errors import JournalDamaged, Refused, StoreError
from shellguard.gitrepo.layout import split_git_path
from shellguard.hooked import adopt, drop_bookkeeping, hooked_checkpoint, hooked_survivors
from shellguard.labels import Labels, find_labels
from shellguard.paths import store_home
from shellguard.plan import Effect, Plan
from shellguard.processes import CHECKPOINT_VARIABLE, carrying, identify
from shellguard.progress import Progress, silent
from shellguard.request import Begun, Finished, Outcome, Request
from shellguard.settings import MEGABYTE, Settings, load_settings
from shellguard.store import open_store, store_error, store_exists
from shellguard.store.activity import take_notices
from shellguard.store.objects import is_held
from shellguard.store.records import Checkpoint, CheckpointState, Snapshot
from shellguard.store.state import same_content
from shellguard.store.upkeep import start_if_due
from shellguard.text import count, printable, quoted, size
from shellguard.traced import is_traced

WAY_OUT = "to run it anyway, without undo: shellguard run --unprotected ..., or set SHELLGUARD_ON_UNSAVED=warn"
_PART_OF_TRACED = "this runs inside a --deep command, so it can be undone only together with that command"
_WORTH_TELLING = 100 * MEGABYTE


def begin(request: Request, progress: Progress = silent) -> Begun:
    """Durably save what the command may destroy. Raises Refused if it must not start."""
    settings = load_settings(request.env)
    if not settings.enabled:
        return Begun(warnings=settings.problems)
    if request.adopts:
        with suppress(StoreError), open_context(request.env, request.cwd, progress, settings) as context:
            return adopt(context, request)
        return Begun()
    request, plan = _plan(request, settings)
    if request.joins and plan.effects and _was_judged(request, plan, settings):
        request = request._replace(approved=True)
    warnings = (*settings.problems, *check_effects(plan.effects, _text(request), settings, approved=request.approved))
    if plan.verdict == "read-only" and not plan.effects:
        return Begun(warnings=warnings)
    if request.traced or is_traced(store_home(request.env, request.cwd)):
        return Begun(warnings=warnings if request.joins else (*warnings, _PART_OF_TRACED))
    force = request.unprotected or settings.on_unsaved == "warn"
    try:
        begun = _save_past_damage(request, plan, force, progress, settings)
    except StoreError as error:
        # With no store, an opaque command merely lacks its snapshot, for which it is never refused.
        if (plan.targets or plan.trees) and not force:
            raise Refused(error.message, *error.hints, WAY_OUT) from error
        return Begun(warnings=(*warnings, f"running without undo: {error.message}"))
    return begun._replace(warnings=(*warnings, *plan.warnings, *begun.warnings))


def finish(outcome: Outcome, progress: Progress = silent) -> Finished:
    """Record what the command changed. It may be called again for a command that went on in the background."""
    if not store_exists(store_home(outcome.env, outcome.cwd)):
        return Finished(warnings=("the store is gone, so this command cannot be undone",))
    try:
        with open_context(outcome.env, outcome.cwd, progress) as context:
            if (checkpoint := context.store.journal.by_token(outcome.token)) is None:
                return Finished()
            owner = int(checkpoint.processes[0].partition(":")[0]) if checkpoint.processes else None
            survivors = [*carrying(outcome.token, owner), *filter(None, map(identify, outcome.background))]
            drop_bookkeeping(context.store.journal, checkpoint)
            survivors += hooked_survivors(context.store.journal, checkpoint, outcome, are_known=bool(survivors))
            if outcome.goes_on and not survivors and not outcome.background:
                # Its processes cannot be seen from here, so it stays open until the agent says more.
                return Finished()
            if outcome.goes_on and survivors:
                mark = "UPDATE OR REPLACE targets SET background = 1 WHERE checkpoint = ?"
                context.store.journal.db.execute(mark, [checkpoint.id])
            effects = [_storable(effect, outcome.env) for effect in outcome.effects]
            state: CheckpointState = "interrupted" if outcome.late else "done"
            closed = close(
                context, outcome.token, Ending(state, outcome.exit, effects, outcome.traced, outcome.late, survivors)
            )
    except StoreError as error:
        return Finished(warnings=(f"what the command changed is not recorded yet: {error.message}", *error.hints))
    start_if_due(context.store.home, context.settings, checkpoint.id)
    return _summary(context, checkpoint, closed) if closed else Finished()


@contextmanager
def open_context(
    env: Mapping[str, str], cwd: str, progress: Progress = silent, settings: Settings | None = None
) -> Iterator[Context]:
    """The caller's store and settings. A failure to write the store leaves the block as StoreError."""
    home = store_home(env, cwd)
    with open_store(home) as store:
        try:
            yield Context(store, settings or load_settings(env), env, progress)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise store_error(home, error) from error


def _plan(request: Request, settings: Settings) -> tuple[Request, Plan]:
    """What the command may change on this machine, and the request as seen from here."""
    is_hooked = request.token.startswith(HOOK_PREFIX)
    foreign = request.foreign or (is_hooked and is_foreign_folder(request.cwd, settings.path_map))
    if request.targets is None:
        fresh = not request.live_shell
        declared, facts = settings.declared, request.facts
        if request.live_shell:
            # shellguard records what it changes by itself, and an undo must not become a command as well.
            declared = declared._replace(read_only=(*declared.read_only, "shellguard"))
        plan = analyze(
            request.command,
            request.cwd,
            request.env,
            declared,
            request.shell,
            fresh=fresh,
            facts=facts,
            foreign=foreign,
        )
    else:
        plan = Plan(targets=request.targets, doubts=("the work is not a command",) if request.is_opaque else ())
    if request.is_lost and plan.verdict != "read-only":
        doubt = "the shell's folder is not known, so outside the workspace only absolute paths can be undone"
        plan = plan._replace(doubts=(*plan.doubts, doubt), warnings=(*plan.warnings, doubt))
    if not foreign:
        return request, on_host(plan, settings.path_map)
    plan, cwd = from_container(plan, request.cwd, settings.path_map)
    return request._replace(cwd=cwd), plan


def _text(request: Request) -> str:
    return request.command if isinstance(request.command, str) else " ".join(map(quoted, request.command))


def _storable(effect: Effect, env: Mapping[str, str]) -> Effect:
    return Effect(effect.kind, mask(effect.reason, env), effect.observed)


def _save_past_damage(request: Request, plan: Plan, force: bool, progress: Progress, settings: Settings) -> Begun:
    try:
        with open_context(request.env, request.cwd, progress, settings) as context:
            begun = _save(context, request, plan, force)
    except JournalDamaged:
        from shellguard.store.recovery import recover_journal

        recover_journal(store_home(request.env, request.cwd))
        with open_context(request.env, request.cwd, progress, settings) as context:
            begun = _save(context, request, plan, force)
    return begun._replace(warnings=(*take_notices(context.store.home), *begun.warnings))


def _save(context: Context, request: Request, plan: Plan, force: bool) -> Begun:
    journal, settings = context.store.journal, context.settings
    resumed = _settle(context)
    labels = find_labels(request.labels, request.env, request.owner)
    host = _checkpoint_to_join(context, request, labels)
    workspace = request.workspace or workspace_of(request.cwd, request.env)
    if host and host.token != request.token:
        plan, workspace = without_own_files(context, host, plan, workspace)
    with context.store.in_use():
        taken = [s for s in journal.snapshots(host.id) if s.root in host.compares] if host else []
        try:
            before = save_before(context, plan, workspace, force=force, taken=taken)
        except Refused as error:
            raise Refused(error.message, *error.hints, WAY_OUT) from None
        warnings = check_effects(before.effects, _text(request), settings, approved=request.approved)
        effects = tuple(dict.fromkeys(_storable(effect, request.env) for effect in (*plan.effects, *before.effects)))
        for_the_turn = _turn_snapshot(context, labels, workspace) if not host and not before.snapshots else []
        with journal.transaction():
            # Look again: while we were saving, the checkpoint may have been finished, or a twin may have begun it.
            if host := _checkpoint_to_join(context, request, labels) if host else journal.by_token(request.token):
                checkpoint = _extend(context, host, before, effects)
            else:
                checkpoint = journal.add(_new_checkpoint(request, labels, workspace, before, effects))
            journal.add_targets(checkpoint.id, before.targets, before.saved)
            journal.add_snapshots(checkpoint.id, [*before.snapshots, *for_the_turn])
    if checkpoint.token == request.token and plan.verdict == "opaque" and not taken:
        write_cover(context, checkpoint, request.owner, before.snapshots)
    return Begun(
        checkpoint.token,
        joined=checkpoint.token != request.token,
        opaque=plan.verdict == "opaque",
        privileged=plan.privileged,
        roots=checkpoint.compares if before.coverage == "workspace" else (),
        shims=settings.shims,
        deep=settings.deep,
        warnings=(*resumed, *warnings, *before.warnings),
        snapshot_warnings=tuple(before.snapshot_warnings),
        notes=_welcome(context) if request.terminal else (),
    )


def _was_judged(request: Request, plan: Plan, settings: Settings) -> bool:
    """Whether the command around a shim's call has warned or asked about its effects already."""
    if not store_exists(store_home(request.env, request.cwd)):
        return False
    host = None
    with suppress(StoreError), open_context(request.env, request.cwd, settings=settings) as context:
        host = _checkpoint_to_join(context, request, find_labels(request.labels, request.env, request.owner))
    # An effect that a pattern allowed was allowed for those words only.
    if host is None or (settings.allow_effects and _text(request) not in host.command):
        return False
    return all(_storable(effect, request.env) in host.effects for effect in plan.effects)


def _settle(context: Context) -> list[str]:
    """Deal with what dead processes left open, before this command changes the same files."""
    if not (unfinished := context.store.journal.open_checkpoints()):
        return []
    close_abandoned(context)
    if not any(checkpoint.kind in ("undo", "redo") for checkpoint in unfinished):
        return []
    from shellguard.restore.session import finish_cut_off

    return finish_cut_off(context)


def _checkpoint_to_join(context: Context, request: Request, labels: Labels) -> Checkpoint | None:
    journal = context.store.journal
    if (own := journal.by_token(request.token)) or not request.joins:
        return own
    outer = journal.by_token(request.env.get(CHECKPOINT_VARIABLE, ""))
    # Once a command has returned, what its children do (a tmux server's shells) are commands of their own.
    around = [c for c in (outer, hooked_checkpoint(journal, labels, request.owner)) if c and c.state == "running"]
    return max(around, key=lambda checkpoint: checkpoint.id, default=None)


def _new_checkpoint(
    request: Request, labels: Labels, workspace: str, before: Before, effects: tuple[Effect, ...]
) -> Checkpoint:
    owner = identify(request.owner) if request.owner else None
    return Checkpoint(
        id=0,
        kind="edit" if request.is_edit else "command",
        state="running",
        command=mask(_text(request), request.env),
        cwd=request.cwd,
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
        parent=request.env.get(CHECKPOINT_VARIABLE),
        compares=tuple(snapshot.root for snapshot in before.snapshots),
        git_dirs=tuple(before.git_dirs),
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
    turn = [labels.session, labels.turn, os.fsencode(workspace)]
    if not context.store.journal.select("session IS ? AND turn = ? AND workspace = ?", turn, limit=1):
        with suppress(TimeoutError):
            return [take_snapshot(context, workspace, time.monotonic() + context.settings.snapshot_seconds)]
    return []


def _welcome(context: Context) -> tuple[str, ...]:
    try:
        os.close(os.open(os.path.join(context.store.home, "welcomed"), os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except OSError:
        return ()
    place = printable(context.store.home)
    return (f"copies of what commands destroy, secrets included, are kept in {place} (see shellguard status)",)


def _summary(context: Context, begun: Checkpoint, closed: Closed) -> Finished:
    checkpoint, changes = closed
    warned = {entry.path for entry in begun.unsaved if entry.changed or not begun.compares}
    lost = [e for e in checkpoint.unsaved if e.changed and e.gap != "rebuildable" and e.path not in warned]
    warnings = [f"changed, but not saved: {printable(entry.path)} ({entry.reason})" for entry in lost[:3]]
    seen = [effect for effect in checkpoint.effects if effect not in begun.effects]
    warnings += [f"cannot be undone: {describe_effect(effect)}" for effect in seen]

    destroyed = [c for c in changes if c.before and not c.before.gap and c.author not in ("shared", "witness")]
    files = [c.before for c in destroyed if c.before and c.before.kind != "folder" and not split_git_path(c.path)]
    what = [count(len(files), "file")] if files else []
    what += ["git state"] if any(split_git_path(change.path) for change in destroyed) else []
    notes = [f"saved {' and '.join(what)}; to take it back: shellguard undo {checkpoint.id}"] if what else []
    held = sum(
        c.before.size
        for c in destroyed
        if c.before and is_held(c.before.content) and not same_content(c.before, c.after)
    )
    if held >= min(_WORTH_TELLING, context.cap):
        message = (
            f"{size(held)} is not free yet, because it is kept for undo; to free it: shellguard forget {checkpoint.id}"
        )
        (warnings if held > context.cap else notes).append(message)
    return Finished(checkpoint.id, tuple(warnings), tuple(notes))
