"""How well each agent is guarded, read from its own settings."""

import os
import shlex
import shutil
from collections.abc import Mapping
from typing import NamedTuple

from shellguard.agents import plugins
from shellguard.agents.catalog import AGENTS, own_hooks, settings_file
from shellguard.agents.documents import Document
from shellguard.agents.vendor import Vendor
from shellguard.capture.shims import is_shim
from shellguard.capture.touches.library import is_at_hand
from shellguard.errors import ShellguardError
from shellguard.resources.files.scope import workspace_of
from shellguard.settings import load_settings

_HOOKS_ALONE = "commands and edits, and what scripts change in the workspace"
_WITH_SHIMS = f"{_HOOKS_ALONE}; outside it, what they do through rm, mv and the other shims"
_WITH_LIBRARY = "commands and edits, and by the preload library what their programs change, anywhere"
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


class _Hooks(NamedTuple):
    path: str
    scope: str
    program: str
    missing_events: bool = False
    has_shims: bool = False
    is_deep: bool = False
    has_library: bool = False


def agent_statuses(env: Mapping[str, str], cwd: str) -> list[AgentStatus]:
    """One for each agent that `install` knows. It changes nothing, runs nothing and never raises."""
    return [agent_status(agent, env, cwd) for agent in AGENTS.values()]


def agent_status(agent: Vendor, env: Mapping[str, str], cwd: str) -> AgentStatus:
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


def _look(agent: Vendor, path: str, scope: str) -> _Hooks | None:
    if agent.plugin:
        if (setup := plugins.setup_of(agent, path)) is None:
            return None
        program, has_shims = str(setup.get("program", "shellguard")), os.path.isdir(str(setup.get("shims")))
        is_deep, has_library = bool(setup.get("shell")), bool(setup.get("preload"))
        return _Hooks(path, scope, program, setup.get("tools") != [*agent.tools], has_shims, is_deep, has_library)
    document = Document(path)
    hooks = [own_hooks(document.get("hooks", event)) for event in agent.moments]
    if not any(hooks):
        return None
    try:
        words = shlex.split(next(filter(None, hooks))[0][1])
    except ValueError:
        words = []
    program = next((word for word in words if word.endswith("shellguard")), "shellguard")
    wired = agent.has_shims(document), agent.has_shell(document), agent.has_library(document)
    return _Hooks(path, scope, program, not all(hooks), *wired)


def _trouble(agent: Vendor, found: _Hooks, paths: list[str], env: Mapping[str, str]) -> tuple[str, str] | None:
    again = f"shellguard install {agent.name}{found.scope}"
    if not _which(found.program, env):
        return f"its hooks run {found.program}, which is gone", again
    if found.missing_events:
        return f"some of its hooks are missing from {found.path}", again
    if not load_settings(env).enabled:
        return "shellguard is switched off", "set enabled = true in shellguard's settings"
    if agent.plugin:
        return None
    for path in paths:
        if switch := agent.off_switch(Document(path)):
            return f"hooks are switched off in {path}", f"remove {switch} from that file"
    if not agent.is_approved(Document(found.path), os.path.dirname(settings_file(agent, env)), env):
        return "its hooks have not been approved", agent.next_step
    return None


def _coverage(agent: Vendor, found: _Hooks, env: Mapping[str, str]) -> tuple[str, str | None]:
    settings = load_settings(env)
    if found.is_deep and settings.deep:
        return _DEEP, None
    can_preload = agent.takes_library and is_at_hand(settings)
    can_widen = (settings.deep and agent.takes_shell) or (can_preload and not found.has_library)
    fix = f"shellguard install {agent.name}{found.scope}" if can_widen else None
    if can_preload and found.has_library:
        return _WITH_LIBRARY, fix
    if not agent.takes_shims:
        return _HOOKS_ALONE, None
    if (found.has_shims and settings.shims) or is_shim(_which("rm", env) or ""):
        return _WITH_SHIMS, fix
    return _HOOKS_ALONE, fix or f'start it with the shims on PATH: PATH="$(shellguard shims path):$PATH" {agent.name}'


def _which(program: str, env: Mapping[str, str]) -> str | None:
    return shutil.which(program, path=env.get("PATH", ""))
