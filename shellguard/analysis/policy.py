"""What the settings say to do about a command's effects."""

from collections.abc import Sequence

from shellguard.errors import NeedsApproval, Refused
from shellguard.model.phrases.guarding import EFFECT
from shellguard.model.plan import Effect
from shellguard.model.remark import Remark
from shellguard.settings import Settings
from shellguard.system.text import printable


def check_effects(effects: Sequence[Effect], command: str, settings: Settings, *, approved: bool) -> list[Remark]:
    """The warnings to give. Raises Refused or NeedsApproval where `on_effect` says so."""
    flagged = [effect for effect in effects if not _is_let_through(effect, command, settings.allow_effects)]
    answers = dict(settings.on_effect)
    unasked = [effect for effect in flagged if answers.get(effect.kind) != "ask"]
    if refused := [effect for effect in flagged if answers.get(effect.kind) == "refuse"]:
        raise Refused(*_objection(refused, "refuse"))
    if unasked != flagged and not approved:
        # The answer lets the whole line run, so the question names all that it does.
        raise NeedsApproval(*_objection(flagged, "ask"))
    return [EFFECT(effect=describe_effect(effect)) for effect in unasked]


def _objection(effects: Sequence[Effect], answer: str) -> tuple[str, str]:
    return (
        "this cannot be undone: " + "; ".join(dict.fromkeys(map(describe_effect, effects))),
        f'on_effect says "{answer}"; to allow this command, add it to allow_effects in the settings',
    )


def describe_effect(effect: Effect) -> str:
    return printable(f"{effect.reason} ({effect.kind}{', observed' if effect.observed else ''})")


def _is_let_through(effect: Effect, line: str, patterns: Sequence[str]) -> bool:
    """`docker exec` does not allow the psql that it runs, but `docker exec db psql` does."""
    program = effect.command.partition(" ")[0]
    naming_it = [pattern for pattern in patterns if effect.carrier and program in pattern]
    return _is_allowed(effect.command or _if_simple(line), patterns) or _is_allowed(effect.carrier, naming_it)


def _if_simple(line: str) -> str:
    """A pattern for one command must not let through the others of a longer line."""
    return line if set(line).isdisjoint(";&|\n`(") else ""


def _is_allowed(command: str, patterns: Sequence[str]) -> bool:
    """A pattern matches the whole of one command, or its leading words."""
    if not patterns:
        return False
    from fnmatch import fnmatchcase

    return any(fnmatchcase(command, pattern) or fnmatchcase(command, pattern + " *") for pattern in patterns)
