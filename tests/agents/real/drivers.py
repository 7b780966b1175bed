"""How to start each real agent against the scripted model, and how its model spells a command and an edit."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support import PROGRAM

# Each turn has a network namespace to itself, so the port is always free.
PORT = 8765
URL = f"http://127.0.0.1:{PORT}"
# Read on import, before the fixtures clear the environment.
COPIES = [Path(folder) for folder in os.environ.get("TEST_AGENTS_PATH", "").split(":") if folder]


class Driver:
    name = ""

    def __init__(self, home, project):
        self.home, self.project = home, project
        self.program = shutil.which(self.name, path=":".join(map(str, COPIES)))
        node = os.path.dirname(shutil.which("node") or "/usr/bin/node")
        kept = ("HOME", "TMPDIR", "SHELLGUARD_HOME")
        self.env = {name: value for name, value in os.environ.items() if name in kept or name.startswith("XDG_")}
        self.env |= {"PATH": f"{PROGRAM.parent}:/usr/bin:/bin:{node}", "SHELL": "/bin/bash", "LANG": "C.UTF-8"}

    def write(self, path, text):
        path = self.home / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text if isinstance(text, str) else json.dumps(text, indent=2))

    def turn(self, *steps, again=False):
        """The requests that the model got. With `again`, the last session goes on."""
        job = {"argv": [self.program, *self.arguments(again)], "steps": steps, "port": PORT}
        # The pid namespace ends whatever the agent leaves running.
        jail = [
            "bwrap",
            "--unshare-net",
            "--unshare-pid",
            "--die-with-parent",
            "--dev-bind",
            "/",
            "/",
            "--proc",
            "/proc",
        ]
        argv = [*jail, sys.executable, Path(__file__).with_name("turn.py")]
        done = subprocess.run(argv, input=json.dumps(job), env=self.env, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        result = json.loads(done.stdout)
        assert result["status"] == 0 and len(result["requests"]) > len(steps), result["output"]
        return result["requests"]


class Claude(Driver):
    name = "claude"

    def prepare(self):
        quiet = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY")
        self.env |= {"ANTHROPIC_BASE_URL": URL, "ANTHROPIC_API_KEY": "dummy", **dict.fromkeys(quiet, "1")}

    def arguments(self, again):
        allowed = ["--permission-mode", "default", "--allowedTools", "Bash,Write,Edit,Read"]
        return ["-p", "go", *["--continue"] * again, *allowed]

    def run(self, line, **more):
        return "Bash", {"command": line, **more}

    def edit(self, name, old, new):
        path = str(self.project / name)
        return [("Read", {"file_path": path}), ("Edit", {"file_path": path, "old_string": old, "new_string": new})]

    def create(self, name):
        return "Write", {"file_path": str(self.project / name), "content": "new\n"}


class Codex(Driver):
    name = "codex"

    def prepare(self):
        self.env["MOCK_KEY"] = "dummy"
        self.write(
            ".codex/config.toml",
            f"""
            model = "gpt-5.5"
            model_provider = "mock"
            check_for_update_on_startup = false
            sandbox_mode = "workspace-write"
            analytics.enabled = false
            features = {{plugins = false, apps = false}}
            [model_providers]
            mock = {{name = "mock", base_url = "{URL}/v1", env_key = "MOCK_KEY", wire_api = "responses"}}
            """,
        )

    def arguments(self, again):
        return ["exec", *["resume", "--last"] * again, "--dangerously-bypass-hook-trust", "go"]

    def run(self, line):
        return "exec_command", {"cmd": line}

    def edit(self, name, old, new):
        return [("apply_patch", f"*** Begin Patch\n*** Update File: {name}\n@@\n-{old}\n+{new}\n*** End Patch\n")]

    def create(self, name):
        return "apply_patch", f"*** Begin Patch\n*** Add File: {name}\n+new\n*** End Patch\n"


class Gemini(Driver):
    name = "gemini"

    def prepare(self):
        self.env |= {"GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_API_KEY": "dummy", "GEMINI_CLI_TRUST_WORKSPACE": "true"}
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"disableLoopDetection": True},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        self.write(".gemini/settings.json", settings)

    def arguments(self, again):
        return ["-m", "gemini-2.5-flash", "--yolo", *["--resume", "latest"] * again, "-p", "go"]

    def run(self, line):
        return "run_shell_command", {"command": line}

    def edit(self, name, old, new):
        return [("replace", {"file_path": name, "old_string": old, "new_string": new, "instruction": "change it"})]

    def create(self, name):
        return "write_file", {"file_path": name, "content": "new\n"}


class Opencode(Driver):
    name = "opencode"

    def prepare(self):
        off = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        self.env |= {f"OPENCODE_DISABLE_{feature}": "1" for feature in off}
        options = {"baseURL": f"{URL}/v1", "apiKey": "dummy"}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"mock": {}}}
        folder = Path(self.env["XDG_CONFIG_HOME"], "opencode")
        settings = {"model": "mock/mock", "autoupdate": False, "share": "disabled", "provider": {"mock": provider}}
        self.write(folder / "opencode.json", {**settings, "permission": "allow"})
        # Without its plugin package at hand, it spends over a minute trying to fetch it.
        copies = Path(self.program).parents[2]
        (folder / "node_modules").symlink_to(copies / "node_modules")
        for name in ("package.json", "package-lock.json"):
            shutil.copy(copies / name, folder)

    def arguments(self, again):
        return ["run", *["--continue"] * again, "go"]

    def run(self, line):
        return "bash", {"command": line, "description": "run it"}

    def edit(self, name, old, new):
        path = str(self.project / name)
        return [("read", {"filePath": path}), ("edit", {"filePath": path, "oldString": old, "newString": new})]

    def create(self, name):
        return "write", {"filePath": str(self.project / name), "content": "new\n"}


class Hermes(Driver):
    name = "hermes"

    def prepare(self):
        self.write(
            ".hermes/config.yaml",
            f"model: {{provider: custom, default: mock, base_url: '{URL}/v1', api_key: x, context_length: 128000}}\n"
            "security: {tirith_enabled: false, allow_lazy_installs: false}\n",
        )

    def arguments(self, again):
        return ["chat", "-Q", "-q", "go", "--accept-hooks", "--yolo", *["--continue"] * again]

    def run(self, line):
        return "terminal", {"command": line}

    def edit(self, name, old, new):
        return [("patch", {"mode": "replace", "path": name, "old_string": old, "new_string": new})]

    def create(self, name):
        return "write_file", {"path": name, "content": "new\n"}


class Copilot(Driver):
    name = "copilot"

    def prepare(self):
        self.env |= {"COPILOT_OFFLINE": "true", "COPILOT_PROVIDER_BASE_URL": f"{URL}/v1", "COPILOT_MODEL": "mock"}

    def arguments(self, again):
        return ["-p", "go", "--allow-all", *["--continue"] * again]

    def run(self, line, **more):
        return "bash", {"command": line, "description": "run it", **more}

    def edit(self, name, old, new):
        return [("edit", {"path": str(self.project / name), "old_str": old, "new_str": new})]

    def create(self, name):
        return "create", {"path": str(self.project / name), "file_text": "new\n"}


DRIVERS = {driver.name: driver for driver in (Claude, Codex, Gemini, Opencode, Hermes, Copilot)}
