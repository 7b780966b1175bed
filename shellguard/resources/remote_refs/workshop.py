"""A scratch repository from which a remote is reached, so that nothing is written into the user's."""

import os
import re
import shlex
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import IO

from shellguard.gitrepo.urls import URL_VARIABLE, without_login
from shellguard.resources.service import Unreachable, Visit
from shellguard.resources.tools import ToolFailed, keep, run_tool, scratch_file
from shellguard.store.records import Change
from shellguard.store.state import State

# What it takes to reach a remote as the user does. Hooks, signing and everything else stay behind.
_REACHING = re.compile(r"(credential|http|url|ssh|protocol|safe)\..*|core\.(sshcommand|gitproxy)")
_KEPT_VARIABLES = ("GIT_SSH", "GIT_SSL", "GIT_CONFIG", "GIT_PROXY", "GIT_HTTP", "GIT_EXEC_PATH", "GIT_ALLOW")
_NO_PROMPT = {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
# A history up to this size is saved whole. Of a larger one, what lies this far behind HEAD is left to the repository.
_WHOLE_KILOBYTES, _RECENT = 8 << 10, "HEAD~50"
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-auto-gc", "--")


@contextmanager
def opened(visit: Visit) -> Iterator["Workshop"]:
    with tempfile.TemporaryDirectory(dir=visit.context.store.objects.scratch_folder) as folder:
        yield Workshop(visit, folder)


class Workshop:
    def __init__(self, visit: Visit, folder: str) -> None:
        self._url, _, self._pusher = shlex.split(visit.address)
        env = {k: v for k, v in visit.context.env.items() if not k.startswith("GIT_") or k.startswith(_KEPT_VARIABLES)}
        self._visit = visit._replace(context=visit.context._replace(env=env | _NO_PROMPT), cwd="/")
        self.has_pusher = os.path.isdir(f"{self._pusher}/objects")
        listing = self._ask_pusher("config", "--list", "-z").split("\0")[:-1]
        settings = [(key, value if has else "true") for key, has, value in (line.partition("\n") for line in listing)]
        self._env = {"GIT_DIR": folder, **_as_variables(self._reaching(settings, env))}
        formats = [f"--object-format={value}" for key, value in settings if key == "extensions.objectformat"]
        self._git("init", "--quiet", "--bare", "--template=", *formats)
        # A shallow or partial clone lacks some of the history that it seems to have.
        is_partial = any(key.endswith((".promisor", ".partialclone")) for key, _ in settings)
        self._borrows = self.has_pusher and not is_partial and not os.path.exists(f"{self._pusher}/shallow")
        if self._borrows:
            with open(f"{folder}/objects/info/alternates", "wb") as file:
                file.write(os.fsencode(f"{self._pusher}/objects\n"))

    def _reaching(self, settings: Sequence[tuple[str, str]], env: Mapping[str, str]) -> list[tuple[str, str]]:
        urls = [env.get(URL_VARIABLE, ""), *(value for key, value in settings if key.endswith((".url", ".pushurl")))]
        logins = [url for url in urls if url != self._url and without_login(url) == self._url]
        kept = [setting for setting in settings if _REACHING.fullmatch(setting[0])]
        return [*kept, *((f"url.{url}.insteadOf", self._url) for url in logins[:1]), ("protocol.ext.allow", "never")]

    def tips(self, patterns: Sequence[str]) -> dict[str, str]:
        lines = self._git("ls-remote", "--refs", "--", self._url, *patterns).splitlines()
        return {ref: tip for tip, ref in (line.split("\t") for line in lines)}

    def lacking(self, tips: Iterable[str], *, in_pusher: bool = False) -> set[str]:
        ask = self._ask_pusher if in_pusher else self._git
        lines = ask("cat-file", "--batch-check", feed=_lines(tips)).splitlines()
        return {line.split()[0] for line in lines if line.endswith(" missing")}

    def pack(self, tips: Mapping[str, str]) -> State:
        if lacking := self.lacking(tips.values()):
            self._git(*_FETCH, self._url, *(ref for ref, tip in tips.items() if tip in lacking))
        with scratch_file(self._visit) as file:
            wanted = _lines([*tips.values(), *(f"^{tip}" for tip in self._old_history())])
            self._git("pack-objects", "--quiet", "--revs", "--stdout", "--delta-base-offset", feed=wanted, into=file)
            return keep(self._visit, file)

    def _old_history(self) -> list[str]:
        sizes = re.findall(r"size(?:-pack)?: (\d+)", self._ask_pusher("count-objects", "-v")) if self._borrows else []
        with suppress(ToolFailed):
            if sum(map(int, sizes)) > _WHOLE_KILOBYTES:
                return self._ask_pusher("rev-parse", "--verify", "--quiet", _RECENT).split()
        return []

    def leads_to(self, old: State, new: State) -> bool:
        with suppress(ToolFailed):
            self._ask_pusher("merge-base", "--is-ancestor", "--", old.target, new.target)
            return True
        return False

    def push(self, steps: Sequence[Change]) -> None:
        goals = [step.after for step in steps if step.after]
        if not all(goal.target.isalnum() for goal in goals):
            raise Unreachable("the saved tip is malformed")
        for content in {goal.content for goal in goals}:
            self._git("index-pack", "--stdin", feed=self._visit.context.store.objects.chunks(content))
        try:
            tips = _lines(goal.target for goal in goals)
            self._git("rev-list", "--quiet", "--objects", "--stdin", "--not", "--alternate-refs", feed=tips)
        except ToolFailed:
            # The older history was left to a repository that is gone. The remote may have it still.
            self._git(*_FETCH, self._url, "+refs/heads/*:refs/heads/*")
        leases = (f"--force-with-lease={step.path}:{step.before.target if step.before else ''}" for step in steps)
        moves = (f"{step.after.target if step.after else ''}:{step.path}" for step in steps)
        try:
            self._git("push", "--porcelain", *["--atomic"] * (len(steps) > 1), *leases, "--", self._url, *moves)
        except ToolFailed as failure:
            refusals = re.findall(r"(?m)^!\t.*\t(.*)", failure.output.decode(errors="replace"))
            raise Unreachable(f"the push back was refused: {refusals[0]}" if refusals else str(failure)) from None

    def _git(self, *words: str, feed: bytes | Iterable[bytes] = b"", into: IO[bytes] | None = None) -> str:
        return os.fsdecode(run_tool(self._visit, ["git", *words], env=self._env, feed=feed, into=into))

    def _ask_pusher(self, *words: str, feed: bytes = b"") -> str:
        env = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
        env |= {"GIT_DIR": self._pusher} if self.has_pusher else {}
        return os.fsdecode(run_tool(self._visit, ["git", *words], env=env, feed=feed))


def _as_variables(settings: Sequence[tuple[str, str]]) -> dict[str, str]:
    """These settings and no others. In the environment, a password is on no command line and on no disk."""
    variables = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_COUNT": str(len(settings))}
    for place, (key, value) in enumerate(settings):
        variables |= {f"GIT_CONFIG_KEY_{place}": key, f"GIT_CONFIG_VALUE_{place}": value}
    return variables


def _lines(words: Iterable[str]) -> bytes:
    return "".join(f"{word}\n" for word in words).encode()
