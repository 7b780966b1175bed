"""`run --review`: shows what a command changed, and asks whether to keep it."""

import os

from shellguard.cli.frame import opened
from shellguard.cli.showing import print_patches
from shellguard.errors import UsageError
from shellguard.runner.guarded_run import GuardedRun
from shellguard.runner.process import unblock_signals
from shellguard.runner.voice import Voice

_SHORT_PATCH_LINES = 16
_QUESTION = "keep these changes? [y]es, [n]o, or see the [d]iff:"


def require_terminal() -> None:
    if not Voice().is_terminal:
        hint = "run it without --review; then shellguard show tells what it changed, and shellguard undo takes it back"
        raise UsageError("nothing was run, because --review needs a terminal to ask on", hint)


def review(guarded: GuardedRun, voice: Voice) -> None:
    """Without an answer nothing changes."""
    from shellguard.operations.patch import show
    from shellguard.operations.selection import by_id

    if guarded.checkpoint is None:
        voice.say("it changed nothing")
        return
    unblock_signals()
    # stdout belongs to the command.
    os.dup2(2, 1)
    with opened() as context:
        files = list(show(context, by_id(context, guarded.checkpoint), []))
    print_patches([], files, stat=sum(len(file.lines) for file in files) > _SHORT_PATCH_LINES)
    while (answer := voice.ask(_QUESTION)) not in ("y", "yes", "n", "no", None):
        if answer in ("d", "diff"):
            print_patches([], files, stat=False)
    if answer in ("n", "no"):
        guarded.put_back()
        voice.say("its changes were put back; to have them after all: shellguard redo")
        voice.tell(guarded.shortfalls or ())
    else:
        voice.say(f"kept; to take it back later: shellguard undo {guarded.checkpoint}")
