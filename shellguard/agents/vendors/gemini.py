"""Gemini CLI."""

import os

from shellguard.agents.payload import number_after, table, text
from shellguard.agents.vendor import NEVER_FAILS, TIMEOUT_SECONDS, Vendor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from shellguard.agents.documents import Document
    from shellguard.agents.quick_json import Reply
    from shellguard.agents.vendor import Env, HookEvent, Payload

# It searches 50 folders for a file. More are searched here, because it passes over those that git ignores.
_SEARCHED_FOLDERS = 1000


class Gemini(Vendor):
    name, title, aliases = "gemini", "Gemini CLI", ("gemini-cli",)
    moments = {"BeforeAgent": "prompt", "BeforeTool": "before", "AfterTool": "after", "AfterAgent": "pause"}
    shell_tools, edit_tools = ("run_shell_command",), ("write_file", "replace")
    heard = ("BeforeAgent", "AfterTool")
    person_field, turn_end = "systemMessage", "AfterAgent"
    variable, file, project_file = "GEMINI_CLI_HOME", ".gemini/settings.json", ".gemini/settings.json"
    next_step = "start a new session; a project's hooks run only once you have trusted the folder"

    def read_details(self, event: "HookEvent", payload: "Payload", given: "Payload", env: "Env") -> None:
        event.stamp, response = text(payload, "timestamp"), table(payload, "tool_response")
        report = text(response, "llmContent").removeprefix("<untrusted_context>").lstrip()
        # The user may send a command to the background, or cancel it, while it runs.
        event.goes_on = given.get("is_background") is True or report.startswith("Command moved to background")
        if event.goes_on and (pid := number_after("PID: ", report)):
            event.pids = (pid,)
        if event.command and not (event.goes_on or response.get("error") or report.startswith("Command was ")):
            event.exit = number_after("\nExit Code: ", report) or 0

    def edited_paths(self, event: "HookEvent", cwd: str) -> list[str]:
        """Hooks get a path as the model wrote it, before Gemini corrects it."""
        paths = [_without_mention(path, cwd) for path in event.paths]
        missing = [path for path in paths if path[:1] != "/" and not os.path.exists(os.path.join(cwd, path))]
        if event.tool != "replace" or event.foreign:
            return paths
        return paths + [found for path in missing for found in _ending_in(path, cwd)]

    def objection(self, event: "HookEvent", reason: str, ask: bool) -> "Reply":
        return {"decision": "deny", "reason": reason}

    def entry(self, event: str, command: str) -> "Payload":
        hook = {"type": "command", "command": command + NEVER_FAILS, "timeout": TIMEOUT_SECONDS * 1000}
        return {**self.matcher(event, "^({})$"), "hooks": [{**hook, "name": "shellguard"}]}

    def off_switch(self, settings: "Document") -> str | None:
        is_named = "shellguard" in str(settings.get("hooksConfig", "disabled"))
        return "hooksConfig" if is_named or settings.get("hooksConfig", "enabled") is False else None


def _without_mention(path: str, cwd: str) -> str:
    """A leading `@` is dropped, unless a file or folder really has that name."""
    if not path.startswith("@") or os.path.exists(os.path.join(cwd, path.partition("/")[0])):
        return path
    return path[1:].lstrip("/") or path


def _ending_in(path: str, cwd: str) -> list[str]:
    folders, found = [cwd], []
    for folder in folders:
        try:
            entries = list(os.scandir(folder))
        except OSError:
            continue
        for entry in entries:
            if entry.name == os.path.basename(path) and entry.path.endswith(path) and entry.is_file():
                found.append(entry.path)
            elif len(folders) < _SEARCHED_FOLDERS and entry.name not in (".git", "node_modules"):
                folders += [entry.path] if entry.is_dir(follow_symlinks=False) else []
    return found


VENDOR = Gemini()
