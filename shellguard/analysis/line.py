"""One reading of a line, and the second one that guesses."""

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from shellguard.analysis.call import Call
from shellguard.analysis.findings import Findings, canonical
from shellguard.analysis.programs import Programs
from shellguard.analysis.shell.limits import LimitReached, Limits

MAX_GUESSING_SECONDS = 1.0
MAX_GUESSING_LOOKS = 50_000


class Inquiry(NamedTuple):
    """The arguments of `analyze`."""

    command: str | Sequence[str]
    cwd: str
    env: Mapping[str, str]
    shell: str
    fresh: bool
    facts: Mapping[str, str] | None

    @property
    def folder(self) -> str | None:
        return canonical(self.cwd, follow=True) if self.cwd.startswith("/") else None


def read(line: Inquiry, findings: Findings, seconds: float | None = None) -> bool:
    """Record what the line may do. False when a limit or a bug stopped the reading, which is then a doubt."""
    folder = None
    try:
        folder = line.cwd if findings.remote else line.folder
        programs = Programs(findings, line.env, Limits(seconds))
        _follow(line, programs, Call([line.shell], folder, line.env, None, findings, programs))
    except LimitReached as limit:
        findings.doubt(str(limit), folder)
    except RecursionError:
        findings.doubt("its commands are nested too deeply", folder)
    except Exception as error:
        findings.doubt(f"a bug in shellguard stopped the reading ({type(error).__name__})", folder)
    else:
        return True
    return False


def _follow(line: Inquiry, programs: Programs, call: Call) -> None:
    if not isinstance(line.command, str):
        call.run(line.command)
    elif line.shell in ("bash", "sh", "zsh", "fish"):
        programs.shell.run_line(line.command, call, fresh=line.fresh, facts=line.facts)
    else:
        call.doubt(f"lines of {line.shell} cannot be read")


def add_guesses(line: Inquiry, findings: Findings) -> None:
    from shellguard.analysis.guesses.allowance import worth_saving

    guesses = list(findings.guesses)
    if findings.worth_guessing:
        second = Findings(findings.declared)
        second.guessing = True
        second.looks_left = MAX_GUESSING_LOOKS
        second.looks_until = time.monotonic() + MAX_GUESSING_SECONDS / 2
        read(line, second, MAX_GUESSING_SECONDS)
        guesses += [target for target in second.plan().targets if target.path not in findings.targets]
        guesses += second.guesses
    for guess in worth_saving(dict.fromkeys(guesses), line.folder, line.env):
        findings.target(guess._replace(unlinks=False, background=False))
