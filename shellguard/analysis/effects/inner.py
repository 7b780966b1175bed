"""Commands that run inside a container or on another machine."""

from collections.abc import Sequence

from shellguard.analysis.call import Call
from shellguard.analysis.effects.verbs import may_write, report, tidy
from shellguard.model.plan import Effect, EffectKind, Target


def judge_inner(call: Call, command: str | Sequence[str], kind: EffectKind, place: str, container: str = "") -> None:
    """Report a command that may change `place`, with its own effects. One that is proved to read is none."""
    plan = call.elsewhere(command, container)
    # This machine's files may be mounted there.
    if plan.verdict != "read-only":
        may_write(call)
    if kind == "container" and not call.findings.remote:
        call.findings.foreign.update({target: None for target in plan.targets if target.path.startswith("/")})
    # A container's processes and packages are the container.
    own = [effect for effect in plan.effects if (kind, effect.kind) == ("container", "system")]
    if plan.targets or plan.trees or plan.effects:
        loses = any(map(_may_lose, plan.targets)) or any(effect.destructive for effect in own)
        report(call, kind, f"{call.program} runs a command that makes changes {place}", destructive=loses)
    elif plan.doubts:
        report(call, kind, f"{call.program} runs a command that may make changes {place}")
    _pass_on(call, [effect for effect in plan.effects if effect not in own], place)


def pass_on_effects(call: Call, command: Sequence[str], place: str) -> None:
    """Report only what a command in a new container does beyond that container."""
    if command:
        _pass_on(call, [effect for effect in call.elsewhere(command).effects if effect.kind != "system"], place)


def _pass_on(call: Call, effects: Sequence[Effect], place: str) -> None:
    for effect in effects:
        call.pass_on(effect._replace(reason=tidy(call, f"{effect.reason} ({place})"), folder=call.cwd or ""))


def _may_lose(target: Target) -> bool:
    """A whole folder that is written is one that is made or added to."""
    return target.action == "delete" or (target.action == "write" and not target.recursive)
