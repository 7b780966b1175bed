"""Plays an agent's part: sends the payloads that the real one sends to `shellguard hook`."""

import itertools
import json
import os

from tests.support import bash, shellguard

_NUMBERS = itertools.count(1)


class Sender:
    """Claude Code. The others override what they spell differently."""

    name = "claude"
    events = ("UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop")

    def __init__(self, session="s1"):
        self.session, self.turn, self.cwd, self.flags = session, "t1", os.getcwd(), []

    def payload(self, event, call):
        tool = {"tool_name": call[0], "tool_input": call[1], "tool_use_id": call[2]} if call else {}
        return {"session_id": self.session, "prompt_id": self.turn, "cwd": self.cwd, "hook_event_name": event, **tool}

    def send(self, event, call=None, **more):
        text = json.dumps({**self.payload(event, call), **more})
        done = shellguard("hook", self.name, *[event] * (self.name == "copilot"), *self.flags, input=text)
        assert not done.stderr
        return json.loads(done.stdout) if done.stdout else None

    def command(self, line):
        return "Bash", {"command": line}, f"call{next(_NUMBERS)}"

    def write(self, path):
        return "Write", {"file_path": path, "content": "x"}, f"call{next(_NUMBERS)}"

    def prompt(self, **more):
        self.turn = f"t{next(_NUMBERS)}x"
        return self.send(self.events[0], **more)

    def before(self, call, **more):
        return self.send(self.events[1], call, **more)

    def after(self, call, **more):
        return self.send(self.events[2], call, **more)

    def stop(self, **more):
        return self.send(self.events[3], **more)

    def act(self, call, line):
        """The replies to one whole call, whose work `line` does."""
        first = self.before(call)
        bash(line)
        return first, self.after(call)

    def run(self, line):
        return self.act(self.command(line), line)


class Codex(Sender):
    name = "codex"

    def write(self, path):
        patch = f"*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch\n"
        return "apply_patch", {"command": patch}, f"call{next(_NUMBERS)}"

    def payload(self, event, call):
        payload = super().payload(event, call)
        payload["turn_id"] = payload.pop("prompt_id")
        return payload


class Gemini(Sender):
    name = "gemini"
    events = ("BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent")

    def payload(self, event, call):
        tool = {"tool_name": {"Bash": "run_shell_command", "Write": "write_file"}[call[0]]} if call else {}
        payload = {**super().payload(event, call), **tool, "timestamp": str(next(_NUMBERS))}
        return {key: value for key, value in payload.items() if key not in ("prompt_id", "tool_use_id")}


class Opencode(Sender):
    name = "opencode"
    events = ("chat.message", "tool.execute.before", "tool.execute.after", "session.idle")

    def payload(self, event, call):
        payload = {**super().payload(event, call), "prompt_id": None}
        return {**payload, "tool_name": call[0].lower()} if call else payload


class Hermes(Sender):
    name = "hermes"
    events = ("pre_llm_call", "pre_tool_call", "post_tool_call", "on_session_end")
    status = 0

    def payload(self, event, call):
        tool, given, call_id = call or (None, None, "")
        extra = {"tool_call_id": call_id, "turn_id": f"{self.session}:task:{self.turn}"}
        extra["result"] = json.dumps({"output": "", "exit_code": self.status})
        tool = {"Bash": "terminal", "Write": "write_file"}.get(tool, tool)
        common = {"hook_event_name": event, "session_id": self.session, "cwd": self.cwd}
        return {**common, "tool_name": tool, "tool_input": given, "extra": extra}


class Cursor(Sender):
    name = "cursor"
    events = ("beforeSubmitPrompt", "preToolUse", "postToolUse", "stop")

    def payload(self, event, call):
        tool = (
            {"tool_name": call[0].replace("Bash", "Shell"), "tool_input": call[1], "tool_use_id": call[2]}
            if call
            else {}
        )
        common = {"conversation_id": self.session, "generation_id": self.turn, "workspace_roots": [self.cwd]}
        return {**common, "cursor_version": "3", "hook_event_name": event, **tool}


class Copilot(Sender):
    name = "copilot"
    events = ("userPromptSubmitted", "preToolUse", "postToolUse", "agentStop")

    def payload(self, event, call):
        tool = (
            {"toolName": {"Bash": "bash", "Write": "create"}[call[0]], "toolArgs": json.dumps(call[1])} if call else {}
        )
        return {"sessionId": self.session, "timestamp": next(_NUMBERS), "cwd": self.cwd, **tool}


class VSCode(Sender):
    def payload(self, event, call):
        payload = {**super().payload(event, call), "timestamp": str(next(_NUMBERS))}
        del payload["prompt_id"]
        return payload


SENDERS = [Sender, Codex, Gemini, Opencode, Hermes, Cursor, Copilot]
