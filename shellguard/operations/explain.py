"""What the guard would do about a command, for people and as JSON."""

from collections.abc import Mapping, Sequence
from typing import Any

from shellguard.analysis import analyze
from shellguard.analysis.containers import on_host
from shellguard.analysis.policy import effect_line
from shellguard.analysis.requests import storable
from shellguard.analysis.secrets import mask
from shellguard.capture.touches.library import is_at_hand
from shellguard.model.plan import Effect, Plan
from shellguard.operations.jsonform import effects_json, path_json
from shellguard.operations.stake import Stake, stake_of
from shellguard.resources.files.scope import can_snapshot, workspace_of
from shellguard.resources.files.survey import endangers_store
from shellguard.resources.table import service_of
from shellguard.settings import Settings, load_settings
from shellguard.system.paths import store_home
from shellguard.system.text import count, printable, relative

_SHOWN_TARGETS = 40
_HEADLINES = {
    "read-only": "read-only: it changes no file, so nothing would be saved",
    "targeted": "targeted: it names what it changes, and exactly that would be saved",
    "opaque": "opaque: it may change more than it names",
}


def explain(command: str | Sequence[str], cwd: str, env: Mapping[str, str], settings: Settings) -> Plan:
    plan = on_host(analyze(command, cwd, env, settings.declared), settings.path_map)
    effects = (storable(e._replace(saved=_would_be_saved(e, env, settings)), env) for e in plan.effects)
    return plan._replace(effects=tuple(dict.fromkeys(effects)), doubts=tuple(mask(doubt, env) for doubt in plan.doubts))


def _would_be_saved(effect: Effect, env: Mapping[str, str], settings: Settings) -> bool:
    """Nothing is connected to, so a password, a size or the time may still stand in the way."""
    if effect.ref is None or not settings.save_effects:
        return False
    return not service_of(effect.ref).obstacle(effect.ref.address, {**env, **dict(effect.env)})


def plan_json(plan: Plan, stake: Stake | None = None) -> dict[str, Any]:
    targets = [{**path_json(t.path), "action": t.action, "recursive": t.recursive} for t in plan.targets]
    return {
        "parsed": plan.parsed,
        "verdict": plan.verdict,
        "targets": targets + [{**path_json(tree), "action": "write", "recursive": True} for tree in plan.trees],
        "effects": effects_json(plan.effects),
        "doubts": list(plan.doubts),
        "at_stake": stake and stake._asdict(),
    }


def plan_lines(plan: Plan, cwd: str, env: Mapping[str, str]) -> list[str]:
    rows: list[tuple[str, str]] = [(t.action, relative(t.path, cwd)) for t in plan.targets[:_SHOWN_TARGETS]]
    if len(plan.targets) > _SHOWN_TARGETS:
        rows.append(("", f"and {count(len(plan.targets) - _SHOWN_TARGETS, 'more path')}"))
    rows += [("git", relative(tree, cwd)) for tree in plan.trees]
    if (stake := stake_of(plan, env)).files:
        rows.append(("at stake", str(stake)))
    rows += [("unsaved", f"{t.path} belongs to a container and is not in path_map") for t in plan.foreign]
    rows += [("doubt", doubt) for doubt in plan.doubts]
    if plan.verdict == "opaque":
        for root in dict.fromkeys(workspace_of(folder, env) for folder in (cwd, *plan.folders)):
            rows.append(("snapshot", root if can_snapshot(root, env) else f"none: {root} is never snapshotted whole"))
        if is_at_hand(load_settings(env)):
            rows.append(("saved", "any other path too, just before it is first changed"))
    rows += [("effect", line) for line in dict.fromkeys(map(effect_line, plan.effects))]
    rows += [("warning", str(warning)) for warning in plan.warnings]
    home = store_home(env)
    rows += [("refused", f"{t.path} is / or holds the store") for t in plan.targets if endangers_store(t, home)]
    is_only_effects = plan.verdict == "read-only" and any(effect.saved for effect in plan.effects)
    headline = "read-only: it changes no file" if is_only_effects else _HEADLINES[plan.verdict]
    return [headline, *(f"  {label:<9} {printable(text)}" for label, text in rows)]
