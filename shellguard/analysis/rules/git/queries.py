"""Which git commands only read."""

from shellguard.analysis.call import could_be_flag
from shellguard.analysis.rules.git.invocation import Git, has_option

_PLAIN = """status rev-parse ls-files ls-tree cat-file describe merge-base name-rev for-each-ref show-ref show-branch
    count-objects check-ignore check-attr check-ref-format check-mailmap cherry var version help verify-commit
    verify-tag verify-pack patch-id stripspace show-index request-pull column get-tar-commit-id"""
_DIFFING = """log show diff whatchanged shortlog blame annotate rev-list diff-tree diff-files diff-index range-diff grep
    ls-remote archive merge-tree"""
_VALUES = "-e= -f= -S= -G= -L= -n= --grep= --author= --since= --until= --output="
_RUNS_PROGRAMS = "--open-files-in-pager --ext-diff --upload-pack --exec --write-tree"
# Verbs that only read with one of these first operands. "" stands for none.
_READING_SUBCOMMANDS = {
    "stash": ("list", "show"),
    "remote": ("", "show", "get-url"),
    "worktree": ("list",),
    "submodule": ("", "status", "summary"),
    "notes": ("", "list", "show", "get-ref"),
    "bisect": ("log", "terms"),
    "sparse-checkout": ("list",),
    "bundle": ("verify", "list-heads"),
    "rerere": ("status", "diff", "remaining"),
    "lfs": ("ls-files", "status", "version", "env"),
}
_FILTERS = "--contains --no-contains --merged --no-merged --points-at"
_LIST_VALUES = "--sort= --format="
_LIST_STYLE = "--sort --format --color --no-color --column --no-column -i --ignore-case --omit-empty"
# Options that turn the operands into patterns, and those that merely shape the list.
_LISTING = {
    "branch": (f"-l --list {_FILTERS}", "-a --all -r --remotes -v --verbose --show-current --abbrev --no-abbrev -q"),
    "tag": (f"-l --list -n -v --verify {_FILTERS}", "-0 -1 -2 -3 -4 -5 -6 -7 -8 -9"),
}
# Each verb's options that take a value, and those that make it a dry run.
_DRY_RUNS = {
    "add": ("", "-n --dry-run"),
    "clean": ("-e|--exclude=", "-n --dry-run"),
    "rm": ("", "-n --dry-run"),
    "mv": ("", "-n --dry-run"),
    "prune": ("", "-n --dry-run"),
    "push": ("-o|--push-option=", "-n --dry-run"),
    "commit": ("-m|--message= -F|--file=", "--dry-run"),
    "send-email": ("", "--dry-run"),
    "apply": ("", "--check --stat --numstat --summary"),
    "format-patch": ("", "--stdout"),
}
CONFIG_VALUES = "-f|--file= --type= --default= --blob= --value= --comment="


def only_reads(git: Git) -> bool:
    """Whether the repository and work tree stay as they are. An output file is named on the way."""
    verb, args = git.verb, git.call.args
    if verb in _PLAIN.split() or list(args) in (["-h"], ["--help"]):
        return True
    first = next((word for word in args if not word.startswith("-")), "")
    is_log = verb == "reflog" and first not in ("expire", "delete", "drop", "write") and not could_be_flag(first)
    if (
        is_log
        or verb in _DIFFING.split()
        or (verb == "stash" and first in _READING_SUBCOMMANDS[verb] and args[0] == first)
    ):
        _judge_output(git)
        return True
    if any(map(could_be_flag, git.options("-m= --format=").strange)):
        return False
    if verb in _READING_SUBCOMMANDS and verb != "stash":
        return first in _READING_SUBCOMMANDS[verb]
    if verb in _LISTING:
        return _only_lists(git)
    if verb in _DRY_RUNS:
        values, flags = _DRY_RUNS[verb]
        options = git.options(values)
        return options.has(*flags.split()) and not has_option(options, "--no-dry-run --apply --no-check")
    if verb == "config":
        return _reads_config(git)
    options = git.options("-m=")
    if verb == "symbolic-ref":
        return len(options.operands) < 2 and not has_option(options, "-d --delete")
    return verb in ("fsck", "hash-object") and not has_option(options, "-w --lost-found")


def _judge_output(git: Git) -> None:
    options = git.options(f"{_VALUES} -o=" if git.verb == "archive" else _VALUES)
    for word in options.values("--output", *(["-o"] if git.verb == "archive" else [])):
        git.call.write(word)
    for word in filter(could_be_flag, options.strange):
        git.doubt(f"{word[:80]} is not known until git runs")
    if has_option(options, _RUNS_PROGRAMS) or (git.verb == "grep" and options.has("-O")):
        git.doubt(f"git {git.verb} is told to run another program")
    if git.verb == "merge-tree":
        git.changes_state()
    helpers = [key for key, _, _ in git.settings if key.startswith("diff.")]
    if "GIT_EXTERNAL_DIFF" in git.call.env or any(
        key.endswith((".external", ".command", ".textconv")) for key in helpers
    ):
        git.doubt("git is set up to run another program for diffs")


def _only_lists(git: Git) -> bool:
    patterns, style = _LISTING[git.verb]
    options = git.options(_LIST_VALUES)
    harmless = f"{patterns} {style} {_LIST_STYLE}".split()
    return all(flag in harmless for flag, _ in options.flags) and (
        not options.operands or options.has(*patterns.split())
    )


def _reads_config(git: Git) -> bool:
    options = git.options(CONFIG_VALUES)
    words = options.operands
    if has_option(options, "-e --edit --add --unset --unset-all --replace-all --rename-section --remove-section"):
        return False
    asks = any(flag.startswith("--get") for flag, _ in options.flags) or options.has("-l", "--list")
    return asks or words[:1] in (["get"], ["list"]) or (len(words) == 1 and "." in words[0])
