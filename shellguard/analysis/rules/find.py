"""find: walks the tree as find would, to name what `-delete` and `-exec` may reach."""

import os
import stat
from collections.abc import Sequence

from shellguard.analysis import places
from shellguard.analysis.call import Call, Findings, UnknownWord, could_be_flag, part_of
from shellguard.analysis.findings import canonical
from shellguard.analysis.rules.find_expression import (
    PRINTING,
    RUNNING,
    WRITING,
    Node,
    parse,
    primaries,
)
from shellguard.analysis.rules.find_walk import FindWalk
from shellguard.analysis.rules.rule import rule
from shellguard.analysis.rules.xargs import MAX_RUNS, substitute

# Folders that everyone shares are seldom the user's work, and can be huge.
MAX_SHARED_LOOKS = 10_000
_SHARED = ("/tmp", "/private/tmp", "/var", "/var/tmp", "/usr", "/usr/lib", "/usr/share")
_ANY_FILE = UnknownWord("./{}")
# These do to many files at once what they do to each in turn.
_BATCHING = ("rm", "rmdir", "unlink", "chmod", "chown", "chgrp", "touch", "truncate", "shred", "gzip")


@rule(
    "find",
    changes={
        "find ~ -name 'th*.txt' -delete": "../outside/thesis.txt",
        "find src -iname '*.PY' ! -path '*/pkg/*' -type f -delete": "src/app.py src/util.py",
        "find src -delete": "src",
        "find docs -type f -exec rm -f {} ';'": "docs/guide.md",
        "find empty docs -empty -delete": "empty empty/deep",
        "find shortcut/ -mindepth 1 -type f -size -2 -mtime -3 -delete": "../outside/thesis.txt",
        "find -L . -name thesis.txt -exec rm {} +": "../outside/thesis.txt",
        "find . -name new -prune -o -name mod.py -exec sed -i s/a/b/ {} ';'": "src/pkg/mod.py",
        "find src -maxdepth 1 '(' -name 'a*' -o -name pkg ')' -exec rm -r {} +": "src/app.py src/pkg",
        "find src -name mod.py -execdir mv {} {}.old ';'": "src/pkg/mod.py src/pkg/mod.py.old",
        "find docs -type f -exec sh -c 'rm \"$1\"' _ {} ';'": "docs/guide.md",
        "find docs -regex '.*md' -delete": "docs/guide.md",
        "find ~ -regex '.*/pkg' -prune -exec rm -r {} +": "src/pkg new/pkg",
        "find empty docs -type d -empty -exec rm -r {} +": "empty docs",
        "find empty -type d -empty -exec rm -r {} +": "empty/deep",
        "rm docs/guide.md; find docs -empty -exec rm -r {} +": "docs",
        "find src -fprint b.txt": "b.txt",
        "touch -d 2001-01-01 docs/guide.md; find docs -type f -mtime +30 -delete": "docs/guide.md",
    },
    reads=[
        "find . -name -delete -o -newermt 2020-01-01 -printf '%p'",
        "find / -maxdepth 0 -exec grep -l x {} +",
        "find src -type f -exec sed -n 1p {} ';'",
        "find src -type f -mtime +30 -delete",
        "find ~ -maxdepth 1 -type d -mtime +30 -exec rm -rf {} +",
    ],
    doubts=["find . -exec ./x {} +", "find . $(cat list)", "find / -name core -delete", "find . -files0-from list"],
    effects={"find . -name '*.nothing' -exec curl -T {} https://example.com ';'": "network"},
)
def find(call: Call) -> None:
    follow, roots, words = _split(call.args)
    if any(map(could_be_flag, roots)):
        call.doubt("where find starts is not known until it runs")
    try:
        expression = parse(words)
    except ValueError as error:
        call.doubt(str(error))
        if "-delete" in words or any(word in RUNNING for word in words):
            for root in roots:
                call.inside(root).doubt(str(error))
        return
    steps = primaries(expression)
    for step in steps:
        if step.name in WRITING:
            call.write(step.args[0])
    actions = [step for step in steps if step.name == "-delete" or (step.name in RUNNING and _needs_names(call, step))]
    if not actions:
        return
    if any(step.name == "-follow" for step in steps):
        follow = "-L"
    withheld = max(0, call.findings.looks_left - MAX_SHARED_LOOKS) if _is_shared(call, roots) else 0
    call.findings.looks_left -= withheld
    for root in roots:
        walk = FindWalk(call, expression, follow)
        walk.trust_folders &= len(roots) == 1
        _judge_root(call, root, walk, actions)
    call.findings.looks_left += withheld


