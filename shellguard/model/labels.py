"""Who is running a command: the agent, its session and its turn."""

from collections.abc import Mapping
from typing import NamedTuple

from shellguard.model.request import Caller
from shellguard.system.agent_marks import MARKS
from shellguard.system.ancestry import announced, nearest_agent


class Labels(NamedTuple):
    agent: str | None = None
    session: str | None = None
    turn: str | None = None


def labels_of(caller: Caller) -> Labels:
    return find_labels(Labels(caller.agent, caller.session, caller.turn), caller.env, caller.pid)


def find_labels(given: Labels, env: Mapping[str, str], pid: int | None = None) -> Labels:
    """What was given, completed from the environment. `pid` is the caller, whose ancestors may name an agent."""
    values = (value or env.get(f"SHELLGUARD_{name.upper()}") for name, value in zip(Labels._fields, given, strict=True))
    labels = Labels(*values)
    if not all(labels):
        found = _detect(env, pid)
        # Labels that name somebody else are not mixed with the agent's own.
        if (labels.agent or found.agent, labels.session or found.session) == found[:2]:
            labels = found._replace(turn=labels.turn or found.turn)
    return Labels(*(value.encode(errors="replace").decode() if value else None for value in labels))


def _detect(env: Mapping[str, str], pid: int | None) -> Labels:
    # One agent may run another and leave its variables behind, so the nearest process decides.
    if nearest := pid and nearest_agent(pid, env):
        agent, process = nearest
        session, turn = announced(process, env)
        own = _session_in(env, agent)
        return Labels(agent, own or session, turn if own in (None, session) else None)
    for agent, marks in MARKS.items():
        if any(env.get(variable) for variable in marks.variables):
            return Labels(agent, _session_in(env, agent))
    return Labels(env.get("AI_AGENT", "").partition("_")[0])


def _session_in(env: Mapping[str, str], agent: str) -> str | None:
    return next((env[name] for name in MARKS[agent].variables if name.endswith("_ID") and env.get(name)), None)
