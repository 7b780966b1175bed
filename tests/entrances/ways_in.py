"""Each entrance as a function. It is given work, and returns all that its user was told."""

import json
import os
import subprocess
from pathlib import Path

from shellguard import Guard, ShellguardError
from tests.agents.senders import Sender
from tests.api.mcp_client import converse
from tests.shells.terminal import LOAD, Terminal
from tests.support import PROGRAM, shellguard


def _stderr(*argv, **options):
    return subprocess.run(argv, capture_output=True, text=True, stdin=subprocess.DEVNULL, **options).stderr


def run(line):
    return shellguard("run", "-c", line, status=None).stderr


def shim(line):
    shellguard("shims", "install")
    folder = shellguard("shims", "path").stdout.strip()
    return _stderr("bash", "-c", line, env={**os.environ, "PATH": f"{folder}:{os.environ['PATH']}"})


def drop_in(line):
    return _stderr(PROGRAM.with_name("shellguard-bash"), "-c", line)


def typed(line):
    terminal = Terminal("bash", LOAD["bash"])
    try:
        return terminal.type(line)
    finally:
        terminal.close()


def hook(line):
    agent, start_up = Sender(), Path(os.environ["TMPDIR"], "agent-env")
    start_up.touch()
    payload = json.dumps(agent.payload("SessionStart", None))
    shellguard("hook", "claude", input=payload, env={**os.environ, "CLAUDE_ENV_FILE": str(start_up)})
    call = agent.command(line)
    before = json.dumps(agent.before(call))
    if "deny" in before:
        return before
    said = _stderr("bash", "-c", f"{start_up.read_text()}\n{line}", env={**os.environ, "CLAUDE_CODE_SESSION_ID": "s1"})
    return before + said + json.dumps(agent.after(call))


def api(line):
    try:
        done = Guard().run(line, capture_output=True, text=True)
    except ShellguardError as error:
        return error.message
    return "\n".join([*done.warnings, done.stderr])


def _tool(name, **arguments):
    said = []

    async def conversation(call, _):
        said.append(await call(name, fails=None, **arguments))

    converse(conversation)
    return said[0]


def mcp(line):
    return _tool("run", command=line)


def check_of_an_edit(line):
    return write("settings.conf", Path("settings.conf").read_text(), line)


def run_with_check(path, content, check):
    return shellguard("run", "--verify", check, "--", "tee", path, input=content, status=None).stderr


def write(path, content, check):
    return shellguard("write", path, "--verify", check, input=content, status=None).stderr


def edit(path, content, check):
    edits = json.dumps([{"old": Path(path).read_text(), "new": content}])
    return shellguard("edit", path, "--verify", check, input=edits, status=None).stderr


def api_write(path, content, check):
    said = []
    try:
        Guard().write(path, content, verify=check, warn=said.append)
    except ShellguardError as error:
        said += [error.message, *error.hints]
    return "\n".join(said)


def mcp_write(path, content, check):
    return _tool("write", path=path, content=content, verify=check)


NATIVE = [run, shim, drop_in, typed, hook]
FOR_LINES = [*NATIVE, api, mcp, check_of_an_edit]
WITH_CHECKS = [run_with_check, write, edit, api_write, mcp_write]