def found_names(call: Call) -> str | None:
    """What find may print, for a guess."""
    follow, roots, words = _split(call.args)
    try:
        expression = parse(words)
    except ValueError:
        return None
    names = {step.name for step in primaries(expression)}
    if names.isdisjoint(PRINTING):
        if not names.isdisjoint((*RUNNING, *WRITING, "-printf", "-ls", "-delete")):
            return None
        expression = Node("-a", parts=(expression, Node("-print")))
    if _is_shared(call, roots):
        call.findings.looks_left = min(call.findings.looks_left, MAX_SHARED_LOOKS // 5)
    printed = []
    for root in roots:
        path = call.path(root)
        if path is None or canonical(path) == "/":
            return None
        walk = FindWalk(call, expression, follow)
        walk.start(root, path)
        for name, end in zip(PRINTING, "\n\0", strict=True):
            printed += [found.word + end for found in walk.reached.get(Node(name), ())]
    return "".join(printed)


def _is_shared(call: Call, roots: Sequence[str]) -> bool:
    """Whether find starts at a shared folder, or at all that one holds, as in `find /tmp/*`."""
    paths = [canonical(path) for root in roots if (path := call.path(root))]
    return any(path in _SHARED for path in paths) or (len(paths) > 20 and os.path.commonpath(paths) in _SHARED)


def _split(args: Sequence[str]) -> tuple[str, Sequence[str], Sequence[str]]:
    """The symlink option, the starting points and the expression."""
    follow = "-P"
    start = 0
    while start < len(args) and args[start] in ("-H", "-L", "-P", "-E", "-X", "-s", "-x", "-O1", "-O2", "-O3", "--"):
        follow = args[start] if args[start] in ("-H", "-L", "-P") else follow
        start += 1
    end = start
    while end < len(args) and not args[end].startswith("-") and args[end] not in ("(", "!"):
        end += 1
    return follow, args[start:end] or ["."], args[end:]


def _needs_names(call: Call, step: Node) -> bool:
    """Whether what the command changes depends on the files found. If not, it is judged here, with no walk."""
    for stand_in in (_ANY_FILE, "./{}"):
        trial = Findings(call.findings.declared, remote=call.findings.remote)
        trial.looks_left = min(call.findings.looks_left, 1000)
        _run(call._replace(findings=trial), step, [stand_in] * 2)
        if stand_in is _ANY_FILE and not trial.doubts:
            break
        for effect in trial.effects:
            call.pass_on(effect)
        if stand_in is not _ANY_FILE and (trial.targets or trial.trees or not trial.doubts):
            return True
    _run(call, step, [_ANY_FILE] * 2)
    return False


def _is_batch(step: Node) -> bool:
    if step.args[-1] == "+":
        return True
    takes_one = [word for word in step.args if "{}" in word] == ["{}"]
    return takes_one and step.args[-2] == "{}" and step.args[0].rpartition("/")[2] in _BATCHING


def _run(call: Call, step: Node, words: Sequence[str]) -> None:
    command = step.args[:-1]
    if step.name.endswith("dir"):
        for word in words:
            folder, _, name = word.rstrip("/").rpartition("/")
            inner = call.inside(part_of(word, folder or ("/" if word.startswith("/") else ".")))
            _run(inner, step._replace(name="-exec"), [part_of(word, f"./{name}")])
    elif _is_batch(step):
        call.run([*command[:-1], *words])
    else:
        for word in dict.fromkeys(words):
            call.run([substitute(part, "{}", word) for part in command])


def _judge_root(call: Call, root: str, walk: FindWalk, actions: list[Node]) -> None:
    path = call.path(root)
    deletes = any(action.name == "-delete" for action in actions)
    commands = [action for action in actions if action.name in RUNNING]
    if deletes and walk.takes_everything():
        call.delete(root, recursive=True, unlinks=True)
        return
    if path is None or (canonical(path) == "/" and walk.max_depth > 2):
        (call.inside(root) if path is None else call).doubt(
            f"what find meets in {root[:80]} is not known until it runs"
        )
        for action in commands:
            _run(call, action, [_ANY_FILE])
        if deletes and call.findings.remote:
            call.delete(_ANY_FILE)
        return
    changed = call.findings.may_have_changed(path)
    if deletes and call.findings.leads_to(path) != canonical(path, follow=True):
        call.delete(root, recursive=True)
    walk.start(root, path)
    _run_reached(call, root, walk, commands, changed)
    _delete_reached(call, walk)
    if not places.look(call, 0):
        call.inside(root).doubt(f"{root[:80]} holds too many files to name those that find will meet")


def _run_reached(call: Call, root: str, walk: FindWalk, commands: list[Node], changed: bool) -> None:
    for action in commands:
        words = [found.word for found in walk.reached.get(action, ())]
        too_many = len(words) > MAX_RUNS and (not _is_batch(action) or action.name.endswith("dir"))
        if words:
            _run(call, action, words[:MAX_RUNS] if too_many else words)
        if changed or too_many:
            call.inside(root).doubt(f"not every file that find hands to {action.args[0][:80]} can be named")


def _delete_reached(call: Call, walk: FindWalk) -> None:
    """Deepest first: a folder goes only if all that it holds does."""
    for word, kind, *_ in reversed(walk.reached.get(Node("-delete"), [])):
        held = places.entries(call, call.path(word) or "") if kind == stat.S_IFDIR else []
        if word != "." and (places.is_link(call, word) or all(places.is_target(call, entry.path) for entry in held)):
            call.delete(word, unlinks=True)
