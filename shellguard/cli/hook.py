"""`shellguard hook AGENT`. It always exits 0 and prints one JSON object or nothing: anything else can block a tool."""

import os
import sys

from shellguard.agents.events import parse_json
from shellguard.agents.hook import handle
from shellguard.agents.payloads import MOMENTS, TIMEOUT_SECONDS, read_event
from shellguard.errors import ShellguardError, UsageError
from shellguard.paths import current_folder
from shellguard.text import printable, to_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

_MAX_PAYLOAD_BYTES = 256 << 20


def main(arguments: list[str]) -> "NoReturn":
    """`AGENT [EVENT] [--timeout SECONDS] [--container]`"""
    try:
        if reply := _answer(arguments):
            sys.stdout.write(reply + "\n")
            sys.stdout.flush()
    except Exception as error:
        from shellguard.bugs import record_bug

        problem = error.message if isinstance(error, ShellguardError) else record_bug(error, os.environ)
        os.write(2, to_bytes(f"shellguard: {printable(problem)}\n"))
    finally:
        # A save that ran out of time may still be going on in a thread.
        os._exit(0)


def _answer(arguments: list[str]) -> str:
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
    # The hook's own last folder is not that of the agent's shell.
    env = {key: value for key, value in os.environ.items() if key != "OLDPWD"}
    event = read_event(agent, payload, env, name)
    event.foreign |= is_foreign
    event.cwd = event.cwd if event.cwd.startswith("/") else os.path.join(current_folder(), event.cwd)
    # The rest of the time is for starting up and for answering.
    return handle(event, env, seconds=timeout * 0.75)
