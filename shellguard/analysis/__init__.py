"""Commands, a working directory and an environment become a Plan. Nothing is run to find out."""

from collections.abc import Mapping, Sequence

from shellguard.plan import Declared, Plan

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
    from shellguard.analysis.call import Call
    from shellguard.analysis.findings import Findings, canonical
    from shellguard.analysis.shell import programs
    from shellguard.analysis.shell.interpreter import Shell
    from shellguard.analysis.shell.limits import LimitReached, Limits
    from shellguard.analysis.shell.state import INHERITED

    findings, env = Findings(declared, remote=foreign), {} if foreign else env
    interpreter = Shell(findings, env, Limits())
    folder = None
    try:
        folder = cwd if foreign else canonical(cwd, follow=True) if cwd.startswith("/") else None
        call = Call([shell], folder, env, None, findings, interpreter)
        if not isinstance(command, str):
            call.run(command)
        elif shell in ("bash", "sh", "zsh", "fish"):
            state = programs.start(interpreter, call, shell)
            if not fresh:
                state = state._replace(options=state.options | {INHERITED})
            if facts:
                from shellguard.analysis.shell.live import informed

                state = informed(interpreter, facts, state)
            programs.run_text(interpreter, command, state, outermost=True)
        else:
            call.doubt(f"lines of {shell} cannot be read")
    except LimitReached as limit:
        findings.doubt(str(limit), folder)
    except RecursionError:
        findings.doubt("its commands are nested too deeply", folder)
    except Exception as error:
        findings.doubt(f"a bug in shellguard stopped the reading ({type(error).__name__})", folder)
    return findings.plan()
