"""The shell's own options, as `set`, `shopt` and the flags of `bash` change them."""

from collections.abc import Sequence

from shellguard.analysis.call import Unknown
from shellguard.analysis.shell.interface import Shell
from shellguard.analysis.shell.shell_state import UNSURE, ShellState

_LETTERS = {"a": "allexport", "e": "errexit", "f": "noglob", "u": "nounset", "P": "physical"}
_FOLLOWED = {*_LETTERS.values(), "dotglob", "extglob", "globstar", "nocaseglob", "nocasematch", "nullglob", "lastpipe"}
# At most, these stop commands from running.
_HARMLESS_LETTERS = "bhmnptvxCET"
_HARMLESS = """pipefail xtrace verbose noclobber errtrace functrace hashall monitor notify noexec ignoreeof emacs vi
    inherit_errexit checkwinsize histappend cmdhist huponexit checkjobs checkhash expand_aliases"""
_ON_BY_DEFAULT = """braceexpand interactive-comments interactive_comments complete_fullquote extquote force_fignore
    globasciiranges globskipdots hostcomplete patsub_replacement progcomp promptvars sourcepath"""


def switch(shell: Shell, name: str, on: bool, state: ShellState) -> ShellState:
    if name in _FOLLOWED and not isinstance(name, Unknown):
        return state._replace(options=state.options | {name} if on else state.options - {name})
    if name in _HARMLESS.split() or (name in _ON_BY_DEFAULT.split()) == on:
        return state
    shell.doubt(f"the shell option {name[:40]} is not followed", state)
    return state._replace(options=state.options | {UNSURE})


def read_flags(
    shell: Shell, args: Sequence[str], state: ShellState, own: str = ""
) -> tuple[ShellState, str, list[str] | None]:
    """The new state, which of the `own` letters were given, and the operands (None without any, or `--`)."""
    pending = list(args[::-1])
    given = ""
    while pending and pending[-1][:1] in ("-", "+") and not isinstance(pending[-1], Unknown):
        flag = pending.pop()
        if flag in ("-", "--"):
            return state, given, pending[::-1] if pending or flag == "--" else None
        for letter in flag[1:]:
            if letter in own:
                given += letter
            elif letter in "oO":
                state = switch(shell, pending.pop(), flag[0] == "-", state) if pending else state
            elif letter not in _HARMLESS_LETTERS:
                name = "braceexpand" if letter == "B" else _LETTERS.get(letter, "-" + letter)
                state = switch(shell, name, flag[0] == "-", state)
    if pending and isinstance(pending[-1], Unknown):
        state = state._replace(options=state.options | {UNSURE})
    return state, given, pending[::-1] or None


def shopt(shell: Shell, args: Sequence[str], state: ShellState) -> ShellState:
    flags = "".join(arg for arg in args if arg.startswith("-"))
    for name in args:
        if isinstance(name, Unknown) or (not name.startswith("-") and ("s" in flags or "u" in flags)):
            state = switch(shell, name, "u" not in flags, state)
    return state
