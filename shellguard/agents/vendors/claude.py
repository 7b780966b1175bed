"""Claude Code."""

from shellguard.agents.payload import number_after, table, text
from shellguard.agents.vendor import DROP_IN_SHELL, Vendor
from shellguard.system.text import quoted, to_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from shellguard.agents.documents import Document
    from shellguard.agents.vendor import Env, HookEvent, Payload
    from shellguard.agents.wiring import Wiring

_SHELL_SETTING = ["env", "CLAUDE_CODE_SHELL"]


class Claude(Vendor):
    name, title, aliases = "claude", "Claude Code", ("claude-code",)
    moments = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "before",
        "PostToolUse": "after",
        "PostToolUseFailure": "after",
        "PostToolBatch": "pause",
        "SubagentStop": "pause",
        "Stop": "pause",
    }
    shell_tools = ("Bash", "Monitor")
    edit_tools = ("Write", "Edit", "MultiEdit", "NotebookEdit")
    other_tools = ("ExitWorktree",)
    heard = ("UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure")
    person_field, turn_end = "systemMessage", "Stop"
    can_ask = uses_own_shell = announces_ends = takes_shell = takes_library = True
    variable, folder, file, project_file = "CLAUDE_CONFIG_DIR", ".claude", "settings.json", ".claude/settings.json"
    next_step = "start a new session; it runs no hook until you have trusted the folder"

    def sender(self, payload: "Payload", env: "Env") -> str:
        if "cursor_version" in payload:
            return "cursor"
        if "timestamp" not in payload or "prompt_id" in payload:
            return self.name
        if "tool_use_id" in payload:
            return self.name if "permission_mode" in payload and payload.get("tool_name") in self.tools else "vscode"
        return "copilot" if env.get("COPILOT_CLI") or "permission_mode" not in payload else self.name

    def read_details(self, event: "HookEvent", payload: "Payload", given: "Payload", env: "Env") -> None:
        event.goes_on = bool(text(table(payload, "tool_response"), "backgroundTaskId", "taskId"))
        if event.name == "PostToolUseFailure":
            event.exit = number_after("Exit code ", text(payload, "error").partition("\n")[0])
        elif not event.goes_on:
            event.exit = 0
        if (prompt := text(payload, "prompt")).startswith("<task-notification>"):
            event.ended = [part.partition("<")[0] for part in prompt.split("<tool-use-id>")[1:]]
            event.prompt = ""
        if event.tool == "ExitWorktree" and given.get("action") == "remove":
            event.command, event.workdir = _worktree_removal(event.cwd)

    def start_session(self, session: str, env: "Env") -> None:
        """It runs the file that CLAUDE_ENV_FILE names before each command."""
        from shellguard.agents.wiring import preload_line, shims_line

        if not env.get("CLAUDE_ENV_FILE") or not (line := shims_line(env) + preload_line(env, quoted(session))):
            return
        with open(env["CLAUDE_ENV_FILE"], "a+b") as file:
            file.seek(0)
            if to_bytes(line) not in (earlier := file.read()):
                file.write(to_bytes("\n" * (earlier[-1:] not in b"\n") + line))

    def wire(self, settings: "Document", wiring: "Wiring | None") -> None:
        """A shell that the user chose stays."""
        shell = wiring and wiring.shell
        if settings.get(*_SHELL_SETTING) != shell and self.has_shell(settings):
            settings.remove(_SHELL_SETTING)
        if shell and settings.get(*_SHELL_SETTING) is None:
            settings.put(_SHELL_SETTING, shell)

    def has_shims(self, settings: "Document") -> bool:
        return True

    def has_shell(self, settings: "Document") -> bool:
        return str(settings.get(*_SHELL_SETTING)).endswith(DROP_IN_SHELL)

    def off_switch(self, settings: "Document") -> str | None:
        return "disableAllHooks" if settings.get("disableAllHooks") is True else None


def _worktree_removal(cwd: str) -> tuple[str, str]:
    """The line that does what ExitWorktree is about to, and the main work tree, from which it can be undone."""
    from shellguard.gitrepo.heads import checked_out
    from shellguard.gitrepo.locate import find_repository

    found = find_repository(cwd) if cwd.startswith("/") and "\0" not in cwd else None
    if not found or not found.work_tree or found.git_dir == found.common_dir:
        return "", ""
    line = f"git worktree remove --force {quoted(found.work_tree)}"
    if branch := checked_out(found.git_dir):
        line += f"; git branch -D {quoted(branch.removeprefix('refs/heads/'))}"
    return line, found.common_dir.removesuffix("/.git")


VENDOR = Claude()
