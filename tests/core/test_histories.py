"""Random histories. After each step, nothing that the user made is lost, and no undo has reached past its command.

HISTORY_SEEDS=500 plays more of them.
"""

import os
import random
from contextlib import suppress
from pathlib import Path

import pytest

from shellguard.errors import NothingToDo
from shellguard.operations import history, maintenance, undo
from shellguard.operations.selection import Selection
from shellguard.resources.files.verdicts import Options
from shellguard.store.content.objects import blob_key
from shellguard.store.journal.references import references
from shellguard.system.paths import is_within
from tests.support import bash

SEEDS, STEPS = int(os.environ.get("HISTORY_SEEDS", "8")), 40
FILES, FOLDERS = ("a", "b", "d/a", "d/c", "e/a", "e/f/b"), ("d", "e", "e/f")
COMMANDS = (
    "rm {file}",
    "rm {file} {other}",
    "rm -r {folder}",
    "echo {word} > {file}",
    "echo {word} >> {file}; rm {other}",
    "sed -i '{line}s/$/ {word}/' {file} {other}",
    "cp {file} {other}",
    "mkdir -p {folder}; echo {word} > {folder}/a",
    "mv {file} {other}",
    "mv {file} {other}; echo {word} >> {other}",
    "mv {folder} {place}",
    """perl -e 'unlink "{file}"; open F, ">{other}"; print F "{word}"'""",
    """perl -e 'rename "{file}", "{other}"'""",
    "git add -A; git commit -qm {word}",
    "git reset -q --hard; git clean -qfd",
)


