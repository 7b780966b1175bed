"""The shells' start-up files, and the line in them that loads the integration. None of them is ever run."""

import glob
import os
import re
from collections.abc import Mapping
from contextlib import suppress

from shellguard.runner.shell_scripts import word
from shellguard.system.encoding import decode
from shellguard.system.paths import user_home

_MAX_BYTES = 1 << 20
_CALL = re.compile(r"""shellguard["']?\s+init\s+(bash|zsh|fish)\b""", re.IGNORECASE)
_SILENT_LINES = {
    "bash": 'if [[ $- == *i* && -x {0} ]]; then eval "$({0} init bash)"; fi',
    "zsh": 'if [[ -x {0} ]]; then eval "$({0} init zsh)"; fi',
    "fish": "if status is-interactive; and test -x {0}; {0} init fish | source; end",
}


def loading_line(shell: str, program: str) -> str:
    """It does nothing once the program is gone."""
    return _SILENT_LINES[shell].format(word(program))


def own_shell(env: Mapping[str, str]) -> str:
    return name if (name := os.path.basename(env.get("SHELL", ""))) in _SILENT_LINES else "bash"


def start_up_files(env: Mapping[str, str]) -> dict[str, list[str]]:
    """Each shell's usual one comes first."""
    home = user_home(env)
    fish = os.path.join(env.get("XDG_CONFIG_HOME") or f"{home}/.config", "fish")
    return {
        "bash": [f"{home}/{name}" for name in (".bashrc", ".bash_profile", ".bash_login", ".bash_aliases")],
        "zsh": [f"{env.get('ZDOTDIR') or home}/{name}" for name in (".zshrc", ".zprofile", ".zlogin")],
        "fish": [f"{fish}/config.fish", *sorted(glob.glob(f"{glob.escape(fish)}/conf.d/*.fish"))],
    }


def init_calls(path: str) -> list[tuple[str, str]]:
    """Each line that calls `init`, with the shell that it names."""
    lines = (re.split(r"(?:^|\s)#", line, maxsplit=1)[0] for line in text_in(path).splitlines() if len(line) < 1000)
    return [(line, shell.lower()) for line in lines for shell in _CALL.findall(line)]


def text_in(path: str) -> str:
    """Empty for a file that is missing, or is no text."""
    with suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return decode(file.read(_MAX_BYTES)).text
    return ""
