"""Reads the work of a request, wherever it runs: in a fresh shell, a live one, or a container."""

import os
from collections.abc import Mapping

from shellguard.analysis import analyze
from shellguard.analysis.containers import from_container, is_foreign_folder, on_host
from shellguard.analysis.secrets import mask
from shellguard.model.phrases.reading import FOLDER_UNKNOWN
from shellguard.model.plan import Declared, Effect, Plan, Target
from shellguard.model.request import Begin, Caller, Command, Line, Paths
from shellguard.settings import Settings
from shellguard.system.agent_marks import MARKS
from shellguard.system.ancestry import HOOK_PREFIX
from shellguard.system.paths import parents, resolve


def plan_for(request: Begin, settings: Settings) -> tuple[Begin, Plan]:
    """What the work may change on this machine, and the request as seen from here."""
    caller, work = request.caller, request.work
    is_hooked = request.token.startswith(HOOK_PREFIX)
    foreign = caller.foreign or (is_hooked and is_foreign_folder(caller.cwd, settings.path_map))
    plan = _named(work, foreign) if isinstance(work, Paths) else _read(work, caller, settings.declared, foreign)
    if is_hooked:
        # A hook runs before the agent has asked whether the command may.
        plan = plan._replace(effects=tuple(e._replace(ref=None) if e.is_strange else e for e in plan.effects))
    if request.standing == "join":
        plan = plan._replace(targets=tuple(t for t in plan.targets if not _is_agent_scratch(t.path, caller)))
    if caller.is_lost and plan.verdict != "read-only":
        lost = FOLDER_UNKNOWN()
        plan = plan._replace(doubts=(*plan.doubts, str(lost)), warnings=(*plan.warnings, lost))
    if foreign:
        plan, cwd = from_container(plan, caller.cwd, settings.path_map)
        request = request.replace(caller=caller.replace(cwd=cwd))
    else:
        plan = on_host(plan, settings.path_map)
    return request, _with_missing_folders(plan) if isinstance(work, Paths) else plan


def _read(command: Command, caller: Caller, declared: Declared, foreign: bool) -> Plan:
    line = command if isinstance(command, Line) else Line("")
    if is_live := line.live or caller.login:
        # shellguard records what it changes by itself, and an undo must not become a command as well.
        declared = declared._replace(read_only=(*declared.read_only, "shellguard"))
    given = command.text if isinstance(command, Line) else command.words
    return analyze(
        given, caller.cwd, caller.env, declared, line.shell, fresh=not is_live, facts=line.facts, foreign=foreign
    )


def _named(work: Paths, foreign: bool) -> Plan:
    """The work may replace a symlink, or write through it."""
    own = work.paths if foreign else [resolve(path, "/") for path in work.paths]
    names = dict.fromkeys([*own, *(() if foreign else map(os.path.realpath, own))])
    targets = tuple(Target(name, "write", recursive=work.recursive) for name in names)
    return Plan(targets=targets, doubts=() if targets or work.is_edit else ("the work is not a command",))


def _with_missing_folders(plan: Plan) -> Plan:
    missing = (folder for target in plan.targets for folder in parents(target.path) if not os.path.lexists(folder))
    return plan._replace(targets=(*plan.targets, *(Target(folder, "write") for folder in dict.fromkeys(missing))))


def storable(effect: Effect, env: Mapping[str, str]) -> Effect:
    """The effect without secrets, and without its command's words."""
    return effect._replace(reason=mask(effect.reason, env), command="", carrier="", env=(), folder="", is_strange=False)


def _is_agent_scratch(path: str, caller: Caller) -> bool:
    """The `mv` with which an agent puts its own files in place may be a shim."""
    folder, _, name = path.rpartition("/")
    for marks in MARKS.values():
        if name.startswith(marks.drafts):
            return any(variable in caller.env for variable in marks.variables)
        if name.startswith(marks.temporary):
            temporary = ("/tmp", *filter(None, map(caller.env.get, ("TMPDIR", "TMP", "TEMP"))))
            return folder in map(os.path.realpath, temporary)
    return False
