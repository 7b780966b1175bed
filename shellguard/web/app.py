"""The routes. Every question is a POST of one JSON object, answered on a worker thread."""

import os
from collections.abc import Callable, Mapping

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from shellguard.errors import NothingToDo, ShellguardError, UsageError
from shellguard.guard import open_context
from shellguard.operations import open_history
from shellguard.resources.context import Context
from shellguard.system.bugs import record_bug
from shellguard.system.text import printable
from shellguard.web import (
    cards,
    deleted,
    effect_rows,
    file_lists,
    file_versions,
    live,
    patch_rows,
    restoring,
    storage,
    summaries,
)
from shellguard.web.question import Json, Question

_MAX_BODY_BYTES = 16 << 20
_STATIC = os.path.join(os.path.dirname(__file__), "static")
_ANSWERS: dict[str, Callable[[Context, str, Question], Json | bytes]] = {
    "timeline": cards.page,
    "summary": summaries.of_turn,
    "files": file_lists.more_files,
    "diff": patch_rows.diff,
    "patch": patch_rows.whole_patch,
    "effects": effect_rows.of_services,
    "deleted": deleted.page,
    "deleted-files": deleted.more_files,
    "versions": file_versions.listing,
    "version": file_versions.lines,
    "content": file_versions.content,
    "preview": restoring.preview,
    "restore": restoring.restore,
    "usage": storage.usage,
    "storage": storage.details,
}
# These first deal with what dead processes left open, as the command line does. The rest only look.
_SETTLING = ("timeline", "deleted", "preview", "restore")


def create_app(env: Mapping[str, str], cwd: str, token: str, is_stopping: Callable[[], bool]) -> Starlette:
    async def ask(request: Request) -> Response:
        if (name := request.path_params["name"]) not in _ANSWERS:
            return _failure(ShellguardError("there is no such question"), 404)
        body = bytearray()
        try:
            async for chunk in request.stream():
                body += chunk
                if len(body) > _MAX_BODY_BYTES:
                    return _failure(UsageError(f"the request is over {_MAX_BODY_BYTES >> 20} MB"), 413)
        except ClientDisconnect:
            return Response(status_code=400)
        return await run_in_threadpool(_answer, env, cwd, name, bytes(body))

    async def events(_: Request) -> Response:
        return StreamingResponse(live.events(env, cwd, is_stopping), media_type="text/event-stream")

    routes = [
        Route("/api/{name}", ask, methods=["POST"]),
        Route("/events", events),
        Mount("/", StaticFiles(directory=_STATIC, html=True)),
    ]
    return Starlette(routes=[Mount(f"/{token}", routes=routes)])


def _answer(env: Mapping[str, str], cwd: str, name: str, body: bytes) -> Response:
    warnings: list[str] = []
    try:
        question = Question(body)
        with open_history(env, cwd, warn=warnings.append) if name in _SETTLING else open_context(env, cwd) as context:
            answer = _ANSWERS[name](context._replace(by_person=True), cwd, question)
        if isinstance(answer, bytes):
            return Response(answer, media_type="application/octet-stream")
        return JSONResponse({**answer, "warnings": list(map(printable, warnings))})
    except ShellguardError as error:
        return _failure(error, 400 if isinstance(error, UsageError) else 409 if isinstance(error, NothingToDo) else 503)
    except Exception as error:
        return _failure(ShellguardError(record_bug(error, env)), 500)


def _failure(error: ShellguardError, status: int) -> Response:
    return JSONResponse({"error": printable(error.message), "hints": list(map(printable, error.hints))}, status)
