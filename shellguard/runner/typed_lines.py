"""What the hooks of an interactive shell call around each typed line. Their scripts are in shims/shells/.

The answer on stdout is code for the shell: calls of the functions that its script defines.
"""

import os
import sys

from shellguard.capture.shims import with_shims
from shellguard.errors import NeedsApproval, Refused, ShellguardError
from shellguard.runner import client
from shellguard.runner.process import caller_environment
from shellguard.runner.shell_scripts import shims_entry, word
from shellguard.runner.voice import Voice
from shellguard.system.paths import current_folder
from shellguard.system.text import printable, to_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any, NoReturn

_ASKED, _INTERRUPTED = 124, 130
# 128 plus each signal that stops a job, on Linux and on macOS.
_SUSPENDED = range(145, 151)
_UNSEEN_LINE = "# a line that the shell did not show"
_UNSEEN_WARNING = "lines that are kept out of the history cannot be read, so they are guarded as opaque commands"
# These are about one line. Any other warning is about the place or the set-up, and is given once in each shell.
_ALWAYS_NEWS = ("cannot be undone", "not saved", "running without undo")
_REMEMBERED_WARNINGS = 50


class _EditorVoice(Voice):
    """fish is asked while the cursor is still in the line, so it prints the messages itself, later."""

    def say(self, text: str, colour: str = "") -> None:
        self.restart()
        _answer("say", f"shellguard: {printable(text)}")


def main(arguments: "Sequence[str]") -> "NoReturn":
    try:
        status = _begin(*arguments[1:]) if arguments[0] == "begin" else _finish(*arguments[1:])
    except KeyboardInterrupt:
        status = _INTERRUPTED
    os._exit(status)


def _answer(function: str, *values: str) -> None:
    os.write(1, to_bytes(f"__shellguard_{function} {' '.join(map(word, values))}\n"))


def _begin(shell: str, pid: str, said: str, approved: str = "") -> int:
    """Standard input holds the line and then pairs of fields about the shell, each ended by a NUL."""
    line, *fields = os.fsdecode(sys.stdin.buffer.read()).split("\0")
    voice = _EditorVoice() if shell == "fish" else Voice()
    place: dict[str, Any] = {"cwd": current_folder(), "env": caller_environment()}
    # A shell that `exec` has replaced knows its predecessor's line by the pid.
    token = f"line-{pid}-{client.new_token()}"
    facts = _facts(line, zip(fields[::2], fields[1::2], strict=False))
    request = {**place, "command": line or _UNSEEN_LINE, "token": token, "owner": int(pid), "facts": facts}
    request.update(shell=shell, live_shell=True, terminal=voice.is_terminal, progress=voice.progress)
    try:
        try:
            begun = client.begin(**request, approved=bool(approved))
        except NeedsApproval as question:
            if shell == "fish":
                voice.say(f"{question.message}. To run it, press Enter again.")
                return _ASKED
            if not voice.confirm(f"{question.message}. Run it?"):
                return question.exit_status
            begun = client.begin(**request, approved=True)
    except ShellguardError as error:
        voice.error(error)
        return Refused.exit_status
    except KeyboardInterrupt:
        voice.restart()
        client.finish(**place, token=token, exit=_INTERRUPTED)
        raise
    if begun.token:
        _answer("opened", begun.token)
        if begun.opaque and begun.shims:
            _offer_shims(place["env"], place["cwd"])
        begun.warnings += () if line else (_UNSEEN_WARNING,)
    begun.warnings = _unsaid(begun.warnings, said.split())
    voice.tell(begun)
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


def _offer_shims(env: dict[str, str], cwd: str) -> None:
    if (path := with_shims(env).get("PATH", "")) != env.get("PATH", ""):
        _answer("shims", shims_entry(path.partition(":")[0]))


def _unsaid(warnings: "Sequence[str]", said: list[str]) -> tuple[str, ...]:
    if not warnings:
        return ()
    from zlib import crc32

    news = []
    for warning in warnings:
        if warning.startswith(_ALWAYS_NEWS):
            news.append(warning)
        elif (digest := f"{crc32(to_bytes(warning)):x}") not in said:
            news.append(warning)
            said.append(digest)
    _answer("heard", " ".join(said[-_REMEMBERED_WARNINGS:]))
    return tuple(news)


def _finish(token: str, status: str, jobs_before: str, jobs_now: str, waiting: str) -> int:
    """`waiting` has a word `token:pid:pid` for each earlier line that left jobs."""
    voice = Voice()
    place: dict[str, Any] = {"cwd": current_folder(), "env": caller_environment(), "progress": voice.progress}
    still_waiting = []
    for entry in waiting.split():
        earlier, *pids = entry.split(":")
        if any(map(_exists, pids)):
            still_waiting.append(entry)
        elif not token:
            # Only straight after `fg` or `wait` is it known that nobody else has touched its files since.
            voice.tell(client.finish(**place, token=earlier))
    if token:
        jobs = [pid for pid in {*jobs_now.split()} - {*jobs_before.split()} if pid.isdigit() and _exists(pid)]
        code = int(status) if status else None
        is_suspended = bool(jobs) and code in _SUSPENDED
        voice.tell(client.finish(**place, token=token, exit=code, background=jobs, goes_on=is_suspended))
        still_waiting += [":".join([token, *jobs])] if jobs else []
    _answer("waiting", " ".join(still_waiting))
    return 0


def _exists(pid: str) -> bool:
    try:
        os.kill(int(pid), 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return int(pid) > 0
