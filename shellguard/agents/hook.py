"""Turns an agent's events into `begin` and `finish`, and answers them."""

import os

from shellguard.agents import replies
from shellguard.agents.following_cd import folders_after
from shellguard.agents.payload import absolute
from shellguard.agents.quick_json import dump, parse
from shellguard.agents.saving import save
from shellguard.agents.session_notes import SessionNotes, digest, drop_old_sessions
from shellguard.agents.vendor import HookEvent
from shellguard.errors import NeedsApproval, Refused, StoreError
from shellguard.model.reply import Answer, Finished, Worded
from shellguard.model.request import Caller, Ended, Operation, ReadInbox
from shellguard.runner.audience import Audience
from shellguard.runner.client import Client
from shellguard.runner.guarded_run import GuardedRun
from shellguard.system.ancestry import HOOK_PREFIX, SHELL_EDIT_PREFIX, announce, nearest_agent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from shellguard.model.request import Tracing
    from shellguard.runner.invoked import Invocation

    Env = dict[str, str]

# Far more than is kept of it, so that no secret is cut in two before it is masked.
_MAX_PROMPT = 20_000


def handle(event: HookEvent, env: "Env", invocation: "Invocation", seconds: float) -> str:
    """The reply to print, which is mostly empty. A save that takes longer than `seconds` denies the call."""
    if event.moment is None:
        return ""
    owner = _introduce(event, env, invocation.parent)
    if event.moment == "start":
        event.vendor.start_session(event.session, env)
        return ""
    warnings: list[Worded] = []
    if event.moment == "before" and event.changes_files:
        try:
            warnings = _before(event, env, owner, seconds)
        except Refused as refusal:
            return _objection(event, refusal)
    elif event.moment == "after":
        warnings = _after(event, env, invocation.is_repeat)
    elif event.moment in ("prompt", "pause"):
        warnings = _close_leftovers(event, env)
    if event.prompt.strip() and not event.actor:
        _about_turn(event, env, "name_turn", prompt=event.prompt[:_MAX_PROMPT])
    reply = replies.with_news(event, env, warnings, _inbox(event, env))
    if event.name == event.vendor.turn_end and not event.actor and not reply:
        return replies.tell_person(event, _about_turn(event, env, "turn_losses"), env)
    return reply


def _introduce(event: HookEvent, env: "Env", parent: int) -> int | None:
    """Complete the event's session and turn. Returns the agent's pid, if it can be found."""
    nearest = nearest_agent(parent, env)
    process = nearest[1] if nearest and nearest[0] == event.vendor.name else None
    session = event.session.replace("\0", "").encode(errors="replace").decode()
    event.session = session or f"{event.vendor.name}-{process.pid if process else 0}"
    with SessionNotes(event.session, env) as notes:
        # A subagent may count turns of its own, but its work belongs to the user's.
        if not (event.actor and notes.turn):
            is_new = event.moment == "prompt" or not notes.turn
            notes.turn = event.turn or (os.urandom(4).hex() if is_new else notes.turn)
        event.turn = notes.turn
        # A session that is resumed gets a new shell.
        if process and process.pid != notes.owner:
            notes.owner, notes.folders, notes.lost = process.pid, [], False
    if process:
        announce(process, event.session, event.turn, env)
    if event.moment == "prompt":
        drop_old_sessions(env)
    return process.pid if process else None


def _key(event: HookEvent) -> str:
    prefix = SHELL_EDIT_PREFIX if event.paths and event.vendor.edits_through_shell else HOOK_PREFIX
    return prefix + digest(event.session, event.call or event.summary)


def _places(event: HookEvent, notes: SessionNotes, env: "Env") -> list[str]:
    """The folders in which the call may run: as a rule, one."""
    bases = notes.folders if notes.folders and event.tool not in event.vendor.other_tools else [event.cwd]
    bases = [*bases, event.cwd] if event.vendor.changes_shells else bases
    places = (absolute(event.workdir, base, "" if event.foreign else env.get("HOME", "")) for base in bases)
    return list(dict.fromkeys(map(os.path.normpath if event.foreign else os.path.realpath, places)))


def _before(event: HookEvent, env: "Env", owner: int | None, seconds: float) -> list[Worded]:
    key = _key(event)
    token = key + digest(event.stamp) if event.stamp else key
    with SessionNotes(event.session, env) as notes:
        places, is_lost = _places(event, notes, env), notes.lost and not event.workdir.startswith("/")
        # Noted first, so that a save that outlives this hook is still closed.
        notes.open[token] = key, event.actor, "command" if event.command else "edit"
        # An agent may use an id again once its call has ended.
        notes.seen = [delivery for delivery in notes.seen if delivery != key]
        # Left open, an edit that has failed would take the next command's changes to those files for its own.
        edits = [other for other, call in notes.open.items() if call[1:] == (event.actor, "edit") and other != token]
    warnings = _close(event, env, edits if event.vendor.edits_alone else [], late=True)
    caller = _caller(event, env).replace(pid=owner, is_lost=is_lost)
    is_open, more = save(event, [caller.replace(cwd=cwd) for cwd in places], token, seconds)
    if not is_open:
        with SessionNotes(event.session, env) as notes:
            notes.open[token] = key, event.actor, "read"
    return [*warnings, *more]


