"""Turns an agent's events into `begin` and `finish`, and answers them."""

import os

from shellguard.agents import replies
from shellguard.agents.events import Event, absolute
from shellguard.agents.folders import folders_after
from shellguard.agents.ledger import Ledger, digest, drop_old_sessions
from shellguard.agents.saving import save
from shellguard.errors import NeedsApproval, Refused, StoreError
from shellguard.runner import client
from shellguard.system.ancestry import HOOK_PREFIX, announce, nearest_agent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    Env = Mapping[str, str]


def handle(event: Event, env: "Env", seconds: float) -> str:
    """The reply to print, which is mostly empty. A save that takes longer than `seconds` denies the call."""
    if event.moment is None:
        return ""
    owner = _introduce(event, env)
    if event.moment == "start":
        from shellguard.agents.shells import offer_shims

        offer_shims(env)
        return ""
    warnings: list[str] = []
    if event.moment == "before" and event.changes_files:
        try:
            warnings = _before(event, env, owner, seconds)
        except Refused as refusal:
            return _objection(event, refusal)
    elif event.moment == "after":
        warnings = _after(event, env)
    elif event.moment in ("prompt", "pause"):
        warnings = _close_leftovers(event, env)
    message = _news(event, env, warnings)
    return replies.tell(event, message) if message else ""


def _introduce(event: Event, env: "Env") -> int | None:
    """Complete the event's session and turn. Returns the agent's pid, if it can be found."""
    nearest = nearest_agent(os.getppid(), env)
    process = nearest[1] if nearest and nearest[0] == event.agent else None
    session = event.session.replace("\0", "").encode(errors="replace").decode()
    event.session = session or f"{event.agent}-{process.pid if process else 0}"
    with Ledger(event.session, env) as ledger:
        # A subagent may count turns of its own, but its work belongs to the user's.
        if not (event.actor and ledger.turn):
            is_new = event.moment == "prompt" or not ledger.turn
            ledger.turn = event.turn or (os.urandom(4).hex() if is_new else ledger.turn)
        event.turn = ledger.turn
        # A session that is resumed gets a new shell.
        if process and process.pid != ledger.owner:
            ledger.owner, ledger.folders, ledger.lost = process.pid, [], False
    if process:
        announce(process, event.session, event.turn, env)
    if event.moment == "prompt":
        drop_old_sessions(env)
    return process.pid if process else None


def _key(event: Event) -> str:
    return HOOK_PREFIX + digest(event.session, event.call or event.summary)


def _places(event: Event, ledger: Ledger, env: "Env") -> list[str]:
    """The folders in which the call may run: as a rule, one."""
    bases = ledger.folders if ledger.folders and event.tool != "execute_code" else [event.cwd]
    places = (absolute(event.workdir, base, "" if event.foreign else env.get("HOME", "")) for base in bases)
    return list(dict.fromkeys(map(os.path.normpath if event.foreign else os.path.realpath, places)))


def _before(event: Event, env: "Env", owner: int | None, seconds: float) -> list[str]:
    key = _key(event)
    token = key + digest(event.stamp) if event.stamp else key
    with Ledger(event.session, env) as ledger:
        places, is_lost = _places(event, ledger, env), ledger.lost and not event.workdir.startswith("/")
        # Noted first, so that a save that outlives this hook is still closed.
        ledger.open[token] = key, event.actor, "command" if event.command else "edit"
        # An agent may use an id again once its call has ended.
        ledger.seen = [delivery for delivery in ledger.seen if delivery != key]
        # Codex applies a patch while nothing else runs, so one that is still open has failed. Left open, it would
        # take the next command's changes to those files for its own.
        edits = [other for other, call in ledger.open.items() if call[1:] == (event.actor, "edit") and other != token]
    warnings = _close(event, env, edits if event.agent == "codex" else [], late=True)
    begun = save(event, places, env, seconds, token=token, owner=owner, is_lost=is_lost)
    if not any(reply.token for reply in begun):
        with Ledger(event.session, env) as ledger:
            ledger.open[token] = key, event.actor, "read"
    return warnings + [warning for reply in begun for warning in reply.warnings]


