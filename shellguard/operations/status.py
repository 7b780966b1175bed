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
from shellguard.store.journal import trees
from shellguard.store.journal.query import Query
from shellguard.store.journal.references import references
from shellguard.store.records import Checkpoint, Unsaved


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
    keys: dict[str, set[str]] = defaultdict(set)
    links: dict[int, set[str]] = defaultdict(set)
    with store.in_use():
        with journal.reading():
            checkpoints = {checkpoint.id: checkpoint for checkpoint in journal.find(Query())}
            roots = {number: root.newest for number, root in trees.roots(journal).items()}
            for key, _, _, owner, span in references(journal):
                if span:
                    keys[roots[span[0]].root.removesuffix("/.git") or "/"].add(key)
                elif owner in checkpoints:
                    keys[checkpoints[owner].workspace].add(key)
                    if is_held(key) and checkpoints[owner].token is None:
                        links[owner].add(key)
            gaps = [
                gap for root in roots.values() if root.root == workspace for gap in trees.gaps(journal, root).items()
            ]
        sizes = take_inventory(store.objects).sizes()
    history: dict[str, list[Checkpoint]] = defaultdict(list)
    for checkpoint in checkpoints.values():
        if checkpoint.listed:
            history[checkpoint.workspace].append(checkpoint)
    projects = [
        _project(path, history[path], sum(sizes.get(key, 0) for key in keys[path])) for path in {*history, *keys}
    ]
    held = {owner: sum(sizes.get(key, 0) for key in own) for owner, own in links.items()}
    return Status(
        home=store.home,
        settings=context.settings,
        usage=measure(store.home),
        free=disk.free_bytes(store.home),
        projects=sorted(projects, key=lambda project: (-project.size, project.workspace)),
        held={owner: size for owner, size in sorted(held.items(), key=lambda item: -item[1]) if size},
        missing=len(set().union(*keys.values()) - sizes.keys()),
        workspace=workspace,
        is_snapshotted=can_snapshot(workspace, context.env),
        left_out=[
            Unsaved(path, state.gap) for path, state in sorted(gaps) if state.gap not in ("forgotten", "damaged")
        ],
    )


def _project(workspace: str, checkpoints: list[Checkpoint], size: int) -> Project:
    times = [checkpoint.started for checkpoint in checkpoints]
    return Project(
        workspace,
        len(checkpoints),
        sum(checkpoint.pinned for checkpoint in checkpoints),
        sum(checkpoint.state == "running" for checkpoint in checkpoints),
        size,
        min(times, default=None),
        max(times, default=None),
        os.path.isdir(workspace),
    )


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
