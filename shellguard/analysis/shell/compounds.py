"""Branches and loops."""

import functools
import itertools
from collections.abc import Callable, Sequence

from shellguard.analysis.call import Unknown, UnknownWord
from shellguard.analysis.shell.conditions import double_brackets, matches
from shellguard.analysis.shell.expansion import Expander
from shellguard.analysis.shell.interface import Shell
from shellguard.analysis.shell.limits import MAX_COMMANDS
from shellguard.analysis.shell.shell_state import ShellState, distinct, is_many, merge, same, split
from shellguard.syntax import nodes

# A loop whose condition is known is followed round by round this far. After that its variables are unknown.
MAX_EXACT_ROUNDS = 100
MAX_GUESSED_ROUNDS = 5000

# One round of a loop: the states that go round again, and those that leave.
Round = Callable[[list[ShellState]], tuple[list[ShellState], list[ShellState]]]


def run_compound(shell: Shell, command: nodes.Command, state: ShellState) -> list[ShellState]:
    expander = Expander(shell, state)
    match command:
        case nodes.If():
            return _if(shell, command, state)
        case nodes.While():
            return _repeat(shell, functools.partial(_while_round, shell, command), [state])
        case nodes.For(items=nodes.Arithmetic() as head):
            return _counting_loop(expander, head, command.body)
        case nodes.For():
            return _for(expander, command)
        case nodes.Case():
            return _case(expander, command)
        case nodes.Condition():
            expander.bash_only("[[ ]]", ("sh", "fish"))
            ok = double_brackets(expander, command.words)
        case nodes.Arithmetic():
            expander.bash_only("(( ))", ("sh", "fish"))
            value = expander.number(command.expression)
            ok = None if value is None else value != 0
        case _:
            raise TypeError(command)
    return [expander.state.ending(ok)]


def _if(shell: Shell, command: nodes.If, state: ShellState) -> list[ShellState]:
    ends: list[ShellState] = []
    waiting = [state]
    for condition, body in command.branches:
        chosen, waiting = split(shell.test(condition, waiting), True)
        ends = distinct(ends + shell.each(body, chosen))
    if command.otherwise is not None:
        return distinct(ends + shell.each(command.otherwise, waiting))
    return distinct(ends + [each if each.jump else each.ending(True) for each in waiting])


def _case(expander: Expander, command: nodes.Case) -> list[ShellState]:
    shell = expander.shell
    subject = expander.text(command.subject)
    ends: list[ShellState] = []
    falling: list[ShellState] = []
    waiting = [expander.state]
    for words, body, terminator in command.arms:
        chosen, unmatched = falling, []
        for state in waiting:
            verdicts = [matches(Expander(shell, state), subject, word) for word in words]
            if any(verdict is not False for verdict in verdicts):
                chosen.append(state)
            if True not in verdicts:
                unmatched.append(state)
        done = shell.each(body, chosen)
        going = [state for state in done if not state.jump] if terminator != ";;" else []
        ends = distinct(ends + [state for state in done if state.jump or terminator == ";;"])
        falling = going if terminator == ";&" else []
        waiting = distinct(unmatched + (going if terminator == ";;&" else []))
    return distinct([state if state.jump else state.ending(None) for state in ends + falling + waiting])


def _body(shell: Shell, body: nodes.Command, states: Sequence[ShellState]) -> tuple[list[ShellState], list[ShellState]]:
    shell.loops += 1
    ends = shell.each(body, states)
    shell.loops -= 1
    return _after_body(ends)


def _after_body(states: Sequence[ShellState]) -> tuple[list[ShellState], list[ShellState]]:
    again: list[ShellState] = []
    leaving: list[ShellState] = []
    for state in states:
        if state.jump not in ("break", "continue"):
            (leaving if state.jump else again).append(state)
        elif state.loops > 1:
            leaving.append(state._replace(loops=state.loops - 1))
        else:
            (again if state.jump == "continue" else leaving).append(state._replace(jump="", loops=0))
    return again, leaving


def _while_round(
    shell: Shell, loop: nodes.While, states: list[ShellState]
) -> tuple[list[ShellState], list[ShellState]]:
    shell.loops += 1
    going, stopping = split(shell.test(loop.condition, states), not loop.until)
    shell.loops -= 1
    continuing, jumping = _after_body([state for state in stopping if state.jump])
    again, leaving = _body(shell, loop.body, going)
    return again + continuing, leaving + jumping + [state for state in stopping if not state.jump]


