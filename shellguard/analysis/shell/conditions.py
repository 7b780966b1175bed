"""`test` and `[[ ]]`, so that `[ -n "$dir" ] && rm -r "$dir"/*` is not taken to reach `/`.

Only text is compared. Files are never asked: another process may make or remove one at any time.
"""

import itertools
import operator
from collections.abc import Sequence

from shellguard.analysis.call import Unknown
from shellguard.analysis.shell import patterns
from shellguard.analysis.shell.expansion import Expander
from shellguard.analysis.shell.interface import ShellExits
from shellguard.analysis.shell.shell_state import is_number
from shellguard.syntax import nodes

_COMPARISONS = {f"-{name}": getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_FILE_TESTS = ("-e", "-f", "-d", "-r", "-w", "-x", "-s", "-L", "-h")


def single_brackets(expander: Expander, args: Sequence[str]) -> bool | None:
    for flag, name in itertools.pairwise(args):
        if flag == "-v":
            _check_name(expander, name)
    return _test(args)


def _check_name(expander: Expander, name: str) -> None:
    if isinstance(name, Unknown) or "[" in name:
        expander.doubt("-v on a name with a subscript can run commands")


def _test(args: Sequence[str]) -> bool | None:
    if any(isinstance(arg, Unknown) for arg in args):
        return None
    match args:
        case [text] | ["-n", text]:
            return text != ""
        case ["-z", text]:
            return text == ""
        case [flag, ""] if flag in _FILE_TESTS:
            return False
        case [left, "=" | "!=" as sign, right]:
            return (left == right) == (sign == "=")
        case [left, sign, right] if sign in _COMPARISONS and is_number(left) and is_number(right):
            return bool(_COMPARISONS[sign](int(left), int(right)))
        case ["!", *rest] if len(rest) == 2 and rest[0] not in ("-a", "-o", "=="):
            return _negated(_test(rest))
    return None


def _negated(verdict: bool | None) -> bool | None:
    return None if verdict is None else not verdict


def double_brackets(expander: Expander, words: Sequence[nodes.Word]) -> bool | None:
    terms: list[list[nodes.Word]] = [[]]
    for word in words:
        if word.bare in ("&&", "||", "(", ")"):
            terms.append([])
        else:
            terms[-1].append(word)
    verdicts = [_term(expander, terms[0])]
    before = expander.state
    for term in terms[1:]:
        try:
            verdicts.append(_term(expander, term))
        except ShellExits:
            verdicts.append(None)
    if expander.state.variables is not before.variables:
        expander.doubt("[[ ]] may or may not set a variable")
    joiners = {word.bare for word in words} & {"&&", "||", "(", ")"}
    if len(joiners) > 1:
        return None
    decisive = joiners == {"||"}
    return decisive if decisive in verdicts else None if None in verdicts else not decisive


def _term(expander: Expander, words: Sequence[nodes.Word]) -> bool | None:
    negations = next((index for index, word in enumerate(words) if word.bare != "!"), 0)
    words = words[negations:]
    sign = words[1].bare if len(words) == 3 else None
    verdict: bool | None
    if sign in ("=", "==", "!="):
        verdict = matches(expander, expander.text(words[0]), words[2])
        negations += sign == "!="
    elif sign in _COMPARISONS:
        left, right = expander.number(words[0]), expander.number(words[2])
        verdict = None if left is None or right is None else bool(_COMPARISONS[sign](left, right))
    else:
        verdict = single_brackets(expander, [expander.text(word) for word in words])
    return _negated(verdict) if negations % 2 else verdict


def matches(expander: Expander, subject: str, word: nodes.Word) -> bool | None:
    pattern = expander.pattern(word)
    if isinstance(subject, Unknown) or isinstance(pattern, Unknown) or not subject.isascii():
        return None
    try:
        found = bool(patterns.matcher(pattern, extended=True)(subject))
        return found if found == bool(patterns.matcher(pattern, ignore_case=True)(subject)) else None
    except patterns.HardPattern:
        return None
