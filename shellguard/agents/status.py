"""How well each agent is guarded, read from its own settings."""

import json
import os
import shlex
import shutil
import tomllib
from collections.abc import Mapping
from typing import NamedTuple

from shellguard.agents.catalog import AGENTS, Agent, own_hooks, settings_file
from shellguard.agents.documents import Document, read_bytes
from shellguard.agents.install import DROP_IN_SHELL, PLUGIN_MARK, SHELL_SETTING, START_FILE, START_FILES
from shellguard.agents.payloads import MOMENTS
from shellguard.capture.shims import is_shim
from shellguard.errors import ShellguardError
from shellguard.resources.files.scope import workspace_of
from shellguard.settings import load_settings
from shellguard.system.encoding import decode

_HOOKS_ALONE = "commands and edits, and what scripts change in the workspace"
_WITH_SHIMS = f"{_HOOKS_ALONE}; outside it, what they do through rm, mv and the other shims"
_DEEP = "commands and edits, and whatever their processes change, anywhere"


class AgentStatus(NamedTuple):
    name: str
    title: str
    # The agent seems to be on this machine: its program is on PATH, or its settings exist.
    present: bool
    # shellguard's hooks are in its settings, for the user or for this project.
    installed: bool
    # What can be undone, in words.
    coverage: str = "nothing"
    # Why the hooks are missing, or will not run. None when they work.
    fault: str | None = None
    # The way to mend the fault; without one, the way to wider coverage, if there is any.
    fix: str | None = None


class _Found(NamedTuple):
    path: str
    scope: str
    program: str
    missing_events: bool = False
    has_shims: bool = False
    is_deep: bool = False


def agent_statuses(env: Mapping[str, str], cwd: str) -> list[AgentStatus]:
    """One for each agent that `install` knows. It changes nothing, runs nothing and never raises."""
    return [agent_status(agent, env, cwd) for agent in AGENTS.values()]


def agent_status(agent: Agent, env: Mapping[str, str], cwd: str) -> AgentStatus:
    paths = {settings_file(agent, env, workspace_of(cwd, env)): " --project"} if agent.project_file else {}
    paths = {**paths, settings_file(agent, env): ""}
    present = bool(_which(agent.name, env)) or any(map(os.path.exists, paths))
    status = AgentStatus(agent.name, agent.title, present, installed=False)
    try:
        found = next(filter(None, (_look(agent, path, scope) for path, scope in reversed(paths.items()))), None)
        if found is None:
            return status._replace(fault="its hooks are not installed", fix=f"shellguard install {agent.name}")
        if trouble := _trouble(agent, found, list(paths), env):
            return status._replace(installed=True, fault=trouble[0], fix=trouble[1])
    except ShellguardError as error:
        return status._replace(fault=error.message, fix=error.hints[0])
    coverage, fix = _coverage(agent, found, env)
    coverage += f"; not {agent.blind_spot}" if agent.blind_spot else ""
    coverage += "" if agent.is_tested else " (written from its documentation, and untested)"
    return status._replace(installed=True, coverage=coverage, fix=fix)


def _look(agent: Agent, path: str, scope: str) -> _Found | None:
    if agent.name == "opencode":
        source = read_bytes(path)
        if not source.startswith(PLUGIN_MARK):
            return None
        try:
            setup = json.loads(source.partition(b"const setup = ")[2].partition(b"\n")[0])
            has_shims = os.path.isdir(setup["shims"] or "")
            return _Found(path, scope, setup["program"], has_shims=has_shims, is_deep=bool(setup["shell"]))
        except (ValueError, KeyError, TypeError):
            return _Found(path, scope, "shellguard", missing_events=True)
    document = Document(path)
    hooks = [own_hooks(document.get("hooks", event)) for event in MOMENTS[agent.name]]
    if not any(hooks):
        return None
    try:
        words = shlex.split(next(filter(None, hooks))[0][1])
    except ValueError:
        words = []
    program = next((word for word in words if word.endswith("shellguard")), "shellguard")
    has_shims = agent.name == "claude" or START_FILE in str(document.get(*START_FILES))
    is_deep = str(document.get(*SHELL_SETTING)).endswith(DROP_IN_SHELL)
    return _Found(path, scope, program, not all(hooks), has_shims=has_shims, is_deep=is_deep)


def _trouble(agent: Agent, found: _Found, paths: list[str], env: Mapping[str, str]) -> tuple[str, str] | None:
    again = f"shellguard install {agent.name}{found.scope}"
    if not _which(found.program, env):
        return f"its hooks run {found.program}, which is gone", again
    if found.missing_events:
        return f"some of its hooks are missing from {found.path}", again
    if not load_settings(env).enabled:
        return "shellguard is switched off", "set enabled = true in shellguard's settings"
    for path in paths if agent.name in ("claude", "gemini") else ():
        document = Document(path)
        is_named = "shellguard" in str(document.get("hooksConfig", "disabled"))
        if is_named or document.get("disableAllHooks") is True or document.get("hooksConfig", "enabled") is False:
            return f"hooks are switched off in {path}", "remove disableAllHooks or hooksConfig from that file"
    if not _is_approved(agent, found, env):
        return "its hooks have not been approved", agent.next_step
    return None


def _is_approved(agent: Agent, found: _Found, env: Mapping[str, str]) -> bool:
    folder = os.path.dirname(settings_file(agent, env))
    if agent.name == "hermes":
        accepts = env.get("HERMES_ACCEPT_HOOKS") or Document(found.path).get("hooks_auto_accept")
        return bool(accepts) or b" hook hermes" in read_bytes(os.path.join(folder, "shell-hooks-allowlist.json"))
    if agent.name != "codex":
        return True
    try:
        trusted = tomllib.loads(decode(read_bytes(os.path.join(folder, "config.toml"))).text)["hooks"]["state"]
    except (ValueError, KeyError, TypeError, RecursionError):
        return False
    # Codex knows a hook by its place. Whether the approved text is still the current one, only Codex can tell.
    document = Document(found.path)
    keys = (
        f"{found.path}:{spelling}:{place[0]}:{place[2] if place[1:] else 0}"
        for event, spelling in (("PreToolUse", "pre_tool_use"), ("PostToolUse", "post_tool_use"))
        for place, _ in own_hooks(document.get("hooks", event))
    )
    return isinstance(trusted, dict) and all("trusted_hash" in str(trusted.get(key)) for key in keys)


def _coverage(agent: Agent, found: _Found, env: Mapping[str, str]) -> tuple[str, str | None]:
    settings = load_settings(env)
    if found.is_deep and settings.deep:
        return _DEEP, None
    can_deepen = settings.deep and agent.name in ("claude", "opencode")
    fix = f"shellguard install {agent.name}{found.scope}" if can_deepen else None
    # Codex runs a login shell, whose profile may replace PATH, in a sandbox that cannot write the store.
    if agent.name == "codex":
        return _HOOKS_ALONE, None
    if (found.has_shims and settings.shims) or is_shim(_which("rm", env) or ""):
        return _WITH_SHIMS, fix
    return _HOOKS_ALONE, fix or f'start it with the shims on PATH: PATH="$(shellguard shims path):$PATH" {agent.name}'


def _which(program: str, env: Mapping[str, str]) -> str | None:
    return shutil.which(program, path=env.get("PATH", ""))
