"""Programs: is the name what it seems, and is it a shell whose text can be read? The rest is for the rules."""

import os
from typing import TYPE_CHECKING

from shellguard.analysis import rules
from shellguard.analysis.call import Call, Unknown, UnknownWord
from shellguard.analysis.findings import canonical
from shellguard.analysis.shell.shell_state import INHERITED, ShellState, Variable

if TYPE_CHECKING:
    from shellguard.analysis.shell.interpreter import Shell

_DIALECTS = {"bash": "bash", "sh": "sh", "dash": "sh", "ash": "sh", "zsh": "zsh", "ksh": "zsh", "fish": "fish"}
_SYSTEM_FOLDERS = {"/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/usr/local/sbin", "/opt/homebrew/bin"}
_LOADER_VARIABLES = (
    "LD_PRELOAD",
    "LD_AUDIT",
    "LD_LIBRARY_PATH",
    "LD_DEBUG_OUTPUT",
    "LD_PROFILE",
    "GCONV_PATH",
    "DYLD_INSERT_LIBRARIES",
    "DYLD_LIBRARY_PATH",
)
_QUIET_FLAGS = ("--norc", "--noprofile", "--no-config", "--login")


def run(shell: "Shell", call: Call) -> None:
    _check_identity(shell, call)
    if call.program in _DIALECTS and not isinstance(call.argv[0], Unknown):
        _inner_shell(shell, call)
    else:
        rules.apply(call)


def _check_identity(shell: "Shell", call: Call) -> None:
    for name in _LOADER_VARIABLES:
        if call.env.get(name) and call.env[name] != shell.env.get(name):
            call.doubt(f"{name} can make {call.program[:60]} do anything")
    search = call.env.get("PATH")
    if search is None or "/" in call.argv[0]:
        return
    usual = shell.env.get("PATH", "")
    known = {*usual.split(":"), *_SYSTEM_FOLDERS} if search != usual else None
    for folder in search.split(":"):
        is_usual = folder.startswith("/") and (known is None or folder in known)
        if is_usual and known is None and not call.findings.targets:
            continue
        path = call.path(os.path.join(folder, call.program))
        if is_usual and path and path not in call.findings.targets:
            continue
        if isinstance(search, Unknown) or not path or os.path.lexists(path) or call.findings.may_have_changed(path):
            call.doubt(f"with this PATH, {call.program[:60]} may not be the usual program")
            return


def _inner_shell(shell: "Shell", call: Call) -> None:
    from shellguard.analysis.shell.switches import read_flags

    if "/" in call.argv[0] and os.path.dirname(call.argv[0]) not in _SYSTEM_FOLDERS:
        call.doubt(f"{call.argv[0][:80]} may not be the usual {call.program}")
    args = call.args
    if list(args) in (["--version"], ["--help"]):
        return
    login = False
    while args and args[0] in _QUIET_FLAGS:
        login |= args[0] == "--login"
        args = args[1:]
    state, letters, operands = read_flags(shell, args, start(shell, call, _DIALECTS[call.program]), own="clsin")
    operands = operands or []
    if login or "l" in letters:
        state = state._replace(options=state.options | {INHERITED})
    if "i" in letters:
        call.doubt(f"an interactive {call.program} has aliases and start-up files")
    elif "n" in letters and not any(arg.startswith("+") or isinstance(arg, Unknown) for arg in args):
        return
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


def run_shell(shell: "Shell", text: str, call: Call, dialect: str) -> None:
    run_text(shell, text, start(shell, call, dialect))


def run_text(shell: "Shell", text: str, state: ShellState, *, outermost: bool = False) -> None:
    if state.dialect == "bash" and state.environ.get("BASH_ENV"):
        shell.doubt("BASH_ENV names a script that runs first", state)
    if state.dialect != "bash":
        from shellguard.analysis.shell.dialects import difference

        if found := difference(text, state.dialect):
            shell.doubt(f"{state.dialect} may read {found} differently from bash", state)
    loops, shell.loops = shell.loops, 0
    shell.leave(shell.source(text, state, outermost=outermost))
    shell.loops = loops


def start(shell: "Shell", call: Call, dialect: str) -> ShellState:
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
        from shellguard.analysis.shell.commands import imported_function

        # Whether `sh` takes them depends on which shell it is.
        functions = {name[10:-2]: imported_function(env[name]) if dialect == "bash" else None for name in exported}
        state = state._replace(functions=functions)
    if inherited := [name for key in ("SHELLOPTS", "BASHOPTS") for name in env.get(key, "").split(":") if name]:
        from shellguard.analysis.shell.switches import switch

        for name in inherited:
            state = switch(shell, name, True, state)
    return state
