"""What shellguard must know of an agent. The defaults are the commonest ways, and `vendors/` holds each one's own."""

from shellguard.agents.payload import patched_paths, table, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any, Literal

    from shellguard.agents.documents import Document
    from shellguard.agents.quick_json import Reply
    from shellguard.agents.wiring import Wiring

    Payload = dict[str, Any]
    Env = Mapping[str, str]
    # "pause" is any moment at which none of the actor's calls can still be waiting to run.
    Moment = Literal["start", "prompt", "before", "after", "pause"]

# How long `install` tells an agent to wait for a hook.
TIMEOUT_SECONDS = 60
# Some agents block every tool when a hook fails, as it would once shellguard has been removed.
NEVER_FAILS = " 2>/dev/null || true"
DROP_IN_SHELL = "shellguard-bash"
_PATH_FIELDS = ("file_path", "filePath", "notebook_path", "path", "target_file")


class HookEvent:
    """One shape for what every agent tells its hooks."""

    def __init__(self, vendor: "Vendor", name: str, moment: "Moment | None", session: str, cwd: str) -> None:
        self.vendor, self.name, self.moment, self.session, self.cwd = vendor, name, moment, session, cwd
        self.turn = ""
        # What the person asked for, at the moment "prompt".
        self.prompt = ""
        # The subagent, if it is one that acts.
        self.actor = ""
        self.call = ""
        # Where calls have no id, it tells a second call from a second delivery of the first.
        self.stamp = ""
        self.tool = ""
        # A tool runs a line or an argv, or else edits paths.
        self.command: str | tuple[str, ...] = ""
        self.paths: list[str] = []
        # The edit may take a whole folder away.
        self.takes_folders = False
        # The folder that the call asks for, relative to `cwd`.
        self.workdir = ""
        self.exit: int | None = None
        # The call was turned down, so whatever has changed since it was announced is not its work.
        self.was_denied = False
        # The call has returned, but its command is still running.
        self.goes_on = False
        self.pids: tuple[int, ...] = ()
        # The calls that ran in the background and have now ended.
        self.ended: list[str] = []
        # Its paths are those of a container or another machine.
        self.foreign = False

    @property
    def is_heard(self) -> bool:
        return self.name in self.vendor.heard

    @property
    def changes_files(self) -> bool:
        return bool(self.command or self.paths)

    @property
    def summary(self) -> str:
        """What the call does, whatever the agent calls its tool."""
        return repr((self.command, self.paths, self.workdir))


