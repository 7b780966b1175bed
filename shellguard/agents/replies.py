"""Each agent's way to deny a call, ask about it, or tell the model something. There is no way here to approve one."""

from _json import encode_basestring_ascii

from shellguard.agents.events import Event
from shellguard.system.text import shorten

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeAlias

    Reply: TypeAlias = "dict[str, str | Reply]"

# Claude Code and Copilot drop what is longer than 10,000.
_MAX_CHARACTERS = 9000
# The moments at which a reply's text reaches the model.
_HEARD = {
    "claude": ("prompt", "before", "after"),
    "codex": ("prompt", "before", "after"),
    "gemini": ("prompt", "after"),
    "opencode": ("prompt", "after"),
    "hermes": ("prompt",),
    "cursor": ("after",),
    "copilot": ("after",),
}
_UNHEARD = {("opencode", "tool.error"), ("copilot", "postToolUseFailure"), ("copilot", "PostToolUseFailure")}


def is_heard(event: Event) -> bool:
    return event.moment in _HEARD[event.agent] and (event.agent, event.name) not in _UNHEARD


def can_ask(event: Event) -> bool:
    """The others take "ask" as no objection."""
    return event.agent in ("claude", "copilot")


def tell(event: Event, message: str) -> str:
    message = shorten(message, _MAX_CHARACTERS)
    if event.agent in ("claude", "codex", "gemini"):
        return _encode({"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": message}})
    field = {"cursor": "additional_context", "copilot": "additionalContext"}.get(event.agent, "context")
    return _encode({field: message})


def object_to(event: Event, reason: str, *, ask: bool = False) -> str:
    reason = shorten(reason, _MAX_CHARACTERS)
    decision: Reply = {"permissionDecision": "ask" if ask else "deny", "permissionDecisionReason": reason}
    if event.agent in ("claude", "codex"):
        return _encode({"hookSpecificOutput": {"hookEventName": event.name, **decision}})
    if event.agent == "copilot":
        return _encode(decision)
    if event.agent == "cursor":
        return _encode({"permission": "deny", "user_message": reason, "agent_message": reason})
    return _encode({"decision": "block" if event.agent == "hermes" else "deny", "reason": reason})


def _encode(value: "str | Reply") -> str:
    if isinstance(value, str):
        # A lone surrogate, from a name that is not UTF-8, makes strict parsers reject the whole reply.
        return encode_basestring_ascii(value.encode(errors="replace").decode())
    return "{" + ", ".join(f"{_encode(key)}: {_encode(item)}" for key, item in value.items()) + "}"
