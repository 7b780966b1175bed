"""`git config`, when it writes."""

from shellguard.analysis import places
from shellguard.analysis.call import Unknown, could_be_flag
from shellguard.analysis.options import GivenOptions
from shellguard.analysis.rules.git.harmless import CONFIG_VALUES
from shellguard.analysis.rules.git.helpers import is_plain_setting, reconfiguring
from shellguard.analysis.rules.git.invocation import Git, has_option


def configure(git: Git) -> None:
    options = git.options(CONFIG_VALUES)
    words = options.operands[1:] if options.operands[:1] in (["set"], ["unset"]) else options.operands
    is_plain = len(words) in (1, 2) and is_plain_setting(words[0]) and not has_option(options, "--rename-section")
    with reconfiguring(git, is_plain=is_plain):
        _write_config(git, options)


def _write_config(git: Git, options: GivenOptions) -> None:
    call = git.call
    if any(map(could_be_flag, options.strange)) or has_option(options, "-e --edit"):
        git.doubt("which file git config changes is not known until it runs")
    home = call.env.get("HOME", Unknown("$HOME"))
    if file := options.value("-f") or call.env.get("GIT_CONFIG"):
        call.write(file)
    elif has_option(options, "--system"):
        call.write(call.env.get("GIT_CONFIG_SYSTEM", "/etc/gitconfig"))
    elif has_option(options, "--global"):
        call.write(call.env.get("GIT_CONFIG_GLOBAL") or places.join(home, ".gitconfig"))
        other = places.join(call.env.get("XDG_CONFIG_HOME") or places.join(home, ".config"), "git/config")
        if places.exists(call, other):
            call.write(other)
    else:
        git.changes_state()
