"""Decides, once it is known what was saved, whether a command's effects are told, asked about or refused."""

from collections.abc import Sequence

from shellguard.analysis.policy import check_effects
from shellguard.analysis.requests import storable
from shellguard.model.plan import Effect
from shellguard.model.remark import Remark
from shellguard.model.request import Begin
from shellguard.settings import Settings
from shellguard.store.records import Checkpoint


def weigh(
    effects: Sequence[Effect],
    request: Begin,
    settings: Settings,
    host: Checkpoint | None,
    failures: Sequence[Remark] = (),
) -> list[Remark]:
    """The warnings to give. `failures` say why services were not saved. Raises Refused or NeedsApproval."""
    if not effects or (host and host.token != request.token and _were_weighed(effects, request, settings, host)):
        return []
    if request.unprotected:
        settings = settings._replace(on_loss="warn")
    warnings = check_effects(effects, request.work.text, settings, approved=request.approved, failures=failures)
    return [*warnings, *failures]


def _were_weighed(effects: Sequence[Effect], request: Begin, settings: Settings, host: Checkpoint) -> bool:
    """Whether the command around a shim's call has warned or asked about its effects already."""
    # An effect that a pattern allowed was allowed for those words only.
    if settings.allow_effects and request.work.text not in host.command:
        return False
    # What was said of an effect that is saved does not hold for its like that is not.
    weighed = {(e.kind, e.reason, e.destructive, saved) for e in host.effects for saved in (e.saved, True)}
    own = (storable(effect, request.caller.env) for effect in effects)
    return all((e.kind, e.reason, e.destructive, e.saved) in weighed for e in own)
