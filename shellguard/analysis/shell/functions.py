"""Shell functions: defining one, calling it, and handing it to an inner shell."""

from collections.abc import Sequence

from shellguard.analysis.call import Unknown
from shellguard.analysis.shell.interface import Shell
from shellguard.analysis.shell.shell_state import SOME_TEXT, ExportedFunction, ShellState, Variable
from shellguard.syntax import nodes, parse


def define(shell: Shell, function: nodes.Function, state: ShellState) -> ShellState:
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


def call_function(shell: Shell, argv: Sequence[str], state: ShellState) -> list[ShellState]:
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
        end.restoring({} if end.jump == "exit" else end.hidden or {})._replace(
            args=state.args,
            hidden=state.hidden,
            stdin=state.stdin,
            jump="" if end.jump == "return" else end.jump,
        )
        for end in ends
    ]
