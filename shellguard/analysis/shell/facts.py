"""What a running shell told about itself: its variables, options, aliases and functions."""

from collections.abc import Mapping, Sequence

from shellguard.analysis.call import Unknown
from shellguard.analysis.shell.dialects import difference
from shellguard.analysis.shell.interface import Shell
from shellguard.analysis.shell.limits import MAX_VARIABLES
from shellguard.analysis.shell.shell_state import ShellState, Variable, is_dynamic
from shellguard.analysis.shell.switches import switch
from shellguard.syntax import nodes, parse

# Stands for the words that follow an alias.
_REST = "shellguard_rest_of_the_command"


def informed(shell: Shell, facts: Mapping[str, str], state: ShellState) -> ShellState:
    """Each key is a kind and a name: `alias ll`, `function cd`, `option dotglob`, `variable dir`, `unset dir`, or
    `special dir` for a variable that is no plain text, with the letters of its attributes. A `doubt` is passed on.
    """
    aliases: dict[str, str] = {}
    functions: set[str] = set()
    variables = dict(state.variables)
    for key, value in facts.items():
        kind, _, name = key.partition(" ")
        if kind == "alias":
            aliases[name] = value
        elif kind == "function":
            functions.add(name)
        elif kind == "option":
            state = switch(shell, name, True, state)
        elif kind == "doubt":
            shell.doubt(value, state)
        elif is_dynamic(name) or len(variables) > MAX_VARIABLES // 2:
            continue
        elif kind == "special":
            variables[name] = Variable(Unknown("$" + name), name in state.environ, value)
        elif name not in state.environ:
            variables[name] = Variable(value if kind == "variable" else None)
    # The shell expanded the aliases in a function when it was defined, so even an exported one cannot be followed.
    followed = {name: body for name, body in state.functions.items() if name not in functions}
    return state._replace(variables=variables, functions=followed, aliases=aliases, shadowed=frozenset(functions))


def expand_aliases(shell: Shell, command: nodes.Simple, state: ShellState) -> nodes.Simple:
    redirects = list(command.redirects)
    assignments, words = _expand(shell, command.words, redirects, (), state)
    return nodes.Simple((*command.assignments, *assignments), tuple(words), tuple(redirects))


def _expand(
    shell: Shell,
    words: Sequence[nodes.Word],
    redirects: list[nodes.Redirect],
    seen: tuple[str, ...],
    state: ShellState,
) -> tuple[list[nodes.Word], list[nodes.Word]]:
    """The assignments and words that `words` stand for. `seen` holds the aliases that they come from."""
    name = words[0].bare if words else None
    if name is None or name not in state.aliases or name in seen:
        return [], list(words)
    value, rest = state.aliases[name], list(words[1:])
    with shell.limits:
        shell.limits.command()
        if (simple := _as_one_command(value, state.dialect)) is None:
            # Its operators would regroup the commands around it. What it names is still worth saving.
            shell.doubt(f"the alias {name[:60]} is more than one plain command", state)
            others = {key: text for key, text in state.aliases.items() if key not in (name, *seen)}
            shell.source(" ".join([value, *(word.source for word in rest)]), state._replace(aliases=others))
            return [], []
        redirects[:0] = simple.redirects
        assignments, head = _expand(shell, simple.words[:-1], redirects, (*seen, name), state)
        assignments[:0] = simple.assignments
        if not head:
            more, rest = _expand(shell, rest, redirects, seen, state)
            return assignments + more, rest
        if _ends_in_a_blank(name, state):
            as_arguments, rest = _expand(shell, rest, redirects, seen, state)
            head += as_arguments
    return assignments, head + rest


def _ends_in_a_blank(name: str, state: ShellState) -> bool:
    """Whether the next word is looked up too, as after `alias sudo='sudo '`. zsh also follows an alias for that."""
    seen: set[str] = set()
    while name in state.aliases and name not in seen and (not seen or state.dialect == "zsh"):
        seen.add(name)
        name = state.aliases[name]
        if name.endswith((" ", "\t")):
            return True
    return False


def _as_one_command(value: str, dialect: str) -> nodes.Simple | None:
    if dialect != "bash" and difference(value, dialect):
        return None
    match parse(f"{value} {_REST}"):
        case nodes.Script(nodes.Block([nodes.Simple(_, [*_, last]) as simple]), None) if last.bare == _REST:
            return simple
    return None
