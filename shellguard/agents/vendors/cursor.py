"""Cursor."""

from shellguard.agents.payload import number, table
from shellguard.agents.vendor import NEVER_FAILS, TIMEOUT_SECONDS, Vendor
from shellguard.agents.vendors import claude

TYPE_CHECKING = False
if TYPE_CHECKING:
    from shellguard.agents.quick_json import Reply
    from shellguard.agents.vendor import Env, HookEvent, Payload


class Cursor(Vendor):
    name, title, aliases = "cursor", "Cursor", ("cursor-agent",)
    moments = {
        "beforeSubmitPrompt": "prompt",
        "preToolUse": "before",
        "postToolUse": "after",
        "postToolUseFailure": "after",
        "stop": "pause",
    }
    shell_tools, edit_tools = ("Shell",), ("Write", "Delete")
    borrows_from = claude.VENDOR
    heard = ("postToolUse", "postToolUseFailure", "PostToolUse", "PostToolUseFailure")
    uses_own_shell = True
    folder, file, project_file = ".cursor", "hooks.json", ".cursor/hooks.json"
    file_version = 1
    next_step = "start Cursor again; a project's hooks run only in a trusted workspace"
    is_tested = False

    def read_details(self, event: "HookEvent", payload: "Payload", given: "Payload", env: "Env") -> None:
        roots = payload.get("workspace_roots")
        if not event.cwd and isinstance(roots, list) and roots and isinstance(roots[0], str):
            event.cwd = roots[0]
        event.exit = number(table(payload, "tool_output").get("exitCode"))
        event.was_denied = payload.get("failure_type") == "permission_denied"
        event.takes_folders = event.tool == "Delete"

    def telling(self, event: "HookEvent", message: str) -> "Reply":
        return {"additional_context": message}

    def objection(self, event: "HookEvent", reason: str, ask: bool) -> "Reply":
        return {"permission": "deny", "user_message": reason, "agent_message": reason}

    def entry(self, event: str, command: str) -> "Payload":
        return {"command": command + NEVER_FAILS, **self.matcher(event), "timeout": TIMEOUT_SECONDS}


VENDOR = Cursor()
