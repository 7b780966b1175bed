"""`begin` and `finish`: the two calls that every entrance makes around a command.

What saves and compares is imported where it is used: most commands only read, and may have no resident process.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from shellguard.analysis.policy import refuse_by_kind
from shellguard.analysis.requests import plan_for, storable
from shellguard.analysis.secrets import mask
from shellguard.capture.hooked import adopt, drop_bookkeeping, hooked_survivors, may_not_have_ended
from shellguard.capture.instructions import instructions
from shellguard.capture.relay import relay, take_relayed
from shellguard.capture.weighing import weigh
from shellguard.errors import WAY_OUT, JournalDamaged, NeedsApproval, Refused, StoreError, StoreGone
from shellguard.model.labels import labels_of
from shellguard.model.phrases import guarding as say
from shellguard.model.phrases.services import SERVICE_NOT_SAVED
from shellguard.model.plan import Effect, Plan
from shellguard.model.remark import Remark, worded
from shellguard.model.reply import Begun, Finished, Worded
from shellguard.model.request import Begin, Caller, Finish, shell_status
from shellguard.resources.context import Context
from shellguard.settings import Settings, load_settings
from shellguard.store import open_store
from shellguard.store.activity import take_notices
from shellguard.store.failures import store_error
from shellguard.store.journal import turns
from shellguard.store.records import Checkpoint, CheckpointState
from shellguard.store.upkeep import start_if_due
from shellguard.system.paths import store_home
from shellguard.system.processes import carrying, identify
from shellguard.system.progress import Progress, silent
from shellguard.system.text import shorten
from shellguard.system.traced import is_traced

if TYPE_CHECKING:
    from shellguard.capture.closing import Ending
    from shellguard.capture.touches.tracker import Tracker

# What a joined call is told, and the end of its host would not tell.
_FOR_THE_HOST = (say.EFFECT.code, say.WITHOUT_UNDO.code, SERVICE_NOT_SAVED.code)


def begin(request: Begin, progress: Progress = silent) -> Begun:
    """Durably save what the work may destroy. Raises Refused if it must not start."""
    caller, settings = request.caller, load_settings(request.caller.env)
    if not settings.enabled:
        return Begun(remarks=worded(_problems(settings)))
    if request.standing == "adopt":
        with suppress(StoreError), open_context(caller.env, caller.cwd, progress, settings) as context:
            token, plan = adopt(context, caller)
            return instructions(request, settings, plan, token, [], wait=token is not None)
        return Begun()
    try:
        begun = _begin(request, settings, progress)
    except Refused as refusal:
        # On a terminal the question is asked, and the answer may be yes.
        if not (isinstance(refusal, NeedsApproval) and caller.terminal):
            command = shorten(mask(request.work.text, caller.env), 200)
            _tell_host(request, settings, worded([say.INNER_REFUSAL(command=command, cause=refusal.message)]))
        raise
    _tell_host(request, settings, tuple(remark for remark in begun.remarks if remark.code in _FOR_THE_HOST))
    return begun


def track(token: str, env: Mapping[str, str]) -> "Tracker":
    """Between `begin` and `finish`: the tracker's `touch` durably adds paths to the checkpoint, as they come."""
    from shellguard.capture.touches.tracker import Tracker

    return Tracker(token, env)


def finish(request: Finish, progress: Progress = silent) -> Finished:
    """Record what the work changed. It may be called again for a command that went on in the background."""
    from shellguard.capture.closing import close
    from shellguard.capture.summary import summarise

    caller = request.caller
    try:
        with open_context(caller.env, caller.cwd, progress, may_create=False) as context:
            if (checkpoint := context.store.journal.by_token(request.token)) is None:
                return Finished()
            if request.ended.cancelled:
                checkpoint = context.store.journal.update(checkpoint, effects=(), unsaved=())
            drop_bookkeeping(context.store.journal, checkpoint)
            ending = _ending(context, checkpoint, request)
            closed = ending and close(context, checkpoint, ending)
    except StoreGone:
        return Finished(remarks=() if request.ended.cancelled else worded([say.STORE_GONE()]))
    except StoreError as error:
        hints = (say.HINT(hint=hint) for hint in error.hints)
        return Finished(remarks=worded([say.NOT_RECORDED(cause=error.message), *hints]))
    start_if_due(context.store.home, context.settings, checkpoint.id)
    relayed = take_relayed(context.store.home, checkpoint)
    if not closed:
        return Finished(remarks=relayed)
    return Finished(checkpoint.id, (*relayed, *worded(summarise(context, checkpoint, closed))))


@contextmanager
def open_context(
    env: Mapping[str, str],
    cwd: str,
    progress: Progress = silent,
    settings: Settings | None = None,
    *,
    may_create: bool = True,
) -> Iterator[Context]:
    """The caller's store and settings. A failure to write the store leaves the block as StoreError."""
    home = store_home(env)
    with open_store(home, may_create=may_create) as store:
        try:
            yield Context(store, settings or load_settings(env), env, progress)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise store_error(home, error) from error