def _repeat(shell: Shell, one_round: Round, states: list[ShellState]) -> list[ShellState]:
    """Go round until neither the states nor the targets change, as one round's files are there for the next."""
    ends: list[ShellState] = []
    states = [state.ending(None) for state in states]
    most = MAX_GUESSED_ROUNDS if shell.findings.guessing and states and states[0].stdin else MAX_EXACT_ROUNDS
    for count in itertools.count(1):
        targets = len(shell.findings.targets)
        again, leaving = one_round(states)
        again = distinct([state.ending(None) for state in again])
        ends = distinct(ends + leaving)
        if again and (count > most or (ends and count > 1)):
            again = [functools.reduce(merge, states + again)]
        settled = _are_among(again, states)
        if settled and (not again or targets == len(shell.findings.targets)):
            break
        if settled and count > most:
            shell.doubt("a loop keeps making new files", states[0])
            break
        states = again
    # Even an endless loop may be stopped, and what follows it is worth judging.
    return [state if state.jump else state.ending(None) for state in ends or states]


def _are_among(states: Sequence[ShellState], known: Sequence[ShellState]) -> bool:
    return all(any(same(new, old) for old in known) for new in states)


def _for(expander: Expander, loop: nodes.For) -> list[ShellState]:
    shell = expander.shell
    items = list(expander.state.args[1:])
    unordered = False
    if loop.items is not None and not isinstance(loop.items, nodes.Arithmetic):
        items = []
        for word in loop.items:
            items += expander.fields(word)
            unordered |= expander.unordered
    some_item = UnknownWord("$" + loop.name)

    def any_round(choices: Sequence[str], states: list[ShellState]) -> tuple[list[ShellState], list[ShellState]]:
        again: list[ShellState] = []
        leaving = states
        for choice in choices:
            more, left = _body(shell, loop.body, [state.assign(loop.name, choice) for state in states])
            again, leaving = distinct(again + more), distinct(leaving + left)
        return again, leaving

    states = [expander.state]
    if loop.keyword == "select":
        return _repeat(shell, functools.partial(any_round, [some_item]), [states[0].assign("REPLY", Unknown("$REPLY"))])
    if unordered and shell.limits.commands_left > len(items) * 50:
        choices = [some_item if is_many(item) else item for item in items]
        return _repeat(shell, functools.partial(any_round, choices), states)
    ends: list[ShellState] = []
    for item in items:
        # Some of the budget is kept for the commands after the loop.
        weary = unordered or shell.limits.commands_left < MAX_COMMANDS // 4
        if weary or is_many(item):
            leaving = _repeat(shell, functools.partial(any_round, [some_item]), states)
            states = [state for state in leaving if not state.jump]
        else:
            states, leaving = _body(shell, loop.body, [state.assign(loop.name, item) for state in states])
        ends = distinct(ends + leaving)
        if weary:
            break
    return distinct([state if state.jump else state.ending(None) for state in ends + states])


def _counting_loop(expander: Expander, head: nodes.Arithmetic, body: nodes.Command) -> list[ShellState]:
    clauses: list[list[nodes.Part]] = [[]]
    for part in head.expression.parts:
        if isinstance(part, nodes.Text):
            first, *others = part.value.split(";")
            clauses[-1].append(nodes.Text(first, True))
            clauses += [[nodes.Text(other, True)] for other in others]
        else:
            clauses[-1].append(part)
    shell = expander.shell
    if len(clauses) != 3:
        expander.doubt("for (( )) needs three expressions")
        return shell.step(body, expander.state)
    if all(isinstance(part, nodes.Text) and not part.value.strip() for part in clauses[1]):
        clauses[1] = [nodes.Text("1", True)]
    start, condition, advance = (nodes.Arithmetic(nodes.Word(tuple(parts), ""), head.source) for parts in clauses)

    def one_round(states: list[ShellState]) -> tuple[list[ShellState], list[ShellState]]:
        again, leaving = _while_round(shell, nodes.While(condition, body, until=False), states)
        return shell.test(advance, again), leaving

    return _repeat(shell, one_round, shell.test(start, [expander.state]))
