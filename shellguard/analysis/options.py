"""The one reader of GNU and BSD options.

A program's options are one string, such as `"-f|--force -t|--target-directory= --backup=?"`. `|` joins the spellings
of an option, `=` marks one that takes a value, and `=?` one whose value is optional and so must be attached.
"""

import os
import sys
from collections.abc import Collection, Iterator, Sequence
from functools import cache

from shellguard.analysis.call import Call, Unknown, UnknownWord, could_be_flag, part_of

# Each spelling, with the option's first spelling and its mark: "", "=" or "=?".
_Table = dict[str, tuple[str, str]]

BSD = sys.platform != "linux"


class GivenOptions:
    """What was given. An option answers to any of its spellings."""

    def __init__(self, table: _Table) -> None:
        self._table = table
        # In order, by first spelling. The value is "" where there is none.
        self.flags: list[tuple[str, str]] = []
        self.operands: list[str] = []
        self._positions: dict[str, int] = {}
        self._indexed = 0
        # How many operands came before `--`, if there was one.
        self.separator: int | None = None
        # Options that the program's string lacks, and unknown words that may hold options.
        self.strange: list[str] = []

    def values(self, *names: str) -> list[str]:
        wanted = set(map(self._first_spelling, names))
        return [value for name, value in self.flags if name in wanted]

    def value(self, *names: str) -> str | None:
        """The last value given."""
        # Rules ask once for each operand, so the flags are indexed as they grow.
        for position in range(self._indexed, len(self.flags)):
            self._positions[self.flags[position][0]] = position
        self._indexed = len(self.flags)
        last = max((self._positions.get(self._first_spelling(name), -1) for name in names), default=-1)
        return self.flags[last][1] if last >= 0 else None

    def has(self, *names: str) -> bool:
        return self.value(*names) is not None

    def _first_spelling(self, name: str) -> str:
        return self._table[name][0] if name in self._table else name


def read_options(
    call: Call, known: str, args: Sequence[str] | None = None, *, permute: bool = True, lenient: bool = False
) -> GivenOptions:
    """Read `args`, by default the call's own. Without `permute`, options end at the first operand.

    Anything strange is a doubt. With `lenient`, `known` need only list the options that matter or take a value:
    others are recorded as typed, nothing is a doubt, and abbreviations are not expanded.
    """
    options = GivenOptions(_table(known))
    words = iter(call.args if args is None else args)
    for word in words:
        if word == "--":
            options.separator = len(options.operands)
            break
        if could_be_flag(word):
            options.strange.append(word)
        if word.startswith("-") and word != "-":
            if options.operands and _may_be_late_operand(call, word):
                options.strange.append(word)
            _read_flag(options, word, words, abbreviations=not lenient)
        else:
            options.operands.append(word)
            if not permute:
                break
    options.operands.extend(words)
    if not lenient:
        doubt_strange(call, options)
    return options


def doubt_strange(call: Call, options: GivenOptions, harmless: Collection[str] = ()) -> None:
    """That a command changes nothing is proved only if all its options are known."""
    for word in options.strange:
        if could_be_flag(word):
            call.doubt(f"{word[:80]} is not known until {call.program} runs")
        elif word.partition("=")[0] not in harmless:
            call.doubt(f"{call.program} has an option that shellguard does not know: {word[:80]}")
        else:
            continue
        return


def may_be_bsd(call: Call) -> bool:
    """Beside BSD's programs, GNU's are called `gsed` and `gtar`, or else come first on the PATH."""
    return BSD and not call.is_gnu


@cache
def _table(known: str) -> _Table:
    table: _Table = {}
    for entry in f"--help --version {known}".split():
        names = entry.rstrip("=?")
        spellings = names.split("|")
        table.update(dict.fromkeys(spellings, (spellings[0], entry[len(names) :])))
    return table


def _may_be_late_operand(call: Call, word: str) -> bool:
    """BSD programs, and GNU ones in POSIX mode, take `-f` in `rm a -f` for a file."""
    if "POSIXLY_CORRECT" in call.env:
        return True
    return BSD and os.path.lexists(call.path(word) or "")


def _read_flag(options: GivenOptions, word: str, rest: Iterator[str], abbreviations: bool) -> None:
    table = options._table
    spelling, equals, attached = word.partition("=")
    if not word.startswith("--") and (len(spelling) == 2 or spelling not in table):
        _read_cluster(options, word, rest)
        return
    found = table.get(spelling)
    if found is None and abbreviations:
        candidates = {option for name, option in table.items() if name.startswith(spelling)}
        found = candidates.pop() if len(candidates) == 1 else None
    if found is None:
        options.strange.append(word)
    name, mark = found or (spelling, "")
    value = part_of(word, attached) if equals else _next_value(options, rest) if mark == "=" else ""
    options.flags.append((name, value))


def _read_cluster(options: GivenOptions, word: str, rest: Iterator[str]) -> None:
    for end, letter in enumerate(word[1:], start=2):
        found = options._table.get(f"-{letter}")
        if found is None:
            options.strange.append(part_of(word, f"-{letter}"))
        name, mark = found or (f"-{letter}", "")
        if mark:
            attached = word[end:]
            value = part_of(word, attached) if attached else _next_value(options, rest) if mark == "=" else ""
            options.flags.append((name, value))
            return
        options.flags.append((name, ""))


def _next_value(options: GivenOptions, rest: Iterator[str]) -> str:
    value = next(rest, "")
    if isinstance(value, Unknown) and not isinstance(value, UnknownWord):
        options.strange.append(value)
    return value