def _begin(request: Begin, settings: Settings, progress: Progress) -> Begun:
    request, plan = plan_for(request, settings)
    remarks = _problems(settings)
    if plan.verdict == "read-only" and not plan.effects:
        _note_turn(request.caller, settings)
        return instructions(request, settings, plan, None, remarks)
    if request.supervised or is_traced(store_home(request.caller.env)):
        remarks += _weigh_unsaved(request, plan, settings)
        remarks += [] if request.standing == "join" else [say.INSIDE_DEEP()]
        return instructions(request, settings, plan, None, remarks)
    refuse_by_kind(plan.effects, request.work.text, settings)
    force = request.unprotected or settings.on_unsaved == "warn"
    try:
        token, more = _save_past_damage(request, plan, force, progress, settings)
    except StoreError as error:
        remarks += _weigh_unsaved(request, plan, settings)
        # With no store, an opaque command merely lacks its snapshot, for which it is never refused.
        if (plan.targets or plan.trees) and not force:
            raise Refused(error.message, *error.hints, WAY_OUT) from error
        return instructions(request, settings, plan, None, [*remarks, say.WITHOUT_UNDO(cause=error.message)])
    return instructions(request, settings, plan, token, [*remarks, *more], wait=token == request.token)


def _problems(settings: Settings) -> list[Remark]:
    return [say.BAD_SETTING(problem=problem) for problem in settings.problems]


def _save_past_damage(
    request: Begin, plan: Plan, force: bool, progress: Progress, settings: Settings
) -> tuple[str | None, list[Remark]]:
    from shellguard.capture.opening import open_checkpoint

    def attempt() -> tuple[str | None, list[Remark]]:
        with open_context(request.caller.env, request.caller.cwd, progress, settings) as context:
            resumed = _settle(context)
            token, remarks = open_checkpoint(context, request, plan, force)
        notices = (*take_notices(context.store.home), *resumed)
        return token, [*(say.STORE_NOTICE(notice=notice) for notice in notices), *remarks]

    try:
        return attempt()
    except JournalDamaged:
        from shellguard.store.journal.recovery import recover_journal

        recover_journal(store_home(request.caller.env))
        return attempt()


def _note_turn(caller: Caller, settings: Settings) -> None:
    """A turn that only reads is still the last one, which `undo --turn last` must not reach past."""
    labels = labels_of(caller)
    if labels.session or labels.turn:
        with suppress(StoreError), open_context(caller.env, caller.cwd, settings=settings, may_create=False) as context:
            turns.note(context.store.journal, labels, caller.cwd)


def _settle(context: Context) -> list[str]:
    """Deal with what dead processes left open, before this command changes the same files."""
    from shellguard.capture.closing import close_abandoned

    if not (unfinished := context.store.journal.open_checkpoints()):
        return []
    close_abandoned(context)
    if not any(checkpoint.kind in ("undo", "redo") for checkpoint in unfinished):
        return []
    from shellguard.restore.session import finish_cut_off

    return finish_cut_off(context)


def _host(request: Begin, settings: Settings) -> Checkpoint | None:
    """The checkpoint of the command around a shim's call."""
    caller = request.caller
    if request.standing == "join":
        from shellguard.capture.opening import checkpoint_to_join

        with suppress(StoreError), open_context(caller.env, caller.cwd, settings=settings, may_create=False) as context:
            host = checkpoint_to_join(context, request, labels_of(caller))
            return host if host and host.token != request.token else None
    return None


def _tell_host(request: Begin, settings: Settings, remarks: tuple[Worded, ...]) -> None:
    if remarks and not request.caller.terminal and (host := _host(request, settings)):
        masked = tuple(remark.replace(text=mask(remark.text, request.caller.env)) for remark in remarks)
        relay(store_home(request.caller.env), host, request.caller.pid, masked)


def _weigh_unsaved(request: Begin, plan: Plan, settings: Settings) -> list[Remark]:
    return weigh(plan.effects, request, settings, _host(request, settings)) if plan.effects else []


def _ending(context: Context, checkpoint: Checkpoint, request: Finish) -> "Ending | None":
    """None for a command that goes on where it cannot be seen. It stays open until its entrance says more."""
    from shellguard.capture.closing import Ending

    journal, ended = context.store.journal, request.ended
    owner = int(checkpoint.processes[0].partition(":")[0]) if checkpoint.processes else None
    survivors = carrying(request.token, checkpoint.newest_pid or owner)
    survivors += [*filter(None, map(identify, ended.background)), *hooked_survivors(checkpoint, ended)]
    if ended.goes_on and not survivors and not ended.background:
        return None
    if survivors and (ended.goes_on or may_not_have_ended(checkpoint, ended)):
        journal.send_to_background(checkpoint.id)
    effects = [storable(Effect(**vars(seen), observed=True), request.caller.env) for seen in ended.effects]
    state: CheckpointState = "interrupted" if ended.late else "done"
    status = None if ended.code is None else shell_status(ended.code)
    return Ending(state, status, effects, ended.traced, ended.late, survivors)
