"""Reads one word: quotes, escapes and every `$` form."""

import re

from shellguard.syntax.escapes import unescape
from shellguard.syntax.nodes import (
    Arithmetic,
    BadSyntax,
    Command,
    Parameter,
    Part,
    ProcessSubstitution,
    Substitution,
    Text,
    TooLarge,
    Word,
)

MAX_DEPTH = 32
MAX_PIECES = 200_000

WORD_ENDS = " \t\n;&|<>()"
_PLAIN = re.compile(r"""[^ \t\n;&|<>()\\'"$`}\[\]]+""")
_QUOTED = re.compile(r"""[^\\"$`]+""")
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*|[-0-9@*#?$!]")
# These are compiled on first use, by the cache of `re`: most lines need none of them.
_HEAD = r"([#!](?=[\w@*#?$!]))?([A-Za-z_][A-Za-z0-9_]*|[0-9]+|[-@*#?$!])"
_OPERATOR = r":?[-=+?]|##?|%%?|/[/#%]?|\^\^?|,,?|[:@*]|"
_ANSI_C = r"(?s)((?:[^\\']++|\\.)*+)'"
_BACKQUOTED = r"(?s)((?:[^\\`]++|\\.)*+)`"


class Budget:
    """What one text may still spend, shared with the readers of its backquotes and here-documents."""

    def __init__(self) -> None:
        self.depth = 0
        self.pieces = 0

    def spend(self, pieces: int = 1) -> None:
        self.pieces += pieces
        if self.pieces > MAX_PIECES:
            raise TooLarge(f"it has over {MAX_PIECES:,} words, quotes and operators")

    def __enter__(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise TooLarge(f"it is nested over {MAX_DEPTH} deep")

    def __exit__(self, *_: object) -> None:
        self.depth -= 1


class WordReader:
    def __init__(self, text: str, budget: Budget) -> None:
        self.text = text
        self.at = 0
        self.budget = budget
        self._not_arithmetic: set[int] = set()

    def substitution(self) -> Command:
        """Read commands up to and including a `)`."""
        raise NotImplementedError

    def backquoted(self, text: str) -> Command:
        raise NotImplementedError

    def peek(self, ahead: int = 0) -> str:
        return self.text[self.at + ahead : self.at + ahead + 1]

    def take(self, expected: str) -> bool:
        found = self.text.startswith(expected, self.at)
        if found:
            self.at += len(expected)
        return found

    def word(self, *, regex: bool = False) -> Word:
        """Read up to a blank or an operator. In a `regex`, groups and bars belong to the word."""
        start = self.at
        parts: list[Part] = []
        groups = 0
        while char := self.peek():
            if char not in WORD_ENDS:
                self._piece(parts, quoted=False)
            elif char in "<>" and self.peek(1) == "(":
                self._process(parts)
            elif groups or (regex and char in "(|") or (char == "(" and _opens_pattern(parts)):
                groups += (char == "(") - (char == ")")
                self._character(parts, quoted=False)
            else:
                break
        if groups:
            raise BadSyntax("a ( is never closed")
        return Word(_joined(parts), self.text[start : self.at])

    def document(self) -> Word:
        """Read the whole text as the body of an unquoted here-document."""
        parts: list[Part] = []
        self._interpolated(parts, closer="")
        return Word(_joined(parts), self.text)

    def arithmetic(self, start: int) -> Arithmetic | None:
        """Read `((…))`, or nothing if the parentheses turn out to open two subshells."""
        opening = self.at
        if opening in self._not_arithmetic or not self.take("(("):
            return None
        try:
            expression = self._enclosed("(", ")", quoted=True)
            if self.take(")"):
                return Arithmetic(expression, self.text[start : self.at])
        except TooLarge:
            raise
        except BadSyntax:
            pass
        self._not_arithmetic.add(opening)
        self.at = opening
        return None

    def _character(self, parts: list[Part], quoted: bool) -> None:
        self.budget.spend()
        parts.append(Text(self.peek(), quoted))
        self.at += 1

    def _piece(self, parts: list[Part], quoted: bool) -> None:
        self.budget.spend()
        if plain := _PLAIN.match(self.text, self.at):
            parts.append(Text(plain[0], quoted))
            self.at = plain.end()
        elif self.take("\\"):
            escaped = self.peek()
            self.at += len(escaped)
            if escaped != "\n":
                kept = quoted and escaped not in '$`"\\}'
                parts.append(Text("\\" + escaped if kept or not escaped else escaped, True))
        elif self.take('"'):
            self._interpolated(parts, closer='"')
        elif self.peek() == "'":
            self._single_quoted(parts, quoted)
        elif self.peek() == "$":
            self._dollar(parts, quoted)
        elif self.peek() == "`":
            self._backquotes(parts, quoted, escapable="$`\\")
        else:
            self._character(parts, quoted)

    def _single_quoted(self, parts: list[Part], within_quotes: bool) -> None:
        end = self.text.find("'", self.at + 1)
        if end < 0:
            raise BadSyntax("a ' is never closed")
        inside = self.text[self.at + 1 : end]
        self.at = end + 1
        if within_quotes:
            # In "${v:-'…'}" the quotes hide a closing brace, yet they stay and their inside is expanded.
            with self.budget:
                parts += type(self)(f"'{inside}'", self.budget).document().parts
        else:
            parts.append(Text(inside, True))

    def _interpolated(self, parts: list[Part], closer: str) -> None:
        count = len(parts)
        while (char := self.peek()) != closer:
            self.budget.spend()
            if not char:
                raise BadSyntax('a " is never closed')
            if plain := _QUOTED.match(self.text, self.at):
                parts.append(Text(plain[0], True))
                self.at = plain.end()
            elif char == "$":
                self._dollar(parts, quoted=True)
            elif char == "`":
                self._backquotes(parts, quoted=True, escapable="$`\\" + closer)
            elif char == "\\" and self.peek(1) in ("$", "`", "\\", closer or "$"):
                self.at += 1
                self._character(parts, quoted=True)
            elif not self.take("\\\n"):
                self._character(parts, quoted=True)
        self.at += len(closer)
        if len(parts) == count:
            parts.append(Text("", True))

    def _enclosed(self, opener: str, closer: str, quoted: bool) -> Word:
        start = self.at
        parts: list[Part] = []
        level = 0
        with self.budget:
            while (char := self.peek()) != closer or level:
                if not char:
                    raise BadSyntax(f"a {closer} is missing")
                level += (char == opener) - (char == closer)
                if char in "<>" and self.peek(1) == "(" and not quoted:
                    self._process(parts)
                else:
                    self._piece(parts, quoted)
        self.at += 1
        return Word(_joined(parts), self.text[start : self.at - 1])

    def _process(self, parts: list[Part]) -> None:
        start = self.at
        self.at += 2
        parts.append(ProcessSubstitution(self.substitution(), self.text[start : self.at]))

    def _dollar(self, parts: list[Part], quoted: bool) -> None:
        start = self.at
        self.at += 1
        while self.take("\\\n"):
            pass
        if name := _NAME.match(self.text, self.at):
            self.at = name.end()
            if self.take("\\\n") and (self.peek().isalnum() or self.peek() in ("_", "\\")):
                raise BadSyntax("a variable's name is split over two lines")
            parts.append(Parameter(name[0], quoted, "$" + name[0]))
        elif self.take("{"):
            parts.append(self._parameter(start, quoted))
        elif arithmetic := self.arithmetic(start):
            parts.append(arithmetic)
        elif self.take("("):
            parts.append(Substitution(self.substitution(), quoted, self.text[start : self.at]))
        elif self.take("["):
            parts.append(Arithmetic(self._enclosed("[", "]", quoted=True), self.text[start : self.at]))
        elif not quoted and self.take("'"):
            parts.append(Text(unescape(self._through(_ANSI_C, "'")).partition("\0")[0], True))
        elif quoted or self.peek() != '"':
            parts.append(Text("$", quoted))

    def _parameter(self, start: int, quoted: bool) -> Parameter:
        head = re.compile(_HEAD).match(self.text, self.at)
        prefix, name = (head[1] or "", head[2]) if head else ("", "")
        self.at += len(prefix + name)
        subscript = self._enclosed("[", "]", quoted=False) if name and self.take("[") else None
        operator = self._through(f"({_OPERATOR})", "}")
        # Double quotes reach into a default value, but not into a pattern.
        operand = self._enclosed("", "}", quoted and operator[-1:] in ("-", "=", "+", ":"))
        source = self.text[start : self.at]
        return Parameter(name, quoted, source, prefix, subscript, operator, operand if operand.source else None)

    def _backquotes(self, parts: list[Part], quoted: bool, escapable: str) -> None:
        start = self.at
        self.at += 1
        inside = re.sub(r"(?s)\\(.)", lambda m: m[1] if m[1] in escapable else m[0], self._through(_BACKQUOTED, "`"))
        parts.append(Substitution(self.backquoted(inside), quoted, self.text[start : self.at]))

    def _through(self, pattern: str, closer: str) -> str:
        found = re.compile(pattern).match(self.text, self.at)
        if not found:
            raise BadSyntax(f"a {closer} is never closed")
        self.at = found.end()
        return found[1]


def _opens_pattern(parts: list[Part]) -> bool:
    last = parts[-1] if parts else None
    return isinstance(last, Text) and not last.quoted and last.value[-1] in "?*+@!"


def _joined(parts: list[Part]) -> tuple[Part, ...]:
    """Merge neighbouring texts that are quoted alike."""
    if len(parts) < 2:
        return tuple(parts)
    joined: list[Part] = []
    run: list[Text] = []
    for part in (*parts, None):
        if run and not (isinstance(part, Text) and part.quoted == run[0].quoted):
            joined.append(Text("".join(text.value for text in run), run[0].quoted))
            run = []
        if isinstance(part, Text):
            run.append(part)
        elif part is not None:
            joined.append(part)
    return tuple(joined)
