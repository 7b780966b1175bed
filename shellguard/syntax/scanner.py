"""Lifts words, here-documents, comments and the forms that bashlex lacks out of a text.

What is left of each line is a skeleton of keywords, operators and placeholders, for `grammar`.
"""

import re
from collections.abc import Iterator

from shellguard.syntax.grammar import Token, build
from shellguard.syntax.nodes import (
    NOTHING,
    Array,
    BadSyntax,
    Block,
    Case,
    Command,
    Condition,
    For,
    Function,
    Heredoc,
    Redirect,
    Redirected,
    Simple,
    Text,
    TooLarge,
    Word,
)
from shellguard.syntax.words import MAX_DEPTH, WORD_ENDS, Budget, WordReader

_BLANK = re.compile(r"(?:[ \t]+|\\\n)*+(?:#[^\n]*)?")
_OPERATOR = re.compile(r";;&|;;|;&|;|&&|&(?!>)|\|[|&]?|\)")
_REDIRECT = re.compile(r"([0-9]+|\{\w+\})?(<<<|<<-|<<|<&|<>|>>|>&|>\||[<>](?!\())|(&>>?)")
_KEYWORD = re.compile(r"(?:[a-z]{2,8}|[{}!]|\[\[)(?=[ \t\n;&|<>()]|\\\n[ \t\n]|\Z)")
ASSIGNMENT = re.compile(r"([A-Za-z_][A-Za-z0-9_]*)(?:\[(.*?)\])?(\+?)=", re.DOTALL)

_OPENERS = ("if", "while", "until", "{", "(")
_MIDDLES = ("then", "elif", "else", "do")
_CLOSERS = ("fi", "done", "}", ")")
_ARM_ENDS = (";;", ";&", ";;&", "esac")
_KEYWORDS = {*_OPENERS, *_MIDDLES, *_CLOSERS, "!", "[[", "case", "esac", "for", "select", "function", "time", "coproc"}
_EMPTY = Simple((), (), ())


