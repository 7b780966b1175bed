"""Saves what a tool call may destroy, before the agent stops waiting for its hook and runs the call anyway."""

import _thread
import os

from shellguard.agents.payload import absolute
from shellguard.agents.vendor import HookEvent
from shellguard.errors import NeedsApproval, Refused
from shellguard.model.reply import Worded
from shellguard.model.request import Begin, Caller, Command, Line, Paths, command_of
from shellguard.runner.audience import Audience
from shellguard.runner.client import Client
from shellguard.runner.guarded_run import GuardedRun
from shellguard.system.text import relative

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_TOO_SLOW = Worded("too-slow", "saving took too long, so this may run without undo")


class _Agent(Audience):
    """No hook runs between the user's yes and the command, so all is saved before the agent asks."""

    def __init__(self, event: HookEvent) -> None:
        super().__init__()
        self._can_ask = event.vendor.can_ask
        self.question: NeedsApproval | None = None

    def approves(self, command: str, question: NeedsApproval) -> bool:
        self.question = question
        return self._can_ask


def save(event: HookEvent, callers: list[Caller], token: str, seconds: float) -> tuple[bool, list[Worded]]:
    """Begin once for each folder in which the call may run. Gives whether a checkpoint is open, and the remarks.

    Raises Refused, or NeedsApproval once all is saved.
    """
    agent = _Agent(event)
    runs = [GuardedRun(Client(caller), agent, token) for caller in callers]

    def begin_all() -> None:
        for guarded in runs:
            guarded.begin(_work(event, guarded.client.caller))

    try:
        _within(seconds, begin_all)
    except TimeoutError:
        if _must_wait(_work(event, callers[0]), callers[0]):
            raise Refused(
                f"what it would destroy was not saved within {seconds:.0f} seconds",
                "run it as `shellguard run -c LINE`, in a terminal, where there is no time limit",
            ) from None
        return True, [_TOO_SLOW]
    if agent.question:
        raise agent.question
    return any(guarded.is_open for guarded in runs), agent.remarks


def _work(event: HookEvent, caller: Caller) -> Command | Paths:
    if isinstance(event.command, str) and event.command:
        shell = "zsh" if caller.env.get("SHELL", "").endswith("zsh") and event.vendor.uses_own_shell else "bash"
        # Even a shell that starts anew for each call has variables that its agent gives to no hook.
        return Line(event.command, shell, live=True)
    if event.command:
        return command_of(event.command)
    home = "" if event.foreign else caller.env.get("HOME", "")
    paths = tuple(
        absolute(path, caller.cwd, home) for path in event.vendor.edited_paths(event, caller.cwd) if "\0" not in path
    )
    description = " ".join([event.tool, *(relative(os.path.normpath(path), caller.cwd) for path in paths)])
    return Paths(description, paths, recursive=event.takes_folders, is_edit=True)


def _within(seconds: float, work: "Callable[[], None]") -> None:
    """On a thread, because a wait for a lock or a slow disk cannot be interrupted."""
    failures: list[Exception] = []
    done = _thread.allocate_lock()

    def run() -> None:
        try:
            work()
        except Exception as error:
            failures.append(error)
        finally:
            done.release()

    done.acquire()
    _thread.start_new_thread(run, ())
    if not done.acquire(timeout=seconds):
        raise TimeoutError
    if failures:
        raise failures[0]


def _must_wait(work: Command | Paths, caller: Caller) -> bool:
    """Named targets must be saved first. A command is never held back for its workspace snapshot."""
    from shellguard.analysis.requests import plan_for
    from shellguard.settings import load_settings

    if (settings := load_settings(caller.env)).on_unsaved == "warn":
        return False
    _, plan = plan_for(Begin("", caller, work), settings)
    return bool(plan.targets or plan.trees)
