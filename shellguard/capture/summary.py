"""What the guard tells the user around a command."""

import os

from shellguard.analysis.policy import describe_effect
from shellguard.capture.closing import Closed
from shellguard.model.phrases import guarding as say
from shellguard.model.phrases.services import SERVICE_SAVED
from shellguard.model.remark import Remark
from shellguard.resources.base import name_in
from shellguard.resources.context import Context
from shellguard.resources.files.moves.whereabouts import Moves, moves_in, nearest
from shellguard.resources.files.scope import rebuild_hint
from shellguard.resources.table import entry_of, kind_of, service_of
from shellguard.settings import MEGABYTE
from shellguard.store import disk
from shellguard.store.content.objects import is_held
from shellguard.store.records import Change, Checkpoint
from shellguard.store.state import is_emptied, is_folder, same_content
from shellguard.system.text import count, quoted, relative, size

_WORTH_TELLING = 100 * MEGABYTE
_LONGEST_NAME = 40


def welcome(context: Context) -> tuple[Remark, ...]:
    try:
        os.close(os.open(os.path.join(context.store.home, "welcomed"), os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except OSError:
        return ()
    return (say.WELCOME(store=context.store.home),)


def summarise(context: Context, begun: Checkpoint, closed: Closed) -> list[Remark]:
    checkpoint, changes = closed
    warned = {entry.path for entry in begun.unsaved if entry.changed or not begun.compares}
    lost = [e for e in checkpoint.unsaved if e.changed and e.gap != "rebuildable" and e.path not in warned]
    own = [change for change in changes if change.author not in ("shared", "witness")]
    what = " and ".join(_what_was_saved(own, checkpoint.cwd))
    moves = moves_in(own)
    way_back = say.SAVED(what=what, id=checkpoint.id) if what else say.EDITED(id=checkpoint.id)
    emptied = _emptied(own, checkpoint)
    # Of a single file, the warning has said it all.
    is_news = bool(what or moves or checkpoint.kind == "edit") and not (emptied and len(own) == 1)
    return [
        *(say.CHANGED_UNSAVED(path=entry.path, reason=entry.reason) for entry in lost[:3]),
        *_effects(begun, checkpoint),
        *emptied,
        *[way_back] * is_news,
        *_rebuildable_losses(own, warned, moves, checkpoint.cwd),
        *_space_still_held(context, own, checkpoint.id),
    ]


def _effects(begun: Checkpoint, checkpoint: Checkpoint) -> list[Remark]:
    news = (effect for effect in checkpoint.effects if not effect.saved and effect not in begun.effects)
    remarks = [say.EFFECT(effect=describe_effect(effect)) for effect in news]
    if refs := list(dict.fromkeys(e.ref for e in checkpoint.effects if e.ref and e.saved and e.destructive)):
        what = service_of(refs[0]).name(refs[0].address) + f" and {len(refs) - 1:,} more" * (len(refs) > 1)
        remarks.append(SERVICE_SAVED(what=what, id=checkpoint.id))
    return remarks


def _emptied(own: list[Change], checkpoint: Checkpoint) -> list[Remark]:
    """`sort f > f` succeeds, so nothing else would tell."""
    saved = (c for c in own if c.before and not c.before.gap and not c.before.moved and not c.unit)
    paths = [c.path for c in saved if is_emptied(c.before, c.after)]
    if not paths or checkpoint.kind == "edit":
        return []
    name = relative(min(paths), checkpoint.cwd)
    if paths[1:]:
        return [say.EMPTIED(what=f"{name} and {count(len(paths) - 1, 'more file')} are", undo=checkpoint.id)]
    typed = quoted(f"./{name}" if name.startswith("-") else name)
    return [say.EMPTIED(what=f"{name} is", undo=f"{checkpoint.id} {typed}")]


def _rebuildable_losses(own: list[Change], warned: set[str], moves: Moves, cwd: str) -> list[Remark]:
    gone = [c.path for c in own if c.before and c.before.gap == "rebuildable" and not c.after]
    gone = [path for path in gone if path not in warned and not nearest(path, moves)]
    return [say.GONE_REBUILDABLE(path=relative(path, cwd), hint=rebuild_hint(path)) for path in gone[:3]]


def _space_still_held(context: Context, own: list[Change], checkpoint_id: int) -> list[Remark]:
    held = sum(
        c.before.size
        for c in own
        if c.before and not c.before.gap and is_held(c.before.content) and not same_content(c.before, c.after)
    )
    # Whoever deletes something on a full disk most likely wants the room.
    if held >= MEGABYTE and disk.free_bytes(context.store.home) < context.settings.min_free_mb * MEGABYTE:
        return [say.HELD_ON_FULL_DISK(size=size(held), id=checkpoint_id)]
    phrase = say.HELD_OVER_CAP if held > context.cap else say.STILL_HELD
    return [phrase(size=size(held), id=checkpoint_id)] if held >= min(_WORTH_TELLING, context.cap) else []


def _what_was_saved(changes: list[Change], cwd: str) -> list[str]:
    """A single file is named, so that an editor's save during the command is plain to see for what it is."""
    saved = [c for c in changes if c.before and not c.before.gap]
    files = [c.path for c in saved if not entry_of(c.unit) and not is_folder(c.before)]
    what = []
    if files:
        name = relative(files[0], cwd)
        what.append(name if len(files) == 1 and len(name) <= _LONGEST_NAME else count(len(files), "file"))
    if retouched := [c for c in changes if c.before and c.before.gap == "metadata" and same_content(c.before, c.after)]:
        what.append(f"the attributes of {count(len(retouched), 'file')}")
    return what + sorted({kind_of(c.unit).title for c in saved if _is_worth_telling(c, beside_files=bool(files))})


def _is_worth_telling(change: Change, *, beside_files: bool) -> bool:
    unit = entry_of(change.unit)
    return unit is not None and (
        beside_files or not kind_of(unit).is_routine(change, name_in(unit.address, change.path))
    )
