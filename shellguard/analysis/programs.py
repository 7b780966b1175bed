"""Programs: is the name what it seems, and is it a shell whose text can be read? The rest is for the rules."""

import os
from collections.abc import Mapping
from functools import cached_property
from typing import Protocol

from shellguard.analysis import rules
from shellguard.analysis.call import Call, Findings, Unknown
from shellguard.analysis.shell.limits import Limits
from shellguard.analysis.steering import doubt_variables

_DIALECTS = {"bash": "bash", "sh": "sh", "dash": "sh", "ash": "sh", "zsh": "zsh", "ksh": "zsh", "fish": "fish"}
_SYSTEM_FOLDERS = {"/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/usr/local/sbin", "/opt/homebrew/bin"}


class LineReader(Protocol):
    def run_line(self, text: str, call: Call, *, fresh: bool, facts: Mapping[str, str] | None) -> None: ...

    def run_sh(self, text: str, call: Call) -> None: ...

    def run_inner_shell(self, call: Call, dialect: str) -> None: ...


class Programs:
    """The `Interpreter` that every call carries."""

    def __init__(self, findings: Findings, env: Mapping[str, str], limits: Limits) -> None:
        self._findings = findings
        # The caller's environment, against which changes on the line are noticed.
        self._env = env
        self._limits = limits

    @cached_property
    def shell(self) -> LineReader:
        # Most commands that come as an argv, as a shim's do, meet no shell and need not wait for it to load.
        from shellguard.analysis.shell.interpreter import ShellInterpreter

        return ShellInterpreter(self._findings, self._limits, self)

    def run(self, call: Call) -> None:
        with self._limits:
            self._limits.command()
            self._for(call).judge(call)

    def run_line(self, text: str, call: Call) -> None:
        self._for(call).shell.run_sh(text, call)

    def judge(self, call: Call) -> None:
        doubt_variables(call, self._env)
        _check_identity(call, self._env)
        if call.program not in _DIALECTS or isinstance(call.argv[0], Unknown):
            rules.apply(call)
            return
        if "/" in call.argv[0] and os.path.dirname(call.argv[0]) not in _SYSTEM_FOLDERS:
            call.doubt(f"{call.argv[0][:80]} may not be the usual {call.program}")
        self.shell.run_inner_shell(call, _DIALECTS[call.program])

    def _for(self, call: Call) -> "Programs":
        return self if call.findings is self._findings else Programs(call.findings, call.env, self._limits)


def _check_identity(call: Call, usual_env: Mapping[str, str]) -> None:
    search = call.env.get("PATH")
    if search is None or "/" in call.argv[0]:
        return
    usual = usual_env.get("PATH", "")
    known = {*usual.split(":"), *_SYSTEM_FOLDERS} if search != usual else None
    for folder in search.split(":"):
        is_usual = folder.startswith("/") and (known is None or folder in known)
        if is_usual and known is None and not call.findings.targets:
            continue
        path = call.path(os.path.join(folder, call.program))
        if is_usual and path and path not in call.findings.targets:
            continue
        if (
            isinstance(search, Unknown)
            or not path
            or call.status(path, follow=False)
            or call.findings.may_have_changed(path)
        ):
            call.doubt(f"with this PATH, {call.program[:60]} may not be the usual program")
            return
