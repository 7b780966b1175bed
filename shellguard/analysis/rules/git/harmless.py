"""The options with which git's verbs change nothing. With any other, or a shortened one, that is not proved.

An option is marked as taking a value only where it surely does, since its value is then never looked at.
"""

_DIGITS = "-0 -1 -2 -3 -4 -5 -6 -7 -8 -9"
_DIFF = """-p -u -s -t -z -D -R -a -b -w -W -r -m -c -U=? -X=? -B=? -M=? -C=? -l=? -S= -G= -O= -I= --patch --unified
    --raw --stat --stat-width --stat-count --numstat --shortstat --dirstat --cumulative --summary --compact-summary
    --name-only --name-status --patch-with-stat --patch-with-raw --minimal --patience --histogram --anchored
    --diff-algorithm --indent-heuristic --submodule --color --color-moved --color-moved-ws --color-words --word-diff
    --word-diff-regex --check --ws-error-highlight --full-index --binary --abbrev --break-rewrites --find-renames
    --find-copies --find-copies-harder --irreversible-delete --diff-filter --find-object --pickaxe-all --pickaxe-regex
    --relative --text --ignore-cr-at-eol --ignore-space-at-eol --ignore-space-change --ignore-all-space
    --ignore-blank-lines --ignore-matching-lines --ignore-submodules --inter-hunk-context --function-context --exit-code
    --quiet --textconv --src-prefix --dst-prefix --default-prefix --line-prefix --cached --staged --merge-base --cc
    --diff-merges --root --ours --theirs --base"""
_COMMITS = f"""{_DIGITS} -n= -L= -g -i -E -F -P -q -v --grep= --author= --committer= --max-count --skip --since --after
    --until --before --all-match --invert-grep --regexp-ignore-case --extended-regexp --fixed-strings --perl-regexp
    --merges --min-parents --max-parents --first-parent --not --all --branches --tags --remotes --glob --exclude
    --reflog --walk-reflogs --stdin --cherry --cherry-mark --cherry-pick --left-only --right-only --left-right --merge
    --boundary --simplify-by-decoration --simplify-merges --full-history --dense --sparse --ancestry-path --date-order
    --author-date-order --topo-order --reverse --pretty --format --oneline --abbrev-commit --encoding --expand-tabs
    --notes --show-notes --show-signature --relative-date --date --parents --children --graph --count --follow
    --decorate --decorate-refs --decorate-refs-exclude --source --mailmap --use-mailmap --full-diff --objects
    --timestamp"""
_HISTORY = f"{_DIFF} {_COMMITS}"
_BLAME = f"""{_HISTORY} -e -f -n -l -t --porcelain --line-porcelain --incremental --show-email --show-name --show-number
    --show-stats --contents --ignore-rev --ignore-revs-file --color-lines --color-by-age"""

# Verbs that are there to print. `--no-…` is harmless for them too.
PRINTING = {
    **dict.fromkeys(("log", "show", "whatchanged", "rev-list", "reflog"), _HISTORY),
    **dict.fromkeys(("diff", "diff-tree", "diff-files", "diff-index", "range-diff"), _HISTORY),
    **dict.fromkeys(("blame", "annotate"), _BLAME),
    "stash": f"{_HISTORY} --include-untracked --only-untracked",
    "shortlog": f"{_HISTORY} -n -e -w=? --numbered --email --group --committer",
    "grep": f"""{_DIGITS} -e= -f= -A= -B= -C= -m= -a -c -E -F -G -h -H -i -I -l -L -n -o -p -P -q -r -v -w -W -z
        --cached --untracked --exclude-standard --recurse-submodules --text --textconv --ignore-case --max-depth
        --recursive --word-regexp --invert-match --full-name --extended-regexp --basic-regexp --perl-regexp
        --fixed-strings --line-number --column --files-with-matches --files-without-match --name-only --null
        --only-matching --count --color --break --heading --show-function --context --after-context --before-context
        --function-context --max-count --threads --and --or --not --all-match --quiet""",
    "ls-remote": "-b -h -t -q --branches --heads --tags --refs --quiet --exit-code --get-url --symref --sort",
    "archive": f"{_DIGITS} -o|--output= -l -v --list --verbose --format --prefix --add-file --remote",
    "merge-tree": "-z --trivial-merge --name-only --messages --merge-base --allow-unrelated-histories",
}

