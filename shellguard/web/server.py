"""Serves the timeline on loopback until it is interrupted."""

import secrets
import socket
from collections.abc import Callable, Mapping

import uvicorn

from shellguard.errors import ShellguardError
from shellguard.web.access import LOOPBACK, Gate
from shellguard.web.app import create_app


def serve(env: Mapping[str, str], cwd: str, port: int, ready: Callable[[str, str], None]) -> None:
    """`ready` gets the page's address, and one that leads there only once."""
    token, ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
    app = create_app(env, cwd, token, is_stopping=lambda: server.should_exit)
    config = uvicorn.Config(
        Gate(app, token, ticket), log_level="error", lifespan="off", ws="none", proxy_headers=False, server_header=False
    )
    server: uvicorn.Server = uvicorn.Server(config)
    with _listen(port) as listener:
        origin = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
        ready(f"{origin}/{token}/", f"{origin}/{ticket}")
        server.run([listener])


def _listen(port: int) -> socket.socket:
    # Not `create_server`: asyncio turns off Nagle's delay only where the socket names its protocol.
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((LOOPBACK, port))
        listener.listen()
    except OSError as error:
        listener.close()
        hint = "give another --port, or leave it out to get a free one"
        raise ShellguardError(f"cannot listen on port {port}: {error.strerror}", hint) from error
    return listener
