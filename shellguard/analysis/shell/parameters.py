"""`$name` and the `${…}` forms."""

from collections.abc import Callable, Sequence

from shellguard.analysis.call import Unknown
from shellguard.analysis.shell import patterns
from shellguard.analysis.shell.interface import BARE, BREAK, LOOSE, QUOTED, Expansion, Piece, ShellExits, joined
from shellguard.analysis.shell.shell_state import Number, OwnProcess, ShellState, is_many
from shellguard.syntax.nodes import Parameter, Text, Word

# Pattern operators try every cut of a value, so longer ones are left unknown.
MAX_MATCHED_LENGTH = 1024

_SPECIAL = {"?": Number("$?"), "$": OwnProcess("$$"), "!": OwnProcess("$!"), "-": Unknown("$-")}
_EMPTY = Word((), "")


def expand_parameter(expander: Expansion, part: Parameter) -> list[Piece]:
    if part.prefix or part.subscript or part.operator.strip(":-=+?#%"):
        expander.bash_only(part.source, ("zsh", "fish"))
    if not part.name or part.prefix == "!" or part.operator in ("@", "*") or (part.operand and not part.operator):
        return _unusual(expander, part)
    is_list = _spread(part) in ("@", "*")
    values = _values(expander, part)
    if part.prefix == "#":
        return [(_length(values, part, counts=is_list), QUOTED if part.quoted else LOOSE)]
    if part.operator[-1:] in ("-", "=", "+", "?"):
        if (chosen := _alternative(expander, part, values)) is not None:
            return chosen
    elif not values and "nounset" in expander.state.options and not is_list:
        raise ShellExits
    elif part.operator == ":":
        values = _slice(expander, part, values, is_list)
    elif part.operator:
        values = _edit(expander, part, part.operand or _EMPTY, values)
    return _as_pieces(expander.state, part, values)


def _spread(part: Parameter) -> str:
    """`@` or `*` when it stands for a whole list."""
    return part.subscript.source if part.subscript else part.name


def _as_pieces(state: ShellState, part: Parameter, values: Sequence[str]) -> list[Piece]:
    kind = QUOTED if part.quoted else LOOSE
    if _spread(part) not in ("@", "*"):
        return [(values[0] if values else "", kind)]
    if _spread(part) == "*" and part.quoted:
        separator = state.text("IFS")
        if isinstance(separator, Unknown) or any(isinstance(value, Unknown) for value in values):
            return [(Unknown(part.source), QUOTED)]
        return [((" " if separator is None else separator[:1]).join(values), QUOTED)]
    return [piece for value in values for piece in ((" ", BREAK), (value, LOOSE if is_many(value) else kind))][1:]


def _indexes(state: ShellState, part: Parameter) -> range | None:
    """What `${!list[@]}` gives, if the list is a plain one of known length."""
    items, _, attributes = state.variable(part.name)
    if _spread(part) != "@" or not part.subscript or part.operator or attributes or not isinstance(items, tuple):
        return None
    return None if any(map(is_many, items)) else range(len(items))


def _values(expander: Expansion, part: Parameter) -> Sequence[str]:
    """No value when it is unset, one, or all of a list."""
    state = expander.state
    if part.name in ("@", "*"):
        return state.args[1:]
    if part.name == "#":
        return [_length(state.args[1:], part, counts=True)]
    if part.name in _SPECIAL:
        return [_SPECIAL[part.name]]
    if part.name.isdigit():
        return _element(state.args, int(part.name[:9]), part)
    value = state.variable(part.name).value
    items = () if value is None else value if isinstance(value, tuple) else (value,)
    if isinstance(value, tuple):
        expander.bash_only(part.source)
    if part.subscript is None:
        return items[:1] if not isinstance(value, tuple) else _element(items, 0, part)
    if part.subscript.source in ("@", "*"):
        return items
    if "A" in state.variable(part.name).attributes:
        expander.text(part.subscript)
        return [Unknown(part.source)]
    return _element(items, expander.number(part.subscript), part)


def _element(items: Sequence[str], index: int | None, part: Parameter) -> Sequence[str]:
    if index is None or any(map(is_many, items[: index + 1] if index >= 0 else items)):
        return [Unknown(part.source)]
    return [items[index]] if -len(items) <= index < len(items) else []


def _length(values: Sequence[str], part: Parameter, counts: bool) -> str:
    if counts:
        return Number(part.source) if any(map(is_many, values)) else str(len(values))
    value = values[0] if values else ""
    return Number(part.source) if isinstance(value, Unknown) or not value.isascii() else str(len(value))


def _unusual(expander: Expansion, part: Parameter) -> list[Piece]:
    """Indirection, transformations, and forms that bash 5.2 rejects."""
    for word in filter(None, (part.subscript, part.operand)):
        expander.text(word)
    lists_keys = part.prefix == "!" and (part.subscript.source if part.subscript else part.operator) in ("@", "*")
    if part.prefix == "!" and not lists_keys and not part.subscript:
        names = _values(expander, part)
        if len(names) == 1 and not isinstance(names[0], Unknown) and names[0].isidentifier():
            return expand_parameter(expander, part._replace(name=names[0], prefix=""))
    if lists_keys and (keys := _indexes(expander.state, part)) is not None:
        return [piece for key in keys for piece in ((" ", BREAK), (str(key), LOOSE))][1:]
    transforms = not part.prefix and part.operator == "@" and part.operand and part.operand.source in "QEAKakUuL"
    if not (lists_keys or transforms):
        expander.doubt(f"{part.source[:60]} can run commands")
    return [(Unknown(part.source), LOOSE)]