def _after(event: Event, env: "Env") -> list[str]:
    key = _key(event)
    with Ledger(event.session, env) as ledger:
        if key + event.stamp in ledger.seen:
            return []
        ledger.seen.append(key + event.stamp)
        # Of calls that look alike, an older one may have been denied.
        token = next((token for token, call in reversed(ledger.open.items()) if call[0] == key), key)
        kind = ledger.open[token][2] if token in ledger.open else None
        # Only Claude Code says when a background command ends. Another's is looked at again when the turn does.
        if not event.goes_on or event.agent == "claude":
            ledger.open.pop(token, None)
            ledger.background += [token] if event.goes_on else []
    if event.agent == "hermes" and event.tool == "terminal" and event.exit is not None:
        _follow_shell(event, env)
    if kind == "read":
        return []
    status = event.exit if event.command else None
    finished = client.finish(
        token=token, env=env, exit=status, late=event.was_denied, goes_on=event.goes_on, background=event.pids
    )
    return list(finished.warnings) if kind or finished.id else []


def _follow_shell(event: Event, env: "Env") -> None:
    with Ledger(event.session, env) as ledger:
        places, is_lost = _places(event, ledger, env), ledger.lost and not event.workdir.startswith("/")
    # From an unknown folder, only an absolute path leads to a known one.
    ends = folders_after(str(event.command), event.exit, [""] if is_lost else places, env, event.foreign)
    with Ledger(event.session, env) as ledger:
        ledger.lost = not any(ends)
        ledger.folders = places if ledger.lost else ends


def _close_leftovers(event: Event, env: "Env") -> list[str]:
    """Finish the calls that got no after event: they were denied or interrupted, failed, or are still running."""
    with Ledger(event.session, env) as ledger:
        ledger.open = {token: call for token, call in ledger.open.items() if call[1:] != (event.actor, "read")}
        left = [token for token, call in ledger.open.items() if call[1] == event.actor]
        announced = {HOOK_PREFIX + digest(event.session, call) for call in event.ended}
        ended = [token for token in ledger.background if token in announced]
    return _close(event, env, ended, late=False) + _close(event, env, left, late=True)


def _close(event: Event, env: "Env", tokens: list[str], *, late: bool) -> list[str]:
    warnings: list[str] = []
    for token in tokens:
        finished = client.finish(token=token, env=env, late=late)
        warnings += finished.warnings if finished.id else ()
        with Ledger(event.session, env) as ledger:
            ledger.open.pop(token, None)
            ledger.background = [other for other in ledger.background if other != token]
    return warnings


def _news(event: Event, env: "Env", warnings: list[str]) -> str:
    """What the model has yet to hear. A subagent is told only about its own calls."""
    lines = [f"shellguard: {warning}" for warning in warnings]
    if not replies.is_heard(event):
        if lines:
            with Ledger(event.session, env) as ledger:
                ledger.untold += lines
        return ""
    if not event.actor:
        with Ledger(event.session, env) as ledger:
            lines, ledger.untold = [*ledger.untold, *lines], []
        try:
            lines.insert(0, client.inbox(session=event.session, cwd=event.cwd, env=env))
        except StoreError as error:
            lines.append(f"shellguard: {error.message}")
    return "\n".join(filter(None, dict.fromkeys(lines)))


def _objection(event: Event, refusal: Refused) -> str:
    if isinstance(refusal, NeedsApproval) and replies.can_ask(event):
        return replies.object_to(event, f"shellguard: {refusal.message}", ask=True)
    ways_out = [f"The user's way out: {hint}" for hint in refusal.hints]
    advice = "Nothing was run. Tell the user, and do not work around this without their consent."
    return replies.object_to(event, "\n".join([f"shellguard refused this call: {refusal.message}", *ways_out, advice]))
