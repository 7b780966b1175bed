"""find: walks the tree as find would, to name what `-delete` and `-exec` may reach."""

import os
import stat
from collections.abc import Sequence

from shellguard.analysis.call import Call, Findings, Unknown, UnknownWord, could_be_flag, part_of
from shellguard.analysis.findings import canonical, is_virtual
from shellguard.analysis.rules import disk
from shellguard.analysis.rules.find_expression import (
    RUNNING,
    WRITING,
    Found,
    Node,
    evaluate,
    is_always_true,
    parse,
    primaries,
)
from shellguard.analysis.rules.rule import rule
from shellguard.analysis.rules.xargs import MAX_RUNS, substitute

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
        "find docs -regex '.*md' -delete": "docs docs/guide.md",
        "find src -fprint b.txt": "b.txt",
        "touch -d 2001-01-01 docs/guide.md; find docs -type f -mtime +30 -delete": "docs/guide.md",
    },
    reads=[
        "find . -name -delete -o -newermt 2020-01-01 -printf '%p'",
        "find / -maxdepth 0 -exec grep -l x {} +",
        "find src -type f -exec sed -n 1p {} ';'",
        "find src -type f -mtime +30 -delete",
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
    for root in roots:
        _judge_root(call, root, _Walk(call, expression, follow), actions)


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
            call.effect(effect.kind, effect.reason)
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


def _judge_root(call: Call, root: str, walk: "_Walk", actions: list[Node]) -> None:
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
        return
    changed = call.findings.may_have_changed(path)
    if deletes and call.findings.leads_to(path) != canonical(path, follow=True):
        call.delete(root, recursive=True)
    walk.start(root, path)
    for action in commands:
        words = [found.word for found in walk.reached.get(action, ())]
        too_many = len(words) > MAX_RUNS and (not _is_batch(action) or action.name.endswith("dir"))
        if words:
            _run(call, action, words[:MAX_RUNS] if too_many else words)
        if changed or too_many:
            call.inside(root).doubt(f"not every file that find hands to {action.args[0][:80]} can be named")
    # Deepest first: a folder goes only if all that it holds does.
    for word, status in reversed(walk.reached.get(Node("-delete"), [])):
        held = disk.entries(call, call.path(word) or "") if stat.S_ISDIR(status.st_mode) else []
        if word != "." and (disk.is_link(call, word) or all(disk.is_target(call, entry.path) for entry in held)):
            call.delete(word, unlinks=True)
    if not disk.look(call, 0):
        call.inside(root).doubt(disk.TOO_MANY)


class _Walk:
    """One starting point. `reached` has, for each action, the files that may reach it, parents first."""

    def __init__(self, call: Call, expression: Node, follow: str) -> None:
        self.call = call
        self.expression = expression
        self.follow = follow
        self.steps = primaries(expression)
        self.names = {step.name for step in self.steps}
        self.min_depth = self._depth("-mindepth", 0)
        self.max_depth = self._depth("-maxdepth", 1 << 30)
        self.reached: dict[Node, list[Found]] = {}
        # An earlier `touch` or `chmod` may change what the tests see, and has saved no content.
        touched = any(target.action == "metadata" for target in call.findings.targets.values())
        self.trust_status = not touched and "-daystart" not in self.names
        self.trust_status &= sum(step.name in ("-delete", *RUNNING) for step in self.steps) == 1

    def _depth(self, name: str, default: int) -> int:
        values = [step.args[0] for step in self.steps if step.name == name]
        known = values and not isinstance(values[-1], Unknown) and values[-1].isdecimal() and len(values[-1]) < 10
        return int(values[-1]) if known else default

    def takes_everything(self) -> bool:
        untested = all(step.name == "-delete" or is_always_true(step) for step in self.steps)
        return untested and self.follow == "-P" and "-maxdepth" not in self.names

    def start(self, root: str, path: str) -> None:
        pending: list[tuple[str, str, int, tuple[tuple[int, int], ...]]] = [(root, path, 0, ())]
        while pending:
            word, path, depth, above = pending.pop()
            status = _status(path, follow=self.follow == "-L" or (self.follow == "-H" and depth == 0))
            if status is None or (identity := (status.st_dev, status.st_ino)) in above:
                continue
            pruned = depth >= self.min_depth and self._visit(Found(word, status))
            if stat.S_ISDIR(status.st_mode) and not pruned and depth < self.max_depth and not is_virtual(f"{path}/"):
                above = (*above, identity) if self.follow == "-L" else ()
                prefix = word if word.endswith("/") else f"{word}/"
                listing = disk.entries(self.call, path)
                pending += [(prefix + entry.name, entry.path, depth + 1, above) for entry in listing]

    def _visit(self, found: Found) -> bool:
        """True if find surely does not go below it."""
        pruned = False

        def reach(action: Node, surely: bool) -> None:
            nonlocal pruned
            if action.name == "-prune":
                pruned |= surely and self.names.isdisjoint(("-depth", "-d", "-delete"))
            else:
                self.reached.setdefault(action, []).append(found)

        # A long expression costs as much as many files.
        if disk.look(self.call, len(self.steps) // 10):
            evaluate(self.expression, found, reach, trust_status=self.trust_status)
        return pruned


def _status(path: str, *, follow: bool) -> os.stat_result | None:
    try:
        return os.stat(path, follow_symlinks=follow)
    except OSError:
        return _status(path, follow=False) if follow else None
