"""The thin client: asks the resident process, and where there is none does the same work in this process."""

import _socket
import os
import sys

from shellguard import errors
from shellguard.system.paths import store_home
from shellguard.system.traced import is_traced
from shellguard.wire import protocol
from shellguard.wire.protocol import Message, to_message

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from shellguard.model.plan import Effect, Target
    from shellguard.system.progress import Progress

# The resident process speaks twice a second while it works, so this much silence means that it is wedged.
_SILENCE_SECONDS = 3


class Reply:
    """The fields of `request.Begun` or `request.Finished`."""

    def __init__(self, message: Message) -> None:
        self.token = message["token"][0] if "token" in message else None
        self.id = int(message["id"][0]) if "id" in message else None
        self.joined = "joined" in message
        self.opaque = "opaque" in message
        self.privileged = "privileged" in message
        self.shims = "shims" in message
        self.deep = "deep" in message
        self.warnings = tuple(message.get("warnings", ()))
        self.snapshot_warnings = tuple(message.get("snapshot_warnings", ()))
        self.notes = tuple(message.get("notes", ()))


def new_token() -> str:
    return os.urandom(12).hex()


def begin(
    *,
    command: "str | Sequence[str]",
    cwd: str,
    env: "Mapping[str, str]",
    labels: "Sequence[str | None]" = (),
    targets: "Sequence[Target] | None" = None,
    progress: "Progress | None" = None,
    **fields: object,
) -> Reply:
    """Takes the fields of `request.Request`. Raises Refused if the command must not start."""
    fields["command" if isinstance(command, str) else "argv"] = command
    fields["traced"] = is_traced(store_home(env))
    fields.update(zip(("agent", "session", "turn"), labels, strict=False))
    return Reply(ask("begin", cwd, env, progress, targets=targets, has_targets=targets is not None, **fields))


def finish(
    *,
    env: "Mapping[str, str]",
    cwd: str = "/",
    effects: "Sequence[Effect]" = (),
    progress: "Progress | None" = None,
    **fields: object,
) -> Reply:
    """Takes the fields of `request.Outcome`."""
    seen = [(effect.kind, effect.observed, effect.reason) for effect in effects]
    return Reply(ask("finish", cwd, env, progress, effects=seen, **fields))


def inbox(*, session: str, cwd: str, env: "Mapping[str, str]") -> str:
    """What a session has yet to be told about restores. It is told once."""
    return ask("inbox", cwd, env, None, session=session)["text"][0]


def ask(op: str, cwd: str, env: "Mapping[str, str]", progress: "Progress | None", **fields: object) -> Message:
    home = store_home(env)
    # The store is pinned, so that a relative SHELLGUARD_HOME cannot mean two places.
    message = to_message(op=op, cwd=cwd, env={**env, "SHELLGUARD_HOME": home}, **fields)
    reply = None if env.get("SHELLGUARD_RESIDENT") == "false" else ask_resident(home, message, progress)
    if reply is None or ("ok" not in reply and "error" not in reply):
        from shellguard.resident.handlers import handle
        from shellguard.resident.launch import launch

        if reply is None or "outdated" in reply:
            launch(home, env)
        reply = handle(message, progress or (lambda _: None))
    if "error" in reply:
        raise getattr(errors, reply["error"][0], errors.ShellguardError)(reply["message"][0], *reply.get("hints", ()))
    return reply


def ask_resident(home: str, message: Message, progress: "Progress | None" = None) -> Message | None:
    """None if there is no resident process, or if it does not answer."""
    folder = protocol.run_folder(home)
    try:
        descriptor = protocol.open_private(folder)
    except OSError:
        return None
    try:
        address = protocol.socket_address(folder, descriptor)
        try:
            return _exchange(address, {**message, "view": [protocol.view()], "build": [protocol.build()]}, progress)
        except TimeoutError:
            # Without its socket a wedged process is out of everybody's way, and exits if it ever wakes.
            os.unlink(address)
    except OSError:
        pass
    finally:
        os.close(descriptor)
    return None


def _exchange(address: str, message: Message, progress: "Progress | None") -> Message:
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.settimeout(_SILENCE_SECONDS)
        connection.connect(address)
        connection.sendall(protocol.encode(message), _socket.MSG_NOSIGNAL if sys.platform == "linux" else 0)
        received, searched = bytearray(), 0
        while True:
            while (end := received.find(b"\0\0", searched)) < 0:
                searched = max(len(received) - 1, 0)
                if not (piece := connection.recv(1 << 16)):
                    raise ConnectionError
                received += piece
            reply, received, searched = protocol.decode(received[:end]), received[end + 2 :], 0
            if "progress" not in reply:
                return reply
            if progress:
                progress(reply["progress"][0])
    finally:
        connection.close()
