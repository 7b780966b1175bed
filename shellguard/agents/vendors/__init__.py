"""One module for each agent. To add one, name it here, and in `system/agent_marks.py` if its commands can be told."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from shellguard.agents.vendor import Vendor

# Those that `install` and `hook` take. VS Code has no hooks of its own: it runs those of Claude Code and Copilot.
NAMES = ("claude", "codex", "gemini", "opencode", "hermes", "cursor", "copilot")


def load(name: str) -> "Vendor":
    __import__(module := f"{__name__}.{name}")
    vendor: Vendor = sys.modules[module].VENDOR
    return vendor