def _alternative(expander: Expansion, part: Parameter, values: Sequence[str]) -> list[Piece] | None:
    """`${name:-word}` and its kin. None stands for the variable's own value."""
    sign = part.operator[-1]
    operand = part.operand or _EMPTY
    kind = QUOTED if part.quoted else LOOSE
    if any(isinstance(value, Unknown) for value in values):
        _perhaps(expander, operand)
        if sign == "=":
            expander.state = expander.state.assign(part.name, Unknown(part.source))
        return None if sign == "?" else [(Unknown(part.source), LOOSE if "@" in part.source else kind)]
    missing = not values or (part.operator[0] == ":" and list(values) == [""])
    if missing == (sign == "+"):
        return [("", kind)] if missing else None
    pieces = [(text, kind if was == BARE else was) for text, was in expander.pieces(operand.parts)]
    if sign == "?":
        raise ShellExits
    if sign == "=":
        value = joined(pieces)
        expander.state = expander.state.assign(part.name, Unknown(part.source) if part.subscript else value)
        return [(value, kind)]
    return pieces or [("", kind)]


def _perhaps(expander: Expansion, word: Word) -> None:
    """Judge a word that the shell may or may not expand."""
    before: ShellState = expander.state
    try:
        expander.text(word)
    except ShellExits:
        expander.state = before
    for name, variable in expander.state.variables.items():
        if variable is not before.variables.get(name):
            expander.state = expander.state.assign(name, Unknown("$" + name))


def _cut(word: Word, separator: str) -> tuple[Word, Word | None]:
    for index, part in enumerate(word.parts):
        if isinstance(part, Text) and separator in part.value and (separator == ":" or not part.quoted):
            before, _, after = part.value.partition(separator)
            head = (*word.parts[:index], part._replace(value=before))
            return Word(head, word.source), Word((part._replace(value=after), *word.parts[index + 1 :]), word.source)
    return word, None


def _slice(expander: Expansion, part: Parameter, values: Sequence[str], is_list: bool) -> Sequence[str]:
    first, second = _cut(part.operand or _EMPTY, ":")
    start = expander.number(first)
    count = expander.number(second) if second else 1 << 62
    unknown = [Unknown(part.source)]
    if start is None or count is None or any(isinstance(value, Unknown) for value in values):
        return unknown
    if is_list:
        items = expander.state.args if part.name in ("@", "*") else values
        return unknown if count < 0 or (not part.subscript and len(values) < 1) else _window(items, start, count)
    return ["".join(_window(value, start, count)) if value.isascii() else unknown[0] for value in values]


def _window(items: Sequence[str], start: int, count: int) -> Sequence[str]:
    return [] if start < -len(items) else items[start:][:count]


def _edit(expander: Expansion, part: Parameter, operand: Word, values: Sequence[str]) -> Sequence[str]:
    operator = part.operator
    wanted, given = _cut(operand, "/") if operator[0] == "/" else (operand, None)
    pattern = expander.pattern(wanted)
    replacement = expander.text(given) if given else ""
    edited: list[str] = []
    for value in values:
        texts = (value, pattern, replacement)
        try:
            # An `&` or a backslash in the replacement means different things in bash 5.1 and 5.2.
            if any(isinstance(text, Unknown) for text in texts) or "&" in replacement or "\\" in replacement:
                raise patterns.HardPattern
            if len(value) > MAX_MATCHED_LENGTH or "nocasematch" in expander.state.options:
                raise patterns.HardPattern
            edited.append(_edited(expander, operator, value, pattern, replacement))
        except patterns.HardPattern:
            edited.append(Unknown(part.source))
    return edited


def _edited(expander: Expansion, operator: str, value: str, pattern: str, replacement: str) -> str:
    if not value.isascii() and (operator[0] in "^," or "?" in pattern or "[" in pattern):
        raise patterns.HardPattern
    if operator[0] in "^,":
        if pattern:
            raise patterns.HardPattern
        count = len(value) if len(operator) == 2 else 1
        return (value[:count].upper() if operator[0] == "^" else value[:count].lower()) + value[count:]
    compiled = patterns.matcher(pattern, extended="extglob" in expander.state.options)

    def matches(text: str) -> object:
        expander.shell.limits.spend(1)
        return compiled(text)

    if operator not in ("/", "//"):
        return _edit_an_end(operator, value, matches, replacement)
    if not pattern or matches(""):
        raise patterns.HardPattern
    expander.shell.limits.spend(len(value) * len(replacement))
    if not patterns.has_wildcard(pattern):
        return value.replace(patterns.unescape(pattern), replacement, -1 if operator == "//" else 1)
    return _replace_matches(value, matches, replacement, every=operator == "//")


def _edit_an_end(operator: str, value: str, matches: Callable[[str], object], replacement: str) -> str:
    cuts = range(len(value) + 1)
    if operator in ("#", "##", "/#"):
        order = cuts if operator == "#" else cuts[::-1]
        return next((replacement + value[cut:] for cut in order if matches(value[:cut])), value)
    order = cuts[::-1] if operator == "%" else cuts
    return next((value[:cut] + replacement for cut in order if matches(value[cut:])), value)


def _replace_matches(value: str, matches: Callable[[str], object], replacement: str, *, every: bool) -> str:
    result, start = "", 0
    while start < len(value):
        end = next((cut for cut in range(len(value), start, -1) if matches(value[start:cut])), None)
        if end is not None and not every:
            return result + replacement + value[end:]
        result += value[start] if end is None else replacement
        start = end or start + 1
    return result
