"""Finds what became of the paths that a command named."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from shellguard.model.plan import Target
from shellguard.resources.context import Context
from shellguard.resources.files.moves.spared import Spared
from shellguard.resources.files.moves.whereabouts import followed, nearest
from shellguard.resources.files.reader import describe, look, read_file, recognise, stamp_of, unpack
from shellguard.resources.files.scope import is_rebuildable
from shellguard.resources.files.survey import Sighting, survey
from shellguard.settings import MEGABYTE
from shellguard.store.content.objects import LARGE_BYTES, Batch, is_held
from shellguard.store.journal import Stamped
from shellguard.store.records import Change
from shellguard.store.state import RENAMED, State, file_id
from shellguard.system.paths import parents
from shellguard.system.progress import Ticker

# An after-state only serves diffs and merges, so a command that writes a lot is not made to wait for all of it.
_AFTER_STATE_BYTES = 256 * MEGABYTE
_ABSENT = Sighting()


def observe_targets(
    context: Context, batch: Batch, targets: list[Target], saved: dict[str, Stamped], *, is_proved: bool
) -> list[Change]:
    """The paths at and below the targets that may have changed. What either side could not see is left out.

    `is_proved` says that the command did only what its targets name, and so never wrote to a file that was held.
    """
    found = _look_again(context, targets, saved)
    room = min(context.room_for_extras(), _AFTER_STATE_BYTES)
    changes = []

    @cache
    def is_rebuilt(folder: str) -> bool:
        return bool(folder) and (is_rebuilt(folder.rpartition("/")[0]) or is_rebuildable(folder))

    for path, before, (stamp, gap, cost, _) in _touched(context, saved, found):
        after: State | None
        if stamp is None:
            after = None
        elif cost is None or gap:
            after = describe(path, stamp, gap)
        elif before is None and is_rebuilt(path.rpartition("/")[0]):
            # What an install or a build has added would fill the store. Its hash tells whether it was edited since.
            after = _read_after(context, None, path, stamp, None)
            after = after and after._replace(gap="rebuildable" if after.gap == "large" else after.gap)
        elif not (after := recognise(path, stamp, context.store.objects, [before])):
            after = _read_after(context, batch if cost <= room else None, path, stamp, before)
            room -= cost
        changes.append(Change(path, before and _checked(batch, before, after, is_proved), after))
    return changes


def _look_again(context: Context, targets: Sequence[Target], saved: Mapping[str, Stamped]) -> dict[str, Sighting]:
    """A moved folder that was not entered before is not entered now, but for the targets that lay in it."""
    spared = Spared((path, state) for path, (state, _) in saved.items() if state and state.gap)
    known = [
        target if target.threat == "any" else target._replace(threat="any")
        for target in targets
        if not _is_unknown(saved.get(target.path, (None,))[0])
    ]
    found = survey(context, known, spared.names)
    unentered = {
        spared.names[info.device, info.inode]: path
        for path, entry in (found.items() if spared.has_folders else ())
        if entry.gap == RENAMED and entry.stamp and (info := unpack(entry.stamp))
    }
    inside = [t._replace(path=followed(t.path, unentered)) for t in known if unentered and nearest(t.path, unentered)]
    return found | survey(context, inside, spared.names) if inside else found


def _touched(
    context: Context, saved: Mapping[str, Stamped], found: Mapping[str, Sighting]
) -> Iterator[tuple[str, State | None, Sighting]]:
    hidden = {path for path, (s, _) in saved.items() if s and s.gap not in ("", RENAMED) and s.kind != "file"}
    hidden.update(
        path for path, entry in found.items() if entry.gap not in ("", "metadata", RENAMED) and not entry.cost
    )
    tick = Ticker(context.progress, "checking")
    for path in {**saved, **found}:
        tick()
        before, old_stamp = saved.get(path, (None, None))
        entry = found.get(path, _ABSENT)
        is_new = entry.stamp != old_stamp if entry.stamp else before and not entry.gap
        if is_new and not _is_unknown(before) and not (hidden and not hidden.isdisjoint(parents(path))):
            yield path, before, entry


def _is_unknown(state: State | None) -> bool:
    return state is not None and state.kind == "unknown"


def _read_after(context: Context, batch: Batch | None, path: str, stamp: bytes, before: State | None) -> State | None:
    length = unpack(stamp).size
    if length > context.settings.max_file_size_mb * MEGABYTE and not (
        before and before.content and before.size == length
    ):
        return describe(path, stamp, "large")
    batch = batch if length < LARGE_BYTES else None
    state = read_file(path, stamp, batch)[0]
    return state._replace(gap="large") if state and not batch and not state.gap else state


def _checked(batch: Batch, before: State, after: State | None, is_proved: bool) -> State:
    """A hard link is no copy: notice if the file was written after it was linked."""
    if not is_held(before.content) or (after and after.content == before.content):
        return before
    info = look(held := batch.objects.path(before.content))
    is_link = info and (info.st_dev, info.st_ino) == file_id(before)
    if not (info and is_link) or (info.st_size, info.st_mtime_ns) == (before.size, before.mtime_ns):
        return before
    if not is_proved or info.st_nlink > 1:
        return before._replace(content="", gap="changed")
    # Somebody else wrote, and the command then removed the last name. Those are the bytes that it destroyed.
    stamp = stamp_of(info)
    if info.st_size >= LARGE_BYTES:
        return describe(held, stamp, "", before.content)
    # The writer may go on, which would spoil a link.
    return read_file(held, stamp, batch)[0] or before
