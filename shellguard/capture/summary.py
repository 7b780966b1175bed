"""What the guard tells the user around a command."""

import os

from shellguard.analysis.policy import describe_effect
from shellguard.capture.closing import Closed
from shellguard.capture.context import Context
from shellguard.gitrepo.layout import split_git_path
from shellguard.request import Finished
from shellguard.settings import MEGABYTE
from shellguard.store.objects import is_held
from shellguard.store.records import Checkpoint
from shellguard.store.state import same_content
from shellguard.text import count, printable, size

_WORTH_TELLING = 100 * MEGABYTE


def welcome(context: Context) -> tuple[str, ...]:
    try:
        os.close(os.open(os.path.join(context.store.home, "welcomed"), os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except OSError:
        return ()
    place = printable(context.store.home)
    return (f"copies of what commands destroy, secrets included, are kept in {place} (see shellguard status)",)


def summarise(context: Context, begun: Checkpoint, closed: Closed) -> Finished:
    checkpoint, changes = closed
    warned = {entry.path for entry in begun.unsaved if entry.changed or not begun.compares}
    lost = [e for e in checkpoint.unsaved if e.changed and e.gap != "rebuildable" and e.path not in warned]
    warnings = [f"changed, but not saved: {printable(entry.path)} ({entry.reason})" for entry in lost[:3]]
    seen = [effect for effect in checkpoint.effects if effect not in begun.effects]
    warnings += [f"cannot be undone: {describe_effect(effect)}" for effect in seen]

    destroyed = [c for c in changes if c.before and not c.before.gap and c.author not in ("shared", "witness")]
    files = [c.before for c in destroyed if c.before and c.before.kind != "folder" and not split_git_path(c.path)]
    what = [count(len(files), "file")] if files else []
    what += ["git state"] if any(split_git_path(change.path) for change in destroyed) else []
    notes = [f"saved {' and '.join(what)}; to take it back: shellguard undo {checkpoint.id}"] if what else []
    held = sum(
        c.before.size
        for c in destroyed
        if c.before and is_held(c.before.content) and not same_content(c.before, c.after)
    )
    if held >= min(_WORTH_TELLING, context.cap):
        message = (
            f"{size(held)} is not free yet, because it is kept for undo; to free it: shellguard forget {checkpoint.id}"
        )
        (warnings if held > context.cap else notes).append(message)
    return Finished(checkpoint.id, tuple(warnings), tuple(notes))
