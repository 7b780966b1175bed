"""Follows one running command. Whatever sees its calls, seccomp or the preload library, brings them to `touch`."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from shellguard.capture.still_linked import HeldInodes, has_other_names
from shellguard.capture.touches.descriptors import files_being_written
from shellguard.capture.touches.renames import with_contents
from shellguard.capture.touches.saver import CheckpointGone, Saver
from shellguard.capture.touches.seen import WRITING, StoreTouched
from shellguard.errors import Refused, ShellguardError
from shellguard.model.plan import Effect, Target
from shellguard.model.touch import Touch
from shellguard.store.records import Checkpoint, Unsaved
from shellguard.store.state import GAP_REASONS
from shellguard.system.bugs import record_bug

if TYPE_CHECKING:
    from shellguard.capture.touches.callouts import Callouts, Outcome


class Tracker:
    """Belongs to one thread, though another may call `seen.screen` to settle what needs no saving.

    Raises CheckpointGone once there is nothing left to add to.
    """

    def __init__(self, token: str, env: Mapping[str, str]) -> None:
        self._env = env
        self._saver = Saver(token, env)
        self.seen, self.home, self.settings = self._saver.seen, self._saver.home, self._saver.settings
        self.opened = self._saver.opened
        self.effects: list[Effect] = self._saver.effects
        self._callouts: Callouts | None = None
        self._held = HeldInodes()

    def touch(self, touches: Sequence[Touch], thread: int, *, force: bool) -> list[Unsaved]:
        """On return, what the touches destroy is durable. With `force`, all but the losses that are returned.

        Raises StoreTouched, and without `force` Refused.
        """
        unreadable: list[str] = []
        needed = self.seen.screen((each for touch in touches for each in with_contents(touch, unreadable)), thread)
        if unreadable and not force:
            raise Refused(f"{unreadable[0]} cannot be saved first: {GAP_REASONS['unreadable']}")
        losses = [Unsaved(folder, "unreadable", changed=True) for folder in unreadable]
        try:
            for path in filter(has_other_names, (touch.path for touch in touches if touch.verb in WRITING)):
                with self.opened() as context:
                    self._held.let_go(context, path, force)
            self._saver.save(needed, force)
        except CheckpointGone:
            raise
        except Exception as error:
            reason = self.explain(error)
            if not force:
                raise Refused(reason) from error
            losses += [Unsaved(touch.path, reason, changed=True) for touch in needed]
        self.seen.unsaved += losses
        self.seen.attribute((touch.path for touch in needed), thread)
        return losses

    def connect(self, address: tuple[str, int] | str, pid: int, agrees: Callable[[str], bool]) -> "Outcome":
        """On return, a database behind the address is durable. `agrees` asks the user about one that cannot be."""
        # Once the command has ended, nothing would compare what is saved.
        if not self.settings.save_effects or self.seen.is_background:
            return "other"
        from shellguard.capture.touches.callouts import Callouts

        self._callouts = self._callouts or Callouts(self._saver, self._env)
        return self._callouts.hold(address, pid, agrees)

    def save_exposed(self, paths: Iterable[str], pid: int) -> None:
        """Save what a process can overwrite through descriptors that it inherits."""
        for path in paths:
            with suppress(StoreTouched):
                self.touch([Touch("write", path)], pid, force=True)

    def take_new_guesses(self) -> list[tuple[str, bytes]]:
        """The paths and stamps of files that were saved because they seem to be next."""
        return self._saver.take_new_guesses()

    def confirm_guess(self, path: str, thread: int) -> None:
        """The file was touched while it had the stamp with which it was saved."""
        self._saver.confirm_guess(Target(path, "write"))
        self.seen.attribute([path], thread)

    def flush(self, before_dropping_guesses: Callable[[], object] = lambda: None) -> None:
        """Record what has been batched: touches that destroy nothing, or nothing that a snapshot lacks."""
        if drops_guesses := self._saver.has_stale_guesses():
            before_dropping_guesses()
        self._saver.flush(drops_guesses=drops_guesses)

    def tidy(self) -> bool:
        """Now and then, drop the files that have come and gone. If it did, every path has to be reported anew."""
        if (gone := self.seen.sweep()) is not None:
            self._saver.forget(gone)
        return gone is not None

    def end(self, survivors: Iterable[int]) -> list[Unsaved]:
        """Bring the checkpoint up to date for closing, and return the last losses. Survivors may go on touching."""
        self.seen.go_to_background(path for pid in survivors for path in files_being_written(pid).values())
        losses = list(self.seen.links.out_of_reach())
        self.seen.unsaved += losses
        self.record_all()
        return losses

    def record_all(self) -> None:
        """Leave the journal with every touch that counts, and with nothing that was saved just in case."""
        self._saver.flush(drops_guesses=True, with_effects=False)
        self._saver.forget(self.seen.forget_routine())
        if self._callouts:
            self._callouts.flush()

    def take_effects(self) -> list[Effect]:
        """For an entrance that reports them itself. Otherwise they are recorded once the command has ended."""
        return self._saver.take_effects()

    def checkpoint(self) -> Checkpoint:
        with self.opened() as context:
            return self._saver.checkpoint(context)

    def keep_open_for(self, process: str) -> None:
        with self.opened() as context, context.store.journal.transaction():
            checkpoint = self._saver.checkpoint(context)
            context.store.journal.update(checkpoint, processes=(*checkpoint.processes, process))

    def explain(self, error: Exception) -> str:
        return error.message if isinstance(error, ShellguardError) else record_bug(error, self._env)


def is_forbidden(touch: Touch) -> bool:
    """Whether the user lacks the right to do this anyway."""
    return not os.access(touch.path if touch.verb in WRITING else os.path.dirname(touch.path), os.W_OK)
