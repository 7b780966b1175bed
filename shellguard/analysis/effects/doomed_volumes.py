"""Says which engine's volumes a command removes, in the words that `resources.container_volumes` reads."""

import shlex
from collections.abc import Sequence

from shellguard.analysis.call import Call, Unknown
from shellguard.analysis.effects.verbs import report
from shellguard.analysis.options import GivenOptions, read_options
from shellguard.model.container_engines import COMPOSE_VARIABLES, ENGINE_OPTIONS, ENGINE_VARIABLES
from shellguard.model.plan import Ref

_WITHOUT_BEARING = ("-l", "-D", "--debug", "--log-level")
_COMPOSE_OPTIONS = ("-f", "-p", "--env-file", "--project-directory")


def removes_volumes(words: Sequence[str]) -> bool:
    """`words` follow the engine's own options."""
    prunes_all = list(words[:2]) == ["system", "prune"] and any(
        word in ("--volumes", "--volumes=true") for word in words
    )
    return prunes_all or (words[:1] == ["volume"] and "".join(words[1:2]) in ("rm", "remove", "prune"))


def report_removal(call: Call, engine: GivenOptions) -> None:
    group, verb, *rest = engine.operands
    options = read_options(call, "-a|--all --filter=", rest, lenient=True)
    if verb != "prune":
        is_known = not options.has("-a") and not any(isinstance(word, Unknown) for word in rest)
        choice = ["named", *options.operands] if is_known else ["all"]
    else:
        # Earlier in the line, containers may have been removed, and their volumes left unused.
        is_stale = any(effect.kind == "container" for effect in call.findings.effects)
        choice = ["all" if is_stale else "idle" if group == "system" else "unused"]
        choice += ["anonymous"] * (
            group == "system" or not (options.has("-a") or "all" in "".join(options.values("--filter")))
        )
        choice += [word for word in options.values("--filter") if word.startswith("label=")]
    _report(call, f"{call.program} {group} {verb} deletes volumes", engine.flags, choice)


def report_compose_down(call: Call, engine: GivenOptions | None, compose: GivenOptions) -> None:
    own = [word for flag in compose.flags if flag[0] in _COMPOSE_OPTIONS for word in flag]
    flags = [*(engine.flags if engine else ()), *(flag for flag in compose.flags if flag[0] in ("-H", "--context"))]
    _report(call, "compose down -v deletes volumes", flags, ["project", *own] if call.cwd else [Unknown()])


def _report(call: Call, reason: str, flags: Sequence[tuple[str, str]], choice: Sequence[str]) -> None:
    program = "podman" if call.program.startswith("podman") else "docker"
    spellings = {"-H": "--host", "-c": "--context" if program == "docker" else "--connection"}
    given = {option: call.env[name] for name, option in ENGINE_VARIABLES[program].items() if call.env.get(name)}
    chosen = {spellings.get(name, name): value for name, value in flags if name not in _WITHOUT_BEARING}
    given = chosen if chosen.keys() & ENGINE_VARIABLES[program].values() else dict(list(given.items())[:1]) | chosen
    env = {name: call.env[name] for name in COMPOSE_VARIABLES if name in call.env}
    is_known = given.keys() <= set(ENGINE_OPTIONS[program]) and call.program not in ("nerdctl", "finch")
    is_known &= not any(isinstance(word, Unknown) for word in (*given.values(), *env.values(), *choice))
    address = shlex.join([program, *(f"{name}={value}" for name, value in given.items()), *choice])
    ref = Ref("volume", address) if is_known and not call.findings.privileged else None
    report(call, "container", reason, destructive=True, ref=ref, env=env)
