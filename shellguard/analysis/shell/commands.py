"""One simple command: its words and assignments, then the function, builtin or program that it names."""

from collections.abc import Sequence

from shellguard.analysis.call import Unknown
from shellguard.analysis.shell.assignments import assign, expand_assignment
from shellguard.analysis.shell.builtins import BUILTINS, DECLARATIONS, run_builtin
from shellguard.analysis.shell.expansion import Expander
from shellguard.analysis.shell.external import printed_by, run_program
from shellguard.analysis.shell.facts import expand_aliases
from shellguard.analysis.shell.functions import call_function
from shellguard.analysis.shell.interface import Shell
from shellguard.analysis.shell.redirects import redirected
from shellguard.analysis.shell.shell_state import SOME_TEXT, ShellState, Variable
from shellguard.syntax import nodes
from shellguard.syntax.scanner import ASSIGNMENT

# Their last word, or each word's place, decides what is written.
_ORDER_MATTERS = ("mv", "cp", "ln", "install", "rsync", "uniq", "xxd", "set", "cd", "pushd")


def run_simple(shell: Shell, command: nodes.Simple, state: ShellState) -> list[ShellState]:
    if state.aliases:
        command = expand_aliases(shell, command, state)
    expander = Expander(shell, state)
    argv: list[str] = []
    declares = bool(command.words) and command.words[0].bare in DECLARATIONS
    for word in command.words:
        if declares and ASSIGNMENT.match(word.source):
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
            return [end.restoring({name: Variable(Unknown("$" + name), True) for name in names}) for end in ends]
        return [end.restoring({name: inner.variable(name) for name in names}) for end in ends]

    ends = redirected(expander, command.redirects, run)
    if shell.findings.guessing:
        ends = [end.declare("_", Variable(argv[-1])) for end in ends]
    if argv == ["exec"]:
        ends = [end._replace(stdin=SOME_TEXT).printing(SOME_TEXT) for end in ends]
    return ends


def _without_words(shell: Shell, command: nodes.Simple, state: ShellState) -> ShellState:
    """`$(< file)` prints the file."""
    if any(redirect.operator.startswith("<") for redirect in command.redirects):
        state = state.printing(printed_by(shell, ["cat"], state) if shell.findings.guessing else SOME_TEXT)
    return state.ending(None)


def _assign(expander: Expander, words: Sequence[nodes.Word], export: bool = False) -> list[str]:
    names = []
    for word in words:
        assignment = expand_assignment(expander, word)
        assign(expander, assignment)
        names.append(assignment.name)
        if export:
            variable = expander.state.variable(assignment.name)
            expander.state = expander.state.declare(assignment.name, variable._replace(exported=True))
    return names


def invoke(shell: Shell, argv: Sequence[str], state: ShellState, *, functions: bool = True) -> list[ShellState]:
    name = argv[0]
    if isinstance(name, Unknown):
        shell.findings.worth_guessing = True
        shell.doubt(f"the program {name[:80]} is not known until the command runs", state)
        return [state.printing(SOME_TEXT).ending(None)]
    if functions and name in state.functions:
        return call_function(shell, argv, state)
    if functions and name in state.shadowed:
        # Most such functions wrap the program of that name, so what it would do is still a good guess.
        shell.doubt(f"what the function {name[:60]} does is not known until it runs", state)
    if name == "unalias" and state.aliases:
        shell.doubt("unalias may change what later commands mean", state)
    if name in BUILTINS:
        return run_builtin(shell, argv, state)
    return [run_program(shell, argv, state)]
