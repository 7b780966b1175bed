"""Undo, path by path: what becomes of one change, given what the path holds now."""

import time
from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeVar

from shellguard.errors import MissingCopy
from shellguard.model.phrases import restoring
from shellguard.model.plan import Ref
from shellguard.model.remark import Remark
from shellguard.resources.files.draft import Draft
from shellguard.resources.files.lines import merge
from shellguard.store.records import Change
from shellguard.store.state import (
    GAP_REASONS,
    RENAMED,
    WITHOUT_XATTRS,
    State,
    is_folder,
    relinked,
    same,
    same_content,
    same_inode,
)
from shellguard.system.processes import Writer
from shellguard.system.sockets import is_listened_on

Result = Literal["restored", "merged", "removed", "unchanged", "kept", "unsaved"]
# What would get a kept path back after all: `--all`, `--inferred`, or nothing.
Remedy = Literal["all", "inferred", ""]
_Value = TypeVar("_Value")
_ATTRIBUTES = {"mode": "mode", "uid": "owner", "gid": "group", "xattrs": "extended attributes"}


class Options(NamedTuple):
    all: bool = False
    inferred: bool = False
    merge: bool = True
    dry_run: bool = False
    # Paths of unsure authorship that the user has agreed to restore.
    approved: frozenset[str] = frozenset()
    # Services are written too, and not only files.
    effects: bool = False
    # The refs of other work trees, which a rollback leaves as they are.
    spared_refs: frozenset[str] = frozenset()


class Verdict(NamedTuple):
    result: Result
    # What the path is to hold. It counts only for a result that acts.
    goal: State | None = None
    reason: Remark | None = None
    remedy: Remedy = ""
    is_folder: bool = False
    unit: Ref | None = None

    @property
    def acts(self) -> bool:
        return self.result in ("restored", "merged", "removed")

    @property
    def falls_short(self) -> bool:
        return self.result in ("kept", "unsaved")


UNCHANGED = Verdict("unchanged")


def kept(reason: Remark, remedy: Remedy = "all") -> Verdict:
    return Verdict("kept", None, reason, remedy)


def in_use(writer: Writer) -> Verdict:
    return kept(restoring.OPEN_FOR_WRITING(writer=writer))


def with_stale_writer(verdict: Verdict, path: str, writers: Mapping[str, Writer]) -> Verdict:
    """A process that had a file open when it was deleted does not notice its return."""
    if verdict.result == "restored" and not verdict.reason and (writer := writers.get(f"{path} (deleted)")):
        return verdict._replace(reason=restoring.STALE_WRITER(writer=writer))
    return verdict


def never_saved(gap: str) -> Verdict:
    return Verdict("unsaved", reason=restoring.NEVER_SAVED(gap=gap, why=GAP_REASONS.get(gap, gap)))


def judge(draft: Draft, change: Change, options: Options, writers: Mapping[str, Writer]) -> Verdict:
    verdict = _judge_state(draft, change, options, writers)
    if change.before and change.before.date_ns is not None and not verdict.falls_short:
        return _with_date(draft.state(change.path), change, verdict, options)
    return verdict


def _with_date(now: State | None, change: Change, verdict: Verdict, options: Options) -> Verdict:
    """A date that was set on purpose goes back, unless something has given the path a newer one."""
    before, after, goal = change.before, change.after, verdict.goal or now
    if not (now and goal and before and after):
        return verdict
    date = now.mtime_ns if now.date_ns is None else now.date_ns
    if date == before.date_ns or not (date == after.date_ns or options.all):
        return verdict
    return Verdict("restored", goal._replace(date_ns=before.date_ns))


def _judge_state(draft: Draft, change: Change, options: Options, writers: Mapping[str, Writer]) -> Verdict:
    path, before, after, author = change[:4]
    needs_bytes = not same_content(before, after) or author == "witness" or options.all or _is_linked(change)
    now = draft.state(path, before, after) if needs_bytes else draft.state(path)
    if settled := _with_nothing_to_write(change, now):
        return settled
    if options.all:
        return _restore(draft, change, now, before)
    if is_folder(now) and is_folder(before) and not is_folder(after):
        return UNCHANGED
    if objection := (after and doubt(change, options)) or _occupied(path, now, writers):
        return objection
    if before and after and now and before.kind == after.kind == now.kind:
        return _combine(draft, change, before, after, now, options)
    return _restore(draft, change, now, before) if same_content(now, after) else kept(_since(after, now))


def _occupied(path: str, now: State | None, writers: Mapping[str, Writer]) -> Verdict | None:
    if now and now.kind == "socket":
        return kept(restoring.SPECIAL_UNSAVED(kind=now.kind), "" if is_listened_on(path) else "all")
    return in_use(writers[path]) if path in writers else None


def _with_nothing_to_write(change: Change, now: State | None) -> Verdict | None:
    """The verdicts that no option changes."""
    before, after = change.before, change.after
    if now and now.kind == "unknown":
        return kept(restoring.UNREADABLE(), "")
    if same(now, before) and not _awaits_relink(change, now):
        return UNCHANGED
    if now and after and after.gap == RENAMED and now.kind == after.kind and not (before and before.gap == RENAMED):
        # Its move is not known, as when only one end was exported, and nothing else has these bytes.
        return None if same_inode(before, after) else never_saved("moved")
    if before is None:
        return None
    if before.gap and not same_content(now, before) and (before.gap != "metadata" or not same_content(before, after)):
        return never_saved(before.gap)
    return UNCHANGED if before.kind == "socket" else None


