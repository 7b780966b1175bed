"""Expands words: braces, tildes, `$` forms, splitting and globs, in the shell's order."""

import re
from collections.abc import Iterable, Iterator, Sequence

from shellguard.analysis.call import Unknown, UnknownWord
from shellguard.analysis.shell import patterns
from shellguard.analysis.shell.interface import BARE, BREAK, LOOSE, QUOTED, Piece, Shell, joined
from shellguard.analysis.shell.shell_state import Number, ShellState, is_many
from shellguard.syntax.nodes import Arithmetic, Array, Parameter, Part, ProcessSubstitution, Substitution, Text, Word
from shellguard.syntax.scanner import ASSIGNMENT

_WILD = frozenset("*?[(")
_SPECIAL = frozenset("*?[({~")
_BLANKS = " \t\n"


class Expander:
    """Expands the words of one command. Expansions can assign, so `state` moves on."""

    def __init__(self, shell: Shell, state: ShellState) -> None:
        self.shell = shell
        self.state = state
        # The order of the words that the latest word became is a guess.
        self.unordered = False

    def doubt(self, reason: str) -> None:
        self.shell.doubt(reason, self.state)

    def bash_only(self, what: str, dialects: Sequence[str] = ("sh", "zsh", "fish")) -> None:
        if self.state.dialect in dialects:
            self.doubt(f"{self.state.dialect} may read {what[:60]} differently from bash")

    def fields(self, word: Word) -> list[str]:
        """The arguments that a word becomes."""
        self.unordered = False
        if len(word.parts) == 1 and isinstance(only := word.parts[0], Text):  # noqa: SIM102
            if only.quoted or _SPECIAL.isdisjoint(only.value):
                return [only.value]
        variants: list[Sequence[Part]] = [word.parts]
        if any(isinstance(part, Text) and not part.quoted and "{" in part.value for part in word.parts):
            from shellguard.analysis.shell.braces import HardBraces, expand_braces

            try:
                variants = expand_braces(word.parts)
            except HardBraces:
                self.text(word)
                return [Unknown("{" + word.source.removeprefix("{"))]
            if len(variants) > 1:
                self.bash_only(word.source, ("sh", "fish"))
        assigns = len(variants) == 1 and bool(ASSIGNMENT.match(word.source))
        split = [field for parts in variants for field in self._split(self.pieces(parts, assigns=assigns))]
        return [name for field in split for name in self._glob(field)]

    def text(self, word: Word) -> str:
        """One string, neither split nor globbed."""
        return joined(list(self.pieces(word.parts)))

    def pattern(self, word: Word | None) -> str:
        pieces = list(self.pieces(word.parts if word else ()))
        return text if isinstance(text := joined(pieces), Unknown) else _pattern(pieces)

    def number(self, expression: Word | str) -> int | None:
        from shellguard.analysis.shell.arithmetic import SOME_NUMBER, MayRunCommands, evaluate

        texts = [expression] if isinstance(expression, str) else [text for text, _ in self.pieces(expression.parts)]
        try:
            if any(isinstance(text, Unknown) and not isinstance(text, Number) for text in texts):
                raise MayRunCommands
            source = "".join(SOME_NUMBER if isinstance(text, Number) else text for text in texts)
            value, self.state = evaluate(source, self.state)
        except MayRunCommands:
            self.doubt("arithmetic on text that is not known to be a number can run commands")
            for name in re.findall(r"[A-Za-z_]\w*(?=\s*(?:[-+*/]?=(?!=)|\+\+|--))", "".join(texts)[:1000]):
                self.state = self.state.assign(name, Number("$" + name))
            return None
        return value

    def pieces(self, parts: Sequence[Part], *, assigns: bool = False) -> Iterator[Piece]:
        for index, part in enumerate(parts):
            if isinstance(part, Text) and not part.quoted and "~" in part.value:
                found = self._tildes(part.value, index == 0, index == len(parts) - 1, assigns)
            else:
                found = self._part(part)
            self.shell.limits.spend(sum(len(text) + 8 for text, _ in found))
            yield from found

    def _part(self, part: Part) -> list[Piece]:
        match part:
            case Text():
                return [(part.value, QUOTED if part.quoted else BARE)]
            case Parameter():
                from shellguard.analysis.shell.parameters import expand_parameter

                return expand_parameter(self, part)
            case Substitution():
                output = self.shell.output_of(part.body, self.state)
                if isinstance(output, Unknown):
                    output = type(output)(part.source) if isinstance(output, Number) else Unknown(part.source)
                else:
                    output = output.replace("\0", "").rstrip("\n")
                return [(output, QUOTED if part.quoted else LOOSE)]
            case Arithmetic():
                value = self.number(part.expression)
                return [(Number(part.source) if value is None else str(value), BARE)]
            case ProcessSubstitution():
                self.shell.findings.background = True
                inner = self.state._replace(stdin=Unknown(part.source))
                self.shell.substituted = self.shell.output_of(part.body, inner)
                return [("/dev/fd/63", QUOTED)]
            case Array():
                for item in part.items:
                    self.text(item)
                return [(Unknown(part.source), QUOTED)]

    def _tildes(self, text: str, first: bool, last: bool, assigns: bool) -> list[Piece]:
        """A tilde counts at the start of a word, and in an assignment after the `=` and after each `:`."""
        head, equals, value = text.partition("=") if assigns and first else ("", "", text)
        pieces: list[Piece] = [(head + equals, BARE)] if equals else []
        segments = re.split("(:)", value) if assigns or value.startswith("~:") else [value]
        for index, segment in enumerate(segments):
            name, slash, rest = segment.partition("/")
            starts = first if index == 0 else assigns
            ends = slash or last or index < len(segments) - 1
            home = self._home(name[1:]) if starts and ends and name.startswith("~") else None
            pieces += [(segment, BARE)] if home is None else [(home, QUOTED), (slash + rest, BARE)]
        return pieces

    def _home(self, user: str) -> str | None:
        if user in ("", "+", "-") and (value := self.state.text({"": "HOME", "+": "PWD", "-": "OLDPWD"}[user])):
            return value
        if self.shell.findings.remote or not user.strip("+-0123456789") or self.state.dialect == "zsh":
            return UnknownWord("~" + user)
        import pwd

        try:
            return pwd.getpwnam(user).pw_dir
        except (KeyError, ValueError):
            return None

    def _split(self, pieces: Iterable[Piece]) -> Iterator[list[Piece]]:
        field: list[Piece] = []
        for text, kind in pieces:
            chunks = ["", ""] if kind == BREAK else self._chunks(text) if kind == LOOSE else [text]
            for index, chunk in enumerate(chunks):
                if index and field:
                    yield field
                    field = []
                if chunk or kind == QUOTED:
                    field.append((chunk, kind))
        if field:
            yield field

    def _chunks(self, text: str) -> list[str]:
        separators = self.state.text("IFS")
        if separators is None:
            separators = _BLANKS
        if isinstance(text, Number) and separators == _BLANKS:
            return [text]
        if isinstance(text, Unknown) or isinstance(separators, Unknown):
            return [Unknown(text)]
        if not _WILD.isdisjoint(text) or any(char in text for char in separators):
            self.bash_only("an unquoted value with spaces or wildcards", ("zsh", "fish"))
        if not separators:
            return [text]
        chunks = re.split(f"[{re.escape(separators)}]", text)
        # Separators other than blanks can make empty words, which move the others along.
        if len(chunks) > 1 and separators.strip(_BLANKS) and "" in chunks:
            return [Unknown("$IFS" + text)]
        return chunks

    def _glob(self, field: list[Piece]) -> list[str]:
        text = joined(field)
        wild = [piece for piece, kind in field if kind != QUOTED and not isinstance(piece, Unknown)]
        may_glob = "noglob" not in self.state.options and not all(map(_WILD.isdisjoint, wild))
        if isinstance(text, Unknown):
            many = may_glob or any(kind != QUOTED and is_many(piece) for piece, kind in field)
            return [Unknown(text) if many else text if isinstance(text, UnknownWord) else UnknownWord(text)]
        if not may_glob or not patterns.has_wildcard(pattern := _pattern(field)):
            return [text]
        if self.shell.findings.remote:
            return [Unknown(text)]
        if "extglob" not in self.state.options and any(kind == BARE and "(" in piece for piece, kind in field):
            self.doubt(f"the pattern {text[:60]} depends on the shell's options")
        return self._matches(pattern, text)

    def _matches(self, pattern: str, text: str) -> list[str]:
        from shellguard.analysis.shell.globs import Glob

        glob = Glob(pattern, self.state, self.shell.forecast, self.shell.limits)
        self.unordered |= not glob.ordered
        if not glob.complete:
            return [*glob.matches, Unknown(text)]
        return glob.matches or ([] if "nullglob" in self.state.options else [text])


def _pattern(pieces: Sequence[Piece]) -> str:
    return "".join(patterns.escape(text) if kind == QUOTED else text for text, kind in pieces)