# The first operands with which a verb only reads, where "" stands for none, and its options.
SUBCOMMANDS = {
    "remote": (("", "show", "get-url"), "-v --verbose -n --push --all"),
    "worktree": (("list",), "-v --verbose --porcelain -z"),
    "submodule": (("", "status", "summary"), "-q --quiet --cached --recursive --files"),
    "notes": (("", "list", "show", "get-ref"), "--ref="),
    "bisect": (("log", "terms"), "--term-good --term-bad --term-old --term-new"),
    "sparse-checkout": (("list",), ""),
    "bundle": (("verify", "list-heads"), "-q --quiet"),
    "rerere": (("status", "diff", "remaining"), ""),
    "lfs": (("ls-files", "status", "version", "env"), "-l -s -n -a --long --size --name-only --all --json --porcelain"),
}

# The options that make a verb a dry run, and the others that it may then have.
DRY_RUNS = {
    "add": ("-n --dry-run", "-A -u -f -v -N --all --update --force --verbose --ignore-missing --renormalize"),
    "clean": ("-n --dry-run", "-e|--exclude= -d -f -q -x -X --force --quiet"),
    "rm": ("-n --dry-run", "-r -f -q --force --quiet --cached --ignore-unmatch"),
    "mv": ("-n --dry-run", "-f -k -v --force --verbose"),
    "prune": ("-n --dry-run", "-v --verbose --progress --expire="),
    "push": (
        "-n --dry-run",
        """-o|--push-option= -d -f -q -u -v --all --branches --tags --follow-tags --mirror --prune --delete --force
        --force-with-lease --force-if-includes --set-upstream --atomic --porcelain --quiet --verbose --no-verify""",
    ),
    "commit": (
        "--dry-run",
        """-m|--message= -F|--file= -u=? -a -n -q -s -v -z --all --amend --no-edit --no-verify --allow-empty --short
        --long --branch --porcelain --quiet --verbose --signoff --untracked-files""",
    ),
    "send-email": ("--dry-run", "--to= --cc= --bcc= --from= --subject= --quiet"),
    "apply": (
        "--check --stat --numstat --summary",
        """-p= -C= -3 -R -v -q -z --3way --reverse --verbose --quiet --cached --index --recount --unidiff-zero --binary
        --ignore-whitespace --ignore-space-change --allow-empty --whitespace= --directory= --exclude= --include=""",
    ),
    "format-patch": (
        "--stdout",
        f"""{_HISTORY} -n -N -k -v= --subject-prefix= --to= --cc= --signoff --numbered --keep-subject --cover-letter
        --zero-commit --no-signature --no-stat --no-prefix --no-binary --no-renames --no-merges --no-color""",
    ),
}

# Verbs that write only when an option or a second operand tells them to.
QUESTIONS = {
    "symbolic-ref": "-q --quiet --short --recurse --no-recurse",
    "hash-object": "-t= --path= --stdin --stdin-paths --no-filters --literally",
    "fsck": """--unreachable --dangling --no-dangling --root --tags --cache --no-reflogs --full --connectivity-only
        --strict --verbose --progress --no-progress --name-objects""",
}

CONFIG_VALUES = "-f|--file= --type= --default= --blob= --value= --comment="
CONFIG_QUESTIONS = "-l --list --get --get-all --get-regexp --get-urlmatch --get-color --get-colorbool"
CONFIG = f"""{CONFIG_VALUES} {CONFIG_QUESTIONS} -z --null --global --system --local --worktree --show-origin
    --show-scope --name-only --includes --no-includes --bool --int --path --all --regexp --show-names --fixed-value"""
