"""What the settings say to do about a command's effects."""

from collections.abc import Sequence

from shellguard.errors import NeedsApproval, Refused
from shellguard.model.phrases.guarding import EFFECT
from shellguard.model.plan import Effect
from shellguard.model.remark import Remark
from shellguard.settings import Settings
from shellguard.system.text import printable


def check_effects(
    effects: Sequence[Effect], command: str, settings: Settings, *, approved: bool, failures: Sequence[Remark] = ()
) -> list[Remark]:
    """The warnings to give. Raises Refused or NeedsApproval where `on_effect` or `on_loss` says so."""
    refuse_by_kind(effects, command, settings)
    flagged, answers = _flagged(effects, command, settings), dict(settings.on_effect)
    asked = [effect for effect in flagged if answers.get(effect.kind) == "ask"]
    lost = [effect for effect in flagged if effect.destructive and not effect.saved and settings.on_loss != "warn"]
    if lost and settings.on_loss == "refuse":
        raise Refused(*_loss_objection(lost, [], failures, "refuse"))
    # The answer lets the whole line run, so the question names all that it does.
    if lost and not approved:
        raise NeedsApproval(*_loss_objection(lost, [e for e in flagged if e not in lost], failures, "ask"))
    if asked and not approved:
        raise NeedsApproval(*_objection(flagged, "ask"))
    return [EFFECT(effect=describe_effect(e)) for e in flagged if not (e.saved or e in asked or e in lost)]


def refuse_by_kind(effects: Sequence[Effect], command: str, settings: Settings) -> None:
    """What `on_effect` refuses need not be saved first."""
    answers = dict(settings.on_effect)
    if refused := [effect for effect in _flagged(effects, command, settings) if answers.get(effect.kind) == "refuse"]:
        raise Refused(*_objection(refused, "refuse"))


def _flagged(effects: Sequence[Effect], command: str, settings: Settings) -> list[Effect]:
    return [effect for effect in effects if not _is_let_through(effect, command, settings.allow_effects)]


def _objection(effects: Sequence[Effect], answer: str) -> tuple[str, str]:
    what = "changes more than files" if any(effect.saved for effect in effects) else "cannot be undone"
    return (
        f"this {what}: {_listed(effects)}",
        f'on_effect says "{answer}"; to allow this command, add it to allow_effects in the settings',
    )


def _loss_objection(
    lost: Sequence[Effect], others: Sequence[Effect], failures: Sequence[Remark], answer: str
) -> tuple[str, str]:
    causes = "".join(f"; {failure.shown}" for failure in dict.fromkeys(failures))
    rest = f"; also: {_listed(others)}" if others else ""
    return (
        f"this may lose data, and cannot be undone: {_listed(lost)}{causes}{rest}",
        f'on_loss says "{answer}"; to run it anyway: shellguard run --unprotected ..., or add it to allow_effects',
    )


def _listed(effects: Sequence[Effect]) -> str:
    return "; ".join(dict.fromkeys(map(describe_effect, effects)))


def effect_line(effect: Effect) -> str:
    """With whether there is a way back."""
    return f"{'saved for undo --effects' if effect.saved else 'cannot be undone'}: {describe_effect(effect)}"


def describe_effect(effect: Effect) -> str:
    marks = [effect.kind] * (effect.kind not in effect.reason.split()) + ["observed"] * effect.observed
    return printable(f"{effect.reason} ({', '.join(marks)})" if marks else effect.reason)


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
