"""Assignments, and the builtins that set variables."""

from collections.abc import Sequence

from shellguard.analysis.call import Unknown
from shellguard.analysis.shell.expansion import Expander
from shellguard.analysis.shell.functions import export_function
from shellguard.analysis.shell.interface import joined
from shellguard.analysis.shell.shell_state import Value, Variable, is_many
from shellguard.syntax.nodes import Array, Text, Word
from shellguard.syntax.scanner import ASSIGNMENT

# Setting one of these changes which programs run, or runs commands.
_POWERFUL = ("BASH_CMDS", "BASH_ALIASES", "PS4", "PROMPT_COMMAND", "EXECIGNORE", "POSIXLY_CORRECT", "BASH_COMPAT")
_ZSH_SPECIAL = ("path", "cdpath", "fpath", "argv", "NULLCMD", "READNULLCMD", "functions", "aliases", "commands")


class Assignment(str):
    """An expanded `name=value`. It is a string so that it can travel among the arguments of `declare`."""

    name: str
    value: str | tuple[str, ...]
    appends: bool = False
    subscript: str | None = None


def expand_assignment(expander: Expander, word: Word) -> Assignment:
    head = ASSIGNMENT.match(word.source)
    assert head
    assignment = Assignment(word.source)
    assignment.name, assignment.appends = head[1], bool(head[3])
    if isinstance(array := word.parts[-1], Array):
        expander.bash_only("an array", ("sh", "fish"))
        assignment.value = _items(expander, assignment.name, array)
        return assignment
    pieces = list(expander.pieces(word.parts, assigns=True))
    if head[2] is None:
        pieces[0] = (pieces[0][0].partition("=")[2], pieces[0][1])
        assignment.value = joined(pieces)
    else:
        # The subscript ends at the first `]=` that was typed.
        cut = next((at for at, (text, _) in enumerate(pieces) if "]=" in text or "]+=" in text), 0)
        inside, _, value = pieces[cut][0].partition(f"]{head[3]}=")
        pieces[cut : cut + 1] = [(inside, 0), (value, 0)]
        pieces[0] = (pieces[0][0].partition("[")[2], 0)
        assignment.subscript, assignment.value = joined(pieces[: cut + 1]), joined(pieces[cut + 1 :])
    return assignment


def _items(expander: Expander, name: str, array: Array) -> str | tuple[str, ...]:
    items: list[str] = []
    exact = True
    for word in array.items:
        if isinstance(first := word.parts[0], Text) and first.value.startswith("[") and "]=" in word.source:
            key = expander.text(word).partition("]=")[0][1:]
            if not key.replace("_", "").isalnum():
                expander.doubt(f"a subscript of {name} can run commands")
            exact = False
        else:
            items += expander.fields(word)
            if expander.unordered:
                items.insert(0, Unknown("$" + name))
    return tuple(items) if exact else Unknown("$" + name)


def assign(expander: Expander, assignment: Assignment) -> None:
    name = assignment.name
    old = expander.state.variable(name)
    items = () if old.value is None else old.value if isinstance(old.value, tuple) else (old.value,)
    value = assignment.value
    if "i" in old.attributes:
        for text in (assignment.value,) if isinstance(assignment.value, str) else assignment.value:
            expander.number(text)
    if isinstance(value, tuple):
        value = items + value if assignment.appends else value
    elif assignment.subscript is not None or isinstance(old.value, tuple):
        index = None if "A" in old.attributes else expander.number(assignment.subscript or "0")
        if index is None or not 0 <= index <= len(items) or assignment.appends or any(map(is_many, items)):
            value = Unknown("$" + name)
        else:
            value = (*items[:index], value, *items[index + 1 :])
    elif assignment.appends:
        value = joined([(text, 0) for text in (*items, value)])
    set_variable(expander, name, value)


def set_variable(expander: Expander, name: str, value: Value) -> None:
    """`name` may come from an argument, as in `read NAME`."""
    if isinstance(name, Unknown) or not name.isidentifier():
        expander.doubt(f"the variable {name[:60]} is not known until the command runs")
        return
    if name in _POWERFUL or (expander.state.dialect == "zsh" and name in _ZSH_SPECIAL):
        expander.doubt(f"{name} changes how commands run")
    if isinstance(value, Unknown) and "i" in expander.state.variable(name).attributes:
        expander.number(value)
    expander.shell.limits.spend(len(value or ""))
    expander.state = expander.state.assign(name, value)


