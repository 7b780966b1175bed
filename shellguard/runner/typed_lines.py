"""What the hooks of an interactive shell call around each typed line. Their scripts are in shims/shells/.

The answer on stdout is code for the shell: calls of the functions that its script defines.
"""

import os

from shellguard.errors import NeedsApproval, Refused, ShellguardError
from shellguard.model.reply import Worded
from shellguard.model.request import Caller, Ended, Line
from shellguard.runner.client import Client
from shellguard.runner.guarded_run import GuardedRun
from shellguard.runner.invoked import Invocation
from shellguard.runner.shell_scripts import shims_entry, word
from shellguard.runner.voice import Voice
from shellguard.system.text import printable, to_bytes
from shellguard.system.variables import TOUCHES_VARIABLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import NoReturn

_ASKED, _INTERRUPTED = 124, 130
# 128 plus each signal that stops a job, on Linux and on macOS.
_SUSPENDED = range(145, 151)
_UNSEEN_LINE = "# a line that the shell did not show"
_UNSEEN = Worded(
    "line-unseen",
    "lines that are kept out of the history cannot be read, so they are guarded as opaque commands",
    once=True,
)
_REMEMBERED_REMARKS = 50


class _PromptVoice(Voice):
    """What is about the place or the set-up is said once in each shell, which remembers it as `said`."""

    def __init__(self, invocation: Invocation, said: str) -> None:
        super().__init__(invocation)
        self._said = said.split()
        self.was_asked = False

    def tell(self, remarks: tuple[Worded, ...]) -> None:
        super().tell(tuple(remark for remark in remarks if not remark.once or self._is_news(remark)))

    def approves(self, command: str, question: NeedsApproval) -> bool:
        self.was_asked = True
        return super().approves(command, question)

    def _is_news(self, remark: Worded) -> bool:
        from zlib import crc32

        if (digest := f"{crc32(to_bytes(remark.text)):x}") in self._said:
            return False
        self._said.append(digest)
        _answer(self.invocation, "heard", " ".join(self._said[-_REMEMBERED_REMARKS:]))
        return True


class _EditorVoice(_PromptVoice):
    """fish is asked while the cursor is still in the line, so it prints the messages itself, later."""

    def say(self, text: str, colour: str = "") -> None:
        self.restart()
        _answer(self.invocation, "say", f"shellguard: {printable(text)}")

    def approves(self, command: str, question: NeedsApproval) -> bool:
        self.was_asked = True
        self.say(f"{question.message}. To run it, press Enter again.")
        return False


def main(arguments: "Sequence[str]") -> "NoReturn":
    try:
        status = serve(Invocation(), arguments)
    except KeyboardInterrupt:
        status = _INTERRUPTED
    os._exit(status)


def serve(invocation: Invocation, arguments: "Sequence[str]") -> int:
    return _begin(invocation, *arguments[1:]) if arguments[0] == "begin" else _finish(invocation, *arguments[1:])


def _answer(invocation: Invocation, function: str, *values: str) -> None:
    invocation.print(f"__shellguard_{function} {' '.join(map(word, values))}\n")


def _begin(invocation: Invocation, shell: str, pid: str, said: str, approved: str = "") -> int:
    """Standard input holds the line and then pairs of fields about the shell, each ended by a NUL."""
    line, *fields = os.fsdecode(invocation.read()).split("\0")
    voice = (_EditorVoice if shell == "fish" else _PromptVoice)(invocation, said)
    facts = _facts(line, zip(fields[::2], fields[1::2], strict=False))
    # A shell that was opened before an upgrade may lack the function for it.
    preloads = facts.pop("preloads", None) is not None
    caller = Caller(invocation.cwd, invocation.env, int(pid), terminal=voice.is_terminal, preloads=preloads)
    # A shell that `exec` has replaced knows its predecessor's line by the pid.
    guarded = GuardedRun(Client(caller), voice, f"line-{pid}-{invocation.token}", approved=bool(approved))
    try:
        guarded.begin(Line(line or _UNSEEN_LINE, shell, live=True, facts=facts))
    except ShellguardError as error:
        if isinstance(error, NeedsApproval) and voice.was_asked:
            return _ASKED if shell == "fish" else error.exit_status
        voice.error(error)
        return Refused.exit_status
    if guarded.is_open:
        _answer(invocation, "opened", guarded.token)
        if shims := guarded.parts[0].prefixes.get("PATH"):
            _answer(invocation, "shims", shims_entry(shims))
        if TOUCHES_VARIABLE in (variables := guarded.parts[0].variables):
            _answer(invocation, "preload", variables["LD_PRELOAD"], variables[TOUCHES_VARIABLE])
        voice.tell(() if line else (_UNSEEN,))
    return 0


def _facts(line: str, told: "Iterable[tuple[str, str]]") -> dict[str, str]:
    """What the shell printed, as `analysis.shell.facts` takes it."""
    facts = {} if line else {"doubt": "the shell did not show the line"}
    for key, value in told:
        kind, _, name = key.partition(" ")
        if kind == "functions":
            facts.update({f"function {each}": "" for each in value.split() if not each.startswith("__shellguard")})
        elif kind == "quoted-alias":
            facts[f"alias {name}"] = value.partition("=")[2].removesuffix("\n")[1:-1].replace("'\\''", "'")
        elif kind == "declared":
            # What bash's `declare -p` printed. The value of a plain variable follows in a field of its own.
            if attributes := value.removeprefix("declare").lstrip().partition(" ")[0].replace("x", "").strip("-"):
                facts[f"special {name}"] = attributes
            else:
                facts[f"unset {name}"] = ""
        elif kind == "loose":
            # This `cd` may end up in a folder that was not named, which matters only if a command follows.
            if any(separator in line for separator in ";&|\n"):
                facts["function cd"] = facts["function pushd"] = ""
        elif kind != "variable" or f"special {name}" not in facts:
            facts.pop(f"unset {name}", None)
            facts[key] = value
    return facts


def _finish(invocation: Invocation, token: str, status: str, jobs_before: str, jobs_now: str, waiting: str) -> int:
    """`waiting` has a word `token:pid:pid` for each earlier line that left jobs."""
    client, voice = Client(Caller(invocation.cwd, invocation.env)), Voice(invocation)
    still_waiting = []
    for entry in waiting.split():
        earlier, *pids = entry.split(":")
        if any(map(_exists, pids)):
            still_waiting.append(entry)
        elif not token:
            # Only straight after `fg` or `wait` is it known that nobody else has touched its files since.
            GuardedRun(client, voice, earlier).finish(Ended())
    if token:
        jobs = [pid for pid in {*jobs_now.split()} - {*jobs_before.split()} if pid.isdigit() and _exists(pid)]
        code = int(status) if status else None
        is_suspended = bool(jobs) and code in _SUSPENDED
        GuardedRun(client, voice, token).finish(Ended(code, background=tuple(map(int, jobs)), goes_on=is_suspended))
        still_waiting += [":".join([token, *jobs])] if jobs else []
    _answer(invocation, "waiting", " ".join(still_waiting))
    return 0


def _exists(pid: str) -> bool:
    try:
        os.kill(int(pid), 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return int(pid) > 0
