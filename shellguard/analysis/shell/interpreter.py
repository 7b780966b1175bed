"""Control flow. A command takes one state to all the states that it may end in."""

from collections.abc import Mapping, Sequence

from shellguard.analysis.call import Call, Findings, Interpreter, Unknown
from shellguard.analysis.shell import commands, starting
from shellguard.analysis.shell.expansion import Expander
from shellguard.analysis.shell.forecast import Forecast
from shellguard.analysis.shell.functions import define
from shellguard.analysis.shell.interface import ShellExits
from shellguard.analysis.shell.limits import Limits
from shellguard.analysis.shell.redirects import redirected
from shellguard.analysis.shell.shell_state import SOME_TEXT, Number, ShellState, distinct, same, split
from shellguard.syntax import nodes, parse


class ShellInterpreter:
    """The `Shell` of the other modules here."""

    def __init__(self, findings: Findings, limits: Limits, programs: Interpreter) -> None:
        self.findings = findings
        self._programs = programs
        self.limits = limits
        self.forecast = Forecast(findings)
        self.opened: dict[str, None] = {}
        self.substituted: str = SOME_TEXT
        self.calling: list[str] = []
        self.loops = 0
        self._tested = 0

    # Where a reading starts

    def run_line(self, text: str, call: Call, *, fresh: bool, facts: Mapping[str, str] | None) -> None:
        starting.run_line(self, text, call, fresh=fresh, facts=facts)

    def run_sh(self, text: str, call: Call) -> None:
        starting.run_text(self, text, starting.start(self, call, "sh"))

    def run_inner_shell(self, call: Call, dialect: str) -> None:
        starting.run_inner_shell(self, call, dialect)

    # Commands

    def doubt(self, reason: str, state: ShellState) -> None:
        self.findings.doubt(reason, state.folder)

    def call(self, argv: Sequence[str], state: ShellState) -> Call:
        return Call(argv, state.folder, state.exports(), state.stdin, self.findings, self._programs)

    def invoke(self, argv: Sequence[str], state: ShellState, *, functions: bool = True) -> list[ShellState]:
        return commands.invoke(self, argv, state, functions=functions)

    def source(self, text: str, state: ShellState, *, outermost: bool = False) -> list[ShellState]:
        self.limits.spend(len(text))
        script = parse(text)
        if script.error:
            self.findings.parsed &= not outermost
            self.doubt(f"{'the line' if outermost else 'an inner command'} cannot be read: {script.error}", state)
        return self.step(script.body, state)

    def each(self, command: nodes.Command, states: Sequence[ShellState]) -> list[ShellState]:
        return distinct([end for state in states for end in ([state] if state.jump else self.step(command, state))])

    def test(self, command: nodes.Command, states: Sequence[ShellState]) -> list[ShellState]:
        self._tested += 1
        ends = self.each(command, states)
        self._tested -= 1
        return ends

    def step(self, command: nodes.Command, state: ShellState) -> list[ShellState]:
        self.limits.command()
        if isinstance(command, nodes.Block) and len(command.commands) == 1:
            return self.step(command.commands[0], state)
        stdin = state.stdin
        is_one = isinstance(command, nodes.Simple | nodes.Pipeline | nodes.Subshell | nodes.Redirected)
        if stdin and not is_one and not self.findings.guessing:
            # Several commands share the input, and each takes some of it.
            state = state._replace(stdin=Unknown(stdin))
        try:
            with self.limits:
                ends = self._dispatch(command, state)
        except ShellExits:
            ends = [state._replace(jump="exit", ok=False)]
        if "errexit" in state.options and not self._tested and isinstance(command, nodes.Simple):
            ends = [end._replace(jump="exit") if end.ok is False and not end.jump else end for end in ends]
        return ends

    def subshell(self, command: nodes.Command, state: ShellState) -> list[ShellState]:
        loops, self.loops = self.loops, 0
        ends = self.step(command, state._replace(traps=()))
        self.loops = loops
        return self.leave(ends)

    def leave(self, states: Sequence[ShellState]) -> list[ShellState]:
        for state in states:
            self.run_traps(state)
        return [state.printing(SOME_TEXT) if state.traps else state for state in states]

    def run_traps(self, state: ShellState) -> None:
        for handler in state.traps:
            self.source(handler, state._replace(traps=(), jump="", output=None))

    def output_of(self, command: nodes.Command, state: ShellState) -> str:
        start = state._replace(output="", options=state.options - {"errexit"})
        outputs = [end.output or "" for end in self.subshell(command, start)]
        if all(same(outputs[0], output) for output in outputs):
            return outputs[0]
        if self.findings.guessing:
            # The path on which nothing failed prints the most.
            return max(outputs, key=lambda output: 1 if isinstance(output, Unknown) else len(output))
        return Number(SOME_TEXT) if all(not output or isinstance(output, Number) for output in outputs) else SOME_TEXT

    def _dispatch(self, command: nodes.Command, state: ShellState) -> list[ShellState]:
        match command:
            case nodes.Simple():
                return commands.run_simple(self, command, state)
            case nodes.Block():
                states = [state]
                for each in command.commands:
                    states = self.each(each, states)
                return states
            case nodes.Chain():
                return self._chain(command, state)
            case nodes.Pipeline():
                return self._pipeline(command, state)
            case nodes.Subshell():
                self.findings.background |= command.background
                ends = self.subshell(command.body, state)
                if command.background:
                    return [state.printing(SOME_TEXT).ending(None)]
                return distinct([state._replace(output=end.output, ok=None) for end in ends])
            case nodes.Redirected():
                expander = Expander(self, state)
                return redirected(expander, command.redirects, lambda inner: self.step(command.body, inner))
            case nodes.Function():
                return [define(self, command, state)]
            case _:
                from shellguard.analysis.shell.compounds import run_compound

                return run_compound(self, command, state)

    def _chain(self, chain: nodes.Chain, state: ShellState) -> list[ShellState]:
        states = self.test(chain.first, [state])
        for count, (operator, command) in enumerate(chain.rest, 1):
            going, skipping = split(states, operator == "&&")
            run = self.each if count == len(chain.rest) else self.test
            states = distinct(run(command, going) + skipping)
        return states

    def _pipeline(self, pipeline: nodes.Pipeline, state: ShellState) -> list[ShellState]:
        *feeders, last = pipeline.commands
        if not feeders:
            ends = self.test(last, [state])
            return [end if end.jump or end.ok is None else end.ending(not end.ok) for end in ends]
        stdin = state.stdin
        self._tested += 1
        for command in feeders:
            stdin = self.output_of(command, state._replace(stdin=stdin))
        ends = self.subshell(last, state._replace(stdin=stdin))
        self._tested -= 1
        if state.dialect in ("zsh", "fish") or "lastpipe" in state.options:
            # The last command runs in the shell itself.
            return distinct([state.ending(None), *(end._replace(stdin=state.stdin, ok=None) for end in ends)])
        return distinct([state._replace(output=end.output, ok=None) for end in ends])
