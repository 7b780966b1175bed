"""`begin` and `finish`: the two calls that every entrance makes around a command."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from shellguard.analysis.policy import check_effects
from shellguard.analysis.requests import plan_for, storable
from shellguard.capture.closing import Ending, close, close_abandoned
from shellguard.capture.hooked import adopt, drop_bookkeeping, hooked_survivors, may_not_have_ended
from shellguard.capture.opening import checkpoint_to_join, open_checkpoint
from shellguard.capture.summary import summarise
from shellguard.errors import WAY_OUT, JournalDamaged, Refused, StoreError
from shellguard.model.labels import find_labels
from shellguard.model.plan import Plan
from shellguard.model.request import Begun, Finished, Outcome, Request
from shellguard.resources.context import Context
from shellguard.settings import Settings, load_settings
from shellguard.store import open_store, store_exists
from shellguard.store.activity import take_notices
from shellguard.store.failures import store_error
from shellguard.store.journal import turns
from shellguard.store.records import Checkpoint, CheckpointState
from shellguard.store.upkeep import start_if_due
from shellguard.system.paths import store_home
from shellguard.system.processes import carrying, identify
from shellguard.system.progress import Progress, silent
from shellguard.system.traced import is_traced

_PART_OF_TRACED = "this runs inside a --deep command, so it can be undone only together with that command"


def begin(request: Request, progress: Progress = silent) -> Begun:
    """Durably save what the command may destroy. Raises Refused if it must not start."""
    settings = load_settings(request.env)
    if not settings.enabled:
        return Begun(warnings=settings.problems)
    if request.adopts:
        with suppress(StoreError), open_context(request.env, request.cwd, progress, settings) as context:
            return adopt(context, request)
        return Begun()
    request, plan = plan_for(request, settings)
    if request.joins and plan.effects and _was_judged(request, plan, settings):
        request = request._replace(approved=True)
    warnings = (*settings.problems, *check_effects(plan.effects, request.text, settings, approved=request.approved))
    if plan.verdict == "read-only" and not plan.effects:
        _note_turn(request, settings)
        return Begun(warnings=warnings)
    if request.traced or is_traced(store_home(request.env)):
        return Begun(warnings=warnings if request.joins else (*warnings, _PART_OF_TRACED))
    force = request.unprotected or settings.on_unsaved == "warn"
    try:
        begun = _save_past_damage(request, plan, force, progress, settings)
    except StoreError as error:
        # With no store, an opaque command merely lacks its snapshot, for which it is never refused.
        if (plan.targets or plan.trees) and not force:
            raise Refused(error.message, *error.hints, WAY_OUT) from error
        return Begun(warnings=(*warnings, f"running without undo: {error.message}"))
    return begun._replace(warnings=(*warnings, *map(str, plan.warnings), *begun.warnings))


def finish(outcome: Outcome, progress: Progress = silent) -> Finished:
    """Record what the command changed. It may be called again for a command that went on in the background."""
    if not store_exists(store_home(outcome.env)):
        return Finished(warnings=("the store is gone, so this command cannot be undone",))
    try:
        with open_context(outcome.env, outcome.cwd, progress) as context:
            if (checkpoint := context.store.journal.by_token(outcome.token)) is None:
                return Finished()
            drop_bookkeeping(context.store.journal, checkpoint)
            ending = _ending(context, checkpoint, outcome)
            closed = ending and close(context, outcome.token, ending)
    except StoreError as error:
        return Finished(warnings=(f"what the command changed is not recorded yet: {error.message}", *error.hints))
    start_if_due(context.store.home, context.settings, checkpoint.id)
    return summarise(context, checkpoint, closed) if closed else Finished()


@contextmanager
def open_context(
    env: Mapping[str, str], cwd: str, progress: Progress = silent, settings: Settings | None = None
) -> Iterator[Context]:
    """The caller's store and settings. A failure to write the store leaves the block as StoreError."""
    home = store_home(env)
    with open_store(home) as store:
        try:
            yield Context(store, settings or load_settings(env), env, progress)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise store_error(home, error) from error


def _save_past_damage(request: Request, plan: Plan, force: bool, progress: Progress, settings: Settings) -> Begun:
    def attempt() -> Begun:
        with open_context(request.env, request.cwd, progress, settings) as context:
            resumed = _settle(context)
            begun = open_checkpoint(context, request, plan, force)
        return begun._replace(warnings=(*take_notices(context.store.home), *resumed, *begun.warnings))

    try:
        return attempt()
    except JournalDamaged:
        from shellguard.store.journal.recovery import recover_journal

        recover_journal(store_home(request.env))
        return attempt()


def _note_turn(request: Request, settings: Settings) -> None:
    """A turn that only reads is still the last one, which `undo --turn last` must not reach past."""
    labels = find_labels(request.labels, request.env, request.owner)
    if (labels.session or labels.turn) and store_exists(store_home(request.env)):
        with suppress(StoreError), open_context(request.env, request.cwd, settings=settings) as context:
            turns.note(context.store.journal, labels, request.cwd)


def _settle(context: Context) -> list[str]:
    """Deal with what dead processes left open, before this command changes the same files."""
    if not (unfinished := context.store.journal.open_checkpoints()):
        return []
    close_abandoned(context)
    if not any(checkpoint.kind in ("undo", "redo") for checkpoint in unfinished):
        return []
    from shellguard.restore.session import finish_cut_off

    return finish_cut_off(context)


def _was_judged(request: Request, plan: Plan, settings: Settings) -> bool:
    """Whether the command around a shim's call has warned or asked about its effects already."""
    if not store_exists(store_home(request.env)):
        return False
    host = None
    with suppress(StoreError), open_context(request.env, request.cwd, settings=settings) as context:
        host = checkpoint_to_join(context, request, find_labels(request.labels, request.env, request.owner))
    # An effect that a pattern allowed was allowed for those words only.
    if host is None or (settings.allow_effects and request.text not in host.command):
        return False
    return all(storable(effect, request.env) in host.effects for effect in plan.effects)


def _ending(context: Context, checkpoint: Checkpoint, outcome: Outcome) -> Ending | None:
    """None for a command that goes on where it cannot be seen. It stays open until its entrance says more."""
    journal = context.store.journal
    owner = int(checkpoint.processes[0].partition(":")[0]) if checkpoint.processes else None
    survivors = [*carrying(outcome.token, owner), *filter(None, map(identify, outcome.background))]
    survivors += hooked_survivors(checkpoint, outcome)
    if outcome.goes_on and not survivors and not outcome.background:
        return None
    if survivors and (outcome.goes_on or may_not_have_ended(checkpoint, outcome)):
        journal.send_to_background(checkpoint.id)
    effects = [storable(effect, outcome.env) for effect in outcome.effects]
    state: CheckpointState = "interrupted" if outcome.late else "done"
    return Ending(state, outcome.exit, effects, outcome.traced, outcome.late, survivors)
