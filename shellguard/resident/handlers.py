"""Answers requests. The resident process and a client that has none both come here, so both run the same code."""

from collections.abc import Callable
from typing import Any

from shellguard import guard
from shellguard.errors import WAY_OUT, Refused, ShellguardError, UsageError
from shellguard.model.labels import Labels
from shellguard.model.phrases.guarding import NOT_PUT_BACK, NOT_RECORDED, WITHOUT_UNDO
from shellguard.model.remark import worded
from shellguard.model.reply import Answer, Begun, Finished
from shellguard.model.request import Begin, Finish, Operation, PutBack, ReadInbox
from shellguard.model.value import Value
from shellguard.settings import load_settings
from shellguard.system.bugs import record_bug
from shellguard.system.progress import Progress
from shellguard.wire.codec import error_message, read_request, reply_message
from shellguard.wire.frames import Message


def handle(message: Message, progress: Progress) -> Message:
    try:
        request = read_request(message)
    except ValueError as error:
        return error_message(UsageError(f"the request cannot be read: {error}"))
    try:
        return reply_message(answer(request, progress))
    except ShellguardError as error:
        return error_message(error)


def answer(request: Any, progress: Progress) -> Value:
    """Raises only ShellguardError, or BrokenPipeError if the caller has gone."""
    try:
        return _HANDLERS[type(request)](request, progress)
    except (ShellguardError, BrokenPipeError):
        raise
    except Exception as error:
        # A bug is answered too. If it were declined, the caller would do half-done work again.
        return _after_bug(request, record_bug(error, request.caller.env))


def _after_bug(request: Value, problem: str) -> Value:
    if isinstance(request, Finish):
        return Finished(remarks=worded([NOT_RECORDED(cause=problem)]))
    if not isinstance(request, Begin):
        raise ShellguardError(problem)
    if request.unprotected or load_settings(request.caller.env).on_unsaved == "warn":
        return Begun(remarks=worded([WITHOUT_UNDO(cause=problem)]))
    raise Refused(problem, WAY_OUT)


def _put_back(request: PutBack, progress: Progress) -> Finished:
    from shellguard.operations.undo import roll_back_failure
    from shellguard.operations.wording import shortfalls

    cwd = request.caller.cwd
    with guard.open_context(request.caller.env, cwd, progress) as context:
        report = roll_back_failure(context, request.checkpoint, cwd, request.check)
    return Finished(report.id, worded(NOT_PUT_BACK(shortfall=line) for line in shortfalls(report, cwd)))


def _inbox(request: ReadInbox, _: Progress) -> Answer:
    from shellguard.operations.inbox import notice_text, take_notices

    caller = request.caller
    labels = Labels(caller.agent, caller.session, caller.turn)
    return Answer(notice_text(take_notices(caller.env, caller.cwd, caller.session or "", asker=labels)))


def _operation(request: Operation, progress: Progress) -> Answer:
    from shellguard.resident.operations import operate

    return operate(request, progress)


_HANDLERS: dict[type[Value], Callable[[Any, Progress], Value]] = {
    Begin: guard.begin,
    Finish: guard.finish,
    PutBack: _put_back,
    ReadInbox: _inbox,
    Operation: _operation,
}
