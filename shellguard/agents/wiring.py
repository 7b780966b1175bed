"""Puts the shims and the preload library under an agent's commands, to save what they do outside the workspace."""

from shellguard.capture.shims import ensure_shims
from shellguard.settings import load_settings
from shellguard.system.paths import store_home
from shellguard.system.variables import TOUCHES_VARIABLE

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


def usable_preload(env: "Mapping[str, str]") -> tuple[str, str] | None:
    """The library, and a session's address less the session. None if the settings want none, or there is none."""
    from shellguard.capture.touches.library import usable_library
    from shellguard.capture.touches.station import session_address

    settings, home = load_settings(env), store_home(env)
    try:
        return (usable_library(home).path, session_address(home, "")) if settings.enabled and settings.preload else None
    except OSError:
        return None


def preload_line(env: "Mapping[str, str]", session: str, *, is_read_once: bool = False) -> str:
    """A line that has the shell's programs report to the session's tool call. `session` is a word of the shell's.

    A shell that reads it before each command adds the library only for a call that needs it.
    """
    if not (preload := usable_preload(env)):
        return ""
    library, address = _word(preload[0]), _word(preload[1]) + session
    tests = [f"[ -w {_word(store_home(env))} ]", f"[ -r {library} ]", *([] if is_read_once else [f"[ -e {address} ]"])]
    exports = f'LD_PRELOAD="${{LD_PRELOAD:+$LD_PRELOAD:}}"{library} {TOUCHES_VARIABLE}={address}'
    return f"if {' && '.join(tests)}; then export {exports}; fi\n"


def _word(text: str) -> str:
    return "'" + text.replace("'", "'\\''") + "'"
