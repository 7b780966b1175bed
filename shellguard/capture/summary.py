"""What the guard tells the user around a command."""

import os

from shellguard.analysis.policy import describe_effect
from shellguard.capture.closing import Closed
from shellguard.gitrepo.layout import split_git_path
from shellguard.model.request import Finished
from shellguard.resources.context import Context
from shellguard.resources.files.scope import rebuild_hint
from shellguard.settings import MEGABYTE
from shellguard.store.content.objects import is_held
from shellguard.store.records import Change, Checkpoint
from shellguard.store.state import same_content
from shellguard.system.text import count, printable, relative, size

_WORTH_TELLING = 100 * MEGABYTE
_LONGEST_NAME = 40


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

    own = [change for change in changes if change.author not in ("shared", "witness")]
    destroyed = [c for c in own if c.before and not c.before.gap]
    what = _what_was_saved(own, checkpoint.cwd)
    notes = [f"saved {' and '.join(what)}; to take it back: shellguard undo {checkpoint.id}"] if what else []
    gone = [c.path for c in own if c.before and c.before.gap == "rebuildable" and not c.after and c.path not in warned]
    notes += [
        f"{relative(path, checkpoint.cwd)} is gone and was not saved, because it can be rebuilt: {rebuild_hint(path)}"
        for path in gone[:3]
    ]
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


def _what_was_saved(changes: list[Change], cwd: str) -> list[str]:
    """A single file is named, so that an editor's save during the command is plain to see for what it is."""
    saved = {change.path: change.before for change in changes if change.before}
    plain = {path: state for path, state in saved.items() if not split_git_path(path)}
    files = [path for path, state in plain.items() if not state.gap and state.kind != "folder"]
    what = []
    if files:
        name = relative(files[0], cwd)
        what.append(name if len(files) == 1 and len(name) <= _LONGEST_NAME else count(len(files), "file"))
    if retouched := [c for c in changes if c.before and c.before.gap == "metadata" and same_content(c.before, c.after)]:
        what.append(f"the attributes of {count(len(retouched), 'file')}")
    if any(path not in plain and not state.gap for path, state in saved.items()):
        what.append("git state")
    return what
