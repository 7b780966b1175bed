"""opencode. The payloads and replies are those of our own plugin, `opencode.js`."""

from shellguard.agents.payload import number
from shellguard.agents.vendor import Vendor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from shellguard.agents.quick_json import Reply
    from shellguard.agents.vendor import Env, HookEvent, Payload


class Opencode(Vendor):
    name = title = "opencode"
    moments = {
        "chat.message": "prompt",
        "tool.execute.before": "before",
        "tool.execute.after": "after",
        "tool.error": "after",
        "session.idle": "pause",
    }
    shell_tools, edit_tools = ("bash",), ("write", "edit", "multiedit", "patch", "apply_patch")
    heard = ("chat.message", "tool.execute.after")
    turn_end, person_field = "session.idle", "toast"
    uses_own_shell = takes_shell = takes_library = True
    variable, folder, file = "XDG_CONFIG_HOME", ".config", "opencode/plugins/shellguard.js"
    project_file = ".opencode/plugins/shellguard.js"
    plugin = "opencode.js"
    next_step = "start opencode again"

    def read_details(self, event: "HookEvent", payload: "Payload", given: "Payload", env: "Env") -> None:
        event.exit, event.was_denied = number(payload.get("exit")), event.name == "tool.error"

    def telling(self, event: "HookEvent", message: str) -> "Reply":
        return {"context": message}

    def objection(self, event: "HookEvent", reason: str, ask: bool) -> "Reply":
        return {"decision": "deny", "reason": reason}


VENDOR = Opencode()
