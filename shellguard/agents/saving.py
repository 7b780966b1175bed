"""Saves what a tool call may destroy, before the agent stops waiting for its hook and runs the call anyway."""

import _thread
import os

from shellguard.agents.hook_event import HookEvent, absolute
from shellguard.errors import NeedsApproval, Refused
from shellguard.runner import client
from shellguard.system.paths import resolve
from shellguard.system.text import relative

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    Fields = dict[str, Any]


def save(
    event: HookEvent, places: list[str], env: "Mapping[str, str]", seconds: float, **fields: "Any"
) -> list[client.Reply]:
    """Begin once for each folder in which the call may run. `fields` are more of the request's.

    Raises Refused, or NeedsApproval once all is saved, since no hook runs between the user's yes and the command.
    """
    requests = [{**_request(event, cwd, env), "env": env, **fields} for cwd in places]

    def begin_all() -> list[client.Reply]:
        try:
            return [client.begin(**request) for request in requests]
        except NeedsApproval:
            for request in requests if event.vendor.can_ask else ():
                client.begin(**request, approved=True)
            raise

    try:
        return _within(seconds, begin_all)
    except TimeoutError:
        if _must_wait(requests[0]):
            raise Refused(
                f"what it would destroy was not saved within {seconds:.0f} seconds",
                "run it as `shellguard run -c LINE`, in a terminal, where there is no time limit",
            ) from None
    return [
        client.Reply({"token": [fields["token"]], "warnings": ["saving took too long, so this may run without undo"]})
    ]


def _request(event: HookEvent, cwd: str, env: "Mapping[str, str]") -> "Fields":
    fields: Fields = {"cwd": cwd, "labels": (event.vendor.name, event.session, event.turn), "foreign": event.foreign}
    if event.command:
        shell = "zsh" if env.get("SHELL", "").endswith("zsh") and event.vendor.uses_own_shell else "bash"
        # Even a shell that starts anew for each call has variables that its agent gives to no hook.
        return {**fields, "command": event.command, "shell": shell, "live_shell": True}
    home = "" if event.foreign else env.get("HOME", "")
    paths = [absolute(path, cwd, home) for path in event.vendor.edited_paths(event, cwd) if "\0" not in path]
    description = " ".join([event.tool, *(relative(os.path.normpath(path), cwd) for path in paths)])
    names = paths if event.foreign else [name for path in paths for name in _touched(path)]
    # Plain tuples with the fields of Target, which is slow to import.
    targets = [(name, "write", event.takes_folders, False, False) for name in dict.fromkeys(names)]
    return {**fields, "command": description, "targets": targets, "is_edit": True}


def _touched(path: str) -> list[str]:
    """A tool may replace a symlink or write through it, and makes the folders that are missing."""
    names = [resolve(path, "/"), os.path.realpath(path)]
    while not os.path.lexists(folder := os.path.dirname(names[-1])) and os.path.dirname(folder) != "/":
        names.append(folder)
    return names


def _within(seconds: float, work: "Callable[[], list[client.Reply]]") -> list[client.Reply]:
    """On a thread, because a wait for a lock or a slow disk cannot be interrupted."""
    outcome: list[list[client.Reply] | Exception] = []
    done = _thread.allocate_lock()

    def run() -> None:
        try:
            outcome.append(work())
        except Exception as error:
            outcome.append(error)
        finally:
            done.release()

    done.acquire()
    _thread.start_new_thread(run, ())
    if not done.acquire(timeout=seconds):
        raise TimeoutError
    if isinstance(outcome[0], Exception):
        raise outcome[0]
    return outcome[0]


def _must_wait(request: "Fields") -> bool:
    """Named targets must be saved first. A command is never held back for its workspace snapshot."""
    from shellguard.analysis import analyze
    from shellguard.settings import load_settings

    settings = load_settings(request["env"])
    if settings.on_unsaved == "warn" or "targets" in request:
        return settings.on_unsaved != "warn"
    plan = analyze(request["command"], request["cwd"], request["env"], settings.declared, foreign=request["foreign"])
    return bool(plan.targets or plan.trees)
