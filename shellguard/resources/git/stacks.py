"""Refs in a stack of reftables. Git merges and deletes tables as it goes, so an old list of them cannot come back."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from shellguard.errors import MissingCopy
from shellguard.gitrepo.refs import branch_of, read_git_file
from shellguard.gitrepo.reftable import TABLE_LIST, next_table, read_refs
from shellguard.model.phrases import units
from shellguard.resources.base import UnitCase
from shellguard.resources.files.verdicts import UNCHANGED, Verdict, doubt, kept
from shellguard.resources.scene import Scene
from shellguard.store.records import Change
from shellguard.store.state import State, same_content
from shellguard.system.paths import parents

Refs = dict[str, bytes]
_STASH = "refs/stash"


class Restacked(NamedTuple):
    # By path, for every file of the stack that has a change. None where they can be judged as plain files.
    verdicts: dict[str, Verdict] | None
    # The values that refs go back to. None removes one.
    wanted: Mapping[str, bytes | None]


def stacks(changes: Mapping[str, Change]) -> list[str]:
    """The folders of the stacks that were changed in place. Each work tree has one."""
    lists = (c for path, c in changes.items() if path.endswith(f"/reftable/{TABLE_LIST}"))
    return [change.path.rpartition("/")[0] for change in lists if change.before and change.after]


def other_tables(scene: Scene, git_dir: str, changes: Mapping[str, Change]) -> Iterator[Change]:
    """Witnesses that keep the tables which the command left alone, so that both stacks can be read later.

    A linked work tree's HEAD names a branch in the shared stack, so that one is kept with it.
    """
    changed = stacks(changes)
    for folder in {*changed, f"{git_dir}/reftable"} if changed else ():
        names = [TABLE_LIST, *(read_git_file(folder, TABLE_LIST) or b"").decode(errors="replace").split()]
        yield from scene.witnesses({f"{folder}/{name}" for name in names if "/" not in name} - changes.keys())


def judge_stack(case: UnitCase, folder: str) -> Restacked:
    change = case.changes[path := f"{folder}/{TABLE_LIST}"]
    settled = {member: UNCHANGED for member in case.changes if member.startswith(folder + "/")}
    if change.author == "witness":
        return Restacked(settled, {})
    now = case.draft.state(path, change.before, change.after)
    is_as_left = same_content(now, change.after) or same_content(now, change.before)
    try:
        old, new = (read_refs(_tables(case, folder, state)) for state in (change.before, change.after))
        wanted, spared = _differences(case, folder, old, new)
        if (is_as_left and not spared) or now is None:
            return Restacked(None, wanted)
        # Tables were only merged, or a log has grown. Of the logs, only that of the stashes is state.
        if not wanted and _STASH not in old:
            return Restacked(settled, {})
        tables = _tables(case, folder, now)
        present = read_refs(tables)
        shared_then, shared_now = _shared_refs(case, folder)
        if objection := _objection(case, change, wanted, shared_then | new, shared_now | present):
            return Restacked(settled | {path: objection}, {})
        if wanted := {name: value for name, value in wanted.items() if present.get(name) != value}:
            name, table = next_table(tables[-1], wanted)
            listed = case.draft.read_whole(path, now) + name.encode() + b"\n"
            settled[f"{folder}/{name}"] = Verdict("restored", case.draft.make(now._replace(inode=0, links=1), table))
            settled[path] = Verdict("restored", case.draft.make(now, listed))
        return Restacked(settled, wanted)
    except (MissingCopy, ValueError, IndexError):
        return Restacked(None if is_as_left else settled | {path: kept(units.REFS_NOT_SEPARABLE(), "")}, {})


def _differences(case: UnitCase, folder: str, old: Refs, new: Refs) -> tuple[dict[str, bytes | None], set[str]]:
    """The refs that are to go back, with their values, and those that stay because they are another work tree's."""
    moved = {name for name in {*old, *new} if old.get(name) != new.get(name)}
    spared = {name for name in moved if f"{folder.removesuffix('/reftable')}/{name}" in case.options.spared_refs}
    return {name: old.get(name) for name in moved - spared}, spared


def _shared_refs(case: UnitCase, folder: str) -> tuple[Refs, Refs]:
    """For a linked work tree's stack: the shared one as the command left it, and as it is."""
    shared = f"{case.root}/reftable"
    if folder == shared or not (change := case.changes.get(f"{shared}/{TABLE_LIST}")):
        return {}, {}
    now = case.draft.state(change.path, change.after)
    return read_refs(_tables(case, shared, change.after)), read_refs(_tables(case, shared, now))


def _tables(case: UnitCase, folder: str, listing: State | None) -> list[bytes]:
    """A table never changes, so any copy of it will do."""
    tables = []
    for name in case.draft.read_whole(f"{folder}/{TABLE_LIST}", listing).decode().split() if listing else ():
        change = case.changes.get(path := f"{folder}/{name}")
        state = case.draft.state(path, State("file")) or (change and (change.before or change.after))
        if not state:
            raise MissingCopy("it was not saved")
        tables.append(case.draft.read_whole(path, state))
    return tables


def _objection(
    case: UnitCase, change: Change, wanted: Mapping[str, bytes | None], left: Refs, present: Refs
) -> Verdict | None:
    """Why a new table may not set the `wanted` refs, given how the command `left` them."""
    # The stashes are in the log of their ref, and a new table has no log.
    if not wanted or _STASH in wanted or case.draft.state(change.path + ".lock"):
        return kept(units.REFS_NOT_SEPARABLE(), "")
    final = {name for name, value in {**present, **wanted}.items() if value}
    if nested := next((name for name in sorted(final) if not final.isdisjoint(parents(name))), None):
        return kept(units.REF_IN_THE_WAY(name=nested), "")
    if case.options.all:
        return None
    # A HEAD that the command moved to a branch has moved on when that branch has.
    watched = {**wanted, branch: left.get(branch)} if (branch := _checked_out(wanted, left)) else wanted
    moved = (name for name, value in sorted(watched.items()) if present.get(name) not in (left.get(name), value))
    if name := next(moved, None):
        return kept(units.REF_MOVED(name=name))
    return doubt(change, case.options)


def _checked_out(wanted: Mapping[str, bytes | None], left: Refs) -> str | None:
    branch = branch_of(left.get("HEAD"))
    return branch if "HEAD" in wanted and branch not in wanted else None
