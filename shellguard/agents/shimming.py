"""Puts the shims under an agent's commands, so that what scripts do outside the workspace is saved too."""

from shellguard.capture.shims import ensure_shims
from shellguard.settings import load_settings
from shellguard.system.paths import store_home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


class Wiring:
    """What `install` connects an agent to: shellguard's program, and the drop-in shell if `deep` needs it."""

    def __init__(self, program: str, shell: str | None, env: "Mapping[str, str]") -> None:
        self.program, self.shell, self.env = program, shell, env


def usable_shims(env: "Mapping[str, str]") -> str | None:
    """The folder of shims, unless the settings want none or they cannot be written."""
    settings = load_settings(env)
    try:
        return ensure_shims(env) if settings.enabled and settings.shims else None
    except OSError:
        return None


def shims_line(env: "Mapping[str, str]") -> str:
    """A line for a shell's start-up that puts the shims on PATH. Empty if there are none to use."""
    if not (folder := usable_shims(env)):
        return ""
    # In a sandbox that cannot write the store, a shim could only refuse its call.
    return f'if [ -w {_word(store_home(env))} ]; then export PATH={_word(folder)}:"$PATH"; fi\n'


def _word(text: str) -> str:
    return "'" + text.replace("'", "'\\''") + "'"
