"""One simple command with its words expanded: what the shell interpreter hands to a rule."""

import os
import stat
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol, Self

from shellguard.analysis.findings import MAX_PATH_LENGTH, TOO_DEEP, Findings, canonical, is_virtual, shortened
from shellguard.model.plan import Action, Effect, EffectKind, Plan, Ref, Target
from shellguard.model.remark import Remark

__all__ = ["Call", "FileText", "Findings", "Interpreter", "Unknown", "UnknownWord", "could_be_flag", "part_of"]

MAX_READ_BYTES = 8 << 20
_SOME_PATH = "?"


class Unknown(str):
    """A word whose value cannot be known. It may stand for any number of words.

    Its text has the known parts expanded and the others left as source. Slicing loses the type: see `part_of`.
    """

    __slots__ = ()


class UnknownWord(Unknown):
    """An Unknown that is exactly one word, such as `"src/$(date)"`."""

    __slots__ = ()


class FileText(Unknown):
    """Standard input that comes from a file (`< file`). Its text is the file's absolute path."""

    __slots__ = ()


def part_of(word: str, text: str) -> str:
    """`text`, which was cut or built from `word`, and is unknown if that is."""
    return type(word)(text) if isinstance(word, Unknown) else text


def could_be_flag(word: str) -> bool:
    """Whether an unknown word may turn out to be, or to hold, an option."""
    return isinstance(word, Unknown) and (not isinstance(word, UnknownWord) or word[:1] in "-$`\"'*?[{")


class Interpreter(Protocol):
    """Judges inner commands. It reports to `call.findings`, and limits how deep commands nest."""

    def judge(self, call: "Call", /) -> None:
        """Judge `call.argv` as a program that the shell starts."""

    def run(self, call: "Call", /) -> None:
        """Judge `call.argv` as a program that another one starts: shell functions do not apply."""

    def run_line(self, text: str, call: "Call", /) -> None:
        """Judge known `text` as a new shell would run it, with the cwd, env and stdin of `call`."""


