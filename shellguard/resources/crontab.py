"""A user's scheduled jobs, read and written by `crontab` itself. An address is the options that choose the table."""

import shlex
from collections import Counter
from collections.abc import Mapping, Sequence

from shellguard.resources.files.verdicts import UNCHANGED, Options, Verdict
from shellguard.resources.service import Parts, Service, Unreachable, Visit
from shellguard.resources.tools import ToolFailed, find_tool, run_tool
from shellguard.store.records import Change
from shellguard.store.state import State

_TABLE = "table"
# How cron and busybox say that there is none.
_ABSENT = ("no crontab for", "can't open")


class Crontab(Service):
    kind = title = "crontab"

    def obstacle(self, address: str, env: Mapping[str, str]) -> str:
        return "" if find_tool("crontab", env) else "crontab is not on PATH"

    def name(self, address: str, part: str = "") -> str:
        user = _options(address).get("-u")
        return f"the crontab of {user}" if user else "your crontab"

    def read(self, visit: Visit) -> Parts:
        try:
            return {_TABLE: _state(visit, _crontab(visit, "-l"))}
        except ToolFailed as failure:
            if any(words in failure.complaint for words in _ABSENT) and "denied" not in failure.complaint:
                return {}
            raise

    def write(self, visit: Visit, steps: Sequence[Change]) -> None:
        if goal := steps[0].after:
            _crontab(visit, "-", _text(visit, goal))
        else:
            _crontab(visit, "-r")

    def loses(self, visit: Visit, changes: Sequence[Change]) -> bool:
        before, after = (Counter(_text(visit, state).splitlines()) for state in changes[0][1:3])
        return bool(before - after)

    def judge(self, visit: Visit, changes: Sequence[Change], now: Parts, options: Options) -> dict[str, Verdict]:
        verdicts = super().judge(visit, changes, now, options)
        for change in changes:
            if verdicts[change.path].result == "kept" and options.merge and change.author == "named":
                left, wanted, current = (_text(visit, s) for s in (change.after, change.before, now.get(_TABLE)))
                if (merged := _merge(left, wanted, current)) is not None:
                    verdicts[change.path] = UNCHANGED if merged == current else Verdict("merged", _state(visit, merged))
        return verdicts


def _merge(left: bytes, wanted: bytes, current: bytes) -> bytes | None:
    """Jobs stand on their own, so lines that were added at one place do not conflict as they would in a program."""
    from shellguard.resources.files.lines import merge

    made, old, now = ([line + b"\n" for line in text.splitlines()] for text in (left, wanted, current))
    added, lost = Counter(made) - Counter(old), Counter(old) - Counter(made)
    if not any(line in now for line in lost) and (merged := merge(left, wanted, current)) is not None:
        return merged
    # A line of the command's that was edited since may be the new form of one that it removed.
    if lost and added - Counter(now) and Counter(now) - Counter(made) - lost:
        return None
    for line in added.elements():
        if line in now:
            now.remove(line)
    return b"".join([*(line for line in old if line in lost and line not in now), *now])


def _options(address: str) -> dict[str, str]:
    words = shlex.split(address)[1:]
    return dict(zip(words[::2], words[1::2], strict=False))


def _crontab(visit: Visit, action: str, text: bytes = b"") -> bytes:
    options = _options(visit.address)
    if options.keys() - {"-u", "-c"}:
        raise Unreachable("its address is not one of a crontab")
    return run_tool(visit, ["crontab", *(word for pair in options.items() for word in pair), action], feed=text)


def _state(visit: Visit, text: bytes) -> State:
    return State("file", size=len(text), content=visit.batch.add(text))


def _text(visit: Visit, state: State | None) -> bytes:
    return visit.context.store.objects.read(state.content) if state else b""
