"""Starts a command in the place of this process, with its streams, terminal and signals."""

import _thread
import time

from shellguard.model.reply import Begun
from shellguard.model.request import Command, Ended, Observed
from shellguard.runner.launchers import FIRST_SAMPLE_SECONDS, Launcher
from shellguard.runner.process import argv_of, replace_with, run_and_wait
from shellguard.runner.voice import Voice

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from shellguard.capture.observe import Observer
    from shellguard.model.request import Caller
    from shellguard.runner.launchers.deep.tracer import Tracer


class Fork(Launcher):
    """A shim or `shellguard-bash` gives the exact `argv` that carries its command out."""

    def __init__(self, caller: "Caller", voice: Voice, argv: "Sequence[str] | None" = None) -> None:
        self._caller, self._voice, self._argv = caller, voice, argv
        self._tracer: Tracer | None = None
        self._observers: list[Observer] = []
        self._running: int | None = None
        self._has_started = self._missed_some = False

    def run(self, command: Command, begun: Begun) -> int:
        argv, env, code = self._argv or argv_of(command), self._caller.env, None
        started = self._watch if begun.watch else None
        self._has_started = True
        if begun.trace:
            from shellguard.runner.launchers.deep.tracer import Tracer

            self._tracer = self._tracer or Tracer(self._voice, self._caller.cwd)
            code = self._tracer.run(argv, env, begun, started)
        if code is None:
            self._missed_some |= begun.token is not None
            code = run_and_wait(argv, begun.environment(env), started)
        self._running = None
        return code

    def run_last(self, command: Command, begun: Begun) -> int:
        replace_with(self._argv or argv_of(command), begun.environment(self._caller.env))

    def ended(self) -> Ended:
        tracer = self._tracer
        effects = [effect for source in (*self._observers, tracer) if source for effect in source.effects]
        return Ended(
            effects=tuple(Observed.of(effect) for effect in effects),
            traced=bool(tracer and tracer.traced and not self._missed_some),
            background=tuple(tracer.background) if tracer else (),
            cancelled=not self._has_started,
        )

    def release(self) -> None:
        if self._tracer:
            self._tracer.release()

    def _watch(self, pid: int) -> None:
        self._running = pid
        _thread.start_new_thread(self._sample, (pid,))

    def _sample(self, pid: int) -> None:
        """A short command ends before psutil is even imported."""
        time.sleep(FIRST_SAMPLE_SECONDS)
        if self._running == pid:
            from shellguard.capture.observe import Observer

            self._observers.append(observer := Observer(pid))
            observer.follow(lambda: self._running == pid)
