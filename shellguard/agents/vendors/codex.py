"""Codex."""

import os

from shellguard.agents.payload import text
from shellguard.agents.vendor import Vendor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from shellguard.agents.documents import Document
    from shellguard.agents.vendor import Env, HookEvent, Payload


class Codex(Vendor):
    name, title = "codex", "Codex"
    moments = {
        "UserPromptSubmit": "prompt",
        "PreToolUse": "before",
        "PostToolUse": "after",
        "SubagentStop": "pause",
        "Stop": "pause",
    }
    shell_tools, edit_tools = ("Bash",), ("apply_patch", "Edit", "Write")
    heard = ("UserPromptSubmit", "PreToolUse", "PostToolUse")
    person_field, turn_end = "systemMessage", "Stop"
    uses_own_shell = edits_alone = True
    variable, folder, file, project_file = "CODEX_HOME", ".codex", "hooks.json", ".codex/hooks.json"
    next_step = "approve the hooks with /hooks in Codex; until then it skips them without a word"
    blind_spot = "text typed into a shell that is already running"
    # It runs a login shell, whose profile may replace PATH, in a sandbox that cannot write the store.
    takes_shims = False

    def read_details(self, event: "HookEvent", payload: "Payload", given: "Payload", env: "Env") -> None:
        # A patch typed as a shell command is announced twice, and only the inner call is ever closed.
        if event.paths:
            event.call = text(payload, "parent_tool_use_id") or event.call
        event.foreign = payload.get("tool_target_is_remote") is True

    def is_approved(self, settings: "Document", user_folder: str, env: "Env") -> bool:
        """It knows a hook by its place. Whether the approved text is still the current one, only Codex can tell."""
        import tomllib

        from shellguard.agents.catalog import own_hooks
        from shellguard.agents.documents import read_bytes
        from shellguard.system.encoding import decode

        try:
            trusted = tomllib.loads(decode(read_bytes(os.path.join(user_folder, "config.toml"))).text)["hooks"]["state"]
        except (ValueError, KeyError, TypeError, RecursionError):
            return False
        keys = (
            f"{settings.path}:{spelling}:{place[0]}:{place[2] if place[1:] else 0}"
            for event, spelling in (("PreToolUse", "pre_tool_use"), ("PostToolUse", "post_tool_use"))
            for place, _ in own_hooks(settings.get("hooks", event))
        )
        return isinstance(trusted, dict) and all("trusted_hash" in str(trusted.get(key)) for key in keys)


VENDOR = Codex()