class Player:
    def __init__(self, guard, seed, monkeypatch):
        self.guard, self.random, self.monkeypatch = guard, random.Random(seed), monkeypatch
        self.root, self.told = os.getcwd(), []
        # What the user wrote and has not replaced, and of that, what a command or an undo deleted.
        self.owed, self.deleted = set(), {}
        # For each checkpoint, the paths that were seen to change while it ran.
        self.changed, self.moves = {}, set()

    def disk(self):
        """Files by their content, folders as None, and the repository by its commit."""
        paths = (path for path in Path().rglob("*") if path.parts[0] != ".git")
        found = {str(path): path.read_bytes() if path.is_file() else None for path in paths}
        return {**found, ".git": Path(".git/refs/heads/main").read_bytes()}

    def step(self):
        moves = {self.command: 8, self.edit: 5, self.own_move: 1, self.own_commit: 1}
        moves |= {self.undo: 7, self.redo: 2, self.rollback: 1, self.prune: 1}
        self.random.choices(list(moves), list(moves.values()))[0]()
        assert not self.owed - self.within_reach(), "content is gone from both the disk and the store"

    def within_reach(self):
        with self.guard.history() as context, context.store.in_use():
            keys = {reference.key for reference in references(context.store.journal) if "/.git/" not in reference.path}
            return {*self.disk().values(), *map(context.store.objects.read, keys)}

    def word(self):
        return f"w{self.random.getrandbits(40):x}"

    def edit(self, name=None):
        path = Path(name or self.random.choice(FILES))
        self.told.append(f"the user edits {path}")
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            old = path.read_bytes() if path.exists() else b""
            lines = old.splitlines() if old and self.random.random() < 0.7 else [self.word().encode() for _ in range(9)]
            lines[self.random.randrange(len(lines))] = self.word().encode()
            path.write_bytes(new := b"\n".join(lines) + b"\n")
            self.owed = self.owed - {old} | {new}

    def own_move(self):
        source, landing = self.random.sample(self.random.choice([FILES, FOLDERS]), 2)
        self.told.append(f"the user moves {source} to {landing}")
        if not os.path.exists(landing):
            with suppress(OSError):
                os.rename(source, landing)

    def own_commit(self):
        self.told.append("the user commits")
        bash("git add -A; git commit -qm mine --allow-empty")

    def command(self):
        (file, other), (folder, place) = self.random.sample(FILES, 2), self.random.sample(FOLDERS, 2)
        words = {"file": file, "other": other, "folder": folder, "place": place, "word": self.word()}
        line = self.random.choice(COMMANDS).format(**words, line=self.random.randint(1, 9))
        before = self.disk()
        number = self.guard.run(line, turn=str(len(self.told) // 6))
        self.told.append(f"{number}: {line}")
        self.changed[number] = self.differences(before) | ({".git"} if "git" in line else set())
        self.moves |= {number} if "mv" in line or "rename" in line else set()

    def differences(self, before):
        after = self.disk()
        self.deleted |= {
            path: content for path, content in before.items() if content not in after.values() and path not in after
        }
        return {path for path in before.keys() | after.keys() if before.get(path, 0) != after.get(path, 0)}

    def undo(self):
        number, path = self.random.choice([*self.changed, None]), self.random.choice(FILES + FOLDERS)
        named = [Selection(number), Selection(number, (path,)), Selection(None, (path,)), Selection(turn="last")]
        selection = self.random.choice([Selection()] * 4 + named)
        due = self.first_in_line() if selection == Selection() else selection.id
        if report := self.restore(undo.undo, selection):
            assert due is None or [tried.checkpoint.id for tried in report.tried] == [due]

    def first_in_line(self):
        return next((c["id"] for c in self.log() if c["kind"] == "command" and c["remaining"]), None)

    def log(self):
        with self.guard.history() as context:
            found = history.log(context, Selection(), self.root)
            return [history.checkpoint_json(c, history.file_changes(context, c)) for c in found]

    def redo(self):
        self.restore(undo.redo)

    def rollback(self):
        if numbers := [number for number in self.changed if number]:
            self.restore(undo.rollback, Selection(self.random.choice(numbers[-5:])), may_force=False)

    def restore(self, operation, *selection, may_force=True):
        options, before = Options(all=may_force and self.random.random() < 0.3, inferred=True), self.disk()
        self.told.append(f"{operation.__name__} {[each[:2] + each[4:5] for each in selection]} all={options.all}")
        try:
            with self.guard.history() as context:
                report = operation(context, *selection, self.root, options)
        except NothingToDo:
            assert self.disk() == before
            return None
        changed, named = self.differences(before), {checkpoint.id for checkpoint in report.undid}
        self.told[-1] += f" is {report.id}: {[(os.path.relpath(p.path), p.result, p.reason) for p in report.paths]}"
        strays = {path for path in changed if not self.is_own(path, named, options, before)}
        # A path that no command removed comes back from a snapshot.
        wanted = () if report.tried else selection[0].paths
        assert not {p for p in strays if p in before or not any(is_within(p, w) or is_within(w, p) for w in wanted)}
        self.check_report(report, changed)
        if report.id:
            self.changed[report.id] = changed | set().union(*(self.changed[n] & {".git"} for n in named))
            self.moves |= {report.id} if named & self.moves else set()
        return report

    def is_own(self, path, named, options, before):
        """A file needs its folders back. A folder that is moved back, or replaced with --all, takes its files along."""
        return any(
            path == theirs
            or (is_within(theirs, path) and path not in before)
            or (is_within(path, theirs) and (number in self.moves or options.all))
            for number in named
            for theirs in self.changed[number]
        )

    def check_report(self, report, changed):
        assert report.id or not changed
        remaining = {c["id"]: {entry["path"] for entry in c["remaining"]} for c in self.log()}
        for checkpoint, attempt, leaves_files in report.tried:
            assert leaves_files == bool(remaining[checkpoint.id])
            assert remaining[checkpoint.id].issuperset(attempt.kept)

    def prune(self):
        """Past its limit, history loses old versions and what git holds, but not the last copy of a deleted file."""
        limit = self.random.choice([3, 1000])
        self.told.append(f"prune to {limit}")
        with self.monkeypatch.context() as settings:
            settings.setenv("SHELLGUARD_MAX_SNAPSHOTS", str(limit))
            with self.guard.history() as context:
                maintenance.prune(context)
        if limit < len(self.changed):
            disk = self.disk()
            self.owed &= {*disk.values(), *(content for path, content in self.deleted.items() if path not in disk)}
            in_git = bash("git rev-list --objects --all")
            self.owed = {content for content in self.owed if blob_key(content) not in in_git}


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_random_history_loses_nothing_and_undoes_only_what_was_named(guard, monkeypatch, seed):
    monkeypatch.chdir(bash("cd; git init -q -b main work; cd work; pwd").strip())
    player = Player(guard, seed, monkeypatch)
    for name in FILES:
        player.edit(name)
    player.own_commit()
    try:
        for _ in range(STEPS):
            player.step()
    finally:
        print("\n".join(player.told))
