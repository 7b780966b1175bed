"""Finds the shell integration in the user's start-up files, without running any of them."""

import glob
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress

from shellguard.doctor.finding import Finding
from shellguard.system.encoding import decode
from shellguard.system.paths import user_home

_MAX_BYTES = 1 << 20
_CALL = re.compile(r"""shellguard["']?\s+init\s+(bash|zsh|fish)\b""", re.IGNORECASE)
# The program, where it takes no shell to work out which file is meant.
_PLAIN = re.compile(r"""(?:^|[\s(`;&|])["']?((?:(?:~|\$HOME)?/[\w./+-]*)?shellguard)["']?\s+init\b""")
_LINES = {
    "bash": 'eval "$(shellguard init bash)"',
    "zsh": 'eval "$(shellguard init zsh)"',
    "fish": "shellguard init fish | source",
}


def check_shells(env: Mapping[str, str], _: str) -> Iterator[Finding]:
    """Each shell that loads it, and the user's own shell even if it does not."""
    files, own = _start_up_files(env), os.path.basename(env.get("SHELL", ""))
    own = own if own in files else "bash"
    for shell, paths in files.items():
        calls = [(path, *call) for path in paths for call in _calls(path)]
        right = [call for call in calls if call[2] == shell]
        if calls:
            yield _judge(shell, *(right or calls)[0], env)
        elif shell == own:
            detail = f"typed lines are not guarded, unless a file other than {paths[0]} loads the integration"
            yield Finding(shell, "off", detail, f"add to {paths[0]}: {_LINES[shell]}")


def _judge(shell: str, path: str, line: str, named: str, env: Mapping[str, str]) -> Finding:
    if named != shell:
        return Finding(shell, "fault", f"{path} loads the script for {named}", f"change that line to: {_LINES[shell]}")
    if plain := _PLAIN.search(line):
        program = re.sub(r"^(~|\$HOME)", lambda _: user_home(env), plain[1])
        if not shutil.which(program, path=env.get("PATH") or os.defpath):
            return Finding(shell, "fault", f"{path} runs {program}, which is not found", "give its full path there")
    return Finding(shell, "ok", f"{path} loads the integration")


def _start_up_files(env: Mapping[str, str]) -> dict[str, list[str]]:
    home = user_home(env)
    fish = os.path.join(env.get("XDG_CONFIG_HOME") or f"{home}/.config", "fish")
    return {
        "bash": [f"{home}/{name}" for name in (".bashrc", ".bash_profile", ".bash_login", ".bash_aliases")],
        "zsh": [f"{env.get('ZDOTDIR') or home}/{name}" for name in (".zshrc", ".zprofile", ".zlogin")],
        "fish": [f"{fish}/config.fish", *sorted(glob.glob(f"{glob.escape(fish)}/conf.d/*.fish"))],
    }


def _calls(path: str) -> list[tuple[str, str]]:
    """Each line that calls `init`, with the shell that it names."""
    lines = (re.split(r"(?:^|\s)#", line, maxsplit=1)[0] for line in _text(path).splitlines() if len(line) < 1000)
    return [(line, shell.lower()) for line in lines for shell in _CALL.findall(line)]


def _text(path: str) -> str:
    with suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return decode(file.read(_MAX_BYTES)).text
    return ""
