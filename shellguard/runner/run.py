"""`shellguard run`: begin, run the command, finish."""

import _thread
import os
import time

from shellguard.capture.shims import with_shims
from shellguard.errors import NeedsApproval, Refused
from shellguard.runner import client
from shellguard.runner.process import argv_of, caller_environment, exit_like, replace_with, run_and_wait, shell_status
from shellguard.runner.voice import Voice
from shellguard.system.paths import current_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from typing import Any, NoReturn

    from shellguard.model.plan import Effect
    from shellguard.model.request import Begun

_FIRST_SAMPLE_SECONDS, _SLOWEST_SAMPLE_SECONDS = 0.1, 1.0


def run(
    command: "str | Sequence[str]",
    *,
    agent: str | None = None,
    session: str | None = None,
    turn: str | None = None,
    verify: str | None = None,
    deep: bool = False,
    unprotected: bool = False,
    argv: "Sequence[str] | None" = None,
    env: "Mapping[str, str] | None" = None,
    joins: bool = True,
    login: bool = False,
    adopts: bool = False,
) -> "NoReturn":
    """Guard a line or an argv, and end this process as the command ends.

    A shim or `shellguard-bash` gives the exact `argv` and `env` that carry the command out. A `login` shell reads
    the user's profile first.
    """
    argv, env = argv or argv_of(command), caller_environment() if env is None else env
    cwd, voice = current_folder(), Voice()
    request: dict[str, Any] = {
        "cwd": cwd,
        "env": env,
        "token": client.new_token(),
        "owner": os.getpid(),
        "labels": (agent, session, turn),
        "joins": joins and not (agent or session or turn or verify or deep),
        "adopts": adopts,
        "live_shell": login,
        "unprotected": unprotected,
    }
    begun = begin_or_exit(voice, deep, command=command, **request)
    if unprotected:
        # The shims of this command, and of no other, must not refuse what the user has just insisted on.
        env = {**env, "SHELLGUARD_UNPROTECTED": begun.token or ""}
    if verify is None and (begun.token is None or begun.joined):
        replace_with(argv, child_environment(env, begun, login=login))
    # The check is part of the checkpoint, so that whatever it leaves behind is put back too.
    checked = begin_or_exit(voice, deep, command=verify, **request) if verify is not None and begun.token else begun

    sampler = _Sampler()
    tracer = None
    if begun.token and (deep or begun.deep) and (begun.opaque or checked.opaque):
        from shellguard.runner.launchers.deep.launch import Tracer

        tracer = Tracer(voice, begun.token, cwd, env, unprotected)

    def carry_out(argv: "Sequence[str]", part: client.Reply, started: "Callable[[int], object] | None" = None) -> int:
        code = tracer.run(argv, part, started) if tracer else None
        return run_and_wait(argv, child_environment(env, part, login=login), started) if code is None else code

    code = carry_out(argv, begun, sampler.start if begun.opaque else None)
    if verify is not None and code == 0:
        code = carry_out(argv_of(verify), checked)
    if begun.token:
        voice.restart()
        outcome: dict[str, Any] = {"token": begun.token, "exit": shell_status(code), "effects": sampler.stop()}
        if tracer:
            effects = (*outcome["effects"], *tracer.effects)
            outcome.update(effects=effects, traced=tracer.traced, background=tracer.background)
        finished = client.finish(cwd=cwd, env=env, progress=voice.progress, **outcome)
        if tracer:
            tracer.release()
        if verify is not None and code != 0 and finished.id is not None:
            finished.notes = ()
            _put_back(voice, finished.id, cwd, env)
        voice.tell(finished)
    exit_like(code)


def begin_or_exit(voice: Voice, deep: bool | None = None, **request: "Any") -> client.Reply:
    """Begin, asking first where `on_effect` says to. A refusal ends this process with status 125.

    A caller that can trace the command says whether it was given `--deep`.
    """
    request.update(terminal=voice.is_terminal, progress=voice.progress)
    try:
        try:
            begun = client.begin(**request)
        except NeedsApproval as question:
            if not voice.confirm(f"{question.message}. Run it?"):
                raise
            begun = client.begin(**request, approved=True)
    except Refused as refusal:
        voice.error(refusal)
        os._exit(refusal.exit_status)
    except KeyboardInterrupt:
        voice.restart()
        exit_like(-2)
    if deep is not None and (deep or begun.deep) and begun.opaque and not begun.joined:
        begun.warnings = tuple(warning for warning in begun.warnings if warning not in begun.snapshot_warnings)
    voice.tell(begun)
    return begun


def child_environment(
    env: "Mapping[str, str]", begun: "client.Reply | Begun", *, login: bool = False
) -> dict[str, str]:
    """The caller's environment, and the little that the guard adds."""
    if begun.opaque and begun.shims:
        env = with_shims(env, login=login)
    return {**env, "SHELLGUARD_CHECKPOINT": begun.token} if begun.token else dict(env)


def _put_back(voice: Voice, checkpoint_id: int, cwd: str, env: "Mapping[str, str]") -> None:
    from shellguard.errors import ShellguardError
    from shellguard.guard import open_context
    from shellguard.operations.undo import roll_back_failure
    from shellguard.operations.wording import shortfalls

    try:
        with open_context(env, cwd, voice.progress) as context:
            report = roll_back_failure(context, checkpoint_id, cwd)
    except ShellguardError as error:
        voice.error(error)
        return
    voice.warn(f"it failed, so its changes were put back; to see them: shellguard show {checkpoint_id}")
    for line in shortfalls(report, cwd):
        voice.warn(line)


class _Sampler:
    """Watches an opaque command's processes for effects. A short command ends before psutil is even imported."""

    def __init__(self) -> None:
        self._effects: tuple[Effect, ...] = ()
        self._is_running = True

    def start(self, pid: int) -> None:
        _thread.start_new_thread(self._sample, (pid,))

    def _sample(self, pid: int) -> None:
        pause = _FIRST_SAMPLE_SECONDS
        time.sleep(pause)
        if not self._is_running:
            return
        from shellguard.capture.observe import Observer

        observer = Observer(pid)
        while self._is_running:
            observer.sample()
            self._effects = observer.effects
            time.sleep(pause)
            pause = min(pause * 1.1, _SLOWEST_SAMPLE_SECONDS)

    def stop(self) -> "tuple[Effect, ...]":
        self._is_running = False
        return self._effects
