"""Saves what a Plan may destroy."""

import os
import time
from typing import NamedTuple

from shellguard.capture.snapshot import take_snapshot
from shellguard.gitrepo.index import read_index
from shellguard.gitrepo.locate import find_repository, open_git_dir
from shellguard.model.phrases import guarding as say
from shellguard.model.plan import Effect, Plan, Target
from shellguard.model.remark import Remark
from shellguard.resources.context import Context
from shellguard.resources.files.moves.spared import size_within
from shellguard.resources.files.scope import can_snapshot, is_cache, is_rebuildable, workspace_of
from shellguard.resources.files.survey import MOST_LISTED
from shellguard.resources.files.targets import save_targets
from shellguard.resources.sqlite import companions, is_database
from shellguard.settings import MEGABYTE
from shellguard.store.journal import Stamped, trees
from shellguard.store.records import Coverage, Snapshot, Unsaved
from shellguard.store.state import RENAMED, State
from shellguard.system.paths import common_path, is_within, parents
from shellguard.system.processes import open_writers
from shellguard.system.text import count, printable

MAX_LISTED = 100
_LITTLE_BYTES = 256 << 10


class Before(NamedTuple):
    targets: list[Target]
    saved: dict[str, Stamped]
    snapshots: list[Snapshot]
    git_dirs: list[str]
    unsaved: list[Unsaved]
    coverage: Coverage
    effects: list[Effect]
    remarks: list[Remark]


def save_before(
    context: Context, plan: Plan, workspace: str, *, force: bool, taken: list[Snapshot], is_followed: bool = True
) -> Before:
    """`taken` holds the snapshots that the checkpoint has already, when a command joins one."""
    is_opaque = plan.verdict == "opaque"
    targets = _with_sqlite_companions(plan.targets)
    if is_opaque or taken:
        targets = [_with_precaution(context, target, is_followed) for target in targets]
    saved = save_targets(context, targets, may_link=not is_opaque, force=force) if targets else {}
    unsaved = [*_named_gaps(saved), *(Unsaved(target.path, "foreign", changed=True) for target in plan.foreign)]
    remarks = [say.NOT_SAVED(path=entry.path, reason=entry.reason) for entry in unsaved[:3]]
    if len(unsaved) > 3:
        remarks.append(say.MORE_NOT_SAVED(paths=count(len(unsaved) - 3, "more path")))

    snapshots, gaps, unsuitable = _take_snapshots(context, _roots(context, plan, workspace), targets, taken)
    unsaved += [Unsaved(root, "home", changed=root == workspace) for root in unsuitable]
    remarks += [say.NEVER_SNAPSHOTTED(root=root) for root in unsuitable]
    if plan.trees and (large := _large_edits(gaps, saved)):
        saved |= save_targets(context, large, may_link=False, force=force)
        targets += large
    skipped = _skipped(gaps, saved, is_opaque)
    unsaved += skipped
    remarks += _partial(skipped)

    coverage: Coverage = "workspace" if is_opaque else "complete"
    if any(entry.gap != "rebuildable" for entry in unsaved):
        coverage = "partial" if snapshots or taken or any(map(_is_saved, saved.values())) else "none"
    git_dirs = [tree for tree in plan.trees if open_git_dir(tree)]
    return Before(targets, saved, snapshots, git_dirs, listed(unsaved), coverage, _sqlite_effects(plan, saved), remarks)


def _take_snapshots(
    context: Context, roots: list[str], targets: list[Target], taken: list[Snapshot]
) -> tuple[list[Snapshot], dict[str, State], list[str]]:
    """The new snapshots, what they left out, and the roots that are never snapshotted."""
    snapshots: list[Snapshot] = []
    gaps: dict[str, State] = {}
    unsuitable = []
    deadline = time.monotonic() + context.settings.snapshot_seconds
    for root in roots:
        is_inside = any(is_within(root, other.root) for other in (*taken, *snapshots))
        if is_inside and gaps.keys().isdisjoint((root, *parents(root))):
            continue
        if not can_snapshot(root, context.env):
            unsuitable.append(root)
            continue
        try:
            snapshots.append(take_snapshot(context, root, deadline, targets))
            gaps.update(trees.gaps(context.store.journal, snapshots[-1]))
        except TimeoutError:
            gaps[root] = State("folder", gap="late")
    return snapshots, gaps, unsuitable


