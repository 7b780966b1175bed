"""Commands that run inside a container or on another machine."""

from collections.abc import Sequence

from shellguard.analysis.call import Call
from shellguard.analysis.effects.verbs import may_write, report
from shellguard.model.plan import EffectKind


def judge_inner(call: Call, command: str | Sequence[str], kind: EffectKind, place: str) -> None:
    """Report a command that may change `place`, with its own effects. One that is proved to read is none."""
    plan = call.elsewhere(command)
    # This machine's files may be mounted there.
    if plan.verdict != "read-only":
        may_write(call)
    if kind == "container" and not call.findings.remote:
        call.findings.foreign.update({target: None for target in plan.targets if target.path.startswith("/")})
    if plan.targets or plan.trees or plan.effects:
        report(call, kind, f"{call.program} runs a command that makes changes {place}")
    elif plan.doubts:
        report(call, kind, f"{call.program} runs a command that may make changes {place}")
    for effect in plan.effects:
        # A container's processes and packages are the container.
        if (kind, effect.kind) != ("container", "system"):
            report(call, effect.kind, f"{effect.reason} ({place})")


def pass_on_effects(call: Call, command: Sequence[str], place: str) -> None:
    """Report only what a command in a new container does beyond that container."""
    for effect in call.elsewhere(command).effects if command else ():
        if effect.kind != "system":
            report(call, effect.kind, f"{effect.reason} ({place})")