class Call(NamedTuple):
    """Its methods take paths as they were typed. One that cannot be known becomes a doubt."""

    argv: Sequence[str]
    # Absolute; None when unknown.
    cwd: str | None
    # The exported variables. A value may be Unknown.
    env: Mapping[str, str]
    # Known text, Unknown (a pipe) or FileText; None when the line gives it none.
    stdin: str | None
    findings: Findings
    interpreter: Interpreter
    # It was called by GNU's name for it, such as `gsed`.
    is_gnu: bool = False

    @property
    def program(self) -> str:
        return self.argv[0].rpartition("/")[2]

    @property
    def args(self) -> Sequence[str]:
        return self.argv[1:]

    # What the command may do

    def delete(self, word: str, *, recursive: bool = False, unlinks: bool = False) -> None:
        self.target(Target(word, "delete", recursive, unlinks))

    def write(self, word: str, *, recursive: bool = False, follow: bool = True) -> None:
        """Open for writing, through a symlink; with `follow=False`, replace the name itself."""
        self.target(Target(word, "write", recursive), follow=follow)

    def metadata(self, word: str, *, recursive: bool = False, follow: bool = True) -> None:
        self.target(Target(word, "metadata", recursive), follow=follow)

    def move(self, source: str, landing: str, *, replaces: bool = True) -> None:
        if (start := self.path(source)) and (end := self.path(landing)):
            self.findings.move(start, end, replaces=replaces)
        else:
            self.delete(source, recursive=True)
            self.write(landing, recursive=True, follow=False)

    def guess(self, word: str, action: Action = "write", *, recursive: bool = False) -> None:
        """A path that a doubtful command will probably change. It is saved only if that is cheap."""
        if (path := self.path(word)) and not is_virtual(real := canonical(path, follow=action != "delete")):
            self.findings.guesses[Target(real, action, recursive)] = None

    def tree(self, word: str) -> None:
        if path := self._named(word):
            self.findings.tree(path)

    def doubt(self, reason: str) -> None:
        self.findings.doubt(reason, self.cwd)

    def effect(
        self,
        kind: EffectKind,
        reason: str,
        *,
        destructive: bool = False,
        ref: Ref | None = None,
        env: Mapping[str, str] | None = None,
    ) -> None:
        """Saving comes before an agent asks for permission, so `env` must hold nothing that could name a program."""
        effect = Effect(kind, reason, command=self.words, destructive=destructive)
        # An address that a command uses on another machine means nothing on this one.
        container = self.findings.container
        if ref and (not self.findings.remote or (container and container in ref.address)):
            effect = effect._replace(ref=ref, env=tuple((env or {}).items()), folder=self.cwd or "")
        self.findings.effect(effect)

    def pass_on(self, effect: Effect) -> None:
        """Record the effect of an inner command. Allowing this command does not allow that one."""
        self.findings.effect(effect._replace(command=effect.command or effect.reason, carrier=self.words))

    @property
    def words(self) -> str:
        return " ".join([self.program, *self.args])

    def warn(self, remark: Remark) -> None:
        self.findings.warn(remark)

    def target(self, typed: Target, *, follow: bool = False) -> None:
        if path := self._named(typed.path):
            self.findings.target(typed._replace(path=path), follow=follow)
        elif typed.path and self.findings.remote:
            # Nothing can be saved there anyway, but it matters whether something is destroyed.
            self.findings.target(typed._replace(path=_SOME_PATH))

    def _named(self, word: str) -> str | None:
        if isinstance(word, Unknown):
            self.findings.worth_guessing = True
            self.doubt(f"the path {word[:80]} is not known until the command runs")
            return None
        if self.findings.remote:
            return os.path.join(self.cwd or "", word) if word else word
        path = self.path(word)
        if word and path is None:
            if len(word) > MAX_PATH_LENGTH:
                self.findings.missed(word, TOO_DEEP)
            self.findings.worth_guessing = True
            self.doubt(f"where {word[:80]} is cannot be known until the command runs")
        return path

    # Looking at the disk

    def path(self, word: str) -> str | None:
        """The word as an absolute path on this machine, not yet resolved. None when there is no telling."""
        if not word or isinstance(word, Unknown) or self.findings.remote or len(word) > MAX_PATH_LENGTH or "\0" in word:
            return None
        if word.startswith("/"):
            return word
        return None if self.cwd is None else self.findings.locate(self.cwd, word)

    def status(self, path: str | None, *, follow: bool = True) -> os.stat_result | None:
        """None when nothing is at this absolute path, or else with a doubt."""
        try:
            return os.stat(path, follow_symlinks=follow) if path else None
        except OSError as error:
            self.failed_to_see(path or "", error)
            return None

    def failed_to_see(self, path: str, error: OSError) -> None:
        if self.findings.missed(path, error):
            self.doubt(f"{shortened(path)} cannot be looked at ({error.strerror})")

    def read(self, word: str) -> str | None:
        """The text of a small regular file, unless the line may have changed it by now."""
        path = self.path(word)
        if path is None or self.findings.may_have_changed(path) or is_virtual(canonical(path, follow=True)):
            return None
        try:
            status = os.stat(path)
            if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_READ_BYTES:
                return None
            with open(path, "rb") as file:
                return os.fsdecode(file.read(MAX_READ_BYTES))
        except OSError:
            return None

    def input(self) -> str | None:
        """The text on standard input, if it can be known."""
        if isinstance(self.stdin, FileText):
            return self.read(str(self.stdin))
        return None if isinstance(self.stdin, Unknown) else self.stdin

    # Inner commands: `call.inside("sub").with_env({"A": "1"}).run(argv)`

    def inside(self, folder: str) -> Self:
        path = self.path(folder)
        return self._replace(cwd=path and canonical(path, follow=True))

    def with_env(self, changes: Mapping[str, str]) -> Self:
        return self._replace(env={**self.env, **changes})

    def with_stdin(self, stdin: str | None) -> Self:
        return self._replace(stdin=stdin)

    def run(self, argv: Sequence[str]) -> None:
        if argv:
            self.interpreter.run(self._replace(argv=argv, is_gnu=False))

    def run_line(self, text: str) -> None:
        if isinstance(text, Unknown):
            self.findings.worth_guessing = True
            self.doubt(f"{self.program} runs text that is not known until then")
        else:
            self.interpreter.run_line(text, self)

    def elsewhere(self, command: str | Sequence[str], container: str = "") -> Plan:
        """Judge a line or an argv that runs on another machine or in a container. Nothing is recorded here."""
        findings = Findings(self.findings.declared, remote=True, container=container)
        remote = self._replace(cwd=None, env=self.env if container else {}, findings=findings)
        if isinstance(command, str):
            remote.run_line(command)
        else:
            remote.run(command)
        return remote.findings.plan()
