"""`shellguard hook AGENT`. It always exits 0 and prints one JSON object or nothing: anything else can block a tool."""

import os
import sys

from shellguard.agents import quick_json, vendors
from shellguard.agents.hook import handle
from shellguard.agents.replies import with_news
from shellguard.agents.vendor import TIMEOUT_SECONDS, HookEvent, Vendor
from shellguard.errors import ShellguardError, UsageError
from shellguard.model.reply import Worded
from shellguard.system.paths import current_folder
from shellguard.system.text import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

_MAX_PAYLOAD_BYTES = 256 << 20


def main(arguments: list[str]) -> "NoReturn":
    """`AGENT [EVENT] [--timeout SECONDS] [--container]`"""
    event, reply = None, ""
    try:
        # The hook's own last folder is not that of the agent's shell.
        env = {key: value for key, value in os.environ.items() if key != "OLDPWD"}
        agent, name, timeout, is_foreign = _options(arguments)
        # It stands in until the input is read, so that even then a failure can be told.
        event = HookEvent(vendors.load(agent), "", None, "", "")
        event = _read(event.vendor, name, env)
        event.foreign |= is_foreign
        # The rest of the time is for starting up and for answering.
        reply = handle(event, env, seconds=timeout * 0.75)
    except Exception as error:
        from shellguard.system.bugs import record_bug

        problem = error.message if isinstance(error, ShellguardError) else record_bug(error, os.environ)
        print(f"shellguard: {printable(problem)}", file=sys.stderr, flush=True)
        failure = Worded("hook-failed", f"undo may miss this call: {printable(problem)}")
        reply = with_news(event, os.environ, [failure]) if event else ""
    finally:
        try:
            print(reply, end="\n" if reply else "", flush=True)
        finally:
            # A save that ran out of time may still be going on in a thread.
            os._exit(0)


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


def _read(vendor: Vendor, name: str, env: dict[str, str]) -> HookEvent:
    payload = quick_json.parse(os.fsdecode(sys.stdin.buffer.read(_MAX_PAYLOAD_BYTES)))
    if not isinstance(payload, dict):
        raise UsageError("the hook's input is not a JSON object of at most 256 MB")
    event = vendors.load(vendor.sender(payload, env)).read(payload, env, name)
    event.cwd = event.cwd if event.cwd.startswith("/") else os.path.join(current_folder(), event.cwd)
    return event
