"""What `undo` and `redo` mean when no checkpoint is named, and where they stop rather than reach past it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from shellguard.analysis.policy import describe_effect
from shellguard.capture.after import take_after
from shellguard.errors import NothingToDo
from shellguard.model.plan import Effect
from shellguard.operations.report import Report
from shellguard.operations.selection import only
from shellguard.operations.wording import name_of, reason_of
from shellguard.resources.context import Context
from shellguard.restore.standing import entry_at, remaining
from shellguard.store.journal.parts import parts
from shellguard.store.journal.query import Query
from shellguard.store.records import Change, Checkpoint
from shellguard.store.state import RENAMED, same_content
from shellguard.system.paths import is_within, parents
from shellguard.system.text import count, printable, quoted, relative, shorten

_PAGE, _MENTIONED = 50, 3


class OnlyEffects(NothingToDo):
    """No file is left to take back, but there are saved effects."""

    effects: list[Effect]


class Lineup(NamedTuple):
    """The checkpoints that a bare `undo`, an `undo PATH` or a `redo` would take, one after another."""

    context: Context
    query: Query
    cwd: str
    # Services are to be written too.
    with_effects: bool = False

    def first(self) -> tuple[Checkpoint | None, list[str]]:
        """The one that is meant, and a note on the newer ones that it passes. Raises NothingToDo at a running one."""
        found, passed = None, []
        for checkpoint in self._walk(self.query):
            if checkpoint.state == "running":
                continue
            if self._is_in_line(checkpoint):
                found = checkpoint
                break
            if not checkpoint.undone and not self.query.paths:
                passed.append(checkpoint)
        # A running command has no changes in the journal yet, so no path finds it.
        for running, deed in destroying(self.context, self.query._replace(after=found.id if found else None), self.cwd):
            raise NothingToDo(
                f"nothing was changed: {label(running)} is still running, and {deed}",
                f"stop it, or let it end, and then: shellguard undo {running.id}",
                *(f"or, while it runs: shellguard restore {quoted(path)}" for path in self.query.paths[:1]),
                *self._way_past(running),
            )
        notes = [f"passed over {label(checkpoint)}: {_why_passed(checkpoint)}" for checkpoint in passed[:_MENTIONED]]
        return found, notes + [f"passed over {count(len(passed) - _MENTIONED, 'more command')}"] * bool(
            passed[_MENTIONED:]
        )

    def stop_if_stuck(self, checkpoint: Checkpoint, report: Report) -> None:
        """Typed twice, it must not go on to older work. Only a first try at a saved file is worth a report."""
        if report.undid or report.has_acted:
            return
        short = report.shortfalls
        news = [entry for entry in short if entry.path not in checkpoint.kept]
        lost = set() if self.query.paths else {loss.path for loss in checkpoint.losses}
        if any(entry.result == "kept" or entry.path not in lost for entry in news):
            return
        what = [
            printable(f"{name_of(entry, self.cwd)}: {reason_of(entry, self.cwd)}") for entry in report.told_shortfalls
        ]
        what += dict.fromkeys(describe_effect(effect) for effect in report.effects if effect.destructive)
        causes = "; ".join(what[:2]) + (f"; and {len(what) - 2:,} more" if what[2:] else "")
        extent = "the rest of " if checkpoint.undone or checkpoint.taken_back else ""
        ways = self._ways_on(checkpoint, report)
        trouble = (
            f"{label(checkpoint)} is not fully undone" if ways else f"{extent}{label(checkpoint)} cannot be taken back"
        )
        if report.saved_effects and not self.query.paths:
            trouble = trouble if short else f"{label(checkpoint)} has no file to restore"
            way = "that was saved first; to take it back: shellguard undo --effects"
            stop = OnlyEffects(f"nothing was changed: {trouble}: {causes}", way, *ways, *self._way_past(checkpoint))
            stop.effects = report.saved_effects
            raise stop
        raise NothingToDo(f"nothing was changed: {trouble}: {causes}", *ways, *self._way_past(checkpoint))

    def _ways_on(self, checkpoint: Checkpoint, report: Report) -> list[str]:
        remedies = {entry.remedy for entry in report.shortfalls}
        words = ["undo", *self._typed_paths(), *["--effects"] * self.with_effects]
        again = "redo" if checkpoint.kind == "undo" else " ".join(words)
        ways = [f"to take back what is unsure too: shellguard {again} --inferred"] * ("inferred" in remedies)
        ways += [f"to overwrite what was kept (it is saved first): shellguard {again} --all"] * ("all" in remedies)
        return ways

    def _way_past(self, checkpoint: Checkpoint) -> list[str]:
        older = (c for c in self._walk(self.query._replace(before=checkpoint.id)) if c.state != "running")
        whole = (c for c in older if c.claims and not c.undone and self._is_in_line(c))
        if found := next(filter(self._can_return, whole), None):
            line = " ".join(["shellguard undo", str(found.id), *self._typed_paths()])
            return [f"to leave it, and take back {label(found)}: {line}"]
        return [f"to see what it did: shellguard show {checkpoint.id}"]

    def _can_return(self, checkpoint: Checkpoint) -> bool:
        """Whether any of it has a copy to go back to. The folders around a loss count for nothing."""
        changes = only(self.context.store.journal.changes(checkpoint.id), self.query.paths)
        own = [c for c in changes if c.author != "witness" and entry_at(c.path, c.unit) not in checkpoint.taken_back]
        lost = {change.path for change in own if _has_no_copy(change)}
        around = {folder for path in lost for folder in parents(path)}
        return any(change.path not in lost and change.path not in around for change in own)

    def _walk(self, query: Query) -> Iterator[Checkpoint]:
        while page := self.context.store.journal.find(query._replace(limit=_PAGE)):
            yield from page
            query = query._replace(before=page[-1].id)

    def _is_in_line(self, checkpoint: Checkpoint) -> bool:
        journal, paths = self.context.store.journal, self.query.paths
        if paths:
            changes = [] if checkpoint.undone and not checkpoint.kept else only(journal.changes(checkpoint.id), paths)
            entries = {entry_at(c.path, c.unit) for c in changes if any(is_within(c.path, path) for path in paths)}
            return not entries.isdisjoint(remaining(checkpoint, entries))
        if checkpoint.kept or any(effect.destructive for effect in checkpoint.effects_in_force):
            return True
        changed = parts(journal, checkpoint.id) if self.with_effects and checkpoint.services else {}
        return any(ref not in checkpoint.services_back for ref in changed) or self._has_files(checkpoint)

    def _has_files(self, checkpoint: Checkpoint) -> bool:
        journal = self.context.store.journal
        if checkpoint.undone:
            return False
        if checkpoint.claims or checkpoint.kind == "undo" or checkpoint.losses:
            return True
        # Another process had these files open. That they grew is its doing, but a loss may be the command's.
        return any(c.before and (not c.after or c.after.size < c.before.size) for c in journal.changes(checkpoint.id))

    def _typed_paths(self) -> list[str]:
        return [quoted(as_typed(path, self.cwd)) for path in self.query.paths]


def _has_no_copy(change: Change) -> bool:
    before = change.before
    return bool(before and before.gap not in ("", RENAMED) and not same_content(before, change.after))


def as_typed(path: str, cwd: str) -> str:
    """A path as an argument of `undo`, which must not take it for an id or an option."""
    name = relative(path, cwd)
    return f"./{name}" if name.isdigit() or name.startswith("-") else name


def label(checkpoint: Checkpoint) -> str:
    return f"{checkpoint.id} ({shorten(printable(checkpoint.command), 60)})"


def _why_passed(checkpoint: Checkpoint) -> str:
    if checkpoint.effects:
        return f"it changed no file, and this stays done: {describe_effect(checkpoint.effects[0])}"
    return f"it is not known to have changed a file itself (shellguard show {checkpoint.id})"


def destroying(context: Context, query: Query, cwd: str) -> Iterator[tuple[Checkpoint, str]]:
    """The running commands that have destroyed something, each with words for it."""
    running = query._replace(states=("running",), paths=(), place=None)
    for checkpoint in context.store.journal.find(running):
        folders = query.paths or ([query.place] if query.place else [])
        ran_here = not query.paths and (not query.place or is_within(checkpoint.cwd, query.place))
        if not ran_here and not _reaches(context, checkpoint, folders):
            continue
        with context.store.in_use():
            changes = take_after(context, checkpoint, compare=True).changes
        lost = (change.path for change in only(changes, [] if ran_here else folders) if _destroys(change))
        if path := next((path for path in lost if not _is_our_output(context, path)), None):
            yield checkpoint, f"has changed {printable(relative(path, cwd))}"
        elif ran_here and (effect := next((e for e in checkpoint.effects_in_force if e.destructive), None)):
            yield checkpoint, f"may be losing data: {describe_effect(effect)}"


def _reaches(context: Context, checkpoint: Checkpoint, folders: Sequence[str]) -> bool:
    reach = [*checkpoint.compares, *(target.path for target in context.store.journal.targets(checkpoint.id))]
    return any(is_within(a, b) or is_within(b, a) for a in reach for b in folders)


def _destroys(change: Change) -> bool:
    before, after = change.before, change.after
    if not before or before.kind == "folder" or same_content(before, after):
        return False
    # A server that writes its log destroys nothing.
    return not after or after.size <= before.size or after.inode != before.inode


def _is_our_output(context: Context, path: str) -> bool:
    """The line `shellguard undo > report` is a running command too."""
    import psutil

    with suppress(OSError, psutil.Error):
        outputs = (file.path for file in psutil.Process(context.pid).open_files() if file.fd in (1, 2))
        return any(os.path.samefile(path, output) for output in outputs)
    return False
