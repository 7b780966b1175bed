"""Which git commands only read."""

from shellguard.analysis.call import could_be_flag
from shellguard.analysis.rules.git.harmless import CONFIG, CONFIG_QUESTIONS, DRY_RUNS, PRINTING, QUESTIONS, SUBCOMMANDS
from shellguard.analysis.rules.git.helpers import doubt_hooks
from shellguard.analysis.rules.git.invocation import Git

_PLAIN = """status rev-parse ls-files ls-tree cat-file describe merge-base name-rev for-each-ref show-ref show-branch
    count-objects check-ignore check-attr check-ref-format check-mailmap cherry var version help verify-commit
    verify-tag verify-pack patch-id stripspace show-index request-pull column get-tar-commit-id"""
_FILTERS = "--contains --no-contains --merged --no-merged --points-at"
_LIST_VALUES = "--sort= --format="
_LIST_STYLE = "--sort --format --color --no-color --column --no-column -i --ignore-case --omit-empty"
# Options that turn the operands into patterns, and those that merely shape the list.
_LISTING = {
    "branch": (f"-l --list {_FILTERS}", "-a --all -r --remotes -v --verbose --show-current --abbrev --no-abbrev -q"),
    "tag": (f"-l --list -n -v --verify {_FILTERS}", "-0 -1 -2 -3 -4 -5 -6 -7 -8 -9"),
}


def only_reads(git: Git) -> bool:
    """Whether the repository and work tree stay as they are. An output file is named on the way."""
    verb = git.verb
    if verb in _PLAIN.split() or _asks_help(git):
        return True
    if _only_prints(git):
        _judge_output(git)
        return True
    if verb in _LISTING:
        return _only_lists(git)
    if verb in SUBCOMMANDS:
        reading, known = SUBCOMMANDS[verb]
        options = git.options(known)
        return not options.strange and "".join(options.operands[:1]) in reading
    if verb in DRY_RUNS:
        rehearsing, known = DRY_RUNS[verb]
        options = git.options(f"{known} {rehearsing}")
        if verb == "push" and not options.has("--no-verify"):
            # Even a dry run has it run.
            doubt_hooks(git, ["pre-push"])
        return not options.strange and options.has(*rehearsing.split())
    if verb in QUESTIONS:
        options = git.options(QUESTIONS[verb])
        return not options.strange and (verb != "symbolic-ref" or len(options.operands) < 2)
    return verb == "config" and _reads_config(git)


def _asks_help(git: Git) -> bool:
    """git answers `--help` itself, but hands `-h` to an alias or a script like any other word."""
    if list(git.call.args) != ["-h"]:
        return list(git.call.args) == ["--help"]
    from shellguard.analysis.rules.git.subcommands import is_known

    return git.verb in PRINTING or is_known(git.verb)


def _only_prints(git: Git) -> bool:
    first = git.call.args[0] if git.call.args else ""
    if git.verb == "stash":
        return first in ("list", "show")
    if git.verb == "reflog":
        first = next((word for word in git.call.args if not word.startswith("-")), "")
        return first not in ("expire", "delete", "drop", "write") and not could_be_flag(first)
    return git.verb in PRINTING


def _judge_output(git: Git) -> None:
    options = git.options(f"--output= {PRINTING[git.verb]}")
    for word in options.values("--output"):
        git.call.write(word)
    for word in options.strange:
        if could_be_flag(word):
            git.doubt(f"{word[:80]} is not known until git runs")
        elif not word.startswith("--no-"):
            git.doubt(f"git {git.verb} has an option that may write files or run programs: {word[:80]}")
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
    if any(map(could_be_flag, options.strange)):
        return False
    harmless = f"{patterns} {style} {_LIST_STYLE}".split()
    return all(flag in harmless for flag, _ in options.flags) and (
        not options.operands or options.has(*patterns.split())
    )


def _reads_config(git: Git) -> bool:
    options = git.options(CONFIG)
    words = options.operands
    asks = options.has(*CONFIG_QUESTIONS.split()) or words[:1] in (["get"], ["list"])
    return not options.strange and (asks or (len(words) == 1 and "." in words[0]))
