"""How a rule is declared. Its examples are lines that the tests judge, in the tree of tests/rules/world.sh."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from shellguard.analysis.call import Call

Judge = Callable[[Call], None]


class Rule(NamedTuple):
    programs: tuple[str, ...]
    judge: Judge
    # Targeted lines, each with exactly its targets and trees. They are run, and must change nothing else.
    changes: Mapping[str, str]
    # Read-only lines without effects. They are run, and must change nothing.
    reads: Sequence[str]
    # Opaque lines. Never run.
    doubts: Sequence[str]
    # Lines with the kinds of their effects, or "" for none. `!` marks a destructive one: "database!". Never run.
    effects: Mapping[str, str]


RULES: dict[str, Rule] = {}


def rule(
    programs: str,
    *,
    changes: Mapping[str, str] | None = None,
    reads: Sequence[str] = (),
    doubts: Sequence[str] = (),
    effects: Mapping[str, str] | None = None,
) -> Callable[[Judge], Judge]:
    """Make a function the judge of these programs, which the index in this package must list too."""

    def register(judge: Judge) -> Judge:
        declared = Rule(tuple(programs.split()), judge, changes or {}, reads, doubts, effects or {})
        RULES.update(dict.fromkeys(declared.programs, declared))
        return judge

    return register
