"""Control flow. A command takes one state to all the states that it may end in."""

from collections.abc import Mapping, Sequence

from shellguard.analysis.call import Call, Findings, Unknown
from shellguard.analysis.shell import commands, programs
from shellguard.analysis.shell.expansion import Expander, ShellExits
from shellguard.analysis.shell.forecast import Forecast
from shellguard.analysis.shell.limits import Limits
from shellguard.analysis.shell.redirects import redirected
from shellguard.analysis.shell.shell_state import SOME_TEXT, Number, ShellState, distinct, same
from shellguard.syntax import nodes, parse


class Shell:
    def __init__(self, findings: Findings, env: Mapping[str, str], limits: Limits) -> None:
        self.findings = findings
        # The caller's environment, against which changes on the line are noticed.
        self.env = env
        self.limits = limits
        self.forecast = Forecast(findings)
        # Files opened by `<`, which a write to /dev/stdin or /dev/fd/N would reach.
        self.opened: dict[str, None] = {}
        # What the latest `<(…)` prints.
        self.substituted: str = SOME_TEXT
        # The functions that are running, and the loops around the current command.
        self.calling: list[str] = []
        self.loops = 0
        self._tested = 0

    # What wrappers such as env and xargs call

    def run(self, call: Call) -> None:
        with self.limits:
            self.limits.command()
            programs.run(self._for(call), call)

    def run_line(self, text: str, call: Call) -> None:
        programs.run_shell(self._for(call), text, call, dialect="sh")

    def _for(self, call: Call) -> "Shell":
        return self if call.findings is self.findings else Shell(call.findings, call.env, self.limits)

    # Commands

    def doubt(self, reason: str, state: ShellState) -> None:
        self.findings.doubt(reason, state.folder)

    def call(self, argv: Sequence[str], state: ShellState) -> Call:
        return Call(argv, state.folder, state.exports(), state.stdin, self.findings, self)

    def source(self, text: str, state: ShellState, *, outermost: bool = False) -> list[ShellState]:
        """Run text in the current shell."""
        self.limits.spend(len(text))
        script = parse(text)
        if script.error:
            self.findings.parsed &= not outermost
            self.doubt(f"{'the line' if outermost else 'an inner command'} cannot be read: {script.error}", state)
        return self.step(script.body, state)

    def each(self, command: nodes.Command, states: Sequence[ShellState]) -> list[ShellState]:
        return distinct([end for state in states for end in ([state] if state.jump else self.step(command, state))])

    def test(self, command: nodes.Command, states: Sequence[ShellState]) -> list[ShellState]:
        """Run a command whose failure does not end the shell under `set -e`."""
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
        """End a shell, which runs its traps."""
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
                return [commands.define(self, command, state)]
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


def split(states: Sequence[ShellState], ok: bool) -> tuple[list[ShellState], list[ShellState]]:
    """The states that may have this status and go on, and the others."""
    going = [state.ending(ok) for state in states if not state.jump and state.ok in (ok, None)]
    others = [state if state.jump else state.ending(not ok) for state in states if state.jump or state.ok is not ok]
    return going, others
