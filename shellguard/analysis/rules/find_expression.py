"""find's expression, judged with three values: a test gives None when only find itself can tell."""

import fnmatch
import math
import os
import re
import stat
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from shellguard.analysis import options
from shellguard.analysis.call import Unknown, UnknownWord

MAX_NESTING = 50
# The command may start this long after it was judged, and files age meanwhile.
CLOCK_MARGIN_SECONDS = 3600

RUNNING = ("-exec", "-execdir", "-ok", "-okdir")
WRITING = ("-fprint", "-fprint0", "-fls", "-fprintf")
PRINTING = ("-print", "-print0")
_ACTIONS = frozenset(("-delete", "-prune", *RUNNING, *PRINTING))
_ALWAYS_TRUE = """-print -print0 -ls -true -depth -d -xdev -mount -noleaf -follow -daystart -warn -nowarn -prune -quit
    -ignore_readdir_race -noignore_readdir_race --help --version -help -version"""
_BARE = "-delete -false -empty -readable -writable -executable -nouser -nogroup"
_WITH_VALUE = """-name -iname -path -ipath -wholename -iwholename -regex -iregex -lname -ilname -type -xtype -size -perm
    -user -group -uid -gid -links -inum -samefile -fstype -context -used -newer -anewer -cnewer -mnewer -Bnewer -flags
    -mtime -atime -ctime -Btime -mmin -amin -cmin -Bmin"""
_TRUE_WITH_VALUE = ("-maxdepth", "-mindepth", "-regextype", "-printf", "-fprint", "-fprint0", "-fls")
_TRUE = frozenset((*_ALWAYS_TRUE.split(), *_TRUE_WITH_VALUE, "-fprintf"))
_ARITY = {
    **dict.fromkeys(f"{_ALWAYS_TRUE} {_BARE}".split(), 0),
    **dict.fromkeys((*_WITH_VALUE.split(), *_TRUE_WITH_VALUE), 1),
    **{f"-newer{own}{other}": 1 for own in "aBcm" for other in "aBcmt"},
    "-fprintf": 2,
}
# From the loosest binding to the tightest.
_OPERATORS = ((",",), ("-o", "-or"), ("-a", "-and"))
_TYPES = {"f": stat.S_IFREG, "d": stat.S_IFDIR, "l": stat.S_IFLNK, "p": stat.S_IFIFO, "s": stat.S_IFSOCK}
_LITERAL = "/_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
_BY_STATUS = ("-empty", "-size", "-mtime", "-mmin")
_SIZE_UNITS = {"": 512, "b": 512, "c": 1, "w": 2, "k": 1 << 10, "M": 1 << 20, "G": 1 << 30}


class Node(NamedTuple):
    # An operator (`,`, `-o`, `-a`, `!`) with its parts, or a primary with its arguments.
    name: str
    args: tuple[str, ...] = ()
    parts: tuple["Node", ...] = ()


class Visited(NamedTuple):
    # As find prints it.
    word: str
    # The type bits of its mode.
    kind: int
    # Asked for only by the tests that need it, since it costs more than all the others.
    status: Callable[[], os.stat_result | None]
    # Whether a folder is empty. None when that, or its times, may change before find tests it.
    is_empty: Callable[[], bool] | None = None


def parse(words: Sequence[str]) -> Node:
    """Raises ValueError, with the reason, for an expression that cannot be read."""
    pending = list(words)[::-1]
    node = _sequence(pending, 0, 0) if pending else Node("-true")
    if pending:
        raise ValueError("find's parentheses do not match")
    return node


def _sequence(pending: list[str], level: int, depth: int) -> Node:
    if level == len(_OPERATORS):
        return _term(pending, depth)
    parts = [_sequence(pending, level + 1, depth)]
    while pending:
        if pending[-1] in _OPERATORS[level]:
            pending.pop()
        elif _OPERATORS[level][0] != "-a" or pending[-1] in (")", ",", "-o", "-or"):
            break
        parts.append(_sequence(pending, level + 1, depth))
    return parts[0] if len(parts) == 1 else Node(_OPERATORS[level][0], parts=tuple(parts))


def _term(pending: list[str], depth: int) -> Node:
    if not pending or depth > MAX_NESTING:
        raise ValueError("find's expression is unfinished, or nests too deeply")
    word = pending.pop()
    if word in ("!", "-not"):
        return Node("!", parts=(_term(pending, depth + 1),))
    if word == "(":
        node = _sequence(pending, 0, depth + 1)
        if not pending or pending.pop() != ")":
            raise ValueError("find's parentheses do not match")
        return node
    args: list[str] = []
    if word in RUNNING:
        while args[-1:] != [";"] and args[-2:] != ["{}", "+"]:
            if not pending:
                raise ValueError(f"find's {word} has no end")
            args.append(pending.pop())
    elif word in _ARITY and len(pending) >= _ARITY[word]:
        args = [pending.pop() for _ in range(_ARITY[word])]
    else:
        raise ValueError(f"find has a test that shellguard does not know: {word[:80]}")
    if any(isinstance(arg, Unknown) and not isinstance(arg, UnknownWord) for arg in args):
        raise ValueError("find's expression is not known until it runs")
    return Node(word, tuple(args))