class Scanner(WordReader):
    def __init__(self, text: str, budget: Budget) -> None:
        super().__init__(text, budget)
        self._heredocs: list[Heredoc] = []
        self._substitutions = 0

    def lines(self, ends: tuple[str, ...] = ("",)) -> Iterator[Command]:
        """Yield complete lines, stopping before one of `ends`. The empty string is the end of the text."""
        tokens: list[Token] = []
        level = 0
        while True:
            mark = self._next_mark()
            if mark in ends and not (level and mark):
                break
            self.budget.spend()
            if mark == "":
                raise BadSyntax(f"a {ends[-1]} is missing")
            if mark == "\n":
                self._newline()
                if tokens and tokens[-1] == "!":
                    tokens.append(_EMPTY)
                if _ends_command(tokens):
                    tokens.append(";")
                if tokens and not level and tokens[-1] in (";", "&"):
                    yield build(tokens)
                    tokens = []
            elif mark is None:
                self._command(tokens)
            else:
                self.at += len(mark)
                level += (mark in (*_OPENERS, "for", "select")) - (mark in _CLOSERS)
                if level < 0:
                    raise BadSyntax(f"unexpected {mark}")
                if level + self.budget.depth > MAX_DEPTH:
                    raise TooLarge(f"it is nested over {MAX_DEPTH} deep")
                self._keyword(mark, tokens)
        if tokens:
            yield build(tokens)

    def substitution(self) -> Command:
        outer, self._heredocs = self._heredocs, []
        self._substitutions += 1
        try:
            with self.budget:
                body = Block(tuple(self.lines((")",))))
        finally:
            self._substitutions -= 1
            self._heredocs = outer + self._heredocs if self._heredocs else outer
        self.at += 1
        return body

    def backquoted(self, text: str) -> Command:
        try:
            with self.budget:
                return Block(tuple(Scanner(text, self.budget).lines()))
        except TooLarge:
            raise
        except BadSyntax:
            # bash reads backquotes only when it runs them, so an error here does not spoil the line.
            return Simple((), (_bare("eval"), Word((Text(text, True),), text)), ())

    def _skip_blanks(self) -> None:
        if blank := _BLANK.match(self.text, self.at):
            self.at = blank.end()

    def _skip_lines(self) -> None:
        self._skip_blanks()
        while self.peek() == "\n":
            self.budget.spend()
            self._newline()
            self._skip_blanks()

    def _next_mark(self) -> str | None:
        """The operator or keyword that comes next, left unread. None stands for a command."""
        self._skip_blanks()
        char = self.peek()
        if char in ("", "\n"):
            return char
        if char == "(":
            return "((" if self.peek(1) == "(" else "("
        if operator := _OPERATOR.match(self.text, self.at):
            return operator[0]
        keyword = _KEYWORD.match(self.text, self.at)
        return keyword[0] if keyword and keyword[0] in _KEYWORDS else None

    def _keyword(self, mark: str, tokens: list[Token]) -> None:
        if mark == "((":
            self.at -= 2
            tokens += ("{", self.arithmetic(self.at) or self._subshell(), ";", "}")
        elif mark == "[[":
            tokens += ("{", self._condition(), ";", "}")
        elif mark == "case":
            tokens += ("{", self._case(), ";", "}")
        elif mark in ("for", "select"):
            tokens += ("for", self._loop_head(mark), ";")
        elif mark == "function":
            tokens += (Function(self._required_word().source, NOTHING), "()")
            self._empty_parentheses()
        elif mark == "time":
            self._time(tokens)
        elif mark == "coproc":
            self._coproc(tokens)
        elif mark in _ARM_ENDS:
            raise BadSyntax(f"unexpected {mark}")
        else:
            if mark in _MIDDLES + _CLOSERS and _ends_command(tokens):
                tokens.append(";")
            tokens.append("|" if mark == "|&" else mark)

    def _subshell(self) -> Command:
        self.at += 1
        with self.budget:
            return build(["(", Block(tuple(self.lines((")",)))), ";", self._operator()])

    def _operator(self) -> str:
        mark = self._next_mark() or ""
        self.at += len(mark)
        return mark

    def _time(self, tokens: list[Token]) -> None:
        if tokens and tokens[-1] == "|":
            # Here it is the program, not the keyword.
            self.at -= len("time")
            self._command(tokens)
            return
        self._take_word("-p")
        self._take_word("--")
        if self._next_mark() in ("", "\n", ";", "&", ")"):
            tokens.append(_EMPTY)

    def _coproc(self, tokens: list[Token]) -> None:
        if name := re.compile(r"[ \t]+\w+[ \t]+(?=[{(])").match(self.text, self.at):
            self.at = name.end()
        tokens += (Simple((), (_bare("coproc"),), ()), "|")

    def _command(self, tokens: list[Token]) -> None:
        follows_compound = _ends_command(tokens)
        assignments: list[Word] = []
        words: list[Word] = []
        redirects: list[Redirect] = []
        while True:
            self._skip_blanks()
            if redirect := _REDIRECT.match(self.text, self.at):
                self.at = redirect.end()
                redirects.append(self._redirect(redirect[1] or "", redirect[2] or redirect[3]))
            elif follows_compound or not self._at_word():
                break
            else:
                word = self.word()
                assigns = "=" in word.source and ASSIGNMENT.match(word.source)
                if assigns and assigns.end() == len(word.source) and self.peek() == "(":
                    word = self._array(word)
                (assignments if assigns and not words else words).append(word)
        if follows_compound:
            if not redirects:
                raise BadSyntax(f"unexpected {self.word().source[:20]}")
            tokens += (">", Redirected(NOTHING, tuple(redirects)))
        elif len(words) == 1 and not assignments and not redirects and self._empty_parentheses():
            tokens += (Function(words[0].source, NOTHING), "()")
        else:
            tokens.append(Simple(tuple(assignments), tuple(words), tuple(redirects)))

    def _empty_parentheses(self) -> bool:
        self._skip_blanks()
        found = self.peek() == "(" and re.compile(r"\([ \t]*\)").match(self.text, self.at)
        if found:
            self.at = found.end()
        return bool(found)

    def _at_word(self) -> bool:
        return self.peek() not in WORD_ENDS or self.text.startswith(("<(", ">("), self.at)

    def _required_word(self, *, regex: bool = False) -> Word:
        self._skip_blanks()
        word = self.word(regex=regex)
        if not word.source:
            raise BadSyntax(f"a word is missing before {self.peek().strip() or 'the end of the line'}")
        return word

    def _take_word(self, expected: str) -> bool:
        self._skip_blanks()
        return self.peek(len(expected)) in WORD_ENDS and self.take(expected)

    def _array(self, name: Word) -> Word:
        start = self.at
        self.at += 1
        items = []
        self._skip_lines()
        while not self.take(")"):
            items.append(self._required_word())
            self._skip_lines()
        if self._at_word():
            raise BadSyntax("text follows an array")
        source = self.text[start : self.at]
        return Word((*name.parts, Array(tuple(items), source)), name.source + source)

    def _redirect(self, descriptor: str, operator: str) -> Redirect:
        word = self._required_word()
        if operator not in ("<<", "<<-"):
            return Redirect(descriptor, operator, word)
        delimiter = "".join(part.value if isinstance(part, Text) else part.source for part in word.parts)
        quoted = any(quote in word.source.replace("\\\n", "") for quote in "'\"\\")
        self._heredocs.append(Heredoc(delimiter, quoted, strips_tabs=operator == "<<-"))
        return Redirect(descriptor, "<<", self._heredocs[-1])

    def _newline(self) -> None:
        self.at += 1
        waiting, self._heredocs = self._heredocs, []
        for heredoc in waiting:
            text = "".join(self._heredoc_lines(heredoc))
            if heredoc.quoted:
                heredoc.body = Word((Text(text, True),), text)
            else:
                with self.budget:
                    heredoc.body = Scanner(text, self.budget).document()

    def _heredoc_lines(self, heredoc: Heredoc) -> Iterator[str]:
        pattern = re.compile(r"([^\n]*)\n?" if heredoc.quoted else r"(?s)((?:[^\\\n]++|\\.?)*+)\n?")
        while self.at < len(self.text) and (found := pattern.match(self.text, self.at)):
            line = found[1].replace("\\\n", "")
            if heredoc.strips_tabs:
                line = line.lstrip("\t")
            if self._substitutions and line.startswith(heredoc.delimiter) and ")" in line[len(heredoc.delimiter) :]:
                # Inside `$(`, bash takes `END)` as the end of both.
                self.at = found.end(1) - len(line) + len(heredoc.delimiter)
                return
            self.at = found.end()
            if line == heredoc.delimiter:
                return
            yield line + "\n"

    def _condition(self) -> Condition:
        words: list[Word] = []
        self._skip_lines()
        while not self._take_word("]]"):
            self.budget.spend()
            if words and words[-1].source == "=~":
                words.append(self._required_word(regex=True))
            elif self._at_word():
                words.append(self.word())
            else:
                operator = next((mark for mark in ("&&", "||", "(", ")", "<", ">") if self.take(mark)), None)
                if operator is None:
                    raise BadSyntax("a [[ is never closed")
                words.append(_bare(operator))
            self._skip_lines()
        return Condition(tuple(words))

    def _case(self) -> Case:
        subject = self._required_word()
        self._skip_lines()
        if not self._take_word("in"):
            raise BadSyntax("case has no in")
        arms = []
        self._skip_lines()
        while not self._take_word("esac"):
            self.take("(")
            patterns = [self._required_word()]
            while (mark := self._operator()) == "|":
                patterns.append(self._required_word())
            if mark != ")":
                raise BadSyntax("a pattern of case has no )")
            with self.budget:
                body = Block(tuple(self.lines(_ARM_ENDS)))
            arms.append((tuple(patterns), body, ";;" if self._next_mark() == "esac" else self._operator()))
            self._skip_lines()
        return Case(subject, tuple(arms))

    def _loop_head(self, keyword: str) -> For:
        self._skip_blanks()
        if arithmetic := self.arithmetic(self.at):
            head = For(keyword, "", arithmetic, NOTHING)
        else:
            head = For(keyword, self._required_word().source, None, NOTHING)
            self._skip_lines()
            if self._take_word("in"):
                items = []
                self._skip_blanks()
                while self._at_word():
                    items.append(self.word())
                    self._skip_blanks()
                head = head._replace(items=tuple(items))
        self._skip_blanks()
        self.take(";")
        return head


def _bare(text: str) -> Word:
    return Word((Text(text, False),), text)


def _ends_command(tokens: list[Token]) -> bool:
    return bool(tokens) and (not isinstance(tokens[-1], str) or tokens[-1] in _CLOSERS)
