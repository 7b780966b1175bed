"""Reads a Request, wherever its command runs: in a fresh shell, a live one, or a container."""

import os
from collections.abc import Mapping

from shellguard.analysis import analyze
from shellguard.analysis.containers import from_container, is_foreign_folder, on_host
from shellguard.analysis.secrets import mask
from shellguard.model.phrases.reading import FOLDER_UNKNOWN
from shellguard.model.plan import Effect, Plan
from shellguard.model.request import Request
from shellguard.settings import Settings
from shellguard.system.agent_marks import MARKS
from shellguard.system.ancestry import HOOK_PREFIX


def plan_for(request: Request, settings: Settings) -> tuple[Request, Plan]:
    """What the command may change on this machine, and the request as seen from here."""
    is_hooked = request.token.startswith(HOOK_PREFIX)
    foreign = request.foreign or (is_hooked and is_foreign_folder(request.cwd, settings.path_map))
    if request.targets is None:
        fresh = not request.live_shell
        declared, facts = settings.declared, request.facts
        if request.live_shell:
            # shellguard records what it changes by itself, and an undo must not become a command as well.
            declared = declared._replace(read_only=(*declared.read_only, "shellguard"))
        plan = analyze(
            request.command,
            request.cwd,
            request.env,
            declared,
            request.shell,
            fresh=fresh,
            facts=facts,
            foreign=foreign,
        )
    else:
        plan = Plan(targets=request.targets, doubts=("the work is not a command",) if request.is_opaque else ())
    if request.joins:
        plan = plan._replace(targets=tuple(t for t in plan.targets if not _is_agent_scratch(t.path, request)))
    if request.is_lost and plan.verdict != "read-only":
        lost = FOLDER_UNKNOWN()
        plan = plan._replace(doubts=(*plan.doubts, str(lost)), warnings=(*plan.warnings, lost))
    if not foreign:
        return request, on_host(plan, settings.path_map)
    plan, cwd = from_container(plan, request.cwd, settings.path_map)
    return request._replace(cwd=cwd), plan


def storable(effect: Effect, env: Mapping[str, str]) -> Effect:
    """The effect without secrets, and without its command's words."""
    return effect._replace(reason=mask(effect.reason, env), command="", carrier="")


def _is_agent_scratch(path: str, request: Request) -> bool:
    """The `mv` with which an agent puts its own files in place may be a shim."""
    folder, _, name = path.rpartition("/")
    for marks in MARKS.values():
        if name.startswith(marks.drafts):
            return any(variable in request.env for variable in marks.variables)
        if name.startswith(marks.temporary):
            temporary = ("/tmp", *filter(None, map(request.env.get, ("TMPDIR", "TMP", "TEMP"))))
            return folder in map(os.path.realpath, temporary)
    return False
