"""What a shell knows at one point of one path through a line."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self, TypeAlias

from shellguard.analysis.call import Unknown, UnknownWord
from shellguard.analysis.findings import canonical
from shellguard.analysis.shell.limits import MAX_STATES, MAX_VARIABLES, LimitReached
from shellguard.syntax.nodes import Command

# Two options of our own. The shell may hold variables that the line and its environment do not show:
INHERITED = "inherited variables"
# Its options depend on the path that was taken:
UNSURE = "unsure options"

SOME_TEXT = Unknown("$(…)")


class Number(UnknownWord):
    """Unknown, but only digits: it cannot split, nor hide a command from arithmetic."""

    __slots__ = ()


class OwnProcess(Number):
    """The id of the shell, or of a job that it started."""

    __slots__ = ()


class ExportedFunction(Unknown):
    """A function on its way through the environment to an inner shell."""

    body: Command | None = None


# Text, an array, or None when unset.
Value: TypeAlias = str | tuple[str, ...] | None

_NUMERIC = {"RANDOM", "SRANDOM", "SECONDS", "EPOCHSECONDS", "LINENO", "UID", "EUID", "PPID", "SHLVL", "OPTIND"}
_SET_BY_BASH = {"_", "HOSTNAME", "HOSTTYPE", "OSTYPE", "MACHTYPE", "SHELL", "TERM", "PATH", "GROUPS", "PIPESTATUS"}
_SET_BY_BASH |= {"EPOCHREALTIME", "FUNCNAME", "DIRSTACK", "SHELLOPTS", "HISTCMD", "OPTERR", "PS4", "COLUMNS", "LINES"}


class Variable(NamedTuple):
    value: Value
    exported: bool = False
    # Letters of `declare` that change what an assignment does, such as `i` and `r`.
    attributes: str = ""


class ShellState(NamedTuple):
    # As `pwd` prints it, with symlinks. None when unknown.
    cwd: str | None
    # What the shell started with; `variables` lie over it.
    environ: Mapping[str, str]
    variables: Mapping[str, Variable]
    # None is a function whose body depends on the path taken.
    functions: Mapping[str, Command | None]
    # From `$0` on.
    args: tuple[str, ...]
    options: frozenset[str]
    dialect: str
    stdin: str | None = None
    # What has been printed, while a pipe or a substitution listens.
    output: str | None = None
    # The folders under `pushd`.
    stack: tuple[str | None, ...] | None = ()
    traps: tuple[str, ...] = ()
    # Inside a function: the variables that its locals hide.
    hidden: Mapping[str, Variable] | None = None
    # Whether the last command succeeded; None for either.
    ok: bool | None = None
    # "exit", "return", "break" or "continue" while commands are being skipped, and how many loops that leaves.
    jump: str = ""
    loops: int = 0
    # In a running shell that has named them: its aliases, and its functions, whose bodies are not read.
    aliases: Mapping[str, str] = {}
    shadowed: frozenset[str] = frozenset()

    @property
    def folder(self) -> str | None:
        return self.cwd and canonical(self.cwd, follow=True)

    def variable(self, name: str) -> Variable:
        if name in self.variables:
            return self.variables[name]
        if name in _NUMERIC or name == "BASHPID":
            return Variable((OwnProcess if name == "BASHPID" else Number)("$" + name))
        if name in self.environ and name != "_":
            return Variable(self.environ[name], exported=True)
        if INHERITED in self.options or is_dynamic(name):
            return Variable(Unknown("$" + name))
        return Variable(None)

    def text(self, name: str) -> str | None:
        value = self.variable(name).value
        return (value[0] if value else None) if isinstance(value, tuple) else value

    def setting(self, name: str) -> str:
        """A variable that steers the shell, such as CDPATH. One that cannot be seen counts as empty."""
        return (self.text(name) or "") if name in self.variables or name in self.environ else ""

    def exports(self) -> Mapping[str, str]:
        env = dict(self.environ)
        for name, variable in self.variables.items():
            if variable.exported and isinstance(variable.value, str):
                env[name] = variable.value
            else:
                env.pop(name, None)
        return env

    def declare(self, name: str, variable: Variable) -> Self:
        if len(self.variables) > MAX_VARIABLES:
            raise LimitReached(f"it sets over {MAX_VARIABLES:,} variables")
        return self._replace(variables={**self.variables, name: variable})

    def assign(self, name: str, value: Value) -> Self:
        old = self.variable(name)
        if old.attributes:
            value = Number("$" + name) if old.attributes == "i" else Unknown("$" + name)
        elif name in _NUMERIC:
            value = Number("$" + name)
        return self.declare(name, Variable(value, old.exported or "allexport" in self.options, old.attributes))

    def restoring(self, variables: Mapping[str, Variable]) -> Self:
        return self._replace(variables={**self.variables, **variables})

    def printing(self, text: str) -> Self:
        if self.output is None or not text:
            return self
        if not self.output:
            return self._replace(output=text)
        if isinstance(text, Unknown) or isinstance(self.output, Unknown):
            return self._replace(output=SOME_TEXT)
        return self._replace(output=self.output + text)

    def ending(self, ok: bool | None) -> Self:
        return self if self.ok is ok else self._replace(ok=ok)


def is_dynamic(name: str) -> bool:
    """Whether the shell may set the variable by itself."""
    return name in _NUMERIC or name in _SET_BY_BASH or name.startswith("BASH")


def is_many(word: str) -> bool:
    """Whether the word may stand for none or several."""
    return isinstance(word, Unknown) and not isinstance(word, UnknownWord)


def is_number(value: Value) -> bool:
    if isinstance(value, Unknown):
        return isinstance(value, Number)
    return isinstance(value, str) and value.isascii() and value.removeprefix("-").isdigit() and len(value) < 19


def same(one: object, other: object) -> bool:
    """Equality that tells an unknown word from known text of the same spelling."""
    if one is other:
        return True
    if type(one) is not type(other) or one != other:
        return False
    if isinstance(one, tuple) and isinstance(other, tuple):
        return all(map(same, one, other))
    if isinstance(one, dict) and isinstance(other, dict):
        return all(same(value, other[key]) for key, value in one.items())
    return True


def split(states: Sequence[ShellState], ok: bool) -> tuple[list[ShellState], list[ShellState]]:
    """The states that may have this status and go on, and the others."""
    going = [state.ending(ok) for state in states if not state.jump and state.ok in (ok, None)]
    others = [state if state.jump else state.ending(not ok) for state in states if state.jump or state.ok is not ok]
    return going, others


def distinct(states: Sequence[ShellState]) -> list[ShellState]:
    """Drop repeats. When too many remain, give up first on variables and then on folders."""
    if len(states) < 2:
        return list(states)
    kept: list[ShellState] = []
    for state in states:
        for index, other in enumerate(kept):
            if same(other, state.ending(other.ok)):
                kept[index] = other if other.ok is state.ok else other.ending(None)
                break
        else:
            kept.append(state)
        if len(kept) > MAX_STATES:
            merged = _merged_by([((each.jump, each.loops, each.cwd), each) for each in states])
            if len(merged) > MAX_STATES:
                return _merged_by([((each.jump, each.loops), each) for each in merged])
            return merged
    return kept


def _merged_by(keyed: Iterable[tuple[object, ShellState]]) -> list[ShellState]:
    groups: dict[object, ShellState] = {}
    for key, state in keyed:
        groups[key] = merge(groups[key], state) if key in groups else state
    return list(groups.values())


def merge(one: ShellState, other: ShellState) -> ShellState:
    """A state that stands for both: whatever differs becomes unknown."""
    variables = {
        name: _either(name, one.variable(name), other.variable(name)) for name in {**one.variables, **other.variables}
    }
    functions = {
        name: body if one.functions.get(name) is other.functions.get(name) else None
        for name, body in {**one.functions, **other.functions}.items()
    }
    hidden = one.hidden
    if one.hidden is not None and other.hidden is not None and not same(one.hidden, other.hidden):
        hidden = {name: Variable(Unknown("$" + name), True) for name in {**one.hidden, **other.hidden}}
    options = one.options
    if options != other.options:
        options = (options & other.options) | {UNSURE, INHERITED}
    return one._replace(
        cwd=one.cwd if one.cwd == other.cwd else None,
        variables=variables,
        functions=functions,
        args=one.args if same(one.args, other.args) else (one.args[0], Unknown("$@")),
        options=options,
        output=one.output if same(one.output, other.output) else SOME_TEXT,
        stack=one.stack if one.stack == other.stack else None,
        traps=tuple(dict.fromkeys(one.traps + other.traps)),
        hidden=hidden,
        ok=one.ok if one.ok is other.ok else None,
    )


def _either(name: str, one: Variable, other: Variable) -> Variable:
    if same(one, other):
        return one
    numeric = all(value is None or is_number(value) for value in (one.value, other.value))
    value = (Number if numeric and None not in (one.value, other.value) else Unknown)("$" + name)
    return Variable(value, one.exported or other.exported, "".join(sorted({*one.attributes, *other.attributes})))
