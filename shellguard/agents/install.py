"""Puts shellguard's hooks into an agent's settings, and takes them out again."""

import os
import shlex
import shutil
import time
from collections.abc import Mapping
from typing import NamedTuple

from shellguard.agents import plugins
from shellguard.agents.catalog import own_hooks, own_program, settings_file
from shellguard.agents.documents import Document, delete
from shellguard.agents.vendor import DROP_IN_SHELL, Vendor
from shellguard.agents.wiring import Wiring
from shellguard.capture.snapshot import take_snapshot
from shellguard.resources.context import Context
from shellguard.settings import load_settings

_FIRST_SNAPSHOT_SECONDS = 30


class Installed(NamedTuple):
    path: str
    changed: bool


def install(agent: Vendor, env: Mapping[str, str], project: str | None = None) -> Installed:
    """For the user, or for the project whose top folder is given."""
    path, program = settings_file(agent, env, project), own_program(env)
    # A project's settings are shared with people whose shellguard is elsewhere.
    if project and shutil.which("shellguard", path=env.get("PATH", "")):
        program = "shellguard"
    wiring = Wiring(program, own_program(env, DROP_IN_SHELL) if load_settings(env).deep else None, env)
    if agent.plugin:
        return Installed(path, plugins.write(agent, path, wiring))
    document = Document(path)
    if agent.file_version and document.get("version") is None:
        document.put(["version"], agent.file_version)
    for event in agent.moments:
        entry, listed = agent.entry(event, shlex.join([program, "hook", agent.name])), document.get("hooks", event)
        if len(own_hooks(listed)) != 1 or entry not in listed:
            _remove_hooks(document, event)
            document.put(["hooks", event], entry, append=True)
    agent.wire(document, wiring)
    return Installed(path, document.save())


def uninstall(agent: Vendor, env: Mapping[str, str], project: str | None = None) -> Installed:
    path = settings_file(agent, env, project)
    if agent.plugin:
        return Installed(path, plugins.remove(agent, path))
    document = Document(path)
    hooks = document.get("hooks")
    for event in list(hooks) if isinstance(hooks, dict) else ():
        _remove_hooks(document, event)
    agent.wire(document, None)
    changed = document.save()
    if changed and "".join(document.text.split()) in ("", "{}", '{"version":1}') and not os.path.islink(path):
        delete(path)
    return Installed(path, changed)


def take_first_snapshot(context: Context, workspace: str) -> None:
    """So that the agent's first command finds the workspace saved, and has only changes to look at."""
    with context.store.in_use():
        take_snapshot(context, workspace, time.monotonic() + _FIRST_SNAPSHOT_SECONDS)


def _remove_hooks(document: Document, event: str) -> None:
    for place, _ in reversed(own_hooks(document.get("hooks", event))):
        document.remove(["hooks", event, *place])