def _skipped(gaps: dict[str, State], saved: dict[str, Stamped], is_opaque: bool) -> list[Unsaved]:
    """git leaves alone what it does not track, so what a snapshot always skips is no gap for git."""
    return [
        Unsaved(path, state.gap, changed=state.gap in ("late", "space") and state.kind == "folder")
        for path, state in gaps.items()
        if (is_opaque or state.gap in ("late", "space")) and not _is_saved(saved.get(path))
    ]


def _partial(skipped: list[Unsaved]) -> list[Remark]:
    groups = ([entry for entry in skipped if entry.gap == gap] for gap in ("late", "space"))
    return [
        say.PARTIAL_SNAPSHOT(paths=count(len(missed), "path"), reason=missed[0].reason) for missed in groups if missed
    ]


def listed(unsaved: list[Unsaved]) -> list[Unsaved]:
    """The entries that matter most, up to a limit. One more entry, for their common folder, stands for the rest."""
    ranked = sorted(unsaved, key=lambda u: (not u.changed, u.gap == "rebuildable", is_cache(u.path), u.path))
    if rest := [entry for entry in ranked[MAX_LISTED:] if entry.gap != "rebuildable"]:
        folder = common_path(entry.path for entry in rest)
        summary = Unsaved(folder, "more", any(entry.changed for entry in rest))
        return [*ranked[:MAX_LISTED], summary]
    return ranked[:MAX_LISTED]


def _is_saved(entry: Stamped | None) -> bool:
    return entry is not None and entry[0] is not None and not entry[0].gap


def _named_gaps(saved: dict[str, Stamped]) -> list[Unsaved]:
    unsaved: dict[str, Unsaved] = {}
    rebuildable: set[str] = set()
    for path, (state, _) in saved.items():
        if state and state.gap == "rebuildable":
            if rebuildable.isdisjoint(parents(path)):
                folder = next(filter(is_rebuildable, reversed(list(parents(path)))), path)
                rebuildable.add(folder)
                unsaved[folder] = Unsaved(folder, state.gap)
        elif state and state.gap not in ("", "metadata", "special", RENAMED):
            unsaved[path] = Unsaved(path, state.gap, changed=state.gap == "store")
    return list(unsaved.values())


def _roots(context: Context, plan: Plan, workspace: str) -> list[str]:
    roots = set(plan.trees)
    if plan.verdict == "opaque":
        others = {workspace_of(folder, context.env) for folder in plan.folders if os.path.isdir(folder)}
        roots |= {workspace, *others}
        # The git state of a linked worktree or a submodule lies outside its work tree.
        roots |= {found.common_dir for root in roots if (found := open_git_dir(root + "/.git"))}
    return sorted(roots, key=lambda root: (not is_within(workspace, root), len(root)))


def _with_precaution(context: Context, target: Target, is_followed: bool) -> Target:
    """A program may go on to change what has moved, so it is copied after all. Only a little is, if that would show."""
    most = _LITTLE_BYTES if is_followed else context.settings.max_file_size_mb * MEGABYTE
    size = size_within(target.path, MOST_LISTED) if target.threat != "any" else None
    return target._replace(threat="any") if size is not None and size <= most else target


def _with_sqlite_companions(targets: tuple[Target, ...]) -> list[Target]:
    return [
        *targets,
        *(Target(path, "write") for t in targets if t.action != "metadata" for path in companions(t.path)),
    ]


def _large_edits(gaps: dict[str, State], saved: dict[str, Stamped]) -> list[Target]:
    """Tracked files that are too large for a snapshot, and hold edits that git could discard for good."""
    edits = []
    for path, state in gaps.items():
        repository = find_repository(os.path.dirname(path)) if state.gap == "large" and path not in saved else None
        if repository and repository.work_tree:
            name = os.fsencode(path[len(repository.work_tree) + 1 :])
            entry = next((entry for entry in read_index(repository.git_dir) if entry.path == name), None)
            if entry and (entry.size, entry.mtime) != (state.size % 2**32, state.mtime_ns // 10**9):
                edits.append(Target(path, "write"))
    return edits


def _sqlite_effects(plan: Plan, saved: dict[str, Stamped]) -> list[Effect]:
    effects = []
    for target in plan.targets:
        state, name = saved.get(target.path, (None, None))[0], printable(os.path.basename(target.path))
        if state is None or target.action != "write" or state.gap == RENAMED:
            continue
        if state.gap and target.path.endswith((".db", ".sqlite", ".sqlite3")):
            effects.append(Effect("database", f"the SQLite file {name} was not saved", destructive=True))
        elif is_database(state) and (writer := open_writers().get(target.path)):
            effects.append(Effect("database", f"{printable(str(writer))} has the SQLite file {name} open"))
    return effects
