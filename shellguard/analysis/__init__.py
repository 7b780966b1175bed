"""Commands, a working directory and an environment become a Plan. Nothing is run to find out."""

from collections.abc import Mapping, Sequence

from shellguard.model.plan import Declared, Plan

__all__ = ["analyze"]

_NOTHING_DECLARED = Declared()


def analyze(
    command: str | Sequence[str],
    cwd: str,
    env: Mapping[str, str],
    declared: Declared = _NOTHING_DECLARED,
    shell: str = "bash",
    *,
    fresh: bool = True,
    facts: Mapping[str, str] | None = None,
    foreign: bool = False,
) -> Plan:
    """Read a line of `shell` (bash, zsh or fish), or an argv that meets no shell. Never raises.

    A `fresh` shell starts for this line, so a variable that `env` lacks is unset. In one that is already running,
    such as a terminal's or an agent's, that variable is unknown, unless it is among the shell's `facts`.
    A `foreign` command runs in a container, so neither this disk nor `env` says anything about it.
    """
    # Imported here, so that masking secrets does not load the interpreter.
    from shellguard.analysis.findings import Findings
    from shellguard.analysis.line import Inquiry, add_guesses, read

    line = Inquiry(command, cwd, {} if foreign else env, shell, fresh, facts)
    findings = Findings(declared, remote=foreign)
    if read(line, findings) and not foreign and (findings.worth_guessing or findings.guesses):
        add_guesses(line, findings)
    return findings.plan()
