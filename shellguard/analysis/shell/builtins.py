"""The shell's builtins."""

from collections.abc import Sequence

from shellguard.analysis.call import Call, Unknown
from shellguard.analysis.shell import assignments, cd, printing, switches
from shellguard.analysis.shell.conditions import single_brackets
from shellguard.analysis.shell.expansion import Expander
from shellguard.analysis.shell.external import run_program
from shellguard.analysis.shell.interface import Shell
from shellguard.analysis.shell.read_builtin import read_input
from shellguard.analysis.shell.shell_state import INHERITED, SOME_TEXT, OwnProcess, ShellState, is_many, is_number

BUILTINS = frozenset(
    """. : [ alias bg bind break builtin caller cd command compgen complete compopt continue coproc declare dirs disown
    echo enable eval exec exit export false fc fg getopts hash help history jobs kill let local logout mapfile popd
    printf pushd pwd read readarray readonly return set shift shopt source suspend test times trap true type typeset
    ulimit umask unalias unset wait""".split()  # noqa: SIM905
)
DECLARATIONS = ("declare", "typeset", "local", "export", "readonly")
_SETTERS = (*DECLARATIONS, "printf", "unset", "read", "mapfile", "readarray", "getopts", "let")
# Builtins that change no file, with the flags by which they could.
_QUIET = {
    **dict.fromkeys(("bg", "fg", "caller", "disown", "help", "suspend", "times", "type", "ulimit", "umask"), ""),
    "unalias": "",
    "hash": "p",
    "history": "acdnrsw",
    "jobs": "x",
    "wait": "p",
    "compgen": "CFWV",
    "dirs": "c",
}
# The builtins that other shells read as bash does.
_PORTABLE = {"fish": "[ bg cd command echo exec exit false fg jobs kill printf pwd test true type wait"}
_PORTABLE["zsh"] = _PORTABLE["fish"] + " : break continue export return unset"


def run_builtin(shell: Shell, argv: Sequence[str], state: ShellState) -> list[ShellState]:
    name, args = argv[0], argv[1:]
    expander = Expander(shell, state)
    if state.dialect in _PORTABLE and name not in _PORTABLE[state.dialect].split():
        expander.bash_only(name)
    match name:
        case ":" | "true" | "false":
            return [state.ending(name != "false")]
        case "cd":
            return cd.cd(shell, argv, state)
        case "pushd":
            return cd.pushd(shell, argv, state)
        case "popd":
            return cd.popd(shell, argv, state)
        case "test" | "[":
            return [state.ending(_test(expander, argv))]
        case "exit" | "logout" | "return" | "break" | "continue":
            return _jump(shell, name, args, state)
        case "command" | "builtin" | "exec":
            return _run_another(shell, name, args, state)
        case "eval":
            return _eval(shell, args, state)
        case "source" | ".":
            return [_unseen(shell, f"the script {''.join(args[:1])[:60]} may change any file", state)]
        case "read" | "mapfile" | "readarray" if shell.findings.guessing and (after := read_input(expander, argv)):
            return [after]
        case "coproc":
            shell.findings.background = True
            expander.doubt("a coprocess takes commands that cannot be seen")
        case _ if name in _SETTERS:
            _set_variables(expander, argv)
        case _:
            return [_change_state(shell, argv, state).ending(None)]
    return [expander.state.ending(None)]


def _test(expander: Expander, argv: Sequence[str]) -> bool | None:
    verdict = single_brackets(expander, argv[1:-1] if argv[0] == "[" else argv[1:])
    return verdict if argv[0] == "test" or argv[-1] == "]" else None


def _eval(shell: Shell, args: Sequence[str], state: ShellState) -> list[ShellState]:
    args = args[1:] if args and args[0] == "--" else args
    if any(isinstance(arg, Unknown) for arg in args):
        return [_unseen(shell, "eval runs text that is not known until then", state)]
    return shell.source(" ".join(args), state.ending(None))


def _set_variables(expander: Expander, argv: Sequence[str]) -> None:
    args = argv[1:]
    match argv[0]:
        case "printf":
            _printf(expander, args)
        case "unset":
            assignments.unset(expander, argv)
        case "read" | "mapfile" | "readarray":
            assignments.read(expander, argv)
        case "getopts":
            for variable in (*args[1:2], "OPTARG"):
                assignments.set_variable(expander, variable, Unknown("$" + variable))
        case "let":
            for arg in args:
                expander.number(arg)
        case _:
            if not args or args[0] in ("-p", "-f", "-F"):
                expander.state = expander.state.printing(SOME_TEXT)
            assignments.declare(expander, argv)


def _change_state(shell: Shell, argv: Sequence[str], state: ShellState) -> ShellState:
    args = argv[1:]
    match argv[0]:
        case "echo":
            return state if state.output is None else state.printing(printing.echo(args, state.dialect))
        case "pwd":
            folder = state.folder if "-P" in args or "physical" in state.options else state.cwd
            return state.printing(folder + "\n" if folder else SOME_TEXT)
        case "set":
            return _set(shell, args, state)
        case "shopt":
            return switches.shopt(shell, args, state).printing("" if "-s" in args else SOME_TEXT)
        case "shift":
            return _shift(args, state)
        case "trap":
            return _trap(shell, args, state).printing(SOME_TEXT)
        case "kill":
            return state.printing(SOME_TEXT) if _signals_only_itself(args) else run_program(shell, argv, state)
        case "jobs" if list(args) == ["-p"]:
            return state.printing(OwnProcess("$(jobs -p)"))
    _doubt_unless_quiet(shell.call(argv, state))
    return state.printing(SOME_TEXT)


