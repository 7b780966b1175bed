"""A shell that starts: its first state, its flags, and the text that it is given."""

from collections.abc import Mapping

from shellguard.analysis.call import Call, Unknown, UnknownWord
from shellguard.analysis.findings import canonical
from shellguard.analysis.shell.dialects import difference, respelled
from shellguard.analysis.shell.facts import informed
from shellguard.analysis.shell.functions import imported_function
from shellguard.analysis.shell.interface import Shell
from shellguard.analysis.shell.shell_state import INHERITED, ShellState, Variable
from shellguard.analysis.shell.switches import read_flags, switch

_QUIET_FLAGS = ("--norc", "--noprofile", "--no-config", "--login")


def run_inner_shell(shell: Shell, call: Call, dialect: str) -> None:
    args = call.args
    if list(args) in (["--version"], ["--help"]):
        return
    login = False
    while args and args[0] in _QUIET_FLAGS:
        login |= args[0] == "--login"
        args = args[1:]
    state, letters, operands = read_flags(shell, args, start(shell, call, dialect), own="clsin")
    if login or "l" in letters:
        state = state._replace(options=state.options | {INHERITED})
    if "i" in letters:
        call.doubt(f"an interactive {call.program} has aliases and start-up files")
    elif "n" in letters and not any(arg.startswith("+") or isinstance(arg, Unknown) for arg in args):
        return
    _run_given_text(shell, call, state, letters, operands or [])


def _run_given_text(shell: Shell, call: Call, state: ShellState, letters: str, operands: list[str]) -> None:
    text: str | None = None
    if "c" in letters and operands:
        text, *names = operands
        state = state._replace(args=tuple(names) or state.args)
    elif "s" in letters or not operands:
        # Only text on the line is read: a script in a file is a program like any other.
        text = call.stdin
        state = state._replace(args=(call.program, *operands), stdin=Unknown("$(…)"))
    if text is None or isinstance(text, Unknown):
        call.doubt(f"{call.program} runs commands that are not on the line")
    else:
        run_text(shell, text, state)


def run_text(shell: Shell, text: str, state: ShellState, *, outermost: bool = False) -> None:
    if state.dialect == "bash" and state.environ.get("BASH_ENV"):
        shell.doubt("BASH_ENV names a script that runs first", state)
    if state.dialect != "bash" and (found := difference(text, state.dialect)):
        shell.doubt(f"{state.dialect} may read {found} differently from bash", state)
    loops, shell.loops = shell.loops, 0
    shell.leave(shell.source(respelled(text, state.dialect), state, outermost=outermost))
    shell.loops = loops


def start(shell: Shell, call: Call, dialect: str) -> ShellState:
    """The state of a shell that has just started."""
    env = call.env
    cwd = call.cwd
    claimed = env.get("PWD", "")
    if claimed != cwd and claimed.startswith("/") and "/." not in claimed and canonical(claimed, follow=True) == cwd:
        cwd = claimed
    variables = {"PWD": Variable(cwd or Unknown("$PWD"), exported=True), "IFS": Variable(" \t\n")}
    # zsh and fish read start-up files even for `-c`.
    options = frozenset([INHERITED] if call.findings.remote or dialect in ("zsh", "fish") else [])
    state = ShellState(cwd, env, variables, {}, (UnknownWord("$0"),), options, dialect, call.stdin)
    if exported := [name for name in env if name.startswith("BASH_FUNC_")]:
        # Whether `sh` takes them depends on which shell it is.
        functions = {name[10:-2]: imported_function(env[name]) if dialect == "bash" else None for name in exported}
        state = state._replace(functions=functions)
    if inherited := [name for key in ("SHELLOPTS", "BASHOPTS") for name in env.get(key, "").split(":") if name]:
        for name in inherited:
            state = switch(shell, name, True, state)
    return state


def run_line(shell: Shell, text: str, call: Call, *, fresh: bool, facts: Mapping[str, str] | None) -> None:
    """Follow the user's own line in the shell that `call` names."""
    state = start(shell, call, call.program)
    if not fresh:
        state = state._replace(options=state.options | {INHERITED})
    run_text(shell, text, informed(shell, facts, state) if facts else state, outermost=True)
