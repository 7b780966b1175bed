"""What programs do to files: one module per tool family, imported when one of its programs is met."""

import os
import sys
from collections.abc import Sequence

from shellguard.analysis.call import Call, Unknown
from shellguard.analysis.rules.rule import RULES, Rule

INDEX: dict[str, str] = {}
_MODULES = {program: module for module, programs in INDEX.items() for program in programs.split()}
_SYSTEM_FOLDERS = ("/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin")


def apply(call: Call) -> None:
    """Record in `call.findings` what the program may do. Shell builtins and shells are the interpreter's."""
    word = call.argv[0]
    if isinstance(word, Unknown):
        call.doubt(f"the program {word[:80]} is not known until the command runs")
        return
    if _apply_declared(call):
        return
    if found := find_rule(call.program):
        found.judge(call)
    else:
        from shellguard.analysis.effects import judge

        if not judge(call):
            call.doubt(f"{call.program[:80]} may change any file")
            return
    if "/" in word and os.path.dirname(word) not in _SYSTEM_FOLDERS:
        call.doubt(f"{word[:80]} may not be the usual {call.program}")


def find_rule(program: str) -> Rule | None:
    if program.startswith(("python", "pypy", "mkfs.")):
        program = "mkfs" if program.startswith("mkfs.") else program.rstrip("0123456789.")
    elif sys.platform != "linux" and program not in _MODULES:
        # GNU tools beside BSD ones: gsed, gfind, gtar.
        program = program.removeprefix("g")
    if program not in _MODULES:
        return None
    if program not in RULES:
        __import__(f"{__name__}.{_MODULES[program]}")
    return RULES[program]


def _apply_declared(call: Call) -> bool:
    """Follow the user's settings. True when they settle what the command does to files."""
    declared = call.findings.declared
    for pattern, kind in declared.effects:
        if _starts_with(call, pattern.split()):
            call.effect(kind, f"{pattern} is listed as an effect in your settings")
    for pattern in declared.wrappers:
        if _starts_with(call, words := pattern.split()):
            call.run(call.argv[len(words) :])
            return True
    return any(_starts_with(call, pattern.split()) for pattern in declared.read_only)


def _starts_with(call: Call, pattern: Sequence[str]) -> bool:
    if not pattern or len(pattern) > len(call.argv) or pattern[0] not in (call.argv[0], call.program):
        return False
    pairs = zip(pattern[1:], call.args, strict=False)
    return all(wanted in ("*", word) and type(word) is not Unknown for wanted, word in pairs)
