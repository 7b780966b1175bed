"""What `setup` does: one measure for each agent and shell on the machine, and one for the settings."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from shellguard.agents import install as hooks
from shellguard.agents.catalog import AGENTS, own_program, settings_file
from shellguard.agents.documents import read_bytes, unusable, write_bytes
from shellguard.agents.health import agent_status
from shellguard.doctor.start_up import init_calls, loading_line, own_shell, start_up_files, text_in
from shellguard.settings.file import read_entries
from shellguard.system.encoding import decode
from shellguard.system.paths import config_file

Env = Mapping[str, str]

ASKING = "asking"
_MARK = "  # added by shellguard setup"


class Measure(NamedTuple):
    # An agent, a shell, or ASKING.
    name: str
    purpose: str
    path: str
    # What changes in that file.
    detail: str
    take: Callable[[], object]
    withdraw: Callable[[], object]
    # Its agent or shell is on this machine, and is not guarded yet.
    is_needed: bool
    # As far as its file shows, `setup` has taken it.
    is_in_place: bool
    next_step: str = ""


def measures(env: Env) -> list[Measure]:
    """All that there are, needed or not."""
    return [*_for_agents(env), *_for_shells(env), _for_asking(env)]


def _for_agents(env: Env) -> Iterator[Measure]:
    for agent in AGENTS.values():
        # From `/`, so that one project's hooks do not pass for the user's own.
        status = agent_status(agent, env, "/")
        yield Measure(
            agent.name,
            f"guard {agent.title}",
            settings_file(agent, env),
            "a plugin" if agent.plugin else "hooks before and after its commands and edits",
            partial(hooks.install, agent, env),
            partial(hooks.uninstall, agent, env),
            status.present and (not status.installed or status.fix == f"shellguard install {agent.name}"),
            status.installed,
            f"{agent.title}: {agent.next_step}",
        )


def _for_shells(env: Env) -> Iterator[Measure]:
    """A shell that is merely installed, and has no start-up file, is not one that the user uses."""
    for shell, paths in start_up_files(env).items():
        # Terminals on macOS start login shells, which do not read .bashrc.
        path = paths[1] if shell == "bash" and sys.platform == "darwin" and os.path.exists(paths[1]) else paths[0]
        is_used = shell == own_shell(env) or bool(os.path.exists(path) and shutil.which(shell, path=env.get("PATH")))
        is_loaded = any(named == shell for each in paths for _, named in init_calls(each))
        line = loading_line(shell, own_program(env))
        yield Measure(
            shell,
            f"guard the lines that you type into {shell}",
            path,
            line,
            partial(_append, path, line),
            partial(_remove_marked, path),
            is_used and not is_loaded,
            _MARK in text_in(path),
            "open a new terminal",
        )


def _for_asking(env: Env) -> Measure:
    path, line = config_file(env), 'on_loss = "ask"'
    keys = (key for _, key, _, _ in read_entries(path, text_in(path), ["on_loss"]))
    is_chosen = any(key.strip().lower().replace("-", "_") == "on_loss" for key in keys)
    purpose = "ask before a command destroys what cannot be saved, such as a hosted database"
    take, withdraw = partial(_prepend, path, line), partial(_remove_marked, path)
    return Measure(ASKING, purpose, path, line, take, withdraw, not is_chosen, _MARK in text_in(path))


def _append(path: str, line: str) -> None:
    """As bytes, which is how a shell reads it."""
    data = read_bytes(path)
    write_bytes(path, data + b"\n" * (data[-1:] not in b"\n") + os.fsencode(f"{line}{_MARK}\n"))


def _prepend(path: str, line: str) -> None:
    """At the end it would land in the file's last table."""
    _rewrite(path, lambda text: line + _MARK + ("\r\n" if "\r\n" in text else "\n") + text)


def _remove_marked(path: str) -> None:
    if _MARK in text_in(path):
        _rewrite(path, lambda text: "".join(line for line in text.splitlines(True) if _MARK not in line))


def _rewrite(path: str, change: Callable[[str], str]) -> None:
    try:
        decoded = decode(data := read_bytes(path))
        if decoded.encode(decoded.text) != data:
            raise ValueError(f"it cannot be written back exactly as {decoded.encoding}")
        write_bytes(path, decoded.encode(change(decoded.text)))
    except ValueError as error:
        raise unusable(path, str(error)) from error