def primaries(node: Node) -> list[Node]:
    return [primary for part in node.parts for primary in primaries(part)] if node.parts else [node]


def is_always_true(node: Node) -> bool:
    return node.name in _TRUE


def evaluate(
    node: Node, found: Visited, reach: Callable[[Node, bool], None], *, trust_status: bool, surely: bool = True
) -> bool | None:
    """Tell `reach` of each action that may be reached, and whether it surely is."""
    if node.name == "!":
        result = evaluate(node.parts[0], found, reach, trust_status=trust_status, surely=surely)
        return None if result is None else not result
    if node.parts:
        decisive = node.name == "-o"
        overall: bool | None = not decisive
        for part in node.parts:
            result = evaluate(part, found, reach, trust_status=trust_status, surely=surely)
            if node.name == ",":
                overall = result
            elif result is decisive:
                return result
            elif result is None:
                overall, surely = None, False
        return overall
    if node.name in _ACTIONS:
        reach(node, surely)
    if node.name in _TRUE or node.name == "-false":
        return node.name != "-false"
    return _test(node, found, trust_status)


def _test(node: Node, found: Visited, trust_status: bool) -> bool | None:
    name = node.name
    value = node.args[0] if node.args else ""
    if isinstance(value, Unknown):
        return None
    if name in ("-name", "-iname"):
        return _matches(found.word.rstrip("/").rpartition("/")[2] or "/", value, fold=name == "-iname")
    if name in ("-path", "-wholename", "-ipath", "-iwholename"):
        return _matches(found.word, value, fold=name.startswith("-i"))
    if name == "-type":
        kinds = [_TYPES.get(letter) for letter in value.split(",")]
        return None if None in kinds else found.kind in kinds
    if name == "-regex":
        return None if found.word.endswith(_literal_ending(value)) else False
    return _test_status(name, value, found) if trust_status and name in _BY_STATUS else None


def _test_status(name: str, value: str, found: Visited) -> bool | None:
    if found.kind == stat.S_IFDIR:
        if found.is_empty is None or name == "-size":
            return None
        if name == "-empty":
            return found.is_empty()
    if not (status := found.status()):
        return None
    if name == "-empty":
        return stat.S_ISREG(status.st_mode) and status.st_size == 0
    number = re.fullmatch(r"([+-]?)([0-9]{1,18})([bcwkMG]?)", value)
    if number and name == "-size":
        return _has_size(status.st_size, number[1], int(number[2]), number[3])
    if number and not number[3] and name in ("-mtime", "-mmin"):
        return _has_age(time.time() - status.st_mtime, number[1], int(number[2]), 86400 if name == "-mtime" else 60)
    return None


def _literal_ending(regex: str) -> str:
    """What every match ends with, in any dialect."""
    if "|" in regex or "\n" in regex:
        return ""
    head = regex.rstrip(_LITERAL)
    return regex[len(head) + head.endswith("\\") :]


def _has_size(size: int, sign: str, count: int, unit: str) -> bool | None:
    """GNU's find rounds up to whole units, so that `-1M` means empty. BSD's does so only for blocks."""
    exact = size / _SIZE_UNITS[unit]
    readings = (math.ceil(exact), exact) if options.BSD and unit else (math.ceil(exact),)
    answers = {{"+": units > count, "-": units < count, "": units == count}[sign] for units in readings}
    return answers.pop() if len(answers) == 1 else None


def _has_age(age: float, sign: str, count: int, unit: int) -> bool | None:
    """Versions of find round differently, so only ages a whole unit from the line are decided."""
    if age + CLOCK_MARGIN_SECONDS < (count - 1) * unit:
        return sign == "-"
    if age > (count + 1) * unit + 1:
        return sign == "+"
    return None


def _matches(text: str, pattern: str, *, fold: bool) -> bool | None:
    # Escapes and classes are not fnmatch's, and the locale decides the rest.
    if "\\" in pattern or any(mark in pattern for mark in ("[:", "[=", "[.")):
        return None
    if not text.isascii() and (fold or "?" in pattern or "[" in pattern):
        return None
    pattern = pattern.replace("[^", "[!")
    return fnmatch.fnmatchcase(text.lower(), pattern.lower()) if fold else fnmatch.fnmatchcase(text, pattern)
