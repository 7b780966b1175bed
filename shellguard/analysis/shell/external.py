"""A command that is no builtin and no function, as the shell sees it: it is judged, and may print something."""

from collections.abc import Sequence

from shellguard.analysis.call import Unknown
from shellguard.analysis.shell.interface import Shell
from shellguard.analysis.shell.printing import program_output
from shellguard.analysis.shell.shell_state import ShellState


def run_program(shell: Shell, argv: Sequence[str], state: ShellState) -> ShellState:
    call = shell.call(argv, state)
    call.interpreter.judge(call)
    # A signal or an error can set off a trap while any program runs.
    shell.run_traps(state)
    if state.output is None:
        return state.ending(None)
    return state.printing(printed_by(shell, argv, state)).ending(None)


def printed_by(shell: Shell, argv: Sequence[str], state: ShellState) -> str:
    output = program_output(argv, state)
    if shell.findings.guessing and isinstance(output, Unknown):
        from shellguard.analysis.guesses.printed import printed

        guess = printed(shell.call(argv, state))
        return output if guess is None else guess
    return output
