"""Undo, path by path: what becomes of one change, given what the path holds now."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from shellguard.errors import MissingCopy
from shellguard.gitrepo.layout import split_git_path
from shellguard.processes import Writer
from shellguard.restore.draft import Draft
from shellguard.restore.lines import merge
from shellguard.store.records import Change
from shellguard.store.state import (
    GAP_REASONS,
    WITHOUT_XATTRS,
    State,
    is_folder,
    relinked,
    same,
    same_content,
    same_inode,
)

Result = Literal["restored", "merged", "removed", "unchanged", "kept", "unsaved"]
# What would get a kept path back after all: `--all`, `--inferred`, or nothing.
Remedy = Literal["all", "inferred", ""]


class Options(NamedTuple):
    all: bool = False
    inferred: bool = False
    merge: bool = True
    dry_run: bool = False
    # Paths of unsure authorship that the user has agreed to restore.
    approved: frozenset[str] = frozenset()


class Verdict(NamedTuple):
    result: Result
    # What the path is to hold. It counts only for a result that acts.
    goal: State | None = None
    reason: str = ""
    remedy: Remedy = ""
    is_folder: bool = False

    @property
    def acts(self) -> bool:
        return self.result in ("restored", "merged", "removed")


UNCHANGED = Verdict("unchanged")


def kept(reason: str, remedy: Remedy = "all") -> Verdict:
    return Verdict("kept", None, reason, remedy)


def judge(draft: Draft, change: Change, options: Options, writers: Mapping[str, Writer]) -> Verdict:
    path, before, after, author = change
    changed_content = not same_content(before, after)
    now = (
        draft.state(path, before, after) if changed_content or author == "witness" or options.all else draft.state(path)
    )
    if now and now.kind == "unknown":
        return kept("it cannot be read", "")
    needs_relink = relinked(before, after) and same_inode(now, after)
    if same(now, before) and not needs_relink:
        return UNCHANGED
    if before and before.gap and not same_content(now, before) and (changed_content or before.gap != "metadata"):
        return Verdict("unsaved", reason=GAP_REASONS.get(before.gap, before.gap))
    if before and before.kind == "socket":
        return UNCHANGED
    if options.all:
        return _restore(draft, change, now, before)
    if is_folder(now) and is_folder(before) and not is_folder(after):
        return UNCHANGED
    if after and author == "late":
        return kept("the command was interrupted, and this may have been changed since")
    if after and author in ("unsure", "shared") and not options.inferred and not _is_approved(path, options):
        return kept("changed while the command ran, perhaps by someone else", "inferred")
    if writer := writers.get(path):
        return kept(f"{writer} has it open for writing")
    if now is None and after:
        return kept("deleted since")
    if now is None or before is None or after is None:
        return _restore(draft, change, now, before) if same_content(now, after) else kept(_since(change))
    if not now.kind == before.kind == after.kind:
        return _restore(draft, change, now, before) if same_content(now, after) else kept("replaced since")
    return _combine(draft, change, before, after, now, options)


def _is_approved(path: str, options: Options) -> bool:
    return (split_git_path(path) or (path,))[0] in options.approved


def _since(change: Change) -> str:
    return "made again since" if change.after is None else "edited since"


def _combine(draft: Draft, change: Change, before: State, after: State, now: State, options: Options) -> Verdict:
    """Content and attributes are taken back separately, each only where it is as the command left it."""
    attributes: dict[str, object] = {}
    for name in ("mode", "uid", "gid", "xattrs"):
        old, new, current = getattr(before, name), getattr(after, name), getattr(now, name)
        is_unknown = name == "xattrs" and not WITHOUT_XATTRS.isdisjoint((before.gap, after.gap))
        is_taken_back = old != new and current == new and not is_unknown
        attributes[name] = old if is_taken_back else current
        if old != new and current not in (old, new) and not is_unknown and same_content(before, after):
            return kept(f"its {'mode' if name == 'mode' else 'owner or attributes'} changed again since")
    if same_content(before, after) and not (relinked(before, after) and same_inode(now, after)):
        source = now
    elif same_content(draft.state(change.path, before, after), after) or same_content(now, before):
        source = before
    elif now.kind == "file" and options.merge and (merged := _merge(draft, change.path, before, after, now)):
        goal = merged._replace(**attributes)  # type: ignore[arg-type]
        return UNCHANGED if same(goal, now) else Verdict("merged", goal)
    else:
        return kept("edited since, in conflict" if options.merge and now.lines >= 0 else "edited since")
    return _restore(draft, change, now, source._replace(**attributes))  # type: ignore[arg-type]


def _merge(draft: Draft, path: str, before: State, after: State, now: State) -> State | None:
    try:
        merged = merge(*(draft.read(path, state) for state in (after, before, now)))
    except MissingCopy:
        return None
    return None if merged is None else draft.make(now, merged)


def _restore(draft: Draft, change: Change, now: State | None, goal: State | None) -> Verdict:
    if goal is None:
        return Verdict("removed")
    if now and now.kind == goal.kind == "file":
        is_relink = relinked(change.before, change.after) and not same_inode(now, goal)
        if goal.gap or (same_content(now, goal) and not is_relink):
            goal = now._replace(mode=goal.mode, uid=goal.uid, gid=goal.gid, xattrs=goal.xattrs)
            return UNCHANGED if same(goal, now) else Verdict("restored", goal)
        if not is_relink:
            # It stays in whatever hard-link group it is in now, which names that come back may join again.
            links = max(now.links, goal.links) if same_inode(now, goal) else now.links
            goal = goal._replace(device=now.device, inode=now.inode, links=links)
    if goal.gap and goal.kind == "file":
        return Verdict("unsaved", reason=GAP_REASONS.get(goal.gap, goal.gap))
    if not draft.has_copy(goal):
        return Verdict("unsaved", reason="its saved copy is missing or damaged (see shellguard check)")
    return UNCHANGED if now and now.kind != "file" and same(goal, now) else Verdict("restored", goal)
