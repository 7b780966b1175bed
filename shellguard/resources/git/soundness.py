"""Keeps a restore from leaving a repository that names something which it does not have."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from shellguard.errors import MissingCopy
from shellguard.gitrepo.index import IndexReader
from shellguard.gitrepo.layout import role_of
from shellguard.gitrepo.presence import cut_off, lacks_objects
from shellguard.model.phrases import units
from shellguard.resources.base import UnitCase, name_in
from shellguard.resources.files.draft import Draft
from shellguard.resources.files.verdicts import UNCHANGED, Verdict, kept
from shellguard.store.records import Change
from shellguard.store.state import State
from shellguard.system.paths import is_within


def keep_from_dangling(case: UnitCase, verdicts: dict[str, Verdict], ref_values: Iterable[bytes]) -> Verdict | None:
    """Add the objects that the verdicts need to them. Where those are not to be had, say why nothing may be done.

    `ref_values` are those of refs that have no file of their own.
    """
    git_dir, draft, objects = case.root, case.draft, case.root + "/objects/"
    goals = {name: v.goal for name, v in verdicts.items() if v.acts and v.goal and v.goal.kind == "file"}
    if shared := next(_lost_shared_indexes(draft, git_dir, goals), None):
        return kept(units.SHARED_INDEX_DROPPED(name=shared), "")
    is_refilled = any(goal and path.startswith(objects) for path, goal in draft.goals.items())
    if is_refilled or not os.path.isdir(objects) or any(role_of(name) == "object" for name in goals):
        return None
    commits, blobs = _needed(draft, git_dir, goals)
    commits.update(word for value in ref_values for word in value.split())
    if not (commits or blobs) or not lacks_objects(git_dir, commits | blobs):
        return None
    verdicts |= (returning := _returning_objects(draft, git_dir, case.snapshot()))
    # An index may name blobs that were never here, as in a partial clone. A ref must not point at nothing.
    return kept(units.COMMITS_DROPPED(), "") if not returning and lacks_objects(git_dir, commits) else None


def _needed(draft: Draft, git_dir: str, goals: Mapping[str, State]) -> tuple[set[bytes], set[bytes]]:
    """What the restored refs and stashes point at, and what the restored index entries do."""
    commits, blobs = set[bytes](), set[bytes]()
    for name, goal in goals.items():
        path = f"{git_dir}/{name}"
        with suppress(MissingCopy):
            if role_of(name) == "index":
                reader, present = IndexReader(os.path.dirname(path)), draft.state(path, goal)
                known = reader.blob_ids(draft.read_whole(path, present)) if present else set()
                blobs |= reader.blob_ids(draft.read_whole(path, goal)) - known
            elif role_of(name) == "ref" or os.path.basename(name) in ("HEAD", "MERGE_HEAD"):
                commits.update(draft.read_whole(path, goal).split())
            elif name == "logs/refs/stash":
                commits.update(word for line in draft.read_whole(path, goal).splitlines() for word in line.split()[1:2])
    return commits, blobs


def _lost_shared_indexes(draft: Draft, git_dir: str, goals: Mapping[str, State]) -> Iterator[str]:
    for name in (name for name in goals if role_of(name) == "index"):
        path = f"{git_dir}/{name}"
        with suppress(MissingCopy, ValueError):
            shared = IndexReader(os.path.dirname(path)).shared_file(draft.read_whole(path, goals[name]))
            needed = shared and name.removesuffix("index") + shared
            if needed and needed not in goals and not draft.state(f"{git_dir}/{needed}"):
                yield needed


def _returning_objects(draft: Draft, git_dir: str, snapshot: dict[str, State]) -> dict[str, Verdict]:
    return {
        name_in(git_dir, path): Verdict("restored", state)
        for path, state in snapshot.items()
        if is_within(path, git_dir) and role_of(name_in(git_dir, path)) == "object"
        if state.content and not state.gap and draft.state(path) is None and draft.has_copy(path, state)
    }


def keep_boundary(case: UnitCase, change: Change, verdict: Verdict) -> Verdict:
    """`shallow` lists the commits whose parents are absent. Fetched objects stay, so their lines must stay too."""
    draft, path = case.draft, change.path
    if not verdict.acts or not (now := draft.state(path, change.after, change.before)) or now.kind != "file":
        return verdict
    with suppress(MissingCopy):
        present, wanted = (set(draft.read_whole(path, s).split()) if s else set() for s in (now, verdict.goal))
        if needed := cut_off(case.root, present - wanted):
            lines = b"".join(line + b"\n" for line in sorted(wanted | needed))
            return UNCHANGED if wanted | needed == present else Verdict("restored", draft.make(now, lines))
    return verdict
