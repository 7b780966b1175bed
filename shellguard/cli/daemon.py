"""`daemon status` and `daemon stop`."""

import os
import time

import typer

from shellguard.errors import NothingToDo
from shellguard.runner.client import ask_resident
from shellguard.system.paths import store_home
from shellguard.system.processes import identify
from shellguard.system.text import count, printable
from shellguard.wire.protocol import Message

app = typer.Typer(help="Look at or stop the resident process, which starts by itself and only saves time.")


def _ask(op: str) -> Message:
    reply = ask_resident(store_home(os.environ), {"op": [op]})
    if not reply or "ok" not in reply:
        raise NothingToDo("no resident process is running", "the next guarded command starts one")
    return reply


@app.command()
def status() -> None:
    """Say whether the resident process is running, and what it watches."""
    reply = _ask("status")
    since = time.strftime("%Y-%m-%d %H:%M", time.localtime(float(reply["started"][0])))
    print(f"running as pid {reply['pid'][0]} since {since}; answered {count(int(reply['served'][0]), 'request')}")
    for root in reply.get("roots", ()):
        print(f"watching {printable(root)}")


@app.command()
def stop() -> None:
    """Stop the resident process, once it has answered the callers that it has."""
    try:
        pid = int(_ask("stop")["pid"][0])
    except NothingToDo as nothing:
        print(nothing.message)
        return
    deadline = time.monotonic() + 5
    while identify(pid) and time.monotonic() < deadline:
        time.sleep(0.02)
    print(f"{'stopping' if identify(pid) else 'stopped'} pid {pid}")
