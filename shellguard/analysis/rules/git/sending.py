"""The git commands that reach another machine."""

from shellguard.analysis.rules.git.invocation import Git, has_option
from shellguard.analysis.rules.git.pushed_refs import for_each_ref
from shellguard.model.plan import Effect


def push(git: Git) -> None:
    options = git.options("-o|--push-option= --repo= --receive-pack|--exec=")
    remote, *refs = options.operands or ["the remote"]
    deletes = has_option(options, "-d --delete --prune") or any(ref.startswith(":") and ref != ":" for ref in refs)
    forces = has_option(options, "-f --force --force-with-lease --mirror") or any(ref.startswith("+") for ref in refs)
    forces = forces or (not refs and _is_set_to_force(git, options.operands[:1]))
    action = "deletes refs on" if deletes else "may overwrite history on" if forces else "publishes commits to"
    reason = f"git push {action} {remote.rpartition('@')[2][:120]}"
    effect = Effect("network", reason, command=git.call.words, destructive=deletes or forces)
    for each in (effect.destructive and list(for_each_ref(git, options, effect))) or [effect]:
        git.call.findings.effect(each)
    git.changes_state()


def _is_set_to_force(git: Git, named: list[str]) -> bool:
    """Whether the settings of the named remote, or else of any, make a plain push a forced one."""
    for key, value, _ in git.settings:
        remote, _, name = key.removeprefix("remote.").rpartition(".")
        forces = (name == "push" and value.startswith("+")) or (
            name == "mirror" and value in ("true", "yes", "on", "1")
        )
        if forces and key.startswith("remote.") and named in ([], [remote]):
            return True
    return False


def send_email(git: Git) -> None:
    git.call.effect("network", f"git {git.verb} sends mail")
    git.doubt(f"git {git.verb} may run other commands")