def declare(expander: Expander, argv: Sequence[str]) -> None:
    builtin = argv[0]
    flags = "".join(arg for arg in argv[1:] if arg[:1] in ("-", "+") and not isinstance(arg, Unknown))
    for arg in argv[1:]:
        if arg[:1] in ("-", "+") and not isinstance(arg, Unknown):
            continue
        if "f" in flags.lower():
            if builtin == "export" or "x" in flags:
                expander.state = export_function(arg, expander.state)
        elif "p" not in flags:
            _declare_one(expander, builtin, flags, arg if isinstance(arg, Assignment) else _from_text(arg))


def _from_text(arg: str) -> str:
    """`export "name=value"`, or a bare name."""
    head = ASSIGNMENT.match(arg)
    if not head or is_many(arg) or head[2] is not None or arg[head.end() :].startswith("("):
        return arg
    assignment = Assignment(arg)
    assignment.name, assignment.appends = head[1], bool(head[3])
    assignment.value = Unknown(arg[head.end() :]) if isinstance(arg, Unknown) else arg[head.end() :]
    return assignment


def _declare_one(expander: Expander, builtin: str, flags: str, arg: str) -> None:
    name = arg.name if isinstance(arg, Assignment) else arg
    if isinstance(name, Unknown) or not name.isidentifier():
        expander.doubt(f"the variable {name[:60]} is not known until the command runs")
        return
    if builtin == "local" and expander.state.hidden is None:
        return
    _give_attributes(expander, builtin, flags, name)
    if isinstance(arg, Assignment):
        if isinstance(arg.value, str) and "a" in flags.lower():
            expander.doubt(f"{builtin} reads the value of {name} anew")
        assign(expander, arg)
    if builtin == "readonly" or "r" in flags:
        variable = expander.state.variable(name)
        expander.state = expander.state.declare(name, variable._replace(attributes=variable.attributes + "r"))


def _give_attributes(expander: Expander, builtin: str, flags: str, name: str) -> None:
    """In a function, this also makes the variable local."""
    state = expander.state
    variable = state.variable(name)
    scoped = builtin in ("local", "declare", "typeset")
    if scoped and ("n" in flags or "g" in flags or "+" in flags):
        expander.doubt(f"{builtin} {flags[:20]} is not followed")
    if scoped and state.hidden is not None and name not in state.hidden and "g" not in flags:
        state = state._replace(hidden={**state.hidden, name: variable})
        variable = variable if "r" in variable.attributes else Variable(None, variable.exported)
    attributes = variable.attributes + "".join(letter for letter in "ilucnA" if scoped and letter in flags)
    exported = "n" not in flags if builtin == "export" else variable.exported or "x" in flags
    expander.state = state.declare(name, Variable(variable.value, exported, attributes))


def unset(expander: Expander, argv: Sequence[str]) -> None:
    for arg in argv[1:]:
        state = expander.state
        name, bracket, subscript = arg.partition("[")
        if arg.startswith("-"):
            continue
        if isinstance(arg, Unknown):
            set_variable(expander, arg, None)
        elif "-f" in argv or ("-v" not in argv and name in state.functions and state.variable(name).value is None):
            functions = {other: body for other, body in state.functions.items() if other != name}
            expander.state = state._replace(functions=functions).declare(f"BASH_FUNC_{name}%%", Variable(None))
        elif bracket or "r" in state.variable(name).attributes or expander.shell.calling[1:]:
            # In a nested function, it may uncover a caller's variable.
            expander.number(subscript.removesuffix("]"))
            set_variable(expander, name, Unknown("$" + name))
        else:
            expander.state = state.declare(name, Variable(None))


def read(expander: Expander, argv: Sequence[str]) -> None:
    """`read`, `mapfile` and `readarray`."""
    valued = "adinNptu" if argv[0] == "read" else "dnOsuCc"
    names: list[str] = []
    args = iter(argv[1:])
    for arg in args:
        if not arg.startswith("-") or isinstance(arg, Unknown):
            names.append(arg)
        elif letter := next((letter for letter in arg if letter in valued), None):
            value = arg.partition(letter)[2] or next(args, "")
            if letter == "a":
                names.append(value)
            elif letter == "C":
                expander.doubt(f"{argv[0]} -C runs a command")
    for name in names or ["REPLY" if argv[0] == "read" else "MAPFILE"]:
        set_variable(expander, name, Unknown("$" + name))
