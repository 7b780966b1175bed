"""What a process has committed without a sync. Only the resident one stays to catch up, so only it falls behind."""

from _thread import allocate_lock
from contextlib import suppress


class Backlog:
    def __init__(self) -> None:
        self.is_kept = False
        self._has_work = self._is_urgent = False
        self._bell = allocate_lock()
        self._bell.acquire()

    def note(self) -> None:
        self._has_work = True

    def hurry(self) -> None:
        """A checkpoint has been closed. Other work can wait for a second."""
        self._is_urgent = True

    def ring(self) -> None:
        """Call this once a reply has gone, so that catching up does not hold it up."""
        if self._is_urgent:
            self._is_urgent = False
            with suppress(RuntimeError):
                self._bell.release()

    def wait(self, seconds: float) -> bool:
        """Until the bell rings, but no longer than that. Tells whether there is new work, which is now the caller's."""
        self._bell.acquire(timeout=seconds)
        has_work, self._has_work = self._has_work, False
        return has_work


BACKLOG = Backlog()
