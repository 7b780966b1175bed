"""A line becomes typed commands and words. Nothing is expanded and nothing runs."""

from shellguard.syntax.nodes import BadSyntax, Block, Command, Script, TooLarge
from shellguard.syntax.scanner import Scanner
from shellguard.syntax.words import Budget

MAX_LENGTH = 1024 * 1024


def parse(text: str) -> Script:
    """Read `text` as bash does, line by line, up to its first error."""
    lines: list[Command] = []
    problem = None
    try:
        if len(text) > MAX_LENGTH:
            raise TooLarge("it is longer than 1 MB")
        if "\0" in text:
            raise BadSyntax("it holds a NUL byte")
        for line in Scanner(text, Budget()).lines():
            lines.append(line)  # The lines before an error are kept.
    except BadSyntax as error:
        problem = str(error)
    except RecursionError:
        problem = "it is nested too deeply"
    except UnicodeError:
        problem = "it is not valid text"
    return Script(Block(tuple(lines)), problem)
