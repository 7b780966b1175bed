"""The programs that git may run on its own: hooks, filters, drivers, and whatever its settings name."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from shellguard.analysis.call import Unknown
from shellguard.analysis.findings import canonical
from shellguard.analysis.rules.git.invocation import Git
from shellguard.analysis.steering import PLAIN_PROGRAMS
from shellguard.gitrepo.config import config_files, possible_values
from shellguard.system.paths import parents

# Settings that cannot make git run a program or look elsewhere.
_PLAIN_SETTINGS = (
    *("alias.", "user.", "color.", "advice.", "init.defaultbranch", "log.", "status.", "http.", "safe.", "gc."),
    *("pull.", "push.", "commit.gpgsign", "tag.gpgsign", "core.quotepath", "core.autocrlf", "core.filemode", "grep."),
    *("core.abbrev", "clean.", "protocol.file.", "diff.renames", "diff.noprefix", "merge.ff"),
)
_ELSEWHERE = ("GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_CONFIG_PARAMETERS", "GIT_EXEC_PATH")
_COMMIT_HOOKS = "pre-commit prepare-commit-msg commit-msg post-commit post-rewrite pre-auto-gc"
_MERGE_HOOKS = f"{_COMMIT_HOOKS} pre-merge-commit post-merge pre-rebase post-checkout"
_HOOKS = {
    **dict.fromkeys(("commit", "cherry-pick", "revert"), _COMMIT_HOOKS),
    **dict.fromkeys(("merge", "pull", "rebase"), _MERGE_HOOKS),
    **dict.fromkeys(("checkout", "switch", "restore", "worktree", "clone", "bisect", "stash"), "post-checkout"),
    "am": "applypatch-msg pre-applypatch post-applypatch",
    "push": "pre-push",
    "gc": "pre-auto-gc",
}


def is_plain_setting(key: str) -> bool:
    lower = key.lower()
    names_a_remote = lower.startswith(("remote.", "branch.")) and lower.endswith(
        (".url", ".fetch", ".remote", ".merge")
    )
    return not isinstance(key, Unknown) and (lower.startswith(_PLAIN_SETTINGS) or names_a_remote)


def doubt_settings(git: Git, given: Sequence[str]) -> None:
    """What holds for every verb. `given` are the values of `-c`."""
    for word in given:
        key, _, value = word.partition("=")
        # The hooks in that folder are looked at like any others.
        if not is_plain_setting(key) and key.lower() != "core.hookspath" and value not in PLAIN_PROGRAMS:
            git.doubt(f"setting {key[:80]} may make git run another program")
    if any(value not in PLAIN_PROGRAMS for value in possible_values(git.settings, "core.fsmonitor")):
        git.doubt("git is set up to run a file monitor")
    if git.verb != "config" and _was_reconfigured(git):
        git.doubt("an earlier command changes git's settings, which may make it run other programs")


@contextmanager
def reconfiguring(git: Git, *, is_plain: bool) -> Iterator[None]:
    """Around the judging of `git config`: after a plain setting, the files on disk still tell what git will run."""
    findings = git.call.findings
    findings.git_reconfigured = _was_reconfigured(git) or not is_plain
    yield
    findings.vetted.update(canonical(path, follow=True) for path in config_files(git.repository, git.call.env))


def _was_reconfigured(git: Git) -> bool:
    findings = git.call.findings
    if findings.git_reconfigured or not findings.targets:
        return findings.git_reconfigured
    files = (canonical(path, follow=True) for path in config_files(git.repository, git.call.env) if "\0" not in path)
    return any(path not in findings.vetted and findings.may_have_changed(path) for path in files)


def doubt_helpers(git: Git) -> None:
    """What holds for a verb that changes something."""
    for name in _ELSEWHERE:
        if name in git.call.env:
            git.doubt(f"{name} may make git work elsewhere")
    doubt_hooks(git, [*_HOOKS.get(git.verb, "").split(), "reference-transaction", "post-index-change"])
    for key, _, _ in git.settings:
        is_filter = key.startswith("filter.") and not key.startswith("filter.lfs.")
        if is_filter or (key.startswith("merge.") and key.endswith(".driver") and _HOOKS.get(git.verb) == _MERGE_HOOKS):
            git.doubt(f"git may run the program in {key[:80]}")


def doubt_hooks(git: Git, hooks: Sequence[str]) -> None:
    for hook in hooks:
        if _may_have_hook(git, hook):
            git.doubt(f"git {git.verb} runs the {hook} hook")


def _may_have_hook(git: Git, hook: str) -> bool:
    """A hook is a command in the settings, or a file that is there now or that the line may have put in place."""
    if any(key.startswith("hook.") and key.endswith(".event") and value == hook for key, value, _ in git.settings):
        return True
    targets = git.call.findings.targets
    folders = git.paths("core.hookspath") + ([f"{git.repository.common_dir}/hooks"] if git.repository else [])
    for path in (f"{folder}/{hook}" for folder in folders if "\0" not in folder):
        if os.access(path, os.X_OK):
            return True
        real = canonical(path, follow=True) if targets else path
        above = (targets[folder] for folder in parents(real) if folder in targets)
        if real in targets or any(target.recursive and not target.unlinks for target in above):
            return True
    return False
