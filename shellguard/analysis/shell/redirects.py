"""Redirections: the files that they write, and what they feed to a command."""

from collections.abc import Callable, Sequence

from shellguard.analysis.call import FileText, Unknown
from shellguard.analysis.shell.expansion import Expander
from shellguard.analysis.shell.shell_state import SOME_TEXT, Number, ShellState
from shellguard.syntax.nodes import Heredoc, Redirect

_DESCRIPTORS = ("/dev/stdin", "/dev/fd/", "/proc/self/fd/")


def redirected(
    expander: Expander, redirects: Sequence[Redirect], run: Callable[[ShellState], list[ShellState]]
) -> list[ShellState]:
    if not redirects:
        return run(expander.state)
    outer = expander.state
    stdin = outer.stdin
    diverted = mixed = may_fail = False
    for redirect in redirects:
        descriptor, operator, operand = redirect.descriptor, redirect.operator, redirect.operand
        if descriptor.startswith("{"):
            expander.state = expander.state.assign(descriptor[1:-1], Number("$" + descriptor[1:-1]))
        if operator[0] == "&":
            expander.bash_only(operator, ("sh",))
        fed: str = SOME_TEXT
        if isinstance(operand, Heredoc):
            fed = expander.text(operand.body)
        elif operator == "<<<":
            fed = _as_line(expander.text(operand))
        else:
            names = expander.fields(operand)
            if operator in ("<&", ">&") and all(map(_is_descriptor, names)):
                mixed = True
                may_fail |= names not in (["1"], ["2"])
            else:
                may_fail |= names != ["/dev/null"]
                fed = _open(expander, operator, names)
        if operator[0] == "<" and not descriptor.strip("0"):
            stdin = fed
        elif descriptor in ("", "1"):
            diverted = True

    start = expander.state
    ends = run(start._replace(stdin=stdin, output=None if diverted else start.output))
    ends = [end._replace(stdin=outer.stdin, output=start.output if diverted else end.output) for end in ends]
    if mixed or (diverted and may_fail):
        # Through another descriptor or /dev/stdout, anything may reach whoever listens.
        ends = [end.printing(SOME_TEXT) for end in ends]
    # When a file cannot be opened, the command does not run.
    return [*ends, start.ending(False)] if may_fail else ends


def _as_line(text: str) -> str:
    return Unknown(text + "\n") if isinstance(text, Unknown) else text + "\n"


def _is_descriptor(word: str) -> bool:
    return isinstance(word, Number) or word == "-" or word.removesuffix("-").isdigit()


def _open(expander: Expander, operator: str, names: Sequence[str]) -> str:
    """Record the writes, and return what reading the file gives."""
    shell = expander.shell
    call = shell.call(["redirection"], expander.state)
    if operator in ("<", "<&"):
        shell.opened.update((call.path(name) or Unknown(name), None) for name in names)
    else:
        for name in names:
            call.write(name)
            if name.startswith(_DESCRIPTORS) and name not in ("/dev/fd/1", "/dev/fd/2", "/dev/fd/63"):
                for opened in shell.opened:
                    call.write(opened)
    if list(names) == ["/dev/null"]:
        return ""
    if list(names) == ["/dev/fd/63"] and shell.findings.guessing:
        return shell.substituted
    path = call.path(names[0]) if len(names) == 1 else None
    return FileText(path) if path else SOME_TEXT
