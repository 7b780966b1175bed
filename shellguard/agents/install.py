"""Puts shellguard's hooks into an agent's settings, and takes them out again."""

import json
import os
import shutil
import time
from collections.abc import Mapping
from importlib.resources import files
from typing import NamedTuple

from shellguard.agents.catalog import Agent, hook_entries, own_hooks, own_program, settings_file
from shellguard.agents.documents import Document, read_bytes, unusable, write_bytes
from shellguard.agents.payloads import TIMEOUT_SECONDS, TOOLS
from shellguard.agents.shells import shims_line, usable_shims
from shellguard.capture.snapshot import take_snapshot
from shellguard.resources.context import Context
from shellguard.settings import load_settings
from shellguard.system.text import to_bytes

PLUGIN_MARK = b"// Written by `shellguard install opencode`"
DROP_IN_SHELL = "shellguard-bash"
SHELL_SETTING = ["env", "CLAUDE_CODE_SHELL"]
START_FILES, START_FILE = ["terminal", "shell_init_files"], "shellguard-shims.sh"
_FIRST_SNAPSHOT_SECONDS = 30
# What Hermes reads while no start-up file is listed.
_USUAL_START = "".join(f"[ -r ~/{name} ] && . ~/{name}\n" for name in (".profile", ".bash_profile", ".bashrc"))


class Installed(NamedTuple):
    path: str
    changed: bool


def install(agent: Agent, env: Mapping[str, str], project: str | None = None) -> Installed:
    """For the user, or for the project whose top folder is given."""
    path, program = settings_file(agent, env, project), own_program(env)
    # A project's settings are shared with people whose shellguard is elsewhere.
    if project and shutil.which("shellguard", path=env.get("PATH", "")):
        program = "shellguard"
    shell = own_program(env, DROP_IN_SHELL) if load_settings(env).deep else None
    if agent.name == "opencode":
        return Installed(path, _write_plugin(path, program, shell, usable_shims(env)))
    document = Document(path)
    if agent.name in ("cursor", "copilot") and document.get("version") is None:
        document.put(["version"], 1)
    for event, entry in hook_entries(agent, program).items():
        listed = document.get("hooks", event)
        if len(own_hooks(listed)) != 1 or entry not in listed:
            _remove_hooks(document, event)
            document.put(["hooks", event], entry, append=True)
    if agent.name == "claude":
        _set_shell(document, shell)
    if agent.name == "hermes":
        _set_start_file(document, shims_line(env))
    return Installed(path, document.save())


def uninstall(agent: Agent, env: Mapping[str, str], project: str | None = None) -> Installed:
    path = settings_file(agent, env, project)
    if agent.name == "opencode":
        if is_ours := read_bytes(path).startswith(PLUGIN_MARK):
            _delete(path)
        return Installed(path, is_ours)
    document = Document(path)
    hooks = document.get("hooks")
    for event in list(hooks) if isinstance(hooks, dict) else ():
        _remove_hooks(document, event)
    _set_shell(document, None)
    if agent.name == "hermes":
        _set_start_file(document, "")
    changed = document.save()
    if changed and "".join(document.text.split()) in ("", "{}", '{"version":1}') and not os.path.islink(path):
        _delete(path)
    return Installed(path, changed)


def take_first_snapshot(context: Context, workspace: str) -> None:
    """So that the agent's first command finds the workspace saved, and has only changes to look at."""
    with context.store.in_use():
        take_snapshot(context, workspace, time.monotonic() + _FIRST_SNAPSHOT_SECONDS)


def _remove_hooks(document: Document, event: str) -> None:
    for place, _ in reversed(own_hooks(document.get("hooks", event))):
        document.remove(["hooks", event, *place])


def _set_shell(document: Document, shell: str | None) -> None:
    """A shell that the user chose stays."""
    current = document.get(*SHELL_SETTING)
    if current != shell and str(current).endswith(DROP_IN_SHELL):
        document.remove(SHELL_SETTING)
    if shell and document.get(*SHELL_SETTING) is None:
        document.put(SHELL_SETTING, shell)


def _set_start_file(document: Document, line: str) -> None:
    """The file lies beside Hermes's settings, so that its shell starts as before even when the store is gone."""
    path = os.path.join(os.path.dirname(document.path), START_FILE)
    listed = document.get(*START_FILES) or []
    if not isinstance(listed, list):
        return
    if not line:
        if path in listed:
            document.remove([*START_FILES, listed.index(path)])
        if os.path.lexists(path):
            _delete(path)
        return
    if path not in listed:
        document.put(START_FILES, path, append=True)
    is_alone = listed in ([], [path]) and document.get("terminal", "auto_source_bashrc") is not False
    text = to_bytes("# Written by `shellguard install hermes`.\n" + _USUAL_START * is_alone + line)
    if read_bytes(path) != text:
        write_bytes(path, text)


def _write_plugin(path: str, program: str, shell: str | None, shims: str | None) -> bool:
    setup = {"program": program, "shell": shell, "shims": shims, "tools": TOOLS["opencode"], "seconds": TIMEOUT_SECONDS}
    source = files(__package__).joinpath("opencode.js").read_bytes()
    source = source.replace(b"const setup = {}", b"const setup = " + json.dumps(setup).encode())
    old = read_bytes(path)
    if old and not old.startswith(PLUGIN_MARK):
        raise unusable(path, "shellguard did not write it")
    if old != source:
        write_bytes(path, source)
    return old != source


def _delete(path: str) -> None:
    try:
        os.unlink(path)
    except OSError as error:
        raise unusable(path, f"it cannot be removed ({error.strerror})") from error
