"""Has the native client start a command. It says in a second request how that ended, to whichever process is there."""

import os
import sys

from shellguard.capture.shims import shipped
from shellguard.errors import ShellguardError
from shellguard.model.reply import Orders
from shellguard.model.request import Caller, Ended
from shellguard.runner import sampling
from shellguard.runner.client import Client
from shellguard.runner.guarded_run import GuardedRun
from shellguard.runner.invoked import Invocation
from shellguard.runner.process import argv_of, hint_if_missing, places_of
from shellguard.runner.run import Errand
from shellguard.runner.voice import Voice
from shellguard.system.paths import PACKAGE
from shellguard.system.text import printable

_PYTHON = sys.executable, "-I", shipped("common/ended.py"), os.path.dirname(PACKAGE)


def start(errand: Errand) -> Orders:
    guarded, caller = errand.guarded, errand.guarded.client.caller
    try:
        guarded.begin(errand.command)
    except ShellguardError as error:
        errand.voice.error(error)
        return Orders(status=error.exit_status)
    begun, argv = guarded.parts[0], errand.argv or argv_of(errand.command)
    if begun.watch and caller.pid:
        sampling.start(guarded.client.home, guarded.token, caller.pid, caller.env)
    env = begun.environment(caller.env)
    return Orders(
        argv=tuple(argv),
        places=tuple(places_of(argv[0], env)),
        env=env,
        shown=printable(argv[0]),
        if_missing=hint_if_missing(argv),
        then=(*_PYTHON, guarded.token, caller.cwd) if guarded.is_open else (),
    )


def finish(invocation: Invocation, token: str, cwd: str, code: str) -> None:
    voice = Voice(invocation)
    client = Client(Caller(cwd, invocation.env, invocation.pid, terminal=voice.is_terminal))
    try:
        GuardedRun(client, voice, token).finish(Ended(int(code), sampling.take(client.home, token)))
    except ShellguardError as error:
        voice.error(error)
