"""Decides how a command is to be started: what its environment gains, and whether it is traced."""

from contextlib import suppress

from shellguard.capture.shims import ensure_shims, login_script
from shellguard.model.phrases.guarding import ABOUT_SNAPSHOTS, DEEP_BREAKS_SUDO, DEEP_NOT_HERE
from shellguard.model.plan import Plan
from shellguard.model.remark import Remark, worded
from shellguard.model.reply import Begun
from shellguard.model.request import Begin, Caller
from shellguard.settings import Settings
from shellguard.system.variables import CHECKPOINT_VARIABLE, UNPROTECTED_VARIABLE


def instructions(
    request: Begin, settings: Settings, plan: Plan, token: str | None, remarks: list[Remark], *, wait: bool = False
) -> Begun:
    """The reply to `begin`. `token` names the checkpoint that covers the work, and `wait` says who finishes it."""
    caller, is_opaque = request.caller, token is not None and plan.verdict == "opaque"
    variables = {CHECKPOINT_VARIABLE: token} if token else {}
    if request.unprotected:
        # The shims of this command, and of no other, must not refuse what the user has just insisted on.
        variables[UNPROTECTED_VARIABLE] = token or ""
    shims = opaque_additions(caller, settings) if is_opaque else Begun()

    trace, obstacles = _tracing(caller, settings, plan) if is_opaque and wait else (False, [])
    preloading, is_whole = dict[str, str](), False
    if token and settings.preload:
        from shellguard.capture.touches.following import follow

        preloading, is_whole = follow(request, token, is_opaque=is_opaque, is_deep=trace)
    needless = [remark for remark in remarks if (trace or is_whole) and remark.phrase in ABOUT_SNAPSHOTS]
    said = [remark for remark in remarks if remark not in needless]
    return Begun(
        token,
        wait,
        worded([*obstacles, *said]),
        variables | shims.variables | preloading,
        shims.prefixes,
        watch=is_opaque and wait,
        trace=trace,
        if_untraced=worded(needless if trace else []),
    )


def _tracing(caller: Caller, settings: Settings, plan: Plan) -> tuple[bool, list[Remark]]:
    """Whether to run it under `--deep`, and why not if that was wanted."""
    if caller.tracing == "left" or not (settings.deep or caller.tracing == "asked"):
        return False, []
    obstacles = [DEEP_NOT_HERE()] if caller.tracing == "cannot" else [DEEP_BREAKS_SUDO()] if plan.privileged else []
    return not obstacles, obstacles


def opaque_additions(caller: Caller, settings: Settings) -> Begun:
    """What an opaque command's environment gains. It still runs if the shims cannot be written."""
    env, variables, prefixes = caller.env, {}, {}
    with suppress(OSError):
        if settings.enabled and settings.shims:
            folder = ensure_shims(env)
            # Without a PATH each program has a default of its own, which is not ours to replace.
            if env.get("PATH") and env["PATH"].partition(":")[0] != folder:
                prefixes["PATH"] = folder
            # bash expands the value of BASH_ENV, and reads none in POSIX mode, where the variable would stay set.
            if caller.login and not set(folder) & set("$`\\") and not {"BASH_ENV", "POSIXLY_CORRECT"} & env.keys():
                variables["BASH_ENV"] = login_script(folder)
    return Begun(variables=variables, prefixes=prefixes)
