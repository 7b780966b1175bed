"""One simple command: its words and assignments, then the function, builtin or program that it names."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from shellguard.analysis.call import Unknown
from shellguard.analysis.shell import programs
from shellguard.analysis.shell.expansion import Expander
from shellguard.analysis.shell.redirects import redirected
from shellguard.analysis.shell.shell_state import SOME_TEXT, ExportedFunction, ShellState, Variable
from shellguard.syntax import nodes, parse
from shellguard.syntax.scanner import ASSIGNMENT

if TYPE_CHECKING:
    from shellguard.analysis.shell.interpreter import Shell

DECLARATIONS = ("declare", "typeset", "local", "export", "readonly")
BUILTINS = frozenset(
    """. : [ alias bg bind break builtin caller cd command compgen complete compopt continue coproc declare dirs disown
    echo enable eval exec exit export false fc fg getopts hash help history jobs kill let local logout mapfile popd
    printf pushd pwd read readarray readonly return set shift shopt source suspend test times trap true type typeset
    ulimit umask unalias unset wait""".split()  # noqa: SIM905
)
# Their last word, or each word's place, decides what is written.
_ORDER_MATTERS = ("mv", "cp", "ln", "install", "rsync", "uniq", "xxd", "set", "cd", "pushd")


def run_simple(shell: "Shell", command: nodes.Simple, state: ShellState) -> list[ShellState]:
    if state.aliases:
        from shellguard.analysis.shell.facts import expand_aliases

        command = expand_aliases(shell, command, state)
    expander = Expander(shell, state)
    argv: list[str] = []
    declares = bool(command.words) and command.words[0].bare in DECLARATIONS
    for word in command.words:
        if declares and ASSIGNMENT.match(word.source):
            from shellguard.analysis.shell.assignments import expand_assignment

            argv.append(expand_assignment(expander, word))
        else:
            argv += expander.fields(word)
    if expander.unordered and argv and (argv[0].rpartition("/")[2] in _ORDER_MATTERS or argv[0] in state.functions):
        expander.doubt(f"the order of {command.words[-1].source[:60]} is not known until the command runs")
    if not argv:
        _assign(expander, command.assignments)
        return redirected(expander, command.redirects, lambda inner: [_without_words(shell, command, inner)])

    def run(inner: ShellState) -> list[ShellState]:
        if not command.assignments:
            return invoke(shell, argv, inner)
        temporary = Expander(shell, inner)
        names = _assign(temporary, command.assignments, export=True)
        ends = invoke(shell, argv, temporary.state)
        if argv[0] in BUILTINS and (argv[0] in DECLARATIONS or state.dialect == "sh") and argv[0] != "read":
            # The assignments may outlast these.
            return [_restored(end, {name: Variable(Unknown("$" + name), True) for name in names}) for end in ends]
        return [_restored(end, {name: inner.variable(name) for name in names}) for end in ends]

    ends = redirected(expander, command.redirects, run)
    if shell.findings.guessing:
        ends = [end.declare("_", Variable(argv[-1])) for end in ends]
    if argv == ["exec"]:
        ends = [end._replace(stdin=SOME_TEXT).printing(SOME_TEXT) for end in ends]
    return ends


def _without_words(shell: "Shell", command: nodes.Simple, state: ShellState) -> ShellState:
    """`$(< file)` prints the file."""
    if any(redirect.operator.startswith("<") for redirect in command.redirects):
        state = state.printing(_output(shell, ["cat"], state) if shell.findings.guessing else SOME_TEXT)
    return state.ending(None)


def _assign(expander: Expander, words: Sequence[nodes.Word], export: bool = False) -> list[str]:
    if not words:
        return []
    from shellguard.analysis.shell.assignments import assign, expand_assignment

    names = []
    for word in words:
        assignment = expand_assignment(expander, word)
        assign(expander, assignment)
        names.append(assignment.name)
        if export:
            variable = expander.state.variable(assignment.name)
            expander.state = expander.state.declare(assignment.name, variable._replace(exported=True))
    return names


def _restored(state: ShellState, variables: dict[str, Variable]) -> ShellState:
    return state._replace(variables={**state.variables, **variables})


def invoke(shell: "Shell", argv: Sequence[str], state: ShellState, *, functions: bool = True) -> list[ShellState]:
    name = argv[0]
    if isinstance(name, Unknown):
        shell.findings.worth_guessing = True
        shell.doubt(f"the program {name[:80]} is not known until the command runs", state)
        return [state.printing(SOME_TEXT).ending(None)]
    if functions and name in state.functions:
        return _call_function(shell, argv, state)
    if functions and name in state.shadowed:
        # Most such functions wrap the program of that name, so what it would do is still a good guess.
        shell.doubt(f"what the function {name[:60]} does is not known until it runs", state)
    if name == "unalias" and state.aliases:
        shell.doubt("unalias may change what later commands mean", state)
    if name in BUILTINS:
        from shellguard.analysis.shell.builtins import run_builtin

        return run_builtin(shell, argv, state)
    return [run_program(shell, argv, state)]


def run_program(shell: "Shell", argv: Sequence[str], state: ShellState) -> ShellState:
    programs.run(shell, shell.call(argv, state))
    # A signal or an error can set off a trap while any program runs.
    shell.run_traps(state)
    if state.output is None:
        return state.ending(None)
    return state.printing(_output(shell, argv, state)).ending(None)


def _output(shell: "Shell", argv: Sequence[str], state: ShellState) -> str:
    from shellguard.analysis.shell.printing import program_output

    output = program_output(argv, state)
    if shell.findings.guessing and isinstance(output, Unknown):
        from shellguard.analysis.guesses.printed import printed

        guess = printed(shell.call(argv, state))
        return output if guess is None else guess
    return output


def define(shell: "Shell", function: nodes.Function, state: ShellState) -> ShellState:
    if function.name.startswith(("command_not_found_handle", "TRAP")) or function.name == "chpwd":
        shell.doubt(f"the shell may call {function.name[:60]} by itself", state)
    state = state._replace(functions={**state.functions, function.name: function.body}, ok=True)
    if state.setting(f"BASH_FUNC_{function.name}%%") or "allexport" in state.options:
        return export_function(function.name, state)
    return state


def export_function(name: str, state: ShellState) -> ShellState:
    value = ExportedFunction(f"() {{ {name} {id(state.functions.get(name))}; }}")
    value.body = state.functions.get(name)
    return state.declare(f"BASH_FUNC_{name}%%", Variable(value, exported=True))


def imported_function(text: str) -> nodes.Command | None:
    if isinstance(text, Unknown):
        return text.body if isinstance(text, ExportedFunction) else None
    match parse("f " + text):
        case nodes.Script(nodes.Block([nodes.Function(_, body)]), None):
            return body
    return None


def _call_function(shell: "Shell", argv: Sequence[str], state: ShellState) -> list[ShellState]:
    body = state.functions[argv[0]]
    if body is None or shell.calling.count(argv[0]) >= 3:
        shell.doubt(f"what the function {argv[0][:60]} does is not known until it runs", state)
        return [state.printing(SOME_TEXT).ending(None)]
    shell.calling.append(argv[0])
    loops, shell.loops = shell.loops, 0
    ends = shell.step(body, state._replace(args=(state.args[0], *argv[1:]), hidden={}))
    shell.loops = loops
    shell.calling.pop()
    return [
        _restored(end, {} if end.jump == "exit" else dict(end.hidden or {}))._replace(
            args=state.args,
            hidden=state.hidden,
            stdin=state.stdin,
            jump="" if end.jump == "return" else end.jump,
        )
        for end in ends
    ]
