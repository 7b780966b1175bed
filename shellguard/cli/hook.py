"""`shellguard hook AGENT`. It always exits 0 and prints one JSON object or nothing: anything else can block a tool."""

import os

from shellguard.agents import quick_json, vendors
from shellguard.agents.hook import handle
from shellguard.agents.replies import with_failure
from shellguard.agents.vendor import TIMEOUT_SECONDS, HookEvent, Vendor
from shellguard.errors import ShellguardError, UsageError
from shellguard.model.reply import Worded
from shellguard.runner.invoked import Invocation
from shellguard.system.one_request import OneRequest
from shellguard.system.text import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

_MAX_PAYLOAD_BYTES = 256 << 20


def main(arguments: list[str]) -> "NoReturn":
    try:
        serve(Invocation(), arguments)
    finally:
        # A save that ran out of time may still be going on in a thread.
        os._exit(0)


def serve(invocation: Invocation, arguments: list[str]) -> None:
    """`AGENT [EVENT] [--timeout SECONDS] [--container]`"""
    # The hook's own last folder is not that of the agent's shell.
    event, env = None, OneRequest({key: value for key, value in invocation.env.items() if key != "OLDPWD"})
    try:
        agent, name, timeout, is_foreign = _options(arguments)
        # It stands in until the input is read, so that even then a failure can be told.
        event = HookEvent(vendors.load(agent), "", None, "", "")
        event = _read(invocation, event.vendor, name, env)
        event.foreign |= is_foreign
        # The rest of the time is for starting up and for answering.
        reply = handle(event, env, invocation, seconds=max(timeout * 0.75 - invocation.seconds_spent, timeout * 0.1))
    except BrokenPipeError:
        raise
    except Exception as error:
        from shellguard.system.bugs import record_bug

        problem = error.message if isinstance(error, ShellguardError) else record_bug(error, env)
        invocation.complain(f"shellguard: {printable(problem)}\n")
        failure = Worded("hook-failed", f"undo may miss this call: {printable(problem)}")
        reply = with_failure(event, env, invocation, failure) if event else ""
    invocation.print(reply + "\n" if reply else "")


def _options(arguments: list[str]) -> tuple[str, str, float, bool]:
    words, timeout, is_foreign = [], float(TIMEOUT_SECONDS), False
    rest = iter(part for word in arguments for part in word.split("=", 1))
    for word in rest:
        if word == "--timeout" and (value := next(rest, "")).replace(".", "", 1).isdecimal():
            timeout = float(value)
        elif word == "--container":
            is_foreign = True
        else:
            words.append(word)
    agent, name, *extra = (*words, "", "")
    if agent not in vendors.NAMES or any(extra) or name.startswith("-"):
        agents = " | ".join(vendors.NAMES)
        raise UsageError(f"usage: shellguard hook ({agents}) [EVENT] [--timeout SECONDS] [--container]")
    return agent, name, timeout, is_foreign


def _read(invocation: Invocation, vendor: Vendor, name: str, env: dict[str, str]) -> HookEvent:
    payload = quick_json.parse(os.fsdecode(invocation.read(_MAX_PAYLOAD_BYTES)))
    if not isinstance(payload, dict):
        raise UsageError("the hook's input is not a JSON object of at most 256 MB")
    event = vendors.load(vendor.sender(payload, env)).read(payload, env, name)
    event.cwd = event.cwd if event.cwd.startswith("/") else os.path.join(invocation.cwd, event.cwd)
    return event
