"""The agent in VS Code. It runs the hooks of Claude Code and Copilot for every tool, under names of its own."""

from shellguard.agents.payload import table, text
from shellguard.agents.vendor import Vendor
from shellguard.agents.vendors import claude
from shellguard.system.text import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from shellguard.agents.vendor import Env, HookEvent, Payload


class VSCode(Vendor):
    name, title = "vscode", "VS Code"
    moments = claude.VENDOR.moments
    # Its documentation spells some tools in one way, and its payloads in another.
    shell_tools = ("run_in_terminal", "runTerminalCommand", "runInTerminal", "send_to_terminal")
    edit_tools = (
        *("create_file", "replace_string_in_file", "multi_replace_string_in_file", "insert_edit_into_file"),
        *("edit_notebook_file", "apply_patch", "createFile", "editFiles", "deleteFile"),
    )
    other_tools = ("create_and_run_task",)
    borrows_from = claude.VENDOR
    heard = ("PreToolUse", "PostToolUse")
    person_field, turn_end = "systemMessage", "Stop"
    can_ask = uses_own_shell = hides_folder = changes_shells = True

    def read_details(self, event: "HookEvent", payload: "Payload", given: "Payload", env: "Env") -> None:
        event.goes_on = given.get("isBackground") is True or given.get("mode") == "async"
        if event.tool in self.other_tools and text(task := table(given, "task"), "command"):
            words = task["args"] if isinstance(task.get("args"), list) else []
            event.command = " ".join([task["command"], *(quoted(str(word)) for word in words)])
            event.workdir = text(given, "workspaceFolder")
        if event.tool in self.edit_tools and isinstance(items := given.get("replacements") or given.get("files"), list):
            paths = (item if isinstance(item, str) else text(item, "filePath", "path") for item in items)
            event.paths += filter(None, paths)


VENDOR = VSCode()
