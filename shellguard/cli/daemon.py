"""`daemon status` and `daemon stop`."""

import os
import time

import typer

from shellguard.errors import NothingToDo
from shellguard.system.paths import store_home
from shellguard.system.processes import identify
from shellguard.system.text import count, printable
from shellguard.wire.transport import resident_status

app = typer.Typer(help="Look at or stop the resident process. It starts by itself, and only saves time.")


_ABSENT = "no resident process is running"


@app.command()
def status() -> None:
    """Say whether the resident process is running, and what it watches."""
    if (found := resident_status(store_home(os.environ))) is None:
        raise NothingToDo(_ABSENT, "the next guarded command starts one")
    since = time.strftime("%Y-%m-%d %H:%M", time.localtime(found.started))
    print(f"running as pid {found.pid} since {since}; answered {count(found.served, 'request')}")
    for root in found.roots:
        print(f"watching {printable(root)}")


@app.command()
def stop() -> None:
    """Stop the resident process. It first answers the callers that it has."""
    if (found := resident_status(store_home(os.environ), stop=True)) is None:
        print(_ABSENT)
        return
    pid, deadline = found.pid, time.monotonic() + 5
    while identify(pid) and time.monotonic() < deadline:
        time.sleep(0.02)
    print(f"{'stopping' if identify(pid) else 'stopped'} pid {pid}")
