"""The agents that `install` knows: where each keeps its hooks, and which of those are shellguard's."""

import os
import re
import shutil
import sys
from collections.abc import Mapping

from shellguard.agents import vendors
from shellguard.agents.vendor import Vendor
from shellguard.errors import UsageError
from shellguard.system.paths import user_home

AGENTS = {name: vendors.load(name) for name in vendors.NAMES}
_HOOK_COMMAND = re.compile(r"""(?:^|[/\s'"])shellguard['"]?\s+hook\s+[a-z]+(?:\s|$)""")


def find_agent(name: str) -> Vendor:
    key = "-".join(name.lower().split())
    if agent := next((agent for agent in AGENTS.values() if key in (agent.name, *agent.aliases)), None):
        return agent
    others = "any other agent can use shellguard-bash as its shell, the shims, `shellguard mcp` or the Python API"
    raise UsageError(f"there are no hooks for {name!r}", f"the agents are {', '.join(AGENTS)}", others)


def settings_file(agent: Vendor, env: Mapping[str, str], project: str | None = None) -> str:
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