def _set(shell: Shell, args: Sequence[str], state: ShellState) -> ShellState:
    state, _, operands = switches.read_flags(shell, args, state)
    state = state if operands is None else state._replace(args=(state.args[0], *operands))
    return state.printing(SOME_TEXT) if not args or args[-1] in ("-o", "+o") else state


def _doubt_unless_quiet(call: Call) -> None:
    name, args = call.program, call.args
    if name == "alias" and not any("=" in arg or isinstance(arg, Unknown) for arg in args):
        return
    flags = "".join(arg for arg in args if arg.startswith("-"))
    if name not in _QUIET or any(letter in flags for letter in _QUIET[name]):
        call.doubt(f"{name} may change files, or what later commands do")
    if name == "history" and len(args) == 2 and args[0] in ("-w", "-a"):
        call.guess(args[1])


def _unseen(shell: Shell, reason: str, state: ShellState) -> ShellState:
    """Code that cannot be read runs in this shell. The rest of the line is a best guess."""
    shell.doubt(reason, state)
    return state._replace(options=state.options | {INHERITED}, ok=None).printing(SOME_TEXT)


def _known_count(args: Sequence[str]) -> int | None:
    if not args:
        return 1
    return int(args[0]) if len(args) == 1 and is_number(args[0]) and not isinstance(args[0], Unknown) else None


def _jump(shell: Shell, name: str, args: Sequence[str], state: ShellState) -> list[ShellState]:
    count = _known_count(args)
    if name in ("break", "continue"):
        counts = [min(count, shell.loops)] if count and count > 0 else range(shell.loops + 1)
        return [state._replace(jump=name if loops else "", loops=loops, ok=None) for loops in counts]
    if name == "logout" or (name == "return" and state.hidden is None):
        return [state.ending(None)]
    return [state._replace(jump=name, ok=count % 256 == 0 if args and count is not None else None)]


def _run_another(shell: Shell, name: str, args: Sequence[str], state: ShellState) -> list[ShellState]:
    while args and args[0].startswith("-") and not isinstance(args[0], Unknown):
        flag, args = args[0], args[1:]
        if flag == "--":
            break
        if name == "command" and "v" in flag.lower():
            is_guessed = shell.findings.guessing and len(args) == 1
            return [state.printing(args[0] if is_guessed else SOME_TEXT).ending(None)]
        if name == "exec":
            shell.doubt(f"exec {flag[:20]} changes how a program starts", state)
            args = args[1:] if flag.endswith("a") else args
    if not args or (name == "builtin" and args[0] not in BUILTINS and not isinstance(args[0], Unknown)):
        return [state.ending(None)]
    if name == "exec":
        return [run_program(shell, args, state)._replace(jump="exit")]
    with shell.limits:
        return shell.invoke(args, state, functions=False)


def _printf(expander: Expander, args: Sequence[str]) -> None:
    if args and args[0].startswith("-v"):
        name, args = (args[0][2:], args[1:]) if args[0] != "-v" else (args[1] if args[1:] else "", args[2:])
        assignments.set_variable(expander, name, printing.printf(args))
    elif args and "%n" in args[0]:
        expander.doubt("printf %n sets a variable")
    elif expander.state.output is not None:
        expander.state = expander.state.printing(printing.printf(args))


def _shift(args: Sequence[str], state: ShellState) -> ShellState:
    count = _known_count(args)
    zero, *rest = state.args
    if count is None or any(map(is_many, rest)):
        return state._replace(args=(zero, Unknown("$@")))
    return state._replace(args=(zero, *rest[count:])) if 0 <= count <= len(rest) else state


def _trap(shell: Shell, args: Sequence[str], state: ShellState) -> ShellState:
    args = args[1:] if args and args[0] == "--" else args
    if any(isinstance(arg, Unknown) for arg in args[:1]):
        shell.doubt("trap runs text that is not known until then", state)
    elif len(args) > 1 and args[0] not in ("", "-", "-p", "-l", *state.traps):
        if any(signal.upper() in ("DEBUG", "RETURN", "ERR") for signal in args[1:]):
            # These run between commands, and the line goes on from wherever they leave it.
            ends = shell.source(args[0], state._replace(traps=()))
            if any(not end.jump and (end.cwd, end.variables) != (state.cwd, state.variables) for end in ends):
                shell.doubt("a trap changes the folder or a variable between commands", state)
        return state._replace(traps=(*state.traps, args[0]))
    return state


def _signals_only_itself(args: Sequence[str]) -> bool:
    if args and (args[0] in ("-l", "-L", "-0") or list(args[:2]) in (["-s", "0"], ["-n", "0"])):
        return True
    if args and args[0].startswith("-"):
        args = args[2:] if args[0] in ("-s", "-n") else args[1:]
    processes = [arg for arg in args if arg != "--"]
    return bool(processes) and all(isinstance(arg, OwnProcess) or arg.startswith("%") for arg in processes)
