"""`status`: how big the store is, whose history fills it, and what is protected."""

import os
from collections import defaultdict
from typing import Any, NamedTuple

from shellguard.operations.jsonform import path_json, time_json
from shellguard.resources.context import Context
from shellguard.resources.files.scope import can_snapshot, workspace_of
from shellguard.settings import MEGABYTE, Settings
from shellguard.store import disk
from shellguard.store.content.inventory import Usage, measure, take_inventory
from shellguard.store.content.objects import is_held
from shellguard.store.journal import Journal, trees
from shellguard.store.journal.query import WORK, Query
from shellguard.store.journal.references import deleted_files, references
from shellguard.store.records import Checkpoint, Snapshot, Unsaved


class Deleted(NamedTuple):
    """The files that a project's commands deleted, that are still gone, and that can be brought back."""

    files: int
    # The earliest of those commands.
    checkpoint: int
    time: float


class Project(NamedTuple):
    workspace: str
    checkpoints: int
    pinned: int
    running: int
    # Content that several projects share counts for each.
    size: int
    # When its oldest and newest checkpoints started. None if it has only a snapshot for the next command.
    oldest: float | None
    newest: float | None
    exists: bool
    deleted: Deleted | None


class Status(NamedTuple):
    home: str
    settings: Settings
    usage: Usage
    free: int
    # Biggest first.
    projects: list[Project]
    # For each checkpoint, the room that deleted files still take because it holds their last name.
    held: dict[int, int]
    # Saved files that are not on disk.
    missing: int
    # The caller's workspace, whether it is snapshotted, and what its newest snapshot left out.
    workspace: str
    is_snapshotted: bool
    left_out: list[Unsaved]


def status(context: Context, cwd: str) -> Status:
    store, journal = context.store, context.store.journal
    workspace = workspace_of(cwd, context.env)
    with store.in_use():
        with journal.reading():
            checkpoints = {checkpoint.id: checkpoint for checkpoint in journal.find(Query())}
            roots = {number: root.newest for number, root in trees.roots(journal).items()}
            keys, links = _keys(journal, checkpoints, roots)
            left_out = _left_out(journal, [root for root in roots.values() if root.root == workspace])
            deleted = _deleted(journal, checkpoints)
            staged = store.staged.keys()
        sizes = take_inventory(store.objects).sizes()

    def total(own: set[str]) -> int:
        return sum(sizes.get(key, 0) for key in own)

    history: dict[str, list[Checkpoint]] = defaultdict(list)
    for checkpoint in checkpoints.values():
        if checkpoint.listed:
            history[checkpoint.workspace].append(checkpoint)
    projects = [_project(path, history[path], total(keys[path]), deleted.get(path)) for path in {*history, *keys}]
    held = {owner: total(own) for owner, own in links.items()}
    return Status(
        home=store.home,
        settings=context.settings,
        usage=measure(store.home),
        free=disk.free_bytes(store.home),
        projects=sorted(projects, key=lambda project: (-project.size, project.workspace)),
        held={owner: size for owner, size in sorted(held.items(), key=lambda item: -item[1]) if size},
        missing=len(set().union(*keys.values()) - sizes.keys() - staged),
        workspace=workspace,
        is_snapshotted=can_snapshot(workspace, context.env),
        left_out=left_out,
    )


def _keys(
    journal: Journal, checkpoints: dict[int, Checkpoint], roots: dict[int, Snapshot]
) -> tuple[dict[str, set[str]], dict[int, set[str]]]:
    """Those of each workspace, and the links of each closed checkpoint."""
    keys: dict[str, set[str]] = defaultdict(set)
    links: dict[int, set[str]] = defaultdict(set)
    for reference in references(journal):
        if reference.span:
            keys[roots[reference.span[0]].root.removesuffix("/.git") or "/"].add(reference.key)
        elif owner := checkpoints.get(reference.checkpoint or 0):
            keys[owner.workspace].add(reference.key)
            if is_held(reference.key) and owner.token is None:
                links[owner.id].add(reference.key)
    return keys, links


def _left_out(journal: Journal, snapshots: list[Snapshot]) -> list[Unsaved]:
    gaps = {path: state.gap for snapshot in snapshots for path, state in trees.gaps(journal, snapshot).items()}
    return [Unsaved(path, gap) for path, gap in sorted(gaps.items()) if gap not in ("forgotten", "damaged", "expired")]


def _deleted(journal: Journal, checkpoints: dict[int, Checkpoint]) -> dict[str, Deleted]:
    found: dict[str, dict[str, int]] = defaultdict(dict)
    for number, path in deleted_files(journal):
        if checkpoints[number].kind in WORK and not os.path.lexists(path):
            found[checkpoints[number].workspace][path] = number
    first = {workspace: checkpoints[min(paths.values())] for workspace, paths in found.items()}
    return {workspace: Deleted(len(found[workspace]), c.id, c.started) for workspace, c in first.items()}


def _project(workspace: str, checkpoints: list[Checkpoint], size: int, deleted: Deleted | None) -> Project:
    """From checkpoints that are newest first."""
    return Project(
        workspace,
        len(checkpoints),
        sum(checkpoint.pinned for checkpoint in checkpoints),
        sum(checkpoint.state == "running" for checkpoint in checkpoints),
        size,
        checkpoints[-1].started if checkpoints else None,
        checkpoints[0].started if checkpoints else None,
        os.path.isdir(workspace),
        deleted,
    )


def _deleted_json(deleted: Deleted) -> dict[str, Any]:
    return {"files": deleted.files, "checkpoint": deleted.checkpoint, "oldest": time_json(deleted.time)}


def status_json(found: Status) -> dict[str, Any]:
    settings = found.settings
    return {
        "store": path_json(found.home),
        "enabled": settings.enabled,
        "bytes": found.usage.total,
        "parts": found.usage._asdict(),
        "free_bytes": found.free,
        "limits": {
            "max_total_bytes": int(settings.max_total_size_mb * MEGABYTE),
            "min_free_bytes": int(settings.min_free_mb * MEGABYTE),
            "max_snapshots": settings.max_snapshots,
            "retention_days": settings.retention_days,
        },
        "projects": [
            {
                **path_json(project.workspace),
                "exists": project.exists,
                "bytes": project.size,
                "checkpoints": project.checkpoints,
                "pinned": project.pinned,
                "running": project.running,
                "oldest": project.oldest and time_json(project.oldest),
                "newest": project.newest and time_json(project.newest),
                "deleted": project.deleted and _deleted_json(project.deleted),
            }
            for project in found.projects
        ],
        "held": [{"id": owner, "bytes": size} for owner, size in found.held.items()],
        "missing": found.missing,
        "workspace": {
            **path_json(found.workspace),
            "snapshotted": found.is_snapshotted,
            "left_out": [{**path_json(entry.path), "reason": entry.reason} for entry in found.left_out],
        },
        "exclude": list(settings.exclude),
        "problems": list(settings.problems),
    }
