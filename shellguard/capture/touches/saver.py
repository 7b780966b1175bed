"""Adds paths to the open checkpoint: durably before content is destroyed, and in batches otherwise."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from math import inf

from shellguard.capture.before import listed, save_before
from shellguard.capture.touches.ahead import ReadAhead
from shellguard.capture.touches.seen import SeenPaths
from shellguard.capture.touches.snapshotted import Snapshotted, stamp_now
from shellguard.errors import StoreError
from shellguard.model.plan import Effect, Plan, Target
from shellguard.model.touch import Touch
from shellguard.resources.context import Context
from shellguard.resources.files.targets import save_targets
from shellguard.resources.sqlite import is_database
from shellguard.settings import MEGABYTE, load_settings
from shellguard.store import Store, open_store, store_exists
from shellguard.store.failures import store_error
from shellguard.store.journal import Journal, Stamped
from shellguard.store.records import Checkpoint
from shellguard.store.state import copied_bytes
from shellguard.system.paths import is_within, store_home

_GUESSES_LAST_SECONDS = 1
# A file that the snapshot holds costs little, so guessing pays only after this many.
_CHEAP_SAVES_PER_GUESS = 4


class CheckpointGone(Exception):
    """The user has forgotten the checkpoint or cleared the store, so there is nothing left to add to."""


class Saver:
    """Belongs to one thread."""

    def __init__(self, token: str, env: Mapping[str, str]) -> None:
        self._token, self._env = token, env
        self.home, self.settings = store_home(env), load_settings(env)
        self.effects: list[Effect] = []
        with self.opened() as context:
            journal, checkpoint = context.store.journal, self.checkpoint(context)
            self._id, self.seen = checkpoint.id, SeenPaths(context, checkpoint)
            self._snapshotted = Snapshotted(journal, checkpoint)
            self._room = context.cap - sum(copied_bytes(state) for state, _ in journal.saved(checkpoint.id).values())
        # Saved on a guess, and taken out of the checkpoint again unless the command does touch them.
        self._guessed: dict[str, Stamped] = {}
        # Those of them that a snapshot holds, so that the journal has no row for them.
        self._guessed_in_snapshot: set[str] = set()
        self._new_guesses: dict[str, Stamped] = {}
        self._guessed_at, self._cheap_saves = 0.0, 0
        self._ahead = ReadAhead(env, self._is_unseen)
        self._effects_written = 0

    @contextmanager
    def opened(self) -> Iterator[Context]:
        try:
            with open_store(self.home, may_create=False) as store:
                try:
                    yield Context(store, self.settings, self._env)
                except OSError as error:
                    raise store_error(self.home, error) from error
        except StoreError:
            if not store_exists(self.home):
                raise CheckpointGone from None
            raise

    def checkpoint(self, context: Context) -> Checkpoint:
        if found := context.store.journal.by_token(self._token):
            return found
        raise CheckpointGone

    def save(self, touches: list[Touch], force: bool) -> None:
        """On return, what the touches destroy is durable. Raises StoreError, and without `force` Refused."""
        if not (touches := [touch for touch in touches if not self._was_guessed(touch)]):
            return
        with self.opened() as context:
            store = context.store
            touches = [touch for touch in touches if not self._was_joined(store.journal, touch.path)]
            if targets := [self._target(touch) for touch in touches if not self._is_in_snapshot(store, touch)]:
                with store.in_use():
                    self._save_now(context, targets, force)
            elif len(touches) == 1:
                self._guess_in_snapshot(store, touches[0].path)

    def take_new_guesses(self) -> list[tuple[str, bytes]]:
        guesses, self._new_guesses = self._new_guesses, {}
        return [(path, stamp) for path, (_, stamp) in guesses.items() if stamp]

    def confirm_guess(self, target: Target) -> None:
        if (entry := self._guessed.pop(path := target.path, None)) is None:
            return
        is_in_snapshot = path in self._guessed_in_snapshot
        self._guessed_in_snapshot.discard(path)
        self.seen.add(target, entry if is_in_snapshot else None)
        self._ahead.hits += 1
        self._guessed_at = time.monotonic()
        self._room -= 0 if is_in_snapshot else copied_bytes(entry[0])

    def has_stale_guesses(self) -> bool:
        return bool(self._guessed) and time.monotonic() - self._guessed_at > _GUESSES_LAST_SECONDS

    def flush(self, *, drops_guesses: bool, with_effects: bool = True) -> None:
        """Record what has been batched."""
        wrong = list(self._guessed) if drops_guesses else []
        # Until the command ends, its effects are for its entrance to report.
        has_effects = self.seen.is_background and with_effects and len(self.effects) > self._effects_written
        if wrong or has_effects or self.seen.pending or self.seen.unsaved:
            with self.opened() as context, self._recording(context, wrong, may_wait=True) as checkpoint:
                if has_effects:
                    effects = tuple(dict.fromkeys((*checkpoint.effects, *self.effects)))
                    context.store.journal.update(checkpoint, effects=effects)
        if has_effects:
            self._effects_written = len(self.effects)

    def take_effects(self) -> list[Effect]:
        self._effects_written = len(self.effects)
        return self.effects

    def forget(self, paths: list[str]) -> None:
        if paths:
            with self.opened() as context, self._recording(context, [], may_wait=True) as checkpoint:
                context.store.journal.forget_targets(checkpoint.id, paths)

    def _target(self, touch: Touch) -> Target:
        # A hard link is enough only if the name really goes. A rename that fails is often followed by a copy in place.
        unlinks = touch.verb == "unlink" and os.access(os.path.dirname(touch.path), os.W_OK)
        target = Target(touch.path, "delete" if touch.verb in ("unlink", "move") else "write", unlinks=unlinks)
        if not touch.destination:
            return target
        return target._replace(
            threat="none" if self.seen.carried.spares(touch) else "any", moves_to=(touch.destination,)
        )

    def _was_guessed(self, touch: Touch) -> bool:
        if (entry := self._guessed.get(touch.path)) is None or entry[1] != stamp_now(touch.path):
            return False
        self.confirm_guess(self._target(touch))
        return True

    def _was_joined(self, journal: Journal, path: str) -> bool:
        """Whether a shim has added the path to the checkpoint since the command began."""
        target = journal.target_covering(self._id, path)
        if target and target.recursive:
            self.seen.trees.add(target.path)
        elif target and path not in self._guessed:
            self.seen.add(target)
        return self.seen.knows(path)

    def _is_in_snapshot(self, store: Store, touch: Touch) -> bool:
        """If this process dies before the batch is written, comparing snapshots still finds such a change."""
        path = touch.path
        if self.seen.is_background or path in self._guessed:
            return False
        if not (entry := self._snapshotted.entry(store, path, unlinks=touch.verb == "unlink")):
            return False
        self.seen.add(self._target(touch), self.seen.links.as_first_seen(path, entry))
        return True

    def _guess_in_snapshot(self, store: Store, path: str) -> None:
        self._cheap_saves += 1
        if self._cheap_saves % _CHEAP_SAVES_PER_GUESS == 0:
            found = ((near, self._snapshotted.entry(store, near)) for near in self._ahead.after_missing(path, inf))
            guessed = {near: entry for near, entry in found if entry and entry[0] and entry[0].links == 1}
            self._guessed_in_snapshot.update(guessed)
            self._note_guesses(guessed)

    def _note_guesses(self, guessed: dict[str, Stamped]) -> None:
        self._guessed.update(guessed)
        self._new_guesses, self._guessed_at = guessed, time.monotonic()

    def _save_now(self, context: Context, targets: list[Target], force: bool) -> None:
        # The cap is on all of a command's copies together.
        context = context._replace(settings=self.settings._replace(max_total_size_mb=max(self._room, 0) / MEGABYTE))
        before = save_before(context, Plan(targets=tuple(targets)), "/", force=force, taken=[])
        saved = {path: self.seen.links.as_first_seen(path, entry) for path, entry in before.saved.items()}
        named, saved = self.seen.carried.recorded(before.targets, saved)
        room = self._room - sum(copied_bytes(state) for state, _ in saved.values())
        guessed = self._guess(context, targets[0].path, room / 2, saved) if len(targets) == 1 else {}
        with self._recording(context, [path for path in saved if path in self._guessed]) as checkpoint:
            guesses = [Target(path, "write") for path in guessed]
            # Marked at once, since an undo may come before the next batch does.
            named = [target._replace(background=self.seen.is_background) for target in named]
            context.store.journal.add_targets(checkpoint.id, [*named, *guesses], saved | guessed)
        for target in before.targets:
            self.seen.add(target)
        self._note_guesses(guessed)
        self._room = room
        self.effects += before.effects

    def _guess(self, context: Context, path: str, room: float, saved: dict[str, Stamped]) -> dict[str, Stamped]:
        # Once the command has ended, its checkpoint may be read at any time, and must hold no guesses.
        paths = [] if self.seen.is_background else self._ahead.after_missing(path, room)
        targets = [Target(path, "write") for path in paths if path not in saved and not is_within(path, self.home)]
        with suppress(OSError):
            found = save_targets(context, targets, may_link=False, force=True) if targets else {}
            return {
                path: (state, stamp)
                for path, (state, stamp) in found.items()
                if state and stamp and not state.gap and state.links == 1 and not is_database(state)
            }
        return {}

    @contextmanager
    def _recording(self, context: Context, wrong_guesses: list[str], *, may_wait: bool = False) -> Iterator[Checkpoint]:
        """A transaction that starts with the batch, because the first state seen of a path is the one that counts."""
        journal, seen = context.store.journal, self.seen
        batch, unsaved = list(seen.pending.copy()), list(seen.unsaved.copy())
        with journal.transaction(may_wait=may_wait):
            checkpoint = self.checkpoint(context)
            in_journal = (path for path in wrong_guesses if path not in self._guessed_in_snapshot)
            dropped = [path for path in in_journal if not seen.knows(path) and not self._was_joined(journal, path)]
            journal.forget_targets(checkpoint.id, dropped)
            kept = [(Target(path, "metadata"), seen.attributes[path]) for path in dropped if path in seen.attributes]
            _add(journal, checkpoint.id, (row for row in (*kept, *batch) if row[0].action == "metadata"))
            _add(journal, checkpoint.id, (row for row in batch if row[0].action != "metadata"))
            if unsaved:
                entries = {entry.path: entry for entry in (*checkpoint.unsaved, *unsaved)}
                journal.update(checkpoint, unsaved=tuple(listed(list(entries.values()))))
            yield checkpoint
        for _ in batch:
            seen.pending.popleft()
        for _ in unsaved:
            seen.unsaved.popleft()
        for path in wrong_guesses:
            del self._guessed[path]
            self._guessed_in_snapshot.discard(path)

    def _is_unseen(self, path: str) -> bool:
        return path not in self._guessed and self.seen.is_worth_a_guess(path)


def _add(journal: Journal, checkpoint_id: int, rows: Iterable[tuple[Target, Stamped | None]]) -> None:
    targets, saved = list[Target](), dict[str, Stamped]()
    for target, entry in rows:
        targets.append(target)
        if entry:
            saved.setdefault(target.path, entry)
    if targets:
        journal.add_targets(checkpoint_id, targets, saved)
