"""Lets in only the page that this launch served, and tells the browser to trust nothing else."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = "127.0.0.1"
_HOST_NAMES = (LOOPBACK, "localhost", "[::1]")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Gate:
    """The token leads every path. A cookie would not do: browsers send it to every port of the host."""

    def __init__(self, app: ASGIApp, token: str, ticket: str | None) -> None:
        self.app, self.token = app, token
        # Leads to the token, once. The browser is started with it, because other users can read its arguments.
        self.ticket = ticket

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._intercept(scope) or self.app)(scope, receive, send_with_headers)

    def _intercept(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", ""), headers.get("origin")
        # Any port will do, so that a tunnel works. It is the name that gives DNS rebinding away.
        if host not in _HOST_NAMES and host.rpartition(":")[0] not in _HOST_NAMES:
            return _refusal(f"The timeline answers only at {LOOPBACK} and localhost.")
        if origin not in (None, f"http://{host}"):
            return _refusal("The timeline does not answer other sites.")
        given = scope["path"].removeprefix("/").partition("/")[0].encode(errors="replace")
        if self.ticket and secrets.compare_digest(given, self.ticket.encode()):
            self.ticket = None
            return RedirectResponse(f"/{self.token}/", 303)
        if not secrets.compare_digest(given, self.token.encode()):
            return _refusal("This address is incomplete or out of date. Open the one that `shellguard ui` printed.")
        return None


def _refusal(reason: str) -> Response:
    return PlainTextResponse(reason + "\n", 403)
