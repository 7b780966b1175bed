"""Hermes."""

import os

from shellguard.agents.payload import number, table, text
from shellguard.agents.vendor import TIMEOUT_SECONDS, Vendor
from shellguard.system.text import to_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from shellguard.agents.documents import Document
    from shellguard.agents.quick_json import Reply
    from shellguard.agents.vendor import Env, HookEvent, Payload
    from shellguard.agents.wiring import Wiring

_START_FILES, _START_FILE = ["terminal", "shell_init_files"], "shellguard-shims.sh"
# What it reads while no start-up file is listed.
_USUAL_START = "".join(f"[ -r ~/{name} ] && . ~/{name}\n" for name in (".profile", ".bash_profile", ".bashrc"))


class Hermes(Vendor):
    name, title, aliases = "hermes", "Hermes", ("hermes-agent",)
    moments = {
        "pre_llm_call": "prompt",
        "pre_tool_call": "before",
        "post_tool_call": "after",
        "on_session_end": "pause",
    }
    shell_tools, edit_tools, other_tools = ("terminal",), ("write_file", "patch"), ("execute_code",)
    heard = ("pre_llm_call",)
    edits_through_shell = hides_folder = takes_library = True
    variable, folder, file = "HERMES_HOME", ".hermes", "config.yaml"
    next_step = "accept the hooks when Hermes asks, or pass --accept-hooks; until then it skips them without a word"
    blind_spot = "text typed into a process that is already running"

    def read_details(self, event: "HookEvent", payload: "Payload", given: "Payload", env: "Env") -> None:
        extra = table(payload, "extra")
        event.call, event.goes_on = text(extra, "tool_call_id"), given.get("background") is True
        # The id starts with the session's, which would make every turn look alike in a list.
        event.turn = text(extra, "turn_id").rpartition(":")[2]
        event.prompt = text(extra, "user_message") if event.moment == "prompt" else ""
        event.session = event.session or env.get("HERMES_SESSION_ID", "")
        result = table(extra, "result")
        event.was_denied = "blocked" in (extra.get("status"), result.get("status"))
        event.exit = None if event.goes_on or event.was_denied else number(result.get("exit_code"))
        event.foreign = env.get("TERMINAL_ENV", "local") not in ("", "local")
        if event.goes_on and not event.foreign and (pid := number(result.get("pid"))):
            event.pids = (pid,)
        start = env.get("TERMINAL_CWD", "")
        event.cwd = start if start.startswith("/") else "/root" if event.foreign else event.cwd
        if event.tool == "execute_code" and text(given, "code"):
            event.command = ("python", "-c", text(given, "code"))

    def telling(self, event: "HookEvent", message: str) -> "Reply":
        return {"context": message}

    def objection(self, event: "HookEvent", reason: str, ask: bool) -> "Reply":
        return {"decision": "block", "reason": reason}

    def entry(self, event: str, command: str) -> "Payload":
        """It uses no shell, and only logs a program that is missing."""
        return {"command": command, **self.matcher(event), "timeout": TIMEOUT_SECONDS}

    def wire(self, settings: "Document", wiring: "Wiring | None") -> None:
        """The file lies beside its settings, so that its shell starts as before even when the store is gone."""
        from shellguard.agents.documents import delete, read_bytes, write_bytes
        from shellguard.agents.wiring import preload_line, shims_line

        path = os.path.join(os.path.dirname(settings.path), _START_FILE)
        listed = settings.get(*_START_FILES) or []
        if not isinstance(listed, list):
            return
        session = '"${HERMES_SESSION_ID-}"'
        if not (line := wiring and shims_line(wiring.env) + preload_line(wiring.env, session, is_read_once=True)):
            if path in listed:
                settings.remove([*_START_FILES, listed.index(path)])
            if os.path.lexists(path):
                delete(path)
            return
        if path not in listed:
            settings.put(_START_FILES, path, append=True)
        is_alone = listed in ([], [path]) and settings.get("terminal", "auto_source_bashrc") is not False
        script = to_bytes("# Written by `shellguard install hermes`.\n" + _USUAL_START * is_alone + line)
        if read_bytes(path) != script:
            write_bytes(path, script)

    def has_shims(self, settings: "Document") -> bool:
        return _START_FILE in str(settings.get(*_START_FILES))

    def has_library(self, settings: "Document") -> bool:
        from shellguard.agents.documents import read_bytes

        return b"LD_PRELOAD" in read_bytes(os.path.join(os.path.dirname(settings.path), _START_FILE))

    def is_approved(self, settings: "Document", user_folder: str, env: "Env") -> bool:
        from shellguard.agents.documents import read_bytes

        accepts = env.get("HERMES_ACCEPT_HOOKS") or settings.get("hooks_auto_accept")
        return bool(accepts) or b" hook hermes" in read_bytes(os.path.join(user_folder, "shell-hooks-allowlist.json"))


VENDOR = Hermes()