def doubt(change: Change, options: Options) -> Verdict | None:
    """Why the change may not be the command's own."""
    if change.author == "late":
        return kept(restoring.SEEN_LATE())
    if change.author in ("unsure", "shared") and not options.inferred and not _is_approved(change, options):
        return kept(restoring.AUTHOR_UNSURE(), "inferred")
    return None


def _is_linked(change: Change) -> bool:
    return any(state and state.links > 1 for state in (change.before, change.after))


def _awaits_relink(change: Change, now: State | None) -> bool:
    """Whether the file is still in the hard-link group that the command put it in."""
    _, before, after = change[:3]
    if not (now and before and after and relinked(before, after)):
        return False
    # A restore in between gives the group a new inode, which may be the number that this file once had alone.
    if same_inode(now, before) and not before.links == 1 < now.links:
        return False
    return same_inode(now, after) or now.links == after.links


def _is_approved(change: Change, options: Options) -> bool:
    return change.path in options.approved or bool(change.unit and change.unit.address in options.approved)


def _since(after: State | None, now: State | None) -> Remark:
    if now is None or after is None:
        return restoring.DELETED() if after else restoring.MADE_AGAIN()
    return restoring.EDITED() if now.kind == after.kind else restoring.REPLACED()


def _combine(draft: Draft, change: Change, before: State, after: State, now: State, options: Options) -> Verdict:
    """Content and attributes are taken back separately, each only where it is as the command left it."""
    if not WITHOUT_XATTRS.isdisjoint((before.gap, after.gap)):
        before, after = before._replace(xattrs=now.xattrs), after._replace(xattrs=now.xattrs)
    attributes = before._replace(
        mode=_taken_back(before.mode, after.mode, now.mode),
        uid=_taken_back(before.uid, after.uid, now.uid),
        gid=_taken_back(before.gid, after.gid, now.gid),
        xattrs=_taken_back(before.xattrs, after.xattrs, now.xattrs),
    )
    if same_content(before, after):
        for name, word in _ATTRIBUTES.items():
            if getattr(after, name) != getattr(before, name) != getattr(attributes, name):
                return kept(restoring.ATTRIBUTE_CHANGED(attribute=word))
        source = before if _awaits_relink(change, now) and same_content(now, after) else now
    elif same_content(now, after) or same_content(now, before):
        source = before
    elif now.kind == "file" and options.merge and (merged := _merge(draft, change.path, before, after, now)):
        goal = _with_attributes(merged, attributes)
        return UNCHANGED if same(goal, now) else Verdict("merged", goal)
    else:
        return kept(restoring.IN_CONFLICT() if options.merge and now.lines >= 0 else restoring.EDITED())
    return _restore(draft, change, now, _with_attributes(source, attributes))


def _taken_back(before: _Value, after: _Value, now: _Value) -> _Value:
    return before if now == after else now


def _with_attributes(state: State, source: State) -> State:
    return state._replace(mode=source.mode, uid=source.uid, gid=source.gid, xattrs=source.xattrs)


def _merge(draft: Draft, path: str, before: State, after: State, now: State) -> State | None:
    try:
        merged = merge(*(draft.read(path, state) for state in (after, before, now)))
    except MissingCopy:
        return None
    return None if merged is None else draft.make(now, merged)


def _in_present_group(goal: State, now: State, after: State | None) -> State:
    """New content keeps the hard links that the file has now. Names that come back may join them again."""
    if same_inode(now, goal):
        return goal._replace(links=max(now.links, goal.links))
    # A name that has been linked to some other file since must not carry the old content into that file.
    if now.links == 1 or not (goal.links > 1 or same_inode(now, after) or same_content(now, after)):
        return goal._replace(links=1)
    return goal._replace(device=now.device, inode=now.inode, links=now.links, mtime_ns=time.time_ns())


def _restore(draft: Draft, change: Change, now: State | None, goal: State | None) -> Verdict:
    if goal is None:
        return Verdict("removed")
    if now and now.kind == goal.kind == "file":
        was_relinked = relinked(change.before, change.after)
        if was_relinked and goal.links == 1 < now.links:
            # It is to stand alone, even if the group that it leaves has been given its old inode number.
            goal = goal._replace(inode=0)
        is_relink = was_relinked and not same_inode(now, goal)
        if goal.gap or (same_content(now, goal) and not is_relink):
            goal = _with_attributes(now, goal._replace(xattrs=now.xattrs) if goal.gap in WITHOUT_XATTRS else goal)
            return UNCHANGED if same(goal, now) else Verdict("restored", goal)
        if not is_relink:
            goal = _in_present_group(goal, now, change.after)
    if goal.gap and goal.kind == "file":
        return never_saved(goal.gap)
    if not draft.has_copy(change.path, goal):
        return Verdict("unsaved", reason=restoring.COPY_MISSING())
    return UNCHANGED if now and now.kind != "file" and same(goal, now) else Verdict("restored", goal)
