"""GitHub Copilot CLI."""

from shellguard.agents.payload import number_after, table, text
from shellguard.agents.vendor import NEVER_FAILS, TIMEOUT_SECONDS, Vendor
from shellguard.agents.vendors import claude

TYPE_CHECKING = False
if TYPE_CHECKING:
    from shellguard.agents.quick_json import Reply
    from shellguard.agents.vendor import Env, HookEvent, Payload


class Copilot(Vendor):
    name, title = "copilot", "GitHub Copilot CLI"
    moments = {
        "userPromptSubmitted": "prompt",
        "preToolUse": "before",
        "postToolUse": "after",
        "postToolUseFailure": "after",
        "agentStop": "pause",
    }
    shell_tools, edit_tools = ("bash",), ("create", "edit", "str_replace_editor", "apply_patch")
    borrows_from = claude.VENDOR
    heard = ("postToolUse", "PostToolUse")
    can_ask = True
    variable, folder, file = "COPILOT_HOME", ".copilot", "hooks/shellguard.json"
    project_file = ".github/hooks/shellguard.json"
    file_version = 1
    next_step = "start a new session; a repository's hooks may need its folder to be trusted"

    def sender(self, payload: "Payload", env: "Env") -> str:
        return "vscode" if "tool_use_id" in payload and not env.get("COPILOT_CLI") else self.name

    def read_details(self, event: "HookEvent", payload: "Payload", given: "Payload", env: "Env") -> None:
        event.goes_on = given.get("mode") == "async"
        if event.command:
            trailer = text(table(payload, "toolResult"), "textResultForLlm").rpartition("<shellId: ")[2]
            event.exit = number_after(" completed with exit code ", trailer.partition(">")[0])

    def telling(self, event: "HookEvent", message: str) -> "Reply":
        return {"additionalContext": message}

    def objection(self, event: "HookEvent", reason: str, ask: bool) -> "Reply":
        return {"permissionDecision": "ask" if ask else "deny", "permissionDecisionReason": reason}

    def entry(self, event: str, command: str) -> "Payload":
        """Its payloads do not name their event."""
        line = f"{command} {event}{NEVER_FAILS}"
        return {"type": "command", "bash": line, **self.matcher(event), "timeoutSec": TIMEOUT_SECONDS}


VENDOR = Copilot()
