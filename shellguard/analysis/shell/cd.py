"""`cd`, `pushd` and `popd`. When one may fail, the line goes on in both folders."""

import os
from collections.abc import Sequence

from shellguard.analysis.call import Unknown
from shellguard.analysis.findings import MAX_PATH_LENGTH, TOO_DEEP, canonical, is_virtual
from shellguard.analysis.shell.interface import Shell
from shellguard.analysis.shell.shell_state import SOME_TEXT, UNSURE, ShellState


def cd(shell: Shell, argv: Sequence[str], state: ShellState) -> list[ShellState]:
    args = list(argv[1:])
    physical = "physical" in state.options
    while args and args[0] in ("-P", "-L", "-e", "--"):
        flag = args.pop(0)
        if flag == "--":
            break
        physical = flag == "-P" or (physical and flag != "-L")
    if len(args) > 1 or (args and args[0] != "-" and args[0].startswith("-")):
        return _enter(shell, None, state)
    if args == ["-"]:
        return _enter(shell, state.text("OLDPWD"), state.printing(SOME_TEXT))
    return _enter(shell, args[0] if args else state.text("HOME"), state, physical)


def pushd(shell: Shell, argv: Sequence[str], state: ShellState) -> list[ShellState]:
    state = state.printing(SOME_TEXT)
    if len(argv) != 2 or argv[1].startswith(("-", "+")) or state.stack is None:
        return _enter(shell, None, state._replace(stack=None))
    stack = (state.cwd, *state.stack)
    return [end._replace(stack=stack) if end.ok else end for end in _enter(shell, argv[1], state)]


def popd(shell: Shell, argv: Sequence[str], state: ShellState) -> list[ShellState]:
    state = state.printing(SOME_TEXT)
    if len(argv) > 1 or state.stack is None:
        return _enter(shell, None, state._replace(stack=None))
    if not state.stack:
        return [state.ending(False)]
    stack = state.stack[1:]
    return [end._replace(stack=stack) if end.ok else end for end in _enter(shell, state.stack[0], state)]


def _enter(shell: Shell, name: str | None, state: ShellState, physical: bool = False) -> list[ShellState]:
    search = state.setting("CDPATH")
    if name is None or isinstance(name, Unknown) or isinstance(search, Unknown) or UNSURE in state.options:
        return [_moved(state, None), state.ending(False)]
    if state.cwd is None and not name.startswith("/"):
        return [_moved(state, None), state.ending(False)]
    if shell.findings.remote:
        return [_moved(state, os.path.normpath(os.path.join(state.cwd or "/", name))), state.ending(False)]
    bases = [""]
    if search and name.partition("/")[0] not in ("", ".", ".."):
        bases = [*search.split(":"), ""]
        state = state.printing(SOME_TEXT)
    return _search(shell, bases, name, state, physical)


def _search(shell: Shell, bases: Sequence[str], name: str, state: ShellState, physical: bool) -> list[ShellState]:
    """Try the name in each folder of CDPATH, up to the first in which it cannot fail."""
    ends = []
    for base in bases:
        typed = os.path.join(state.cwd or "/", base, name)
        if len(typed) > MAX_PATH_LENGTH:
            shell.findings.missed(typed, TOO_DEEP)
        if len(typed) > MAX_PATH_LENGTH or "\0" in typed or is_virtual(canonical(typed, follow=True)):
            return [_moved(state, None), state.ending(False)]
        logical = canonical(typed, follow=True) if physical else "/" + os.path.normpath(typed).lstrip("/")
        ends.append(_moved(state, logical))
        if shell.forecast.is_sure_folder(logical) and (".." not in name or os.path.isdir(typed)):
            return ends
        if ".." in name:
            # bash falls back on the path as the kernel reads it.
            ends.append(_moved(state, canonical(typed, follow=True)))
    return [*ends, state.ending(False)]


def _moved(state: ShellState, cwd: str | None) -> ShellState:
    state = state.assign("OLDPWD", state.text("PWD")).assign("PWD", cwd or Unknown("$PWD"))
    return state._replace(cwd=cwd, ok=True)
