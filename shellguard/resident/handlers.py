"""Answers requests. The resident process and a client that has none both come here, so both run the same code."""

from collections.abc import Callable
from typing import Any, cast

from shellguard import guard
from shellguard.errors import WAY_OUT, Refused, ShellguardError
from shellguard.model.labels import Labels
from shellguard.model.plan import Action, Effect, EffectKind, Target
from shellguard.model.request import Begun, Finished, Outcome, Request
from shellguard.settings import load_settings
from shellguard.system.bugs import record_bug
from shellguard.system.progress import Progress
from shellguard.wire.protocol import Message, to_message


def handle(message: Message, progress: Progress) -> Message:
    try:
        return _HANDLERS[message["op"][0]](message, progress)
    except ShellguardError as error:
        return to_message(error=type(error).__name__, message=error.message, hints=error.hints)


def environment(message: Message) -> dict[str, str]:
    return {name: value for name, _, value in (item.partition("=") for item in message.get("env", ()))}


def _one(message: Message, key: str) -> Any:
    return message[key][0] if key in message else None


def _begin(message: Message, progress: Progress) -> Message:
    request = Request(
        command=tuple(message["argv"]) if "argv" in message else _one(message, "command") or "",
        cwd=_one(message, "cwd"),
        env=environment(message),
        token=_one(message, "token"),
        owner=int(message["owner"][0]) if "owner" in message else None,
        labels=Labels(*(_one(message, key) for key in Labels._fields)),
        shell=_one(message, "shell") or "bash",
        targets=tuple(map(_target, message.get("targets", ()))) if "has_targets" in message else None,
        workspace=_one(message, "workspace"),
        facts={key: value for key, _, value in (item.partition("=") for item in message.get("facts", ()))},
    )
    flags: dict[str, Any] = {
        key: True for key, value in Request._field_defaults.items() if value is False and key in message
    }
    try:
        begun = guard.begin(request._replace(**flags), progress)
    except (ShellguardError, BrokenPipeError):
        raise
    except Exception as error:
        problem = record_bug(error, request.env)
        if "unprotected" not in flags and load_settings(request.env).on_unsaved != "warn":
            raise Refused(problem, WAY_OUT) from error
        begun = Begun(warnings=(f"running without undo: {problem}",))
    return to_message(ok=True, **begun._asdict())


def _target(text: str) -> Target:
    path, action, *flags = text.rsplit(",", len(Target._fields) - 1)
    return Target(path, cast(Action, action), *(flag == "1" for flag in flags))


def _finish(message: Message, progress: Progress) -> Message:
    effects = (text.split(",", 2) for text in message.get("effects", ()))
    outcome = Outcome(
        token=_one(message, "token"),
        env=environment(message),
        cwd=_one(message, "cwd") or "/",
        exit=int(message["exit"][0]) if "exit" in message else None,
        effects=tuple(Effect(cast(EffectKind, kind), reason, observed == "1") for kind, observed, reason in effects),
        traced="traced" in message,
        late="late" in message,
        goes_on="goes_on" in message,
        background=tuple(map(int, message.get("background", ()))),
    )
    try:
        finished = guard.finish(outcome, progress)
    except (ShellguardError, BrokenPipeError):
        raise
    except Exception as error:
        finished = Finished(
            warnings=(f"what the command changed is not recorded yet: {record_bug(error, outcome.env)}",)
        )
    return to_message(ok=True, **finished._asdict())


def _inbox(message: Message, _: Progress) -> Message:
    from shellguard.operations.inbox import notice_text, take_notices

    notices = take_notices(environment(message), _one(message, "cwd"), _one(message, "session"))
    return to_message(ok=True, text=notice_text(notices))


def _operation(message: Message, progress: Progress) -> Message:
    from shellguard.resident.operations import answer

    return answer(message, environment(message), progress)


_HANDLERS: dict[str, Callable[[Message, Progress], Message]] = {
    "begin": _begin,
    "finish": _finish,
    "inbox": _inbox,
    "operation": _operation,
}
