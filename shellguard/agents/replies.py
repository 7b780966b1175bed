"""A hook's answer, in its agent's own form."""

import os

from shellguard.agents.quick_json import dump
from shellguard.agents.session_notes import SessionNotes, digest
from shellguard.agents.vendor import HookEvent
from shellguard.model.reply import Worded
from shellguard.system.ancestry import nearest_agent
from shellguard.system.text import shorten

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from shellguard.runner.invoked import Invocation

# Claude Code and Copilot drop what is longer than 10,000.
_MAX_CHARACTERS = 9000
# The remarks that say that a call has no guard at all.
_UNGUARDED = ("hook-failed", "without-undo", "too-slow", "store-gone")


def tell_person(event: HookEvent, message: str, env: "Mapping[str, str]") -> str:
    """Once, because a turn may end several times."""
    if not message:
        return ""
    with SessionNotes(event.session, env) as notes:
        is_news = digest(message) not in notes.told
        notes.told += [digest(message)] * is_news
    return dump({event.vendor.person_field: message}) if is_news else ""


def object_to(event: HookEvent, reason: str, *, ask: bool = False) -> str:
    return dump(event.vendor.objection(event, shorten(reason, _MAX_CHARACTERS), ask))


def with_news(event: HookEvent, env: "Mapping[str, str]", remarks: list[Worded], inbox: str = "") -> str:
    """The model hears the warnings as soon as it can. The person hears, once, of each cause that leaves no guard."""
    takes_untold = event.is_heard and not event.actor
    warnings = [remark for remark in remarks if remark.level == "warning"]
    if not warnings and not takes_untold:
        return ""
    with SessionNotes(event.session, env) as notes:
        warnings, alarms = _sifted(warnings, notes)
        lines = [f"shellguard: {warning.text}" for warning in warnings]
        if alarms and not event.vendor.person_field:
            lines.append("shellguard: tell the user that this is not guarded, and to run `shellguard doctor`")
        if not event.is_heard:
            lines, notes.untold = [], [*notes.untold, *lines]
        elif takes_untold:
            lines, notes.untold = [*notes.untold, *lines], []
    return _reply(event, "\n".join(filter(None, dict.fromkeys([inbox, *lines]))), alarms)


def with_failure(event: HookEvent, env: "Mapping[str, str]", invocation: "Invocation", failure: Worded) -> str:
    """The event may not even have been read."""
    if not event.session:
        nearest = nearest_agent(invocation.parent, env)
        event.session = f"unread-{nearest[1].pid if nearest else os.getsid(invocation.pid)}"
    return with_news(event, env, [failure])


def _sifted(warnings: list[Worded], notes: SessionNotes) -> tuple[list[Worded], list[Worded]]:
    """What is for the model, and what for the person, less what is said only once and has been."""
    news = [warning for warning in warnings if digest(warning.text) not in notes.told]
    alarms = [warning for warning in news if warning.code in _UNGUARDED]
    notes.told += [digest(warning.text) for warning in news if warning.once or warning in alarms]
    return [warning for warning in warnings if warning in news or not warning.once], alarms


def _reply(event: HookEvent, message: str, alarms: list[Worded]) -> str:
    reply = event.vendor.telling(event, shorten(message, _MAX_CHARACTERS)) if message else {}
    if alarms and event.vendor.person_field:
        reply[event.vendor.person_field] = f"shellguard: {shorten(alarms[0].text, 500)}; run `shellguard doctor`"
    return dump(reply) if reply else ""
