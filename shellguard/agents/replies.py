"""A hook's answer, in its agent's own form."""

import os

from shellguard.agents.hook_event import HookEvent
from shellguard.agents.quick_json import dump
from shellguard.agents.session_notes import SessionNotes, digest
from shellguard.system.ancestry import nearest_agent
from shellguard.system.text import shorten

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

# Claude Code and Copilot drop what is longer than 10,000.
_MAX_CHARACTERS = 9000


def tell(event: HookEvent, message: str) -> str:
    return dump(event.vendor.telling(event, shorten(message, _MAX_CHARACTERS)))


def object_to(event: HookEvent, reason: str, *, ask: bool = False) -> str:
    return dump(event.vendor.objection(event, shorten(reason, _MAX_CHARACTERS), ask))


def admit_failure(event: HookEvent, problem: str, env: "Mapping[str, str]") -> str:
    """The model hears of every call that is not guarded. The person is told of each cause once in a session."""
    problem, field = shorten(problem, _MAX_CHARACTERS // 2), event.vendor.person_field
    with SessionNotes(event.session or _stand_in_session(env), env) as notes:
        is_news = digest(problem) not in notes.admitted
        notes.admitted += [digest(problem)] * is_news
        message = f"shellguard: undo may miss this call{'' if field else ', so tell the user'}: {problem}"
        notes.untold += [message] * (is_news and not field and not event.is_heard)
    reply = event.vendor.telling(event, message) if event.is_heard else {}
    if field and is_news:
        reply[field] = f"shellguard cannot guard this agent's work: {problem}. To see why: shellguard doctor"
    return dump(reply) if reply else ""


def _stand_in_session(env: "Mapping[str, str]") -> str:
    nearest = nearest_agent(os.getppid(), env)
    return f"unread-{nearest[1].pid if nearest else os.getsid(0)}"
