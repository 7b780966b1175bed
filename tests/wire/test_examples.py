"""The byte examples of the manual, against the real resident process."""

import os
import re
import socket
from pathlib import Path

from shellguard.system.paths import NATIVE, PACKAGE
from shellguard.system.processes import identify
from shellguard.wire import codec
from shellguard.wire.transport import view
from tests.support import bash, start_resident, wait_until

PAGE = (Path(__file__).parents[2] / "docs/architecture.md").read_text()
STAMP = Path(NATIVE, "stamp")


def exchange(request):
    """The last message, as the others only tell of progress."""
    with socket.socket(socket.AF_UNIX) as connection:
        folder = os.open(os.environ["SHELLGUARD_HOME"] + "/run", os.O_RDONLY)
        connection.connect(f"/proc/self/fd/{folder}/socket")
        os.close(folder)
        connection.sendall(request.encode())
        messages = b"".join(iter(lambda: connection.recv(1 << 16), b"")).decode().split("\0\0")[:-1]
    return next(message for message in messages if not message.startswith("progress=")) + "\0\0"


def test_the_examples_are_what_is_said(project, home):
    pid = start_resident()
    facts = {"build": PACKAGE, "view": view(), "project": project, "pid": os.getpid(), "home": home}
    facts["store"] = os.environ["SHELLGUARD_HOME"]
    facts["stamp"] = STAMP.read_text() if STAMP.exists() else ""
    script = "".join(re.findall(r"^```wire\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)).replace("\n  ", "")
    script = re.sub(r"⟨(\w+)⟩", lambda found: str(facts[found[1]]), script).replace("␀", "\0")
    for step in (steps := iter(script.splitlines())):
        if "op=enter" in step and not STAMP.exists():
            next(steps)
        elif step[0] == ">":
            reply = exchange(step[2:])
        elif step[0] == "<":
            assert re.fullmatch(re.escape(step[2:]).replace("⟨…⟩", "[^\0]+"), reply), reply
        else:
            bash(step[2:])
    wait_until(lambda: not identify(pid))


def test_every_op_and_error_is_listed():
    assert [name for name in (*codec.OPS.values(), *codec.ERRORS) if f"`{name}`" not in PAGE] == []
