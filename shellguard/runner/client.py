"""The one client: asks the resident process, and where there is none does the same work in this process."""

import _thread
import os

from shellguard.errors import ResidentError
from shellguard.model.reply import Answer
from shellguard.model.request import Caller, Operation
from shellguard.system.paths import store_home
from shellguard.system.traced import pause_reports, resume_reports
from shellguard.wire.codec import read_reply, request_message
from shellguard.wire.transport import UNANSWERED, ask_resident

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    from shellguard.model.value import Value
    from shellguard.system.progress import Progress
    from shellguard.wire.codec import V
    from shellguard.wire.frames import Message

    T = TypeVar("T")


# In the resident process, the way to the handlers for each thread that runs an entrance for a native client.
HOSTED: "dict[int, Callable[[Value, Progress | None], Value]]" = {}


class Client:
    """A command cannot wait for the resident process to start. A `patient` host does, and may forbid the `fallback`."""

    def __init__(self, caller: Caller, *, patient: bool = False, fallback: bool = True) -> None:
        self.caller, self.home = caller, store_home(caller.env)
        self._is_patient, self._may_fall_back = patient, fallback
        self._hosted = HOSTED.get(_thread.get_ident())

    def ask(self, request: "Value", reply: "type[V]", progress: "Progress | None" = None, *, once: bool = False) -> "V":
        """With `once`, a request that the resident process may have carried out is never made again."""
        if self._hosted:
            answer = self._hosted(request, progress)
            assert isinstance(answer, reply)
            return answer
        # The resident process has a home folder of its own to fall back on, which may not be the caller's.
        caller = vars(request)["caller"]
        request = request.replace(caller=caller.replace(env={**caller.env, "SHELLGUARD_HOME": self.home}))
        message = request_message(request)
        return read_reply(reply, self._from_resident(message, progress, once) or self._from_here(message, progress))

    def operate(self, name: str, *, once: bool = False, **arguments: object) -> "Any":
        """One of `resident.operations`."""
        import json

        return json.loads(self.ask(Operation(self.caller, name, json.dumps(arguments)), Answer, once=once).text)

    def _from_resident(self, message: "Message", progress: "Progress | None", once: bool) -> "Message | None":
        if self.caller.env.get("SHELLGUARD_RESIDENT") == "false":
            return None
        # One may make way for this build, and the next may die.
        for _ in range(3):
            reply = ask_resident(self.home, message, progress) or {}
            if "ok" in reply or "error" in reply:
                return reply
            if reply is UNANSWERED and once:
                raise ResidentError(
                    "the resident process stopped answering, and may or may not have done what was asked",
                    "look at the log before you ask again",
                )
            if "declined" in reply:
                break
            from shellguard.resident.launch import launch

            if not self._unreported(lambda: launch(self.home, self.caller.env, wait=self._is_patient)):
                break
        return None

    def _from_here(self, message: "Message", progress: "Progress | None") -> "Message":
        if not self._may_fall_back:
            hints = "shellguard doctor", "to let this process do the work itself: Guard(fallback=True)"
            raise ResidentError("the resident process is switched off, or cannot be reached from here", *hints)
        from shellguard.resident.handlers import handle

        return self._unreported(lambda: handle(message, progress or (lambda _: None)))

    def _unreported(self, work: "Callable[[], T]") -> "T":
        pause_reports(self.home)
        # Under a script's `umask 177`, the store would get folders that nobody can enter.
        # A host's umask is left alone, since its other threads depend on it.
        umask = None if self._is_patient else os.umask(0o077)
        try:
            if umask is not None:
                os.umask(umask & 0o077)
            return work()
        finally:
            if umask is not None:
                os.umask(umask)
            resume_reports(self.home)
