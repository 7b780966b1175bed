"""The entrances, as the resident process runs them for the native client.

A request's words are the command by which Python would do the same work, so each entrance skips to its own.
"""

from collections.abc import Callable

from shellguard.cli import dropin, hook, shimmed
from shellguard.cli.entry import is_hook, plain_run
from shellguard.model.reply import Orders
from shellguard.model.request import Enter
from shellguard.resident.peer import Peer
from shellguard.runner import typed_lines
from shellguard.runner.launchers import native
from shellguard.runner.run import Errand
from shellguard.runner.stand_in import HandOver, StandIn
from shellguard.settings import load_settings
from shellguard.system.paths import store_home


def enter(request: Enter, peer: Peer, home: str) -> Orders | None:
    """None if the client is to hand over to Python."""
    if store_home(request.env) != home or request.entrance not in _ENTRANCES:
        return None
    stand_in = StandIn(request, peer)
    try:
        with stand_in.hosting():
            orders = _ENTRANCES[request.entrance](stand_in, list(request.words), home)
    except HandOver:
        return None
    return orders.replace(out=stand_in.out, err=stand_in.err)


def _program(stand_in: StandIn, words: list[str], home: str) -> Orders:
    """`shellguard-python program PATH COMMAND ARG...`"""
    name, *arguments = words[3:]
    if is_hook(name, arguments):
        hook.serve(stand_in, arguments)
        return Orders()
    if name in ("log", "undo"):
        from shellguard.cli import hosted_history

        return hosted_history.serve(stand_in, name, arguments)
    options = plain_run(arguments) if name == "run" else None
    return _start(Errand(stand_in, **options) if options else None, home)


def _bash(stand_in: StandIn, words: list[str], home: str) -> Orders:
    """`shellguard-python bash PATH ARG...`"""
    return _start(dropin.errand_for(stand_in, words[2], words[3:]), home)


def _shim(stand_in: StandIn, words: list[str], home: str) -> Orders:
    """`sh [-p] SHIM --shellguard-handed STORE PROGRAM ARG...`"""
    store, program, *arguments = words[words.index("--shellguard-handed") + 1 :]
    return _start(shimmed.errand_for(stand_in, store, program, arguments), home)


def _line(stand_in: StandIn, words: list[str], _: str) -> Orders:
    """`python -I start.py SITE (begin | finish) ARG...`"""
    return Orders(status=typed_lines.serve(stand_in, words[4:]))


def _ended(stand_in: StandIn, words: list[str], _: str) -> Orders:
    """`python -I ended.py SITE TOKEN CWD CODE`"""
    native.finish(stand_in, *words[4:])
    return Orders()


def _start(errand: Errand | None, home: str) -> Orders:
    if errand is None or errand.verify is not None:
        raise HandOver
    client = errand.guarded.client
    if client.home != home or client.caller.tracing == "asked" or load_settings(client.caller.env).deep:
        raise HandOver
    return native.start(errand)


_ENTRANCES: dict[str, Callable[[StandIn, list[str], str], Orders]] = {
    "program": _program,
    "bash": _bash,
    "shim": _shim,
    "line": _line,
    "ended": _ended,
}