def _caller(event: HookEvent, env: "Env") -> Caller:
    labels = event.vendor.name, event.session, event.turn
    tracing: Tracing = "left" if event.vendor.takes_shell else "cannot"
    preloads = event.vendor.takes_library and not event.foreign
    return Caller(event.cwd, env, None, *labels, tracing=tracing, foreign=event.foreign, preloads=preloads)


def _finish(event: HookEvent, env: "Env", token: str, ended: Ended) -> Finished:
    return GuardedRun(Client(_caller(event, env)), Audience(), token).finish(ended)


def _after(event: HookEvent, env: "Env", is_repeat: bool) -> list[Worded]:
    """A repeat follows a resident process that went while it handled this very delivery."""
    key = _key(event)
    with SessionNotes(event.session, env) as notes:
        if key + event.stamp in notes.seen and not is_repeat:
            return []
        notes.seen.append(key + event.stamp)
        # Of calls that look alike, an older one may have been denied.
        token = next((token for token, call in reversed(notes.open.items()) if call[0] == key), key)
        notes.closing = token = notes.closing if is_repeat and notes.closing.startswith(key) else token
        kind = notes.open[token][2] if token in notes.open else None
        if not event.goes_on or event.vendor.announces_ends:
            notes.open.pop(token, None)
            notes.background += [token] if event.goes_on else []
    has_run = event.exit is not None or event.vendor.changes_shells
    if event.vendor.hides_folder and event.tool in event.vendor.shell_tools and has_run:
        _follow_shell(event, env)
    if kind == "read":
        return []
    status = event.exit if event.command else None
    ended = Ended(status, background=tuple(event.pids), goes_on=event.goes_on, late=event.was_denied)
    finished = _finish(event, env, token, ended)
    return list(finished.remarks) if kind or finished.id else []


def _follow_shell(event: HookEvent, env: "Env") -> None:
    with SessionNotes(event.session, env) as notes:
        places, is_lost = _places(event, notes, env), notes.lost and not event.workdir.startswith("/")
    # From an unknown folder, only an absolute path leads to a known one.
    ends = folders_after(str(event.command), event.exit, [""] if is_lost else places, env, event.foreign)
    with SessionNotes(event.session, env) as notes:
        notes.lost = not any(ends)
        notes.folders = places if notes.lost else ends


def _close_leftovers(event: HookEvent, env: "Env") -> list[Worded]:
    """Finish the calls that got no after event: they were denied or interrupted, failed, or are still running."""
    with SessionNotes(event.session, env) as notes:
        notes.open = {token: call for token, call in notes.open.items() if call[1:] != (event.actor, "read")}
        left = [token for token, call in notes.open.items() if call[1] == event.actor]
        announced = {HOOK_PREFIX + digest(event.session, call) for call in event.ended}
        ended = [token for token in notes.background if token in announced]
    return _close(event, env, ended, late=False) + _close(event, env, left, late=True)


def _close(event: HookEvent, env: "Env", tokens: list[str], *, late: bool) -> list[Worded]:
    warnings: list[Worded] = []
    for token in tokens:
        finished = _finish(event, env, token, Ended(late=late))
        warnings += finished.remarks if finished.id else ()
        with SessionNotes(event.session, env) as notes:
            notes.open.pop(token, None)
            notes.background = [other for other in notes.background if other != token]
    return warnings


def _inbox(event: HookEvent, env: "Env") -> str:
    """The undos that the model has yet to hear of. They are no concern of a subagent's."""
    if not event.is_heard or event.actor:
        return ""
    caller = _caller(event, env)
    try:
        return Client(caller).ask(ReadInbox(caller), Answer).text
    except StoreError as error:
        return f"shellguard: {error.message}"


def _about_turn(event: HookEvent, env: "Env", operation: str, **arguments: str) -> str:
    """A store that cannot be used is reported where it matters, at the next call that needs saving."""
    caller = _caller(event, env)
    try:
        return str(parse(Client(caller).ask(Operation(caller, operation, dump({**arguments})), Answer).text) or "")
    except StoreError:
        return ""


def _objection(event: HookEvent, refusal: Refused) -> str:
    if isinstance(refusal, NeedsApproval) and event.vendor.can_ask:
        return replies.object_to(event, f"shellguard: {refusal.message}", ask=True)
    ways_out = [f"The user's way out: {hint}" for hint in refusal.hints]
    advice = "Nothing was run. Tell the user, and do not work around this without their consent."
    return replies.object_to(event, "\n".join([f"shellguard refused this call: {refusal.message}", *ways_out, advice]))
