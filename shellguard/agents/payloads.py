"""Reads each agent's hook payloads."""

from shellguard.agents.events import Event, number, number_after, patched_paths, table, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from shellguard.agents.events import Moment

    Payload = dict[str, Any]
    Env = Mapping[str, str]

# How long `install` tells an agent to wait for a hook.
TIMEOUT_SECONDS = 60
# The events that `install` subscribes to, and what each means.
MOMENTS: "dict[str, dict[str, Moment]]" = {
    "claude": {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "before",
        "PostToolUse": "after",
        "PostToolUseFailure": "after",
        "PostToolBatch": "pause",
        "SubagentStop": "pause",
        "Stop": "pause",
    },
    "codex": {
        "UserPromptSubmit": "prompt",
        "PreToolUse": "before",
        "PostToolUse": "after",
        "SubagentStop": "pause",
        "Stop": "pause",
    },
    "gemini": {"BeforeAgent": "prompt", "BeforeTool": "before", "AfterTool": "after", "AfterAgent": "pause"},
    "opencode": {
        "chat.message": "prompt",
        "tool.execute.before": "before",
        "tool.execute.after": "after",
        "tool.error": "after",
        "session.idle": "pause",
    },
    "hermes": {
        "pre_llm_call": "prompt",
        "pre_tool_call": "before",
        "post_tool_call": "after",
        "on_session_end": "pause",
    },
    "cursor": {
        "beforeSubmitPrompt": "prompt",
        "preToolUse": "before",
        "postToolUse": "after",
        "postToolUseFailure": "after",
        "stop": "pause",
    },
    "copilot": {
        "userPromptSubmitted": "prompt",
        "preToolUse": "before",
        "postToolUse": "after",
        "postToolUseFailure": "after",
        "agentStop": "pause",
    },
}
# The tools that can change files. The first of each is the shell.
TOOLS = {
    "claude": ("Bash", "Write", "Edit", "MultiEdit", "NotebookEdit"),
    "codex": ("Bash", "apply_patch", "Edit", "Write"),
    "gemini": ("run_shell_command", "write_file", "replace"),
    "opencode": ("bash", "write", "edit", "multiedit", "patch", "apply_patch"),
    "hermes": ("terminal", "write_file", "patch", "execute_code"),
    "cursor": ("Shell", "Write", "Delete"),
    "copilot": ("bash", "create", "edit", "str_replace_editor", "apply_patch"),
}
_PATH_FIELDS = ("file_path", "filePath", "notebook_path", "path", "target_file")


def read_event(agent: str, payload: "Payload", env: "Env", name: str = "") -> Event:
    """`name` is the event's, for an agent whose payloads leave it out."""
    # Cursor and Copilot also run the hooks in Claude Code's settings.
    if "cursor_version" in payload:
        agent = "cursor"
    elif agent == "claude" and "timestamp" in payload and not payload.keys() & {"tool_use_id", "prompt_id"}:
        agent = "copilot" if env.get("COPILOT_CLI") or "permission_mode" not in payload else agent
    name = text(payload, "hook_event_name") or name
    moment = MOMENTS[agent].get(name) or MOMENTS["claude"].get(name)
    session = text(payload, "conversation_id", "session_id", "sessionId")
    event = Event(agent, name, moment, session, text(payload, "cwd"))
    event.tool = text(payload, "tool_name", "toolName")
    event.call, event.actor = text(payload, "tool_use_id"), text(payload, "agent_id")
    event.turn = text(payload, "prompt_id", "turn_id", "generation_id")
    given = table(payload, "tool_input") or table(payload, "toolArgs")
    if event.tool in (TOOLS[agent][0], "Bash"):
        event.command = text(given, "command")
        event.workdir = text(given, "workdir", "dir_path", "working_directory")
    elif event.tool in TOOLS[agent] + TOOLS["claude"] and given.get("command") != "view":
        patch = text(given, "patchText", "patch", "input", "command") or text(payload, "toolArgs", "tool_input")
        event.paths = [path for path in (text(given, *_PATH_FIELDS), *patched_paths(patch)) if path]
    _DETAILS[agent](event, payload, given, env)
    return event


def _claude(event: Event, payload: "Payload", given: "Payload", env: "Env") -> None:
    event.goes_on = bool(table(payload, "tool_response").get("backgroundTaskId"))
    if event.name == "PostToolUseFailure":
        event.exit = number_after("Exit code ", text(payload, "error").partition("\n")[0])
    elif not event.goes_on:
        event.exit = 0
    if (prompt := text(payload, "prompt")).startswith("<task-notification>"):
        event.ended = [part.partition("<")[0] for part in prompt.split("<tool-use-id>")[1:]]


def _codex(event: Event, payload: "Payload", given: "Payload", env: "Env") -> None:
    # A patch typed as a shell command is announced twice, and only the inner call is ever closed.
    if event.paths:
        event.call = text(payload, "parent_tool_use_id") or event.call
    event.foreign = payload.get("tool_target_is_remote") is True


def _gemini(event: Event, payload: "Payload", given: "Payload", env: "Env") -> None:
    event.stamp, event.goes_on = text(payload, "timestamp"), given.get("is_background") is True
    response = table(payload, "tool_response")
    if event.goes_on and (pid := number_after("PID: ", text(response, "llmContent"))):
        event.pids = (pid,)
    if event.command and not event.goes_on and not response.get("error"):
        event.exit = number_after("\nExit Code: ", text(response, "llmContent")) or 0


def _opencode(event: Event, payload: "Payload", given: "Payload", env: "Env") -> None:
    event.exit, event.was_denied = number(payload.get("exit")), event.name == "tool.error"


def _hermes(event: Event, payload: "Payload", given: "Payload", env: "Env") -> None:
    extra = table(payload, "extra")
    event.call, event.goes_on = text(extra, "tool_call_id"), given.get("background") is True
    # The id starts with the session's, which would make every turn look alike in a list.
    event.turn = text(extra, "turn_id").rpartition(":")[2]
    event.session = event.session or env.get("HERMES_SESSION_ID", "")
    result = table(extra, "result")
    event.was_denied = "blocked" in (extra.get("status"), result.get("status"))
    event.exit = None if event.goes_on or event.was_denied else number(result.get("exit_code"))
    event.foreign = env.get("TERMINAL_ENV", "local") not in ("", "local")
    if event.goes_on and not event.foreign and (pid := number(result.get("pid"))):
        event.pids = (pid,)
    start = env.get("TERMINAL_CWD", "")
    event.cwd = start if start.startswith("/") else "/root" if event.foreign else event.cwd
    if event.tool == "execute_code" and text(given, "code"):
        event.command = ("python", "-c", text(given, "code"))


def _cursor(event: Event, payload: "Payload", given: "Payload", env: "Env") -> None:
    roots = payload.get("workspace_roots")
    if not event.cwd and isinstance(roots, list) and roots and isinstance(roots[0], str):
        event.cwd = roots[0]
    event.exit = number(table(payload, "tool_output").get("exitCode"))
    event.was_denied = payload.get("failure_type") == "permission_denied"


def _copilot(event: Event, payload: "Payload", given: "Payload", env: "Env") -> None:
    event.goes_on = given.get("mode") == "async"


_DETAILS: "dict[str, Callable[[Event, Payload, Payload, Env], None]]" = {
    "claude": _claude,
    "codex": _codex,
    "gemini": _gemini,
    "opencode": _opencode,
    "hermes": _hermes,
    "cursor": _cursor,
    "copilot": _copilot,
}
