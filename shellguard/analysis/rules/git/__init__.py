"""git: its own options and aliases. The verbs are in `queries` and `subcommands`."""

from shellguard.analysis.call import Call, Unknown
from shellguard.analysis.options import read_options
from shellguard.analysis.rules.git.helpers import doubt_helpers, doubt_settings
from shellguard.analysis.rules.git.invocation import Git, open_context
from shellguard.analysis.rules.git.queries import only_reads
from shellguard.analysis.rules.rule import rule
from shellguard.gitrepo.config import possible_values

_OPTIONS = """-C= -c= --git-dir= --work-tree= --namespace= --bare -p|--paginate -P|--no-pager --no-replace-objects -v -h
    --literal-pathspecs --glob-pathspecs --noglob-pathspecs --no-optional-locks --no-lazy-fetch --no-advice"""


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
        "git mv a.txt docs": ".git a.txt docs/a.txt",
        "git apply fix.diff": ".git .",
        "cp -r src ~/outside; cd ~/outside; git apply ../project/fix.diff": "../outside/src ../outside/lib",
        "git worktree add -q ../trees/one other": ".git ../trees",
        "git clone -q . ../copy": "../copy",
        "cd ~/outside && git clone -q --bare ../project/.git/": "../outside/project.git",
        "git init -q docs": "docs/.git",
        "git config --global user.name x": "../.gitconfig",
        "git diff --output=b.txt": "b.txt",
        "git shortlog -n --output=b.txt HEAD; git blame -e --output=link a.txt": "b.txt a.txt",
        "git clean -fq --excl -n": ".git . notes.txt",
        "git diff | git apply --stat --build-fake-ancestor=b.txt": ".git . b.txt",
        "git notes --ref list add -m x": ".git",
        "git config --global user.name x && git config pull.ff only && git commit -qam x": ".git ../.gitconfig",
        "git archive -o out.tar HEAD": "out.tar",
        "git -c alias.nuke='reset \"--hard\"' nuke": ".git .",
        "cd src && git -c alias.drop='!rm' drop a.txt": "a.txt",
        "git -c alias.wipe='!rm a.txt; :' wipe -h": "a.txt",
    },
    reads=[
        "git status -sb && git --no-pager log -3 --oneline -- a.txt",
        "git diff HEAD --stat; git show -s; git grep -e --output one; git blame a.txt",
        "git branch; git branch -avv; git branch --list 'o*'; git tag -n5; git tag --contains HEAD",
        "git stash list; git remote -v; git worktree list; git reflog; git config user.name; git config -l",
        "git clean -nfdx; git rm -n a.txt; git apply --check fix.diff; git symbolic-ref HEAD",
        "git -c alias.status=clean -c alias.s=status s",
        "git log -5 --no-merges --stat=80 -Sone --since yesterday; git shortlog -sne HEAD; git blame -L1,1 -w a.txt",
        "git format-patch -1 --stdout; git notes --ref other list; git config --show-origin --get-regexp user",
        "git --version; git log -h; git clean -h",
        "GIT_PAGER=cat GIT_TRACE=1 git log -1",
    ],
    doubts=[
        "git frobnicate",
        "git frobnicate -h",
        "cp a.txt .git/hooks/pre-push; git push --dry-run",
        "GIT_TRACE=$PWD/b.txt git status",
        "GIT_SSH_COMMAND=./x git ls-remote example.com:a",
        "git rebase -x make other",
        "git log $(cat list)",
        "git grep -Ovim one",
        "git log --frobnicate",
        "git diff --outp b.txt",
        "git format-patch -1 --stdout --no-stdout",
        "git format-patch -1 --subject-prefix --stdout",
        "git config core.hooksPath ~/hooks && git commit -m x",
        "git config --global include.path more && git commit -m x",
        "git config --global user.name x; cat list >> ~/.gitconfig; git commit -m x",
        "cat list >> .git/config && git diff",
        "cp -r docs/. .git/hooks/ && mv docs .git/hooks/pre-commit; git commit -m x",
        "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=hook.tidy.event GIT_CONFIG_VALUE_0=pre-commit git commit -m x",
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
    doubt_settings(context, options.values("-c"))
    if only_reads(context):
        return
    from shellguard.analysis.rules.git.subcommands import is_known, judge_verb

    if is_known(context.verb):
        judge_verb(context)
        doubt_helpers(context)
    else:
        _expand_alias(context, call, len(call.argv) - len(options.operands))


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
