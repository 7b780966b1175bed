"""Translates a container's paths to the host folders that `path_map` says are mounted there."""

import os
from collections.abc import Sequence

from shellguard.model.plan import Plan, Target
from shellguard.system.paths import is_within, resolve

PathMap = Sequence[tuple[str, str]]


def is_foreign_folder(cwd: str, path_map: PathMap) -> bool:
    """Whether a working directory that the host lacks is a container's, and not merely one that was removed."""
    if os.path.isdir(cwd):
        return False
    tops = [inside for inside, _ in path_map if is_within(cwd, inside)] or ["/" + cwd.lstrip("/").partition("/")[0]]
    return not all(map(os.path.isdir, tops))


def host_path(path: str, path_map: PathMap, *, follow: bool = False) -> str | None:
    """None for a path that is not mounted. A symlink out of the mount leads into the container, not the host."""
    path = os.path.normpath(path)
    mounts = [(inside, outside) for inside, outside in path_map if is_within(path, inside)]
    if not mounts:
        return None
    inside, outside = max(mounts, key=lambda mount: len(mount[0]))
    root = os.path.realpath(outside)
    found = resolve(os.path.relpath(path, inside), root)
    found = os.path.realpath(found) if follow else found
    return found if is_within(found, root) else None


def on_host(plan: Plan, path_map: PathMap) -> Plan:
    """Mounted paths become targets. The others stay in `foreign`, to be reported and never touched."""
    if not plan.foreign:
        return plan
    targets, foreign = list(plan.targets), []
    for target in plan.foreign:
        path = os.path.normpath(target.path)
        found = host_path(path, path_map, follow=target.action != "delete")
        own = host_path(path, path_map)
        below = [outside for inside, outside in path_map if target.recursive and is_within(inside, path)]
        # From here there is no telling whether a path is a folder in the container, so what is in it is saved too.
        names = filter(None, dict.fromkeys((found, own, *map(os.path.realpath, below))))
        targets += [Target(name, target.action, recursive=target.recursive or os.path.isdir(name)) for name in names]
        if found is None:
            foreign.append(target._replace(path=path))
    return plan._replace(targets=tuple(targets), foreign=tuple(foreign))


def from_container(plan: Plan, cwd: str, path_map: PathMap) -> tuple[Plan, str]:
    """The plan of a command whose paths are all a container's, and the host folder that stands for its own."""
    mounted = host_path(cwd, path_map, follow=True)
    folders = [mounted] if mounted else [os.path.realpath(outside) for _, outside in path_map]
    named = (*plan.targets, *(Target(tree, "write", recursive=True) for tree in plan.trees))
    unknown = bool(plan.doubts) or not all(target.path.startswith("/") for target in named)
    foreign = [target for target in named if target.path.startswith("/")]
    if unknown and not mounted:
        foreign.append(Target(cwd, "write"))
    doubts = (plan.doubts or ("where it runs in the container is not known",)) if unknown and folders else ()
    plan = plan._replace(targets=(), trees=(), foreign=tuple(foreign), doubts=doubts, folders=tuple(folders))
    # `/` is never snapshotted, so no host folder is mistaken for the container's.
    return on_host(plan, path_map), folders[0] if folders else "/"
