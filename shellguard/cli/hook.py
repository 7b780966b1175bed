"""`shellguard hook AGENT`. It always exits 0 and prints one JSON object or nothing: anything else can block a tool."""

import os
import sys

from shellguard.agents.events import Event, parse_json
from shellguard.agents.hook import handle
from shellguard.agents.payloads import MOMENTS, TIMEOUT_SECONDS, read_event
from shellguard.agents.replies import is_heard, tell
from shellguard.errors import ShellguardError, UsageError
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
        event, timeout = _read(arguments, env)
        # The rest of the time is for starting up and for answering.
        reply = handle(event, env, seconds=timeout * 0.75)
    except Exception as error:
        from shellguard.system.bugs import record_bug

        problem = error.message if isinstance(error, ShellguardError) else record_bug(error, os.environ)
        print(f"shellguard: {printable(problem)}", file=sys.stderr, flush=True)
        if event and is_heard(event):
            reply = tell(event, f"shellguard: undo may miss this call, so tell the user: {problem}")
    finally:
        try:
            print(reply, end="\n" if reply else "", flush=True)
        finally:
            # A save that ran out of time may still be going on in a thread.
            os._exit(0)


def _read(arguments: list[str], env: dict[str, str]) -> tuple[Event, float]:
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
    if agent not in MOMENTS or any(extra) or name.startswith("-"):
        raise UsageError(f"usage: shellguard hook ({' | '.join(MOMENTS)}) [EVENT] [--timeout SECONDS] [--container]")
    payload = parse_json(os.fsdecode(sys.stdin.buffer.read(_MAX_PAYLOAD_BYTES)))
    if not isinstance(payload, dict):
        raise UsageError("the hook's input is not a JSON object of at most 256 MB, so this call is not guarded")
    event = read_event(agent, payload, env, name)
    event.foreign |= is_foreign
    event.cwd = event.cwd if event.cwd.startswith("/") else os.path.join(current_folder(), event.cwd)
    return event, timeout
