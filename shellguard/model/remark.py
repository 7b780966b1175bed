"""Something to tell the user. Code tests a remark's phrase, never its words."""

from collections.abc import Iterable
from typing import NamedTuple

from shellguard.model.reply import Level, Worded
from shellguard.system.text import printable


class Phrase(NamedTuple):
    """One kind of remark. All of them are declared in `model.phrases`, and calling one fills in its facts."""

    # Stable: it appears in JSON and on the wire.
    code: str
    template: str
    level: Level = "warning"
    # It is about the place or the set-up, so a shell that has heard it is not told again.
    once: bool = False

    def __call__(self, **facts: object) -> "Remark":
        return Remark(self, tuple((name, str(value)) for name, value in facts.items()))


class Remark(NamedTuple):
    phrase: Phrase
    facts: tuple[tuple[str, str], ...] = ()

    def __str__(self) -> str:
        return self.phrase.template.format_map(dict(self.facts))

    @property
    def shown(self) -> str:
        """Safe for a terminal."""
        return printable(str(self))


def worded(remarks: Iterable[Remark]) -> tuple[Worded, ...]:
    return tuple(Worded(r.phrase.code, r.shown, r.phrase.level, r.phrase.once) for r in dict.fromkeys(remarks))
