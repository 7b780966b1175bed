"""Finds the shell integration in the user's start-up files."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping

from shellguard.doctor.finding import Finding
from shellguard.doctor.start_up import init_calls, own_shell, start_up_files
from shellguard.system.paths import user_home

# The program, where it takes no shell to work out which file is meant.
_PLAIN = re.compile(r"""(?:^|[\s(`;&|])["']?((?:(?:~|\$HOME)?/[\w./+-]*)?shellguard)["']?\s+init\b""")
_LINES = {
    "bash": 'eval "$(shellguard init bash)"',
    "zsh": 'eval "$(shellguard init zsh)"',
    "fish": "shellguard init fish | source",
}


def check_shells(env: Mapping[str, str], _: str) -> Iterator[Finding]:
    """Each shell that loads it, and the user's own shell even if it does not."""
    for shell, paths in start_up_files(env).items():
        calls = [(path, *call) for path in paths for call in init_calls(path)]
        right = [call for call in calls if call[2] == shell]
        if calls:
            yield _judge(shell, *(right or calls)[0], env)
        elif shell == own_shell(env):
            detail = f"typed lines are not guarded, unless a file other than {paths[0]} loads the integration"
            yield Finding(shell, "off", detail, f"shellguard setup, or add to {paths[0]}: {_LINES[shell]}")


def _judge(shell: str, path: str, line: str, named: str, env: Mapping[str, str]) -> Finding:
    if named != shell:
        return Finding(shell, "fault", f"{path} loads the script for {named}", f"change that line to: {_LINES[shell]}")
    if plain := _PLAIN.search(line):
        program = re.sub(r"^(~|\$HOME)", lambda _: user_home(env), plain[1])
        if not shutil.which(program, path=env.get("PATH") or os.defpath):
            return Finding(shell, "fault", f"{path} runs {program}, which is not found", "give its full path there")
    return Finding(shell, "ok", f"{path} loads the integration")
