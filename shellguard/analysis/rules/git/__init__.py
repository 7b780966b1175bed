"""git: its own options, aliases and hooks. The verbs are in `queries` and `subcommands`."""

import os

from shellguard.analysis.call import Call, Unknown
from shellguard.analysis.options import read_options
from shellguard.analysis.rules.git.invocation import Git, open_context
from shellguard.analysis.rules.git.queries import only_reads
from shellguard.analysis.rules.rule import rule
from shellguard.gitrepo.config import possible_values

_OPTIONS = """-C= -c= --git-dir= --work-tree= --namespace= --bare -p|--paginate -P|--no-pager --no-replace-objects -v -h
    --literal-pathspecs --glob-pathspecs --noglob-pathspecs --no-optional-locks --no-lazy-fetch --no-advice"""
# Settings given with -c that cannot make git run a program or look elsewhere.
_PLAIN_SETTINGS = (
    *("alias.", "user.", "color.", "advice.", "init.defaultbranch", "log.", "status.", "http.", "safe.", "gc."),
    *("pull.", "push.", "commit.gpgsign", "tag.gpgsign", "core.quotepath", "core.autocrlf", "core.filemode", "grep."),
    *("core.abbrev", "core.hookspath", "clean.", "protocol.file.", "diff.renames", "diff.noprefix", "merge.ff"),
)
_PLAIN_PROGRAMS = ("", "cat", "less", "more", "true", "false", ":")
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


@rule(
    "git",
    changes={
        "git add -A && git commit -qm x": ".git",
        "git branch -D other; git tag v1; git reset -q HEAD; git restore -S a.txt": ".git",
        "git reset -q --har": ".git .",
        "cd ~ && git -C project -C src checkout -q other": ".git .",
        "cd ~ && GIT_DIR=project/.git git --work-tree=outside checkout -qf": ".git ../outside",
        "git checkout -- a.txt": ".git . a.txt",
        "git clean -fd": ".git . empty notes.txt",
        "git clean -f": ".git . notes.txt",
        "git clean -fdx": ".git . data empty notes.txt",
        "git clean -fdX -- data/tmp": ".git . data",
        "git reset --hard && git clean -fd": ".git . data empty notes.txt",
        "cd src && git stash -qu": ".git . empty notes.txt",
        "git rm -qrf src/pkg a.txt": ".git . src/pkg/mod.py a.txt",
        "git mv a.txt docs": ".git . a.txt docs/a.txt",
        "git apply fix.diff": ".git .",
        "cp -r src ~/outside; cd ~/outside; git apply ../project/fix.diff": "../outside/src ../outside/lib",
        "git worktree add -q ../trees/one other": ".git ../trees",
        "git clone -q . ../copy": "../copy",
        "cd ~/outside && git clone -q --bare ../project/.git/": "../outside/project.git",
        "git init -q docs": "docs/.git",
        "git config --global user.name x": "../.gitconfig",
        "git diff --output=b.txt": "b.txt",
        "git archive -o out.tar HEAD": "out.tar",
        "git -c alias.nuke='reset \"--hard\"' nuke": ".git .",
        "cd src && git -c alias.drop='!rm' drop a.txt": "a.txt",
    },
    reads=[
        "git status -sb && git --no-pager log -3 --oneline -- a.txt",
        "git diff HEAD --stat; git show -s; git grep -e --output one; git blame a.txt",
        "git branch; git branch -avv; git branch --list 'o*'; git tag -n5; git tag --contains HEAD",
        "git stash list; git remote -v; git worktree list; git reflog; git config user.name; git config -l",
        "git clean -nfdx; git rm -n a.txt; git apply --check fix.diff; git symbolic-ref HEAD",
        "git -c alias.status=clean -c alias.s=status s",
        "git --version",
    ],
    doubts=[
        "git frobnicate",
        "git rebase -x make other",
        "git log $(cat list)",
        "git grep -Ovim one",
        "git -c core.pager=./x log",
        "git -c alias.a=b -c alias.b=a a",
        "git -C $(cat list) reset --hard",
        "git submodule foreach 'rm -r x'",
    ],
    effects={
        "git push": "network",
        "git -c alias.up='push -f' up": "network!",
        "git push origin +main": "network!",
        "git push origin :old": "network!",
        "git push --force-with-lease=main:abc": "network!",
        "git -c remote.backup.mirror=true push backup": "network!",
        "git -c remote.backup.mirror=true push origin": "network",
        "git subtree push --prefix docs origin pages": "network",
        "git send-email fix.diff": "network",
        "git submodule foreach git push": "network",
        "git push -nf origin main": "",
        "git commit -m 'git push'": "",
        "git pull": "",
    },
)
def git(call: Call) -> None:
    options = read_options(call, _OPTIONS, permute=False)
    if not options.operands or options.has("--help", "--version", "-h", "-v"):
        return
    context = open_context(call, options)
    for word in options.values("-c"):
        key, _, value = word.partition("=")
        if not key.lower().startswith(_PLAIN_SETTINGS) and value not in _PLAIN_PROGRAMS:
            context.doubt(f"setting {key[:80]} may make git run another program")
    if any(value not in _PLAIN_PROGRAMS for value in possible_values(context.settings, "core.fsmonitor")):
        context.doubt("git is set up to run a file monitor")
    if only_reads(context):
        return
    from shellguard.analysis.rules.git.subcommands import judge_verb

    if judge_verb(context):
        _doubt_helpers(context)
    else:
        _expand_alias(context, call, len(call.argv) - len(options.operands))


def _doubt_helpers(git: Git) -> None:
    for name in _ELSEWHERE:
        if name in git.call.env:
            git.doubt(f"{name} may make git work elsewhere")
    folders = git.paths("core.hookspath") + ([f"{git.repository.common_dir}/hooks"] if git.repository else [])
    for hook in (*_HOOKS.get(git.verb, "").split(), "reference-transaction", "post-index-change"):
        paths = [f"{folder}/{hook}" for folder in folders]
        if any(os.access(path, os.X_OK) or path in git.call.findings.targets for path in paths if "\0" not in path):
            git.doubt(f"git {git.verb} runs the {hook} hook")
    for key, _, _ in git.settings:
        is_filter = key.startswith("filter.") and not key.startswith("filter.lfs.")
        if is_filter or (key.startswith("merge.") and key.endswith(".driver") and _HOOKS.get(git.verb) == _MERGE_HOOKS):
            git.doubt(f"git may run the program in {key[:80]}")


def _expand_alias(git: Git, call: Call, verb_at: int) -> None:
    """The interpreter's limit on nesting ends a loop of aliases."""
    import shlex

    key = f"alias.{git.verb.lower()}"
    values = possible_values(git.settings, key)
    findings = call.findings
    may_be_stale = bool(git.repository and git.repository.common_dir in findings.trees) or any(
        path.endswith(("/.gitconfig", "/config")) for path in findings.targets
    )
    if len(values) != 1 or may_be_stale:
        git.doubt(f"git {git.verb[:80]} may change any file")
        if git.repository:
            git.changes_files()
    for value in values[-3:]:
        if isinstance(value, Unknown):
            git.doubt(f"the alias {git.verb[:80]} is not known until git runs")
        elif value.startswith("!"):
            top = git.repository and git.repository.work_tree
            line = value[1:] + ' "$@"' * bool(git.call.args)
            (git.call.inside(top) if top else git.call).run(["sh", "-c", line, value[1:], *git.call.args])
        else:
            try:
                call.run([*call.argv[:verb_at], *shlex.split(value), *git.call.args])
            except ValueError:
                git.doubt(f"the alias {git.verb[:80]} could not be read")
