"""Compares what a plan names with what bash really changes."""

import os
import shlex
import stat
import subprocess

from shellguard.analysis import analyze
from shellguard.model.plan import Plan


def plan_of(line: str, **options) -> Plan:
    plan = analyze(line, os.getcwd(), dict(os.environ), **options)
    assert not any("a bug in shellguard" in doubt for doubt in plan.doubts)
    return plan


def named(plan: Plan) -> set[str]:
    return {os.path.relpath(path) for path in (*(target.path for target in plan.targets), *plan.trees)}


def paths(text: str) -> set[str]:
    return set(shlex.split(text))


def scan(root: str) -> dict[str, tuple]:
    """Each path's content and metadata. git refreshes its index even when it only reads."""
    found = {}
    for folder, folders, files in os.walk(root):
        for path in (folder, *(os.path.join(folder, name) for name in folders + files)):
            status = os.lstat(path)
            content = os.readlink(path) if stat.S_ISLNK(status.st_mode) else None
            if stat.S_ISREG(status.st_mode):
                with open(path, "rb") as file:
                    content = file.read()
            mtime = None if stat.S_ISDIR(status.st_mode) else status.st_mtime_ns
            found[path] = ((stat.S_IFMT(status.st_mode), content), (status.st_mode, mtime))
    return {path: state for path, state in found.items() if not path.endswith("/.git/index")}


def run_and_check(line: str, plan: Plan) -> set[str]:
    """Run the line in the test's home folder. Whatever it changed must be in the plan, and is returned."""
    home = os.environ["HOME"]
    assert all(f"{path}/".startswith(f"{home}/") for path in (*(t.path for t in plan.targets), *plan.trees))
    before = scan(home)
    subprocess.run(["bash", "-c", line], stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
    after = scan(home)
    changed = {path for path in before.keys() | after.keys() if before.get(path) != after.get(path)}
    for path in changed:
        only_metadata = path in before and path in after and before[path][0] == after[path][0]
        covering = [t for t in plan.targets if t.path == path or (t.recursive and path.startswith(f"{t.path}/"))]
        in_tree = any(f"{path}/".startswith(f"{tree}/") for tree in plan.trees)
        assert in_tree or any(only_metadata or t.action != "metadata" for t in covering), f"{line!r} changed {path}"
    return changed


def marked_kinds(plan):
    """The kinds of its effects as examples spell them: with `!` where one is destructive."""
    losing = {effect.kind for effect in plan.effects if effect.destructive}
    return {effect.kind + "!" * (effect.kind in losing) for effect in plan.effects}
