"""The agents that `install` knows: where each keeps its hooks, and what is put there."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

from shellguard.agents.payloads import MOMENTS, TIMEOUT_SECONDS, TOOLS
from shellguard.errors import UsageError
from shellguard.system.paths import user_home


class Agent(NamedTuple):
    name: str
    title: str
    # The user's file: the variable that moves its folder, that folder under the home folder, and the path inside it.
    variable: str
    folder: str
    file: str
    project_file: str | None
    # What the user must still do after installing.
    next_step: str
    # What its hooks do not see.
    blind_spot: str = ""
    is_tested: bool = True


AGENTS = {
    agent.name: agent
    for agent in (
        Agent(
            "claude",
            "Claude Code",
            *("CLAUDE_CONFIG_DIR", ".claude", "settings.json", ".claude/settings.json"),
            "start a new session; it runs no hook until you have trusted the folder",
        ),
        Agent(
            "codex",
            "Codex",
            *("CODEX_HOME", ".codex", "hooks.json", ".codex/hooks.json"),
            "approve the hooks with /hooks in Codex; until then it skips them without a word",
            "text typed into a shell that is already running",
        ),
        Agent(
            "gemini",
            "Gemini CLI",
            *("GEMINI_CLI_HOME", "", ".gemini/settings.json", ".gemini/settings.json"),
            "start a new session; a project's hooks run only once you have trusted the folder",
        ),
        Agent(
            "opencode",
            "opencode",
            *("XDG_CONFIG_HOME", ".config", "opencode/plugins/shellguard.js", ".opencode/plugins/shellguard.js"),
            "start opencode again",
        ),
        Agent(
            "hermes",
            "Hermes",
            *("HERMES_HOME", ".hermes", "config.yaml", None),
            "accept the hooks when Hermes asks, or pass --accept-hooks; until then it skips them without a word",
            "text typed into a process that is already running",
        ),
        Agent(
            "cursor",
            "Cursor",
            *("", ".cursor", "hooks.json", ".cursor/hooks.json"),
            "start Cursor again; a project's hooks run only in a trusted workspace",
            is_tested=False,
        ),
        Agent(
            "copilot",
            "GitHub Copilot CLI",
            *("COPILOT_HOME", ".copilot", "hooks/shellguard.json", ".github/hooks/shellguard.json"),
            "start a new session; a repository's hooks may need its folder to be trusted",
            is_tested=False,
        ),
    )
}
_ALIASES = {"claude-code": "claude", "gemini-cli": "gemini", "cursor-agent": "cursor", "hermes-agent": "hermes"}
_HOOK_COMMAND = re.compile(r"""(?:^|[/\s'"])shellguard['"]?\s+hook\s+[a-z]+(?:\s|$)""")


def find_agent(name: str) -> Agent:
    key = "-".join(name.lower().split())
    if agent := AGENTS.get(_ALIASES.get(key, key)):
        return agent
    others = "any other agent can use shellguard-bash as its shell, the shims, `shellguard mcp` or the Python API"
    raise UsageError(f"there are no hooks for {name!r}", f"the agents are {', '.join(AGENTS)}", others)


def settings_file(agent: Agent, env: Mapping[str, str], project: str | None = None) -> str:
    if project is None:
        moved = env.get(agent.variable, "")
        folder = user_home(env) + moved[1:] if moved.startswith("~/") else moved
        return os.path.abspath(os.path.join(folder or os.path.join(user_home(env), agent.folder), agent.file))
    if agent.project_file is None:
        raise UsageError(f"{agent.title} has no settings for a project", f"shellguard install {agent.name}")
    return os.path.join(project, agent.project_file)


def own_program(env: Mapping[str, str], name: str = "shellguard") -> str:
    """An absolute path, because an agent started from a desktop has a PATH of its own."""
    started = os.path.abspath(sys.argv[0])
    folders = [os.path.dirname(started)] if os.path.basename(started) == "shellguard" else []
    search = os.pathsep.join([*folders, os.path.dirname(sys.executable), env.get("PATH", "")])
    return os.path.abspath(found) if (found := shutil.which(name, path=search)) else name


def hook_entries(agent: Agent, program: str) -> dict[str, dict[str, Any]]:
    """The entry to list under each event."""
    return {event: _entry(agent.name, event, program) for event in MOMENTS[agent.name]}


def _entry(name: str, event: str, program: str) -> dict[str, Any]:
    command = shlex.join([program, "hook", name, *([event] if name == "copilot" else [])])
    tools = "|".join(TOOLS[name])
    matcher = {"matcher": f"^({tools})$" if name == "gemini" else tools}
    matcher = matcher if MOMENTS[name][event] in ("before", "after") else {}
    if name == "hermes":
        # It uses no shell, and only logs a program that is missing.
        return {"command": command, **matcher, "timeout": TIMEOUT_SECONDS}
    # Some agents block every tool when a hook fails, as it would once shellguard has been removed.
    command += " 2>/dev/null || true"
    if name == "cursor":
        return {"command": command, **matcher, "timeout": TIMEOUT_SECONDS}
    if name == "copilot":
        return {"type": "command", "bash": command, **matcher, "timeoutSec": TIMEOUT_SECONDS}
    extra = {"name": "shellguard", "timeout": TIMEOUT_SECONDS * 1000} if name == "gemini" else {}
    return {**matcher, "hooks": [{"type": "command", "command": command, "timeout": TIMEOUT_SECONDS, **extra}]}


def own_command(hook: object) -> str | None:
    """The command of a hook, if it is shellguard's."""
    command = hook.get("command", hook.get("bash")) if isinstance(hook, dict) else None
    return command if isinstance(command, str) and _HOOK_COMMAND.search(command) else None


def own_hooks(entries: object) -> list[tuple[tuple[str | int, ...], str]]:
    """Where shellguard's hooks are in an event's list, with their commands. A group of ours alone counts as one."""
    found: list[tuple[tuple[str | int, ...], str]] = []
    for index, entry in enumerate(entries if isinstance(entries, list) else ()):
        group = entry.get("hooks") if isinstance(entry, dict) else None
        commands = [own_command(hook) for hook in (group if isinstance(group, list) and group else [entry])]
        if all(commands):
            found.append(((index,), commands[0] or ""))
        else:
            found += [((index, "hooks", place), command) for place, command in enumerate(commands) if command]
    return found