class Vendor:
    """Every hook imports its vendor, so what only `install` needs is imported late."""

    name = title = ""
    aliases: tuple[str, ...] = ()

    # The events that `install` subscribes to, and what each means.
    moments: "Mapping[str, Moment]"
    # The tools that run a line, those that edit files, and any other that `read_details` turns into work.
    shell_tools: tuple[str, ...] = ()
    edit_tools: tuple[str, ...] = ()
    other_tools: tuple[str, ...] = ()
    # The agent whose hooks it runs as well, with that agent's names for events and tools.
    borrows_from: "Vendor | None" = None
    # The events whose reply reaches the model.
    heard: tuple[str, ...] = ()
    # The field of a reply that is shown to the person.
    person_field = ""
    # The event that ends a turn, if its reply can have that field.
    turn_end = ""
    # The others take "ask" as no objection.
    can_ask = False

    # It runs commands in the user's shell. The others always use bash.
    uses_own_shell = False
    # It says when a background command ends. Another's is looked at again when the turn does.
    announces_ends = False
    # It edits while nothing else runs, so an edit that is still open at the next call has failed.
    edits_alone = False
    # It carries out its edits with commands, which may be shims.
    edits_through_shell = False
    # Its shell keeps its folder from call to call, but never tells it to hooks.
    hides_folder = False
    # It may open a new shell at any time, and never says how a command ended.
    changes_shells = False

    # The user's settings: the variable that moves their folder, that folder under the home folder, and the path in it.
    variable = folder = file = ""
    project_file: str | None = None
    # The "version" that a new file of hooks must declare.
    file_version: int | None = None
    # The file in `vendors/` that is installed, for an agent that takes a plugin in place of a list of hooks.
    plugin = ""
    # What the user must still do after installing.
    next_step = ""
    # What its hooks do not see.
    blind_spot = ""
    is_tested = True
    takes_shims = True
    # Its shell's environment can be set, so its commands can have the preload library.
    takes_library = False
    # `install` can give it the drop-in shell, which `deep` needs.
    takes_shell = False

    @property
    def tools(self) -> tuple[str, ...]:
        return self.shell_tools + self.edit_tools + self.other_tools

    def sender(self, payload: "Payload", env: "Env") -> str:
        """Which agent sent a payload to this one's hook."""
        return self.name

    def read(self, payload: "Payload", env: "Env", name: str = "") -> HookEvent:
        """`name` is the event's, for an agent whose payloads leave it out."""
        name, lender = text(payload, "hook_event_name", "hookEventName") or name, self.borrows_from or self
        session = text(payload, "conversation_id", "session_id", "sessionId")
        event = HookEvent(self, name, self.moments.get(name) or lender.moments.get(name), session, text(payload, "cwd"))
        event.tool = text(payload, "tool_name", "toolName")
        event.call, event.actor = text(payload, "tool_use_id"), text(payload, "agent_id")
        event.turn = text(payload, "prompt_id", "turn_id", "generation_id")
        event.prompt = text(payload, "prompt") if event.moment == "prompt" else ""
        given = table(payload, "tool_input") or table(payload, "toolArgs")
        if event.tool in self.shell_tools + lender.shell_tools:
            event.command = text(given, "command")
            event.workdir = text(given, "workdir", "dir_path", "working_directory")
        elif event.tool in self.edit_tools + lender.edit_tools and given.get("command") != "view":
            patch = text(given, "patchText", "patch", "input", "command") or text(payload, "toolArgs", "tool_input")
            event.paths = [path for path in (text(given, *_PATH_FIELDS), *patched_paths(patch)) if path]
        self.read_details(event, payload, given, env)
        return event

    def read_details(self, event: HookEvent, payload: "Payload", given: "Payload", env: "Env") -> None:
        """Complete the event with what only this agent sends. `given` is the tool's input."""

    def edited_paths(self, event: HookEvent, cwd: str) -> list[str]:
        """The files that an edit will really change."""
        return event.paths

    def start_session(self, session: str, env: "Env") -> None:
        """At the moment "start"."""

    def telling(self, event: HookEvent, message: str) -> "Reply":
        """The reply that tells the model something."""
        return {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": message}}

    def objection(self, event: HookEvent, reason: str, ask: bool) -> "Reply":
        """The reply that denies a call, or asks about it. There is no way here to approve one."""
        decision: Reply = {"permissionDecision": "ask" if ask else "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": event.name, **decision}}

    def entry(self, event: str, command: str) -> "Payload":
        """What `install` lists under an event."""
        hook = {"type": "command", "command": command + NEVER_FAILS, "timeout": TIMEOUT_SECONDS}
        return {**self.matcher(event), "hooks": [hook]}

    def matcher(self, event: str, form: str = "{}") -> dict[str, str]:
        return {"matcher": form.format("|".join(self.tools))} if self.moments[event] in ("before", "after") else {}

    def wire(self, settings: "Document", wiring: "Wiring | None") -> None:
        """Set what is needed beside the hooks, or without `wiring` take it out."""

    def has_shims(self, settings: "Document") -> bool:
        return False

    def has_library(self, settings: "Document") -> bool:
        return self.takes_library

    def has_shell(self, settings: "Document") -> bool:
        return False

    def off_switch(self, settings: "Document") -> str | None:
        """The setting that keeps the hooks from running."""
        return None

    def is_approved(self, settings: "Document", user_folder: str, env: "Env") -> bool:
        return True
